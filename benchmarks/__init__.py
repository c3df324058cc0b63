"""Measurements of speed, memory and error on simulated input: `make bench`."""
