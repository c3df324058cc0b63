"""Publishes an OCT engine's NumPy frames. Put your engine's own calls in `b_scans`.

python3 oct_engine.py scan.npy
"""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import rclpy
from rclpy.duration import Duration
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from endosight_nodes import network
from endosight_nodes.messages import to_image

RATE_HZ = 50
LATENCY_S = 0.01
"""From the middle of a turn until your code has its frame. Positions are looked up at the stamp."""


def b_scans() -> Iterator[np.ndarray]:
    """One turn each, with an A-line per row and the catheter on the left. Here they come from a file."""
    for scan in np.load(sys.argv[1], mmap_mode="r"):
        time.sleep(1 / RATE_HZ)
        yield scan


def main() -> None:
    """Publish until the frames end."""
    network.apply_defaults()  # This host only, and a transport that carries large images.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("oct_engine")
    images = node.create_publisher(Image, "oct/image_raw", 64)
    while not images.get_subscription_count():
        time.sleep(0.1)
    time.sleep(0.5)  # The subscriber's own side is ready a little later.
    for scan in b_scans():
        stamp = node.get_clock().now() - Duration(seconds=LATENCY_S)
        # To assign an array to Image.data is a thousand times slower than what `to_image` does.
        images.publish(to_image(scan, Header(stamp=stamp.to_msg(), frame_id="oct_catheter")))
    images.wait_for_all_acked(Duration(seconds=2))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
