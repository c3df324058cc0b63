"""What the stabilizer takes for a B-scan."""

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.oct.rows import mean_line

LINE_RANGE = (128, 8192)
SAMPLE_RANGE = (64, 8192)


def check_type(frame: Array) -> Array:
    """The grey or BGR frame, of type uint8, uint16, int16 or float32."""
    if frame.ndim < 2 or frame.shape[2:] not in ((), (3,)):
        raise InputError(f"a frame must be grey or BGR, not of the shape {frame.shape}")
    if min(frame.shape[:2]) < SAMPLE_RANGE[0] or max(frame.shape[:2]) > LINE_RANGE[1]:
        check_shape(frame)
    if frame.dtype.kind == "f":
        frame = frame.astype(np.float32, copy=False)
        if not np.isfinite(frame).all():
            raise InputError("a frame holds values that are not finite")
    elif frame.dtype not in (np.uint8, np.uint16, np.int16):
        raise InputError(f"a frame must hold 8-bit, 16-bit or floating-point values, not {frame.dtype}")
    return frame


def check_shape(scan: Array) -> Array:
    """The polar scan, if its size is within the limits."""
    if not all(a <= n <= b for n, (a, b) in zip(scan.shape, (LINE_RANGE, SAMPLE_RANGE), strict=False)):
        wanted = "{} to {} A-lines of {} to {} samples".format(*LINE_RANGE, *SAMPLE_RANGE)
        raise InputError(f"a frame must have {wanted}, not the shape {scan.shape}")
    return scan


def grey(frame: Array) -> Array:
    """The luminance of a BGR frame."""
    return frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


def has_signal(binned: Array) -> bool:
    """Whether the lines share any structure in depth, as they do wherever there is a catheter."""
    lines = binned[::8] - binned[0, 0]
    rings, middle = mean_line(lines), lines.sum() / lines.size
    shared, whole = (np.vdot(part, part) / part.size - middle**2 for part in (rings, lines))
    # For pure noise, the mean of 32 lines has a 32nd of the variance.
    return bool(shared > 0.07 * whole > 1e-9 * binned[0, 0] ** 2)
