"""The memory of all three nodes over half an hour of live input."""

import time
from collections.abc import Iterator

from sensor_msgs.msg import CameraInfo, Image, JointState

from endosight_nodes.topics import RESULTS, consumers

from . import rig
from .interfaces import NODES, memory_mb
from .recordings import Recording

MINUTES = (2, 10, 20, 30)


def rows(inputs: list[Recording] | None = None) -> Iterator[list[str]]:
    """The table, header first."""
    inputs = inputs or rig.simulated()
    yield ["Minutes", *(f"{each.pipeline} (MB)" for each in inputs)]
    images = {f"/{NODES[each.pipeline][1]}/image_raw": Image for each in inputs}
    kinds = images | {"/endoscope/camera_info": CameraInfo, "/joint_states": JointState}
    with rig.running(inputs) as (listener, nodes):
        publishers = {
            topic: listener.node.create_publisher(kind, topic, RESULTS) for topic, kind in kinds.items()
        }
        while not all(consumers(listener.node, topic) for topic in images):
            time.sleep(0.5)
        started_s, due = None, list(MINUTES)
        for time_ns, topic, message in rig.traffic(inputs, 60 * MINUTES[-1] + 1):
            elapsed_s, started_s = 1e-9 * (time_ns - rig.START_NS), started_s or time.monotonic()
            listener.listen(started_s + elapsed_s - time.monotonic())
            publishers[topic].publish(message)
            if due and elapsed_s >= 60 * due[0]:
                yield [str(due.pop(0)), *(f"{memory_mb(process.pid, 'VmRSS'):.0f}" for process in nodes)]
