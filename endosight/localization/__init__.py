"""The pose of an endoscope in the CT frame; start at `localizer`."""
