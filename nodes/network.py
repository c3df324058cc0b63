"""Whom a node can talk to, and through which transport."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ament_index_python.packages import get_package_share_directory

from endosight.errors import InputError

RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
PROFILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
OTHER_WAYS_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY", "CYCLONEDDS_URI")
PRIVATE_DOMAINS = range(101, 70, -1)


def config_file(name: str) -> Path:
    """One of the package's files in `config/`."""
    return Path(get_package_share_directory("endosight_ros"), "config", name)


def apply_defaults() -> None:
    """Keep to this host and use large shared memory, unless the user has chosen otherwise."""
    os.environ.setdefault(RANGE, "LOCALHOST")
    os.environ.update(default_profile())


def default_profile() -> dict[str, str]:
    """The variables that name our transport profile, unless the user has one."""
    return {} if any(name in os.environ for name in PROFILES) else _own_profile()


def describe() -> str:
    """How far this process's graph reaches, in words."""
    domain = os.environ.get("ROS_DOMAIN_ID", "0")
    if os.environ[RANGE] != "LOCALHOST":
        return (
            f"Discovery range {os.environ[RANGE]}, domain {domain}: other hosts may read and send messages."
        )
    if os.environ.get("ROS_STATIC_PEERS") or os.environ.get("ROS_DISCOVERY_SERVER"):
        return f"Talking on this host and with the configured peers, in domain {domain}."
    return f"Talking on this host only, in domain {domain}; launch with network:=subnet to open it."


@contextmanager
def private_domain() -> Iterator[dict[str, str]]:
    """Reserve a ROS domain that nothing on this host uses, and give the variables that confine to it."""
    for domain in PRIVATE_DOMAINS:
        if str(domain) == os.environ.get("ROS_DOMAIN_ID"):
            continue
        first_port = 7400 + 250 * domain  # DDS gives each domain 250 ports.
        with ExitStack() as held:
            try:
                held.enter_context(_bound(first_port + 249))
                for port in range(first_port, first_port + 249):
                    _bound(port).close()
            except OSError:
                continue
            yield confinement(domain)
            return
    raise InputError("every ROS domain that could be kept private is in use on this host")


def confinement(domain: int) -> dict[str, str]:
    """The variables that keep a process to this domain on this host."""
    return (
        dict.fromkeys(OTHER_WAYS_OUT, "")
        | _own_profile()
        | {RANGE: "LOCALHOST", "ROS_DOMAIN_ID": str(domain)}
    )


def _own_profile() -> dict[str, str]:
    return dict.fromkeys(PROFILES, str(config_file("shared_memory.xml")))


def _bound(port: int) -> socket.socket:
    udp = socket.socket(type=socket.SOCK_DGRAM)
    try:
        udp.bind(("", port))
    except OSError:
        udp.close()
        raise
    return udp
