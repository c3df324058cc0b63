"""An actuator's log: a CSV file with one row per frame, and its position in metres under `position`."""

import csv
import re
from pathlib import Path

import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError, reading

MAX_TRAVEL_M = 1.0
HEADER = re.compile(r'(^|[,;\t])[ "]*position[ "]*([,;\t]|$)', re.IGNORECASE)


def read_positions(path: Path) -> Array:
    """Each frame's position. Other columns, and any title above the header, are ignored."""
    with reading(path, "UTF-8 CSV file", UnicodeError, csv.Error):
        lines = path.read_text("utf-8-sig").splitlines()
        first, header = next(
            ((n, h) for n, h in enumerate(map(HEADER.search, lines)) if h), (len(lines), None)
        )
        delimiter = (header and (header[1] or header[2])) or ";"
        table = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
        rows = [(first + table.line_num, row) for row in table if "".join(row).strip()]
    names = [name.strip().lower() for name in rows[0][1]] if rows else []
    if names.count("position") != 1 or len(rows) < 2:
        raise InputError(f"{path}: needs one column named position, and rows below it")
    positions_m = []
    for number, row in rows[1:]:
        try:
            positions_m.append(float(row[names.index("position")].replace(",", ".")))
            if "".join(row[len(names) :]).strip() or not np.isfinite(positions_m[-1]):
                raise ValueError
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{path}: line {number}: expected one number, in metres, under position"
            ) from error
    if np.ptp(positions_m) > MAX_TRAVEL_M:
        raise InputError(f"{path}: the positions span more than {MAX_TRAVEL_M:g} m; they must be in metres")
    return np.array(positions_m)
