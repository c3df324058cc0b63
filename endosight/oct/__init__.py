"""Removal of rotational distortion from catheter OCT; start at `stabilizer`."""
