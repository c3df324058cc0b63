"""A rosbag2, in MCAP or sqlite3, and the frames, calibration, joints and settings that it holds."""

import struct
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from natsort import natsorted
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from endosight.arrays import Array
from endosight.camera import Camera
from endosight.errors import InputError, blaming
from endosight.io import recorded_settings
from endosight.io.messages import from_camera_info, from_image, seconds
from endosight.io.unfinished_mcap import Finished, is_unfinished
from endosight.joints import JointTrack

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO, JOINT_STATE = "sensor_msgs/msg/CameraInfo", "sensor_msgs/msg/JointState"
STRING = "std_msgs/msg/String"
UNFINISHED = "The bag was not closed, and was read as far as it goes."


class Topic(NamedTuple):
    """A topic's type, and how many messages it has."""

    kind: str
    messages: int


class Bag:
    """A bag's folder, or one of its files. One that was never closed reads up to its last whole chunk."""

    def __init__(self, path: Path) -> None:
        self.path, self._parts = path, list[Any]([path])
        with self._reading():
            if path.is_dir() and not (path / "metadata.yaml").exists():
                self._parts = natsorted([*path.glob("*.mcap"), *path.glob("*.db3")])
            if not self._parts or not path.exists():
                raise InputError(f"{path}: no such bag")
            self._parts = [Finished(p) if p.is_file() and is_unfinished(p) else p for p in self._parts]
        self.note = UNFINISHED if any(isinstance(part, Finished) for part in self._parts) else ""

    @cached_property
    def topics(self) -> dict[str, Topic]:
        """Those that have messages."""
        topics: dict[str, Topic] = {}
        with self._readers() as readers:
            for each in (c for reader in readers for c in reader.connections if c.msgcount):
                before = topics[each.topic].messages if each.topic in topics else 0
                topics[each.topic] = Topic(each.msgtype, before + each.msgcount)
        return topics

    def find(self, name: str, *kinds: str) -> str | None:
        """The topic of this full name, or else the only one that ends in it, whatever its namespace."""
        fitting = [topic for topic, about in self.topics.items() if not kinds or about.kind in kinds]
        found = [t for t in fitting if t == f"/{name.lstrip('/')}"] or [
            t for t in fitting if t.endswith(f"/{name}")
        ]
        if len(found) > 1:
            raise InputError(f"{self.path}: {name} may be any of {', '.join(found)}; give its full name")
        return found[0] if found else None

    def find_images(self, name: str) -> str | None:
        """As `find`, for raw images or else their compressed ones."""
        return self.find(name, IMAGE, COMPRESSED) or self.find(f"{name}/compressed", COMPRESSED)

    def find_joints(self, name: str = "") -> str | None:
        """As `find`, for a robot's state. It is never one of CRTK's commands, which have the same type."""
        return next(
            filter(None, (self.find(n, JOINT_STATE) for n in (name, "joint_states", "measured_js") if n)),
            None,
        )

    def image_topic(self, wanted: str = "", usual: str = "") -> str:
        """The topic that the user wants; or else the pipeline's usual one, or the only one."""
        choices = [topic for topic, about in self.topics.items() if about.kind in (IMAGE, COMPRESSED)]
        if found := self.find_images(wanted or usual) or (len(choices) == 1 and not wanted and choices[0]):
            return found
        if not choices:
            raise InputError(f"{self.path}: the bag holds no images")
        raise InputError(f"{self.path}: choose the images with --topic: {', '.join(choices)}")

    def raw(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        """Each message's topic, the nanosecond at which it was recorded, and its bytes."""
        with self._readers() as readers:
            for reader in readers:
                if connections := [each for each in reader.connections if each.topic in topics]:
                    for connection, time_ns, data in reader.messages(connections):
                        yield connection.topic, time_ns, data

    def messages(self, topic: str) -> Iterator[Any]:
        """The messages of a topic that has one of ROS's own types."""
        with self._reading():
            for _, _, data in self.raw([topic]):
                yield typestore().deserialize_cdr(data, self.topics[topic].kind)

    def frames(self, topic: str) -> Iterator[tuple[Array, float]]:
        """Each frame with its stamp."""
        for image in self.messages(topic):
            with blaming(self.path):
                yield from_image(image), seconds(image.header.stamp)

    def stamps_s(self, topic: str) -> list[float]:
        """Each message's stamp."""
        return [stamp_s_of(data) for _, _, data in self.raw([topic])]

    def camera(self, image_topic: str) -> Camera:
        """The first usable calibration beside an image topic."""
        topic, fault = self.find(camera_info_topic(image_topic), CAMERA_INFO), "it holds no camera_info"
        for info in self.messages(topic) if topic else ():
            try:
                return from_camera_info(info)
            except InputError as error:
                fault = str(error)
        raise InputError(f"{self.path}: {fault}; give --camera")

    def settings(self, node: str) -> dict[str, Any]:
        """The parameters with which a node first ran, or none if they were not recorded."""
        if not (topic := self.find(f"{node}/settings", STRING)):
            return {}
        with self._reading(), blaming(self.path):
            return recorded_settings.from_text(next(self.messages(topic)).data)

    def joint(self, node: str, role: str) -> JointTrack | None:
        """The joint that a node followed as its `pullback` or its `insertion`, if it was recorded."""
        settings, topic = self.settings(node), self.find_joints()
        if not topic or not settings.get(f"{role}_joint"):
            return None
        track = JointTrack(settings[f"{role}_joint"], settings[f"{role}_scale"])
        for state in self.messages(topic):
            track.add(seconds(state.header.stamp), state.name, state.position.tolist())
        return track

    @contextmanager
    def _readers(self) -> Iterator[list[Reader]]:
        with self._reading(), ExitStack() as opened:
            yield [opened.enter_context(Reader(part)) for part in self._parts]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # A damaged bag fails in any of several parsers.
            cause = "permission denied" if isinstance(error, PermissionError) else "not a readable rosbag2"
            raise InputError(f"{self.path}: {cause}") from error


def is_bag(path: Path) -> bool:
    """Whether this is a bag's folder or one of its files."""
    names = path.iterdir() if path.is_dir() else [path]
    return any(each.name.removesuffix(".zstd").endswith((".mcap", ".db3")) for each in names)


def stamp_s_of(data: bytes) -> float:
    """The stamp of a serialized message that starts with a header, without decoding the rest."""
    sec, nanosec = struct.unpack_from("<iI" if data[1] else ">iI", data, 4)
    return sec + nanosec * 1e-9


def camera_info_topic(image_topic: str) -> str:
    """By ROS's convention, it is the image topic's sibling."""
    namespace, slash, _ = image_topic.removesuffix("/compressed").rpartition("/")
    return f"{namespace}{slash}camera_info"


@cache
def typestore() -> Typestore:
    """ROS's own message types."""
    return get_typestore(Stores.ROS2_JAZZY)
