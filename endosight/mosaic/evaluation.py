"""A mosaic's quality without ground truth: the thesis's 5-frame SSIM, and its test between two methods."""

from collections.abc import Iterable, Mapping

import cv2
import numpy as np
from scipy import stats

from endosight.arrays import Array
from endosight.images import as_bgr8
from endosight.mosaic.bump import degenerate

GAP_FRAMES = 5
CENTRAL_SHARE = 0.6


def five_frame_ssim(frames: Iterable[Array], transforms: Mapping[int, Array]) -> Array:
    """For every fifth frame, its likeness to the one five before, warped onto it.

    A pair scores zero if either frame was rejected, or if the warp is degenerate.
    """
    scores, before = [], None
    for index, frame in enumerate(frames):
        if index % GAP_FRAMES:
            continue
        grey = cv2.cvtColor(as_bgr8(frame), cv2.COLOR_BGR2GRAY)
        if before is not None:
            scores.append(0.0)
            if index in transforms and index - GAP_FRAMES in transforms:
                warp = np.linalg.solve(transforms[index], transforms[index - GAP_FRAMES])
                if not degenerate(warp := warp / warp[2, 2], grey.shape):
                    middle = tuple(
                        slice(round(n * (1 - CENTRAL_SHARE) / 2), round(n * (1 + CENTRAL_SHARE) / 2))
                        for n in grey.shape
                    )
                    scores[-1] = ssim(
                        cv2.warpPerspective(before, warp, grey.shape[::-1])[middle], grey[middle]
                    )
        before = grey
    return np.array(scores)


def ssim(first: Array, second: Array) -> float:
    """The structural similarity of two 8-bit grey pictures (Wang et al. 2004)."""
    x, y = first.astype(float), second.astype(float)
    mx, my, xx, xy, yy = (
        cv2.GaussianBlur(image, (11, 11), 1.5)[5:-5, 5:-5] for image in (x, y, x * x, x * y, y * y)
    )
    light, structure = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    above = (2 * mx * my + light) * (2 * (xy - mx * my) + structure)
    return float(np.mean(above / ((mx**2 + my**2 + light) * (xx - mx**2 + yy - my**2 + structure))))


def wilcoxon_p(scores: Array, others: Array) -> float:
    """The chance of so great a difference between paired scores if neither method were better."""
    return float(stats.wilcoxon(scores, others).pvalue) if (scores != others).any() else 1.0
