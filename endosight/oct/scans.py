"""What the stabilizer takes for a polar B-scan."""

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError

LINE_RANGE = (128, 8192)
SAMPLE_RANGE = (64, 8192)


def as_scan(frame: Array) -> Array:
    """The frame as a grey image of type uint8, uint16 or float32."""
    if frame.dtype.kind == "f":
        frame = frame.astype(np.float32, copy=False)
        if not np.isfinite(frame).all():
            raise InputError("a frame holds values that are not finite")
    elif frame.dtype not in (np.uint8, np.uint16):
        raise InputError(f"a frame must be of type uint8, uint16 or float, not {frame.dtype}")
    if frame.shape[2:] == (3,):
        frame = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    limits = LINE_RANGE, SAMPLE_RANGE
    if frame.ndim != 2 or not all(a <= n <= b for n, (a, b) in zip(frame.shape, limits, strict=True)):
        wanted = "{} to {} A-lines (rows) of {} to {} samples".format(*LINE_RANGE, *SAMPLE_RANGE)
        raise InputError(f"a frame must have {wanted}, not the shape {frame.shape}")
    return frame


def has_signal(scan: Array) -> bool:
    """Whether the A-lines share any structure in depth, as they do wherever there is a catheter."""
    lines = scan[:: len(scan) // 32].astype(np.float32)
    # For pure noise, the mean of 32 lines has a 32nd of the variance.
    return bool(lines.mean(axis=0).var() > 0.07 * lines.var() > 0)
