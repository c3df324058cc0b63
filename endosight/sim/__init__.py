"""Procedural scans and videos with ground truth, for the demo, tests and training."""
