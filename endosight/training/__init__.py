"""One training recipe per shipped network."""
