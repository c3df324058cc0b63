"""A live mosaic from a surgical microscope; start at `mosaicker`."""
