"""Camera calibration in the YAML format of ROS's `camera_calibration`."""

from pathlib import Path

import numpy as np
import yaml

from endosight.camera import Camera
from endosight.errors import InputError, blaming, reading


def read_camera(path: Path) -> Camera:
    """Read a calibration. Rectification and projection are not needed."""
    with reading(path, "ROS camera calibration", yaml.YAMLError, TypeError, ValueError), blaming(path):
        try:
            entries = yaml.safe_load(path.read_bytes())
            return Camera(
                int(entries["image_width"]),
                int(entries["image_height"]),
                np.array(entries["camera_matrix"]["data"], float).reshape(3, 3),
                str(entries["distortion_model"]),
                np.array(entries["distortion_coefficients"]["data"], float).ravel(),
            )
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"line {line}: not valid YAML: {error.problem}") from error
        except KeyError as error:
            raise InputError(f"the calibration lacks {error}") from error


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
