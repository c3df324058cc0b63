"""Which of a folder's files are its frames, and in what order."""

import re
from collections import defaultdict
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from natsort import natsorted, ns

from endosight.errors import InputError

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm"}


def picture_files(folder: Path) -> list[Path]:
    """All but hidden ones, in natural order. There is at least one."""
    files = [f for f in folder.iterdir() if f.suffix.lower() in SUFFIXES and f.name[0] != "." and f.is_file()]
    if not files:
        raise InputError(f"{folder}: the folder holds no pictures")
    return natsorted(files, key=lambda file: file.stem, alg=ns.IGNORECASE)


def frame_files(folder: Path) -> tuple[list[Path], str]:
    """The pictures whose names differ only in their numbers, and a note on any others."""
    files, by_pattern = picture_files(folder), defaultdict(list)
    for file in files:
        by_pattern[re.sub(r"\d+(\.\d+)?", "#", file.stem.lower())].append(file)
    series = [group for group in by_pattern.values() if len(group) > 1]
    if not series:
        return files, ""
    twins = [pair for pair in pairwise(series[0]) if pair[0].stem == pair[1].stem]
    if len(series) > 1 or twins:
        one, other = twins[0] if twins else (series[0][0], series[1][0])
        raise InputError(
            f"{folder}: holds several series, as {one.name} and {other.name}; give each a folder"
        )
    if by_pattern.get("#") is series[0]:  # The names may be times, with decimals.
        series[0].sort(key=lambda file: Decimal(file.stem))
    strays = len(files) - len(series[0])
    return series[0], f"Pictures not named like {series[0][0].name} were left out: {strays}." * bool(strays)
