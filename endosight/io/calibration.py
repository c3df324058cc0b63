"""Camera calibration in the YAML of ROS's `camera_calibration`, or of OpenCV's `FileStorage`."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from endosight.arrays import Array
from endosight.camera import Camera
from endosight.errors import InputError, blaming, reading
from endosight.io.yaml_files import read_yaml


def read_camera(path: Path) -> Camera:
    """Read a calibration. Rectification and projection are not needed."""
    with (
        reading(path, "camera calibration", TypeError, ValueError, OverflowError),
        blaming(path),
    ):
        try:
            entries = read_yaml(path)
            matrix, distortion = (
                _numbers(entries, "camera_matrix"),
                _numbers(entries, "distortion_coefficients"),
            )
            if matrix.size != 9 or matrix[6:].tolist() != [0, 0, 1]:
                raise InputError("camera_matrix must be 3 x 3, row by row, and end in 0, 0, 1")
            size = int(entries["image_width"]), int(entries["image_height"])
            return Camera(*size, matrix.reshape(3, 3), *_lens(entries, distortion))
        except KeyError as error:
            raise InputError(f"the calibration lacks {error}") from error


def _numbers(entries: dict[str, Any], key: str) -> Array:
    matrix = entries[key]
    return np.array(matrix["data"] if isinstance(matrix, dict) else matrix, float).ravel()


def _lens(entries: dict[str, Any], distortion: Array) -> tuple[str, Array]:
    """OpenCV names no model, and pads the coefficients with zeros."""
    if "distortion_model" in entries:
        return str(entries["distortion_model"]), distortion
    if near := get_close_matches("distortion_model", map(str, entries), 1, cutoff=0.85):
        raise InputError(f"there is no key {near[0]}; did you mean distortion_model?")
    if len(distortion) == 4:
        if "fisheye_model" not in entries:
            raise InputError(
                "four coefficients fit two models; add distortion_model: plumb_bob, or equidistant"
            )
        return "equidistant" if int(entries["fisheye_model"]) else "plumb_bob", distortion
    if distortion[8:].any():
        raise InputError("thin-prism and tilt coefficients are not supported; calibrate without them")
    return "plumb_bob" if len(distortion) < 8 else "rational_polynomial", distortion[:8]


def write_camera(path: Path, camera: Camera) -> None:
    """Write a calibration that ROS's camera drivers also read."""
    matrices = {
        "camera_matrix": camera.matrix,
        "distortion_coefficients": camera.distortion[None],
        "rectification_matrix": np.eye(3),
        "projection_matrix": np.c_[camera.matrix, np.zeros(3)],
    }
    entries = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_name": "endoscope",
        "distortion_model": camera.model,
    } | {
        name: {"rows": len(m), "cols": m.shape[1], "data": m.ravel().tolist()} for name, m in matrices.items()
    }
    path.write_text(yaml.safe_dump(entries, sort_keys=False, default_flow_style=None))
