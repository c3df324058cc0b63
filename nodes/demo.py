"""The demo's input and graph, and a runner for machines without ROS 2's `launch`."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import get_package_prefix

from endosight.io.output import new_folder, staged_file

from .network import config_file, private_domain

OUTPUT = Path("demo_output")
SECONDS = 30


def graph() -> list[dict[str, Any]]:
    """The nodes to start, the monitor last."""
    return yaml.safe_load(config_file("demo.yaml").read_bytes())


def prepare(output: Path, seconds: int) -> Path:
    """Simulate the input unless an earlier run left it, and return a new folder beside it to run in."""
    from endosight.io.volumes import read_volume
    from endosight.localization.lumen_map import LumenMap
    from endosight.sim import cases

    output = output / f"{seconds}s"
    folder, frames = output / "input", seconds * cases.RATE_HZ
    if not (map_file := folder / "airway" / "lumen.map").exists():
        print("Simulating the input, once.", flush=True)
        cases.write_oct(folder / "oct", frames, seed=0, force=True)
        cases.write_microscope(folder / "microscope", frames, seed=0, force=True)
        cases.write_endoscopy(folder / "airway", "airway", frames, seed=1, force=True)
        with staged_file(map_file) as scratch:
            LumenMap.from_mask(read_volume(folder / "airway" / "lumen.nii.gz"), "airway").save(scratch)
    run = new_folder(output, "run")
    run.mkdir()
    return run


def command(executable: str, namespace: str = "", parameters: dict[str, Any] | None = None) -> list[str]:
    """The command line of one of the package's nodes."""
    path = Path(get_package_prefix("endosight_ros"), "lib", "endosight_ros", executable)
    words = [str(path), "--ros-args", "-r", f"__ns:=/{namespace}"]
    for name, value in (parameters or {}).items():
        words += ["-p", f"{name}:={json.dumps(value)}"]
    return words


def stop(process: subprocess.Popen[Any]) -> None:
    """End a node as Ctrl-C would, or by force if that fails."""
    process.send_signal(signal.SIGINT)
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def run(output: Path = OUTPUT, seconds: int = SECONDS) -> int:
    """Run the graph until the monitor ends or any node fails, and return the exit status."""
    folder = prepare(output, seconds)
    with private_domain() as confinement, ExitStack() as running:
        processes = []
        for node in graph():
            processes.append(subprocess.Popen(command(**node), cwd=folder, env=os.environ | confinement))
            running.callback(stop, processes[-1])
        while processes[-1].poll() is None and not any(process.poll() for process in processes):
            time.sleep(0.1)
        return int(any(process.poll() for process in processes))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(run())
    except KeyboardInterrupt:
        sys.exit(130)
