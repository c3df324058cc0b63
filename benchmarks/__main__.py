"""Prints the named benchmarks, or all, as Markdown tables."""

import importlib
import sys

from endosight.threads import limit_threads

limit_threads(1)  # As the command and the nodes do.
for name in sys.argv[1:] or [
    "speed",
    "rig",
    "rig_endurance",
    "oct_endurance",
    "oct_comparison",
    "localization_comparison",
    "cold_starts",
    "real_depth",
    "mosaic_comparison",
    "matching",
    "mosaic_endurance",
]:
    print(f"\n## {name}\n")
    for index, row in enumerate(importlib.import_module(f".{name}", __package__).rows()):
        print(f"| {' | '.join(row)} |", flush=True)
        if index == 0:
            print("|---" * len(row) + "|")
