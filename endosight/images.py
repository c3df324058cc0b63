"""Conversions between the kinds of image that cameras give and that the pipelines take."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image

from endosight.arrays import Array
from endosight.errors import InputError

GLINT_LEVEL = 235
MAX_SIDE_PX = 8192


def require_frame_size(*sides: int) -> None:
    """Refuse a frame by what its header says, before it fills the memory."""
    if max(sides) > MAX_SIDE_PX:
        size = " x ".join(map(str, sides))
        raise InputError(f"a frame of {size} is past the limit of {MAX_SIDE_PX} pixels a side")


def decode_picture(data: bytes) -> Array:
    """The grey or BGR picture in a file's bytes, at its own bit depth and without alpha."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data)) as header:
            require_frame_size(*header.size)
        picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except Image.DecompressionBombError as error:
        raise InputError(f"the picture is past the limit of {MAX_SIDE_PX} pixels a side") from error
    except (OSError, cv2.error) as error:
        raise InputError("not a readable picture") from error
    if picture is None:
        raise InputError("not a readable picture")
    return picture


class EightBits:
    """As `as_bgr8`, for a stream. Many cameras put only 10, 12 or 14 bits in a 16-bit value."""

    def __init__(self) -> None:
        self._bits = 8

    def __call__(self, frame: Array) -> Array:
        """White is the top of the least even number of bits that has held every value so far."""
        if frame.dtype == np.uint16:
            self._bits = max(self._bits, (int(frame.max()).bit_length() + 1) // 2 * 2)
            frame = cv2.convertScaleAbs(frame, alpha=255 / (2**self._bits - 1))
        return as_bgr8(frame)


def as_bgr8(frame: Array) -> Array:
    """A grey or BGR frame as 8-bit BGR. One of 16 bits has its contrast spread."""
    if frame.dtype not in (np.uint8, np.uint16) or frame.shape[2:] not in ((), (3,)) or frame.ndim < 2:
        raise InputError(f"a frame must be grey or BGR, of 8 or 16 bits, not {frame.dtype} {frame.shape}")
    if frame.dtype == np.uint16:
        frame = stretch(frame)
    return frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)


def stretch(image: Array) -> Array:
    """An 8-bit picture of any grey image, with its contrast spread for display."""
    low, high = np.percentile(image, (0.5, 99.5))
    return np.clip((image - low) * (255 / max(high - low, 1e-9)), 0, 255).astype(np.uint8)


def shrink(image: Array, longest_px: int) -> Array:
    """The image, reduced if needed so that no side exceeds `longest_px`."""
    scale = longest_px / max(image.shape[:2])
    if scale >= 1:
        return image
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def halved(image: Array) -> Array:
    """The mean of each 2 x 2 pixels. An odd row or column is left out."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height))


def off_glints(frame: Array) -> Array:
    """255 where a BGR frame is clear of white highlights, which move with the light and not the tissue."""
    blue, green, _ = cv2.split(frame)
    return ~cv2.dilate(cv2.compare(cv2.min(blue, green), GLINT_LEVEL, cv2.CMP_GT), np.ones((5, 5), np.uint8))


def local_contrast(grey: Array, mask: Array, window_px: int) -> Array:
    """Each pixel's departure from the mean of the unmasked pixels around it, around mid-grey."""
    window = (window_px, window_px)
    grey = cv2.GaussianBlur(grey, (3, 3), 0)
    total = cv2.boxFilter(grey & mask, cv2.CV_32F, window)
    mean = total / cv2.max(cv2.boxFilter(mask, cv2.CV_32F, window) / 255, 1e-3)
    contrast = cv2.divide(cv2.subtract(grey, mean, dtype=cv2.CV_32F), mean + 16, scale=320) + 128
    return cv2.copyTo(cv2.convertScaleAbs(cv2.max(contrast, 0)), mask, np.full_like(grey, 128))
