"""The demo's input and graph, and a runner for machines without ROS 2's `launch`."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import get_package_prefix
from numpy.random import default_rng

from endosight.io.output import new_folder, staged_file

from .network import config_file, private_domain

OUTPUT = Path("demo_output")
SECONDS = 20


def graph(seconds: int) -> list[dict[str, Any]]:
    """The nodes to start, the director last. The drive and the pullback take most of the `seconds`."""
    nodes = yaml.safe_load(config_file("demo.yaml").read_bytes())
    nodes[-1]["parameters"] |= {"drive_s": 0.6 * seconds, "pullback_m": min(5e-4 * seconds, 0.012)}
    return nodes


def prepare(output: Path, seconds: int) -> Path:
    """Simulate the input unless an earlier run left it, and return a new folder beside it to run in."""
    from endosight.localization.lumen_map import LumenMap
    from endosight.sim import cases
    from endosight.sim.anatomy import make_anatomy

    output = output / f"{seconds}s"
    if not (map_file := output / "input" / "airway" / "lumen.map").exists():
        print("Simulating the input, once.", flush=True)
        cases.write_microscope(output / "input" / "microscope", seconds * cases.RATE_HZ, seed=0, force=True)
        with staged_file(map_file) as scratch:
            LumenMap.from_mask(make_anatomy(default_rng(1), "airway"), "airway").save(scratch)
    run = new_folder(output, "run")
    run.mkdir()
    return run


def command(
    executable: str,
    namespace: str = "",
    parameters: dict[str, Any] | None = None,
    params_file: Path | None = None,
) -> list[str]:
    """The command line of one of the package's nodes."""
    path = Path(get_package_prefix("endosight_ros"), "lib", "endosight_ros", executable)
    words = [str(path), "--ros-args", "-r", f"__ns:=/{namespace}"]
    words += ["--params-file", str(params_file)] if params_file else []
    for name, value in (parameters or {}).items():
        words += ["-p", f"{name}:={json.dumps(value)}"]
    return words


def stop(processes: Sequence[subprocess.Popen[Any]]) -> None:
    """End nodes as Ctrl-C would, or by force if that fails."""
    for process in processes:
        process.send_signal(signal.SIGINT)
    for process in processes:
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def run(output: Path = OUTPUT, seconds: int = SECONDS) -> int:
    """Run the graph until the director ends or any node fails, and return the exit status."""
    folder = prepare(output, seconds)
    with private_domain() as confinement, ExitStack() as running:
        processes: list[subprocess.Popen[Any]] = []
        running.callback(stop, processes)
        for node in graph(seconds):
            words = command(**node, params_file=config_file("sim_rig.yaml"))
            processes.append(subprocess.Popen(words, cwd=folder, env=os.environ | confinement))
        while processes[-1].poll() is None and not any(process.poll() for process in processes):
            time.sleep(0.1)
        return int(any(process.poll() for process in processes))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(run())
    except KeyboardInterrupt:
        sys.exit(130)
