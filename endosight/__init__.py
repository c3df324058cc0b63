"""OCT stabilization, endoscope localization and microscope mosaicking, free of ROS."""

__version__ = "0.1.0"
