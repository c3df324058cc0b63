"""Speed, start-up, delay and memory of every pipeline through every interface, on small and large frames."""

from collections.abc import Iterator

import numpy as np

from . import interfaces, recordings


def rows() -> Iterator[list[str]]:
    """The table, header first."""
    yield [
        "Pipeline",
        "Frames",
        "Interface",
        "Frames/s",
        "Start-up (s)",
        "Delay: 50, 95, 99 % (ms)",
        "Memory (MB)",
    ]
    for recording in (
        recordings.oct_scan(256, 256, 8, 500),
        recordings.oct_scan(1024, 512, 8, 500),
        recordings.oct_scan(4096, 1024, 8, 150),
        recordings.bronchoscopy(256, 500),
        recordings.bronchoscopy(1080, 300),
        recordings.microscopy(720, 576, 500),
        recordings.microscopy(1920, 1080, 300),
    ):
        measured = {
            f"library, by `{interfaces.BASELINES[recording.pipeline]}`": interfaces.library_figures(
                recording, True
            ),
            "library": interfaces.library_figures(recording),
            "command": interfaces.command_figures(recording),
            "node": interfaces.node_figures(recording),
        }
        for name, (rate_hz, start_up_s, delays_ms, peak_mb) in measured.items():
            delays = (
                ""
                if delays_ms is None
                else ", ".join(f"{ms:.1f}" for ms in np.percentile(delays_ms, (50, 95, 99)))
            )
            memory = f"{peak_mb:.0f}" if peak_mb else ""
            yield [
                recording.pipeline,
                recording.size,
                name,
                f"{rate_hz:.0f}",
                f"{start_up_s:.1f}",
                delays,
                memory,
            ]
