"""Finds a view among the keyframes with no guess, at any rotation and zoom, by the learned matcher."""

from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

import cv2
import numpy as np
import torch

from endosight.arrays import Array
from endosight.mosaic.bump import degenerate
from endosight.mosaic.features import NeuroGlue
from endosight.mosaic.homography import fit, scaling, translation
from endosight.mosaic.keyframes import Keyframe
from endosight.mosaic.keypoint_net import Keypoints
from endosight.mosaic.lens import Lens
from endosight.mosaic.masking import Glance
from endosight.mosaic.settings import MosaicSettings
from endosight.mosaic.tracking import Match, track

Guise = tuple[int, float]
"""Quarter turns and a scale. The networks bridge about 60 degrees and a zoom of 1.8, so views try several."""
AS_IT_IS: Guise = (0, 1.0)
GUISES: list[Guise] = [(turns, scale) for scale in (1.0, 0.5, 2.0) for turns in range(4)]
VOTERS = 160
MIN_VOTES = 6.0
VOTE_ABOVE = 0.7
MATCHED_KEYFRAMES = 2
TOLERANCE_PX = 4.0
MIN_AGREEMENT = 0.4


class Search:
    """Remembers each keyframe's keypoints for as long as the keyframe lives."""

    def __init__(self, settings: MosaicSettings) -> None:
        self._networks = NeuroGlue(settings)
        self._described: WeakKeyDictionary[Keyframe, Keypoints] = WeakKeyDictionary()

    def keypoints(self, keyframe: Keyframe) -> Keypoints:
        """Described at the first call."""
        if keyframe not in self._described:
            self._described[keyframe] = self._networks.describe(
                keyframe.glance.detail, keyframe.glance.tissue
            )
        return self._described[keyframe]

    def find(
        self, view: Keyframe, among: Sequence[Keyframe], guises: Iterable[Guise], lens: Lens
    ) -> Match | None:
        """The view's place on one of the keyframes. Optical flow must bear the matcher out."""
        for guise in guises if among else ():
            ours, frame_from_guise = (
                (self.keypoints(view), np.eye(3))
                if guise == AS_IT_IS
                else self._in_guise(view.glance, *guise)
            )
            votes = np.array([_votes(ours, self.keypoints(keyframe)) for keyframe in among])
            for index in np.argsort(-votes, kind="stable")[
                : min(MATCHED_KEYFRAMES, np.sum(votes >= MIN_VOTES))
            ]:
                keyframe = among[index]
                fitted = fit(*self._networks.match(ours, self.keypoints(keyframe)), TOLERANCE_PX)
                if fitted is None:
                    continue
                guess = keyframe.place.node_from_frame @ fitted[0] @ np.linalg.inv(frame_from_guise)
                if match := _confirmed(view.glance, keyframe, guess, lens):
                    return match
        return None

    def _in_guise(self, glance: Glance, turns: int, scale: float) -> tuple[Keypoints, Array]:
        """The keypoints of the turned and scaled view, and the homography back to the view."""
        detail, tissue = (
            cv2.resize(image, None, fx=scale, fy=scale) for image in (glance.detail, glance.tissue)
        )
        frame_from_guise = scaling(1 / scale)
        for _ in range(turns):
            frame_from_guise = (
                frame_from_guise @ translation(detail.shape[1] - 1, 0) @ [[0, -1, 0], [1, 0, 0], [0, 0, 1]]
            )
            detail, tissue = (cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE) for image in (detail, tissue))
        return self._networks.describe(detail, tissue), frame_from_guise


@torch.inference_mode()
def _votes(ours: Keypoints, theirs: Keypoints) -> float:
    """A quick guess of how much two views share: about the number of very like descriptors."""
    likeness = (ours.descriptors[0, :VOTERS] @ theirs.descriptors[0].T).amax(1)
    return float((likeness - VOTE_ABOVE).relu().sum()) / (0.9 - VOTE_ABOVE)


def _confirmed(glance: Glance, keyframe: Keyframe, guess: Array, lens: Lens) -> Match | None:
    match = None
    for _ in range(2):
        if degenerate(guess, lens.shape) or not (match := track(glance, keyframe, guess, lens, dense=True)):
            return None
        guess = match.place.node_from_frame
    return match if match and match.agreement >= MIN_AGREEMENT else None
