"""Interlaced video, whose odd and even rows were taken half a frame apart."""

import cv2
import numpy as np

from endosight.arrays import Array

COMBED_ABOVE = 1.35
STRIDE = 16


def deinterlaced(frame: Array, step_px: Array) -> Array:
    """A BGR frame with both fields moved to the moment between them. A progressive one comes back as it is.

    `step_px` is how far the picture has moved since the frame before.
    """
    if _combing(frame) < COMBED_ABOVE:
        return frame
    # Which field is the earlier one depends on the source, so both orders are tried.
    orders = [[_field(frame, row, sign * (row - 0.5) * step_px / 2) for row in (0, 1)] for sign in (1, -1)]
    even, odd = min(orders, key=lambda fields: cv2.norm(*fields, cv2.NORM_L1))
    return cv2.addWeighted(even, 0.5, odd, 0.5, 0)


def _combing(frame: Array) -> float:
    """How much more a row differs from the next than from the next but one, against the same for columns."""
    down, across = (np.ascontiguousarray(lines[:, ::STRIDE, 1]) for lines in (frame, frame.swapaxes(0, 1)))
    ratios = [
        (cv2.norm(green[1:], green[:-1]) + 1) / (cv2.norm(green[2:], green[:-2]) + 1)
        for green in (down, across)
    ]
    return ratios[0] / ratios[1]


def _field(frame: Array, row: int, shift_px: Array) -> Array:
    field_from_frame = np.array([[1, 0, shift_px[0]], [0, 0.5, (shift_px[1] - row) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        frame[row::2], field_from_frame, frame.shape[1::-1], None, flags, cv2.BORDER_REPLICATE
    )
