"""Keypoints and their matches: NeuroGlue's networks, and the classical methods that it is compared with."""

from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
import torch

from endosight.arrays import Array
from endosight.devices import pick_device
from endosight.errors import InputError
from endosight.layers import WEIGHTS, for_inference
from endosight.mosaic.keypoint_net import CELL_PX, KeypointNet, Keypoints
from endosight.mosaic.matcher_net import MatcherNet
from endosight.mosaic.settings import MosaicSettings

KEYPOINTS = 320
MIN_ASSIGNMENT = 0.2
RATIO = 0.8


class Features(Protocol):
    """A way to match two 8-bit grey pictures."""

    def describe(self, picture: Array, mask: Array) -> Any:
        """A picture's keypoints where `mask` is set."""

    def count(self, described: Any) -> int:
        """How many there are."""

    def match(self, first: Any, second: Any) -> tuple[Array, Array]:
        """The pixels (n, 2) of the matched ones, in each picture."""


class Classical:
    """SIFT, ORB or BRISK, with two nearest neighbours and Lowe's ratio test."""

    def __init__(self, name: str) -> None:
        if not hasattr(cv2, name.upper()):
            raise InputError(f"method: OpenCV {cv2.__version__} has no {name.upper()}")
        self._detector = getattr(cv2, name.upper()).create()

    def describe(self, picture: Array, mask: Array) -> tuple[Array, Array]:
        """Points and descriptors."""
        keypoints, descriptors = self._detector.detectAndCompute(picture, mask)
        return np.reshape([keypoint.pt for keypoint in keypoints], (-1, 2)), descriptors

    def count(self, described: tuple[Array, Array]) -> int:
        """How many there are."""
        return len(described[0])

    def match(self, first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
        """The pixels of the matched ones."""
        return _ratio_test(*first, *second)


class NeuroGlue:
    """The learned detector, for pictures of local contrast, and the attentional matcher."""

    def __init__(self, settings: MosaicSettings) -> None:
        self._device, folder = pick_device(settings.device), Path(settings.weights or WEIGHTS)
        self._detector = for_inference(KeypointNet(), folder / "keypoints.safetensors", self._device)
        self._matcher = for_inference(MatcherNet(), folder / "matcher.safetensors", self._device)

    @torch.inference_mode()
    def describe(self, picture: Array, mask: Array) -> Keypoints:
        """Always `KEYPOINTS` of them, as a batch of one."""
        whole_cells = tuple(slice(side - side % CELL_PX) for side in picture.shape)
        clear = cv2.erode(mask[whole_cells], np.ones((5, 5), np.uint8), borderValue=0) > 0
        detail, usable = (
            torch.from_numpy(a)[None, None].to(self._device) for a in (picture[whole_cells], clear)
        )
        return self._detector.detect(detail, usable, KEYPOINTS)

    def count(self, described: Keypoints) -> int:
        """How many are not mere padding."""
        return int(described.scores.count_nonzero())

    @torch.inference_mode()
    def match(self, first: Keypoints, second: Keypoints) -> tuple[Array, Array]:
        """The pixels of the keypoints that choose each other."""
        assignment = self._matcher(Keypoints(*map(torch.cat, zip(first, second, strict=True))))[0, :-1, :-1]
        is_match = (
            _mutual(assignment) & (assignment > np.log(MIN_ASSIGNMENT)) & (first.scores.T * second.scores > 0)
        )
        ours, theirs = is_match.nonzero(as_tuple=True)
        return first.points[0, ours].double().cpu().numpy(), second.points[0, theirs].double().cpu().numpy()


class NearestNeighbours(NeuroGlue):
    """The learned detector with the classical matching."""

    def match(self, first: Keypoints, second: Keypoints) -> tuple[Array, Array]:
        """The pixels of the matched ones."""
        return _ratio_test(
            *(part[k.scores > 0].cpu().numpy() for k in (first, second) for part in (k.points, k.descriptors))
        )


def features_for(settings: MosaicSettings) -> Features:
    """Those of the method."""
    if settings.method in ("sift", "orb", "brisk"):
        return Classical(settings.method)
    return (NearestNeighbours if settings.method == "detector_knn" else NeuroGlue)(settings)


def _mutual(scores: torch.Tensor) -> torch.Tensor:
    return (scores == scores.amax(0, keepdim=True)) & (scores == scores.amax(1, keepdim=True))


def _ratio_test(points: Array, descriptors: Array, other_points: Array, others: Array) -> tuple[Array, Array]:
    pairs = []
    if min(len(points), len(other_points)) >= 2:
        matcher = cv2.BFMatcher(cv2.NORM_HAMMING if descriptors.dtype == np.uint8 else cv2.NORM_L2)
        nearest = matcher.knnMatch(descriptors, others, k=2)
        pairs = [(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < RATIO * b.distance]
    ours, theirs = np.array(pairs, int).reshape(-1, 2).T
    return points[ours].astype(float), other_points[theirs].astype(float)
