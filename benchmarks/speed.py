"""Frames per second of every pipeline through every interface, on small and large frames."""

from collections.abc import Iterator

from . import interfaces, recordings


def rows() -> Iterator[list[str]]:
    """The table, header first."""
    yield ["Pipeline", "Frames", "Library", "Command", "Node", "Command's memory (MB)"]
    for recording in (
        recordings.oct_scan(256, 256, 8, 500),
        recordings.oct_scan(1024, 512, 8, 500),
        recordings.oct_scan(504, 968, 16, 500),
        recordings.oct_scan(4096, 1024, 8, 150),
        recordings.bronchoscopy(256, 500),
        recordings.bronchoscopy(1080, 300),
        recordings.microscopy(720, 576, 500),
        recordings.microscopy(1920, 1080, 300),
    ):
        command_hz, peak_mb = interfaces.command_figures(recording)
        figures = interfaces.library_hz(recording), command_hz, interfaces.node_hz(recording), peak_mb
        yield [recording.pipeline, recording.size, *(f"{figure:.0f}" for figure in figures)]
