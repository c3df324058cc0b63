"""YAML as ROS and OpenCV write it."""

from pathlib import Path
from typing import Any

import yaml

from endosight.errors import InputError, reading

OPENCV_DIRECTIVE = b"%YAML:1.0"
"""It is no valid YAML."""


class _Loader(yaml.SafeLoader):
    """Takes `!!opencv-matrix` for the mapping that it is."""


yaml.add_constructor("tag:yaml.org,2002:opencv-matrix", _Loader.construct_yaml_map, _Loader)  # type: ignore[type-var]


def read_yaml(path: Path) -> Any:
    """The file's content. A fault is named with its line."""
    with reading(path, "YAML file", yaml.YAMLError, ValueError):
        try:
            return yaml.load(path.read_bytes().replace(OPENCV_DIRECTIVE, b"", 1), _Loader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"{path}: line {line}: not valid YAML: {error.problem}") from error
