"""Actuators' logs, as CSV files. Other columns, and any title above the header, are ignored."""

import csv
import re
from pathlib import Path

import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError, reading

MAX_PULLBACK_M = 1.0
MAX_INSERTION_M = 3.0


def read_positions(path: Path) -> Array:
    """Each frame's `position` along a pullback, in metres."""
    return _read_travel(path, MAX_PULLBACK_M, "position")[0]


def read_insertion(path: Path) -> tuple[Array, Array]:
    """A scope's `insertion` in metres, after the `time` in seconds of each."""
    insertion_m, time_s = _read_travel(path, MAX_INSERTION_M, "insertion", "time")
    if (np.diff(time_s) < 0).any():
        raise InputError(f"{path}: the times go backwards")
    return time_s, insertion_m


def _read_travel(path: Path, longest_m: float, *wanted: str) -> Array:
    """The wanted columns, of which the first holds metres."""
    pattern = re.compile(rf'(^|[,;\t])[ "]*{wanted[0]}[ "]*([,;\t]|$)', re.IGNORECASE)
    with reading(path, "UTF-8 CSV file", UnicodeError, csv.Error):
        lines = path.read_text("utf-8-sig").splitlines()
        first, header = next(
            ((n, h) for n, h in enumerate(map(pattern.search, lines)) if h), (len(lines), None)
        )
        delimiter = (header and (header[1] or header[2])) or ";"
        table = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
        rows = [(first + table.line_num, row) for row in table if "".join(row).strip()]
    names = [name.strip().lower() for name in rows[0][1]] if rows else []
    for name in wanted:
        if names.count(name) != 1 or len(rows) < 2:
            raise InputError(f"{path}: needs one column named {name}, and rows below it")
    values = []
    for number, row in rows[1:]:
        try:
            values.append([float(row[names.index(name)].replace(",", ".")) for name in wanted])
            if "".join(row[len(names) :]).strip() or not np.isfinite(values[-1]).all():
                raise ValueError
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{path}: line {number}: expected one number under {' and '.join(wanted)}"
            ) from error
    columns = np.transpose(values)
    if np.ptp(columns[0]) > longest_m:
        raise InputError(f"{path}: the {wanted[0]}s span more than {longest_m:g} m; they must be in metres")
    return columns
