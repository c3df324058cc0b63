"""Frames from a video, a stack, a DICOM file, a folder of pictures or a bag. They stream from disk."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from endosight.arrays import Array
from endosight.errors import InputError, blaming, reading
from endosight.images import decode_picture
from endosight.io import stacks
from endosight.io.bags import Bag, is_bag
from endosight.io.picture_folders import frame_files

RAW_SUFFIXES = {".raw", ".bin", ".dat"}
DEFAULT_RATE_HZ = 25.0
FRAMES_AHEAD = 3

Item = TypeVar("Item")


@dataclass(frozen=True)
class Frames:
    """Grey or BGR frames, each with its stamp, or its seconds from the first. They can be read once."""

    stamped: Iterator[tuple[Array, float]]
    count: int | None
    facts: Mapping[str, Any] = field(default_factory=dict)
    """The OCT settings that the file states."""
    positions_m: Array | None = None
    """Each frame's place along the pullback, if the file states it."""
    note: str = ""
    bag: Bag | None = None
    topic: str = ""

    def __iter__(self) -> Iterator[tuple[Array, float]]:
        return ahead(self.stamped)


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Make the next items on another core while the ones before are in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(lambda: next(items, None)) for _ in range(FRAMES_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(lambda: next(items, None)))
            yield item


def open_frames(
    path: Path, rate_hz: float = DEFAULT_RATE_HZ, raw: str = "", topic: str = "", usual_topic: str = ""
) -> Frames:
    """Open a recording.

    Args:
        path: A file or a folder.
        rate_hz: Times the frames of all but a video or a bag.
        raw: As in `read_raw`.
        topic: A bag's images.
        usual_topic: Those that are taken from a bag with several, if there is no `topic`.
    """

    def timed(frames: Iterable[Array], count: int, **stated: Any) -> Frames:
        return Frames(((frame, index / rate_hz) for index, frame in enumerate(frames)), count, **stated)

    if is_bag(path):
        topic = (bag := Bag(path)).image_topic(topic, usual_topic)
        return Frames(bag.frames(topic), bag.topics[topic].messages, note=bag.note, bag=bag, topic=topic)
    if topic:
        raise InputError(f"{path}: not a bag, so it has no topics")
    suffix = path.suffix.lower()
    if raw:
        return timed(*stacks.read_raw(path, raw))
    if path.is_dir():
        files, note = frame_files(path)
        return timed(map(read_picture, files), len(files), note=note)
    if suffix in {".tif", ".tiff"}:
        return timed(*stacks.read_tiff(path))
    if suffix == ".npy":
        return timed(*stacks.read_npy(path))
    if suffix == ".dcm" or _is_dicom(path):
        from endosight.io.dicom_oct import DicomFrames

        dicom = DicomFrames(path)
        return timed(dicom, dicom.count, facts=dicom.facts, positions_m=dicom.positions_m)
    if suffix in RAW_SUFFIXES:
        raise InputError(f"{path}: a raw file needs the format of its frames, such as raw 504x968:uint16")
    from endosight.io.video import count_video_frames, read_video

    return Frames(read_video(path), count_video_frames(path))


def read_picture(path: Path) -> Array:
    """A grey or BGR picture at its own bit depth, without alpha."""
    with reading(path, "picture"), blaming(path):
        return decode_picture(path.read_bytes())


def _is_dicom(path: Path) -> bool:
    """Consoles often write them with no extension."""
    from pydicom.misc import is_dicom

    with reading(path, "file"):
        return is_dicom(path)
