"""Trajectories in the TUM format: `t x y z qx qy qz qw` per line, in seconds and metres."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError, reading
from endosight.poses import pose_from_values, values_from_pose


def read_trajectory(path: Path) -> Iterator[tuple[float, Array]]:
    """Each line's time and pose. There is at least one."""
    with reading(path, "UTF-8 text file", UnicodeError):
        lines = path.read_text("utf-8-sig").splitlines()
    rows = [
        (number, words) for number, line in enumerate(lines, 1) if (words := _cells(line.partition("#")[0]))
    ]
    if rows and [word.lower()[-2:] for word in rows[0][1][4:]] == ["qx", "qy", "qz", "qw"]:
        del rows[0]  # A spreadsheet's header.
    if not rows:
        raise InputError(f"{path}: the file holds no pose")
    for number, words in rows:
        try:
            values = np.array(words, float).reshape(8)
            yield float(values[0]), pose_from_values(values[1:])
        except ValueError as error:
            cause = error if isinstance(error, InputError) else "expected eight numbers, t x y z qx qy qz qw"
            raise InputError(f"{path}: line {number}: {cause}") from error


def _cells(line: str) -> list[str]:
    """Commas part the numbers only if nothing else gives eight. Otherwise they are decimal."""
    words = re.findall(r'[^\s;"]+', line)
    if len(words) == 8:
        return [word.rstrip(",").replace(",", ".") for word in words]
    return re.findall(r'[^\s;",]+', line)


def write_trajectory(path: Path, stamped_poses: Iterable[tuple[float, Array]]) -> None:
    """Write times and poses."""
    np.savetxt(path, [[stamp_s, *values_from_pose(pose)] for stamp_s, pose in stamped_poses], "%.7f")
