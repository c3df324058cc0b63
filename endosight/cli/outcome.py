"""What a command says when its pipeline has run."""

from pathlib import Path
from typing import Any

import typer


def announce(summary: dict[str, Any], out: Path) -> None:
    """The count, the caveats, and where to look."""
    rate = summary["frames"] / summary["seconds"]
    typer.echo(f"Tracked {summary['tracked_frames']} of {summary['frames']} frames at {rate:.0f} frames/s.")
    for reason, count in summary["reasons"].items():
        typer.echo(f"  {count} x {reason}")
    if summary.get("note"):
        typer.echo(summary["note"])
    typer.echo(f"See {out / 'report.html'}")
