"""Writes a standard rosbag2 in MCAP, which stays readable if the writing ends abruptly."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

from rosbags.interfaces import Connection, Qos
from rosbags.rosbag2 import StoragePlugin, Writer, WriterError
from rosbags.typesys.store import Typestore

from endosight import __version__
from endosight.errors import InputError

METADATA_VERSION: Final = 8
"""Humble cannot open 9."""


class BagWriter:
    """Raises `OSError` when the disk fails; then `abandon` it."""

    def __init__(self, folder: Path, types: Typestore) -> None:
        self.folder, self._types = folder, types
        self._connections: dict[str, Connection] = {}
        self._latest_ns = 0
        try:
            with suppress(OSError):
                folder.rmdir()  # An empty one may be used.
            self._writer = Writer(folder, version=METADATA_VERSION, storage_plugin=StoragePlugin.MCAP)
            self._writer.set_custom_data("endosight_version", __version__)
            self._writer.open()
        except WriterError as error:
            raise InputError(f"{folder}: already exists; a bag is never replaced") from error
        except OSError as error:
            raise InputError(f"{folder}: cannot be written: {error.strerror}") from error

    @property
    def free_bytes(self) -> int:
        """What is left of the disk."""
        return shutil.disk_usage(self.folder).free

    def write(self, topic: str, kind: str, time_ns: int, data: bytes, offers: Iterable[Qos] = ()) -> None:
        """Add a serialized message. Its time is kept rising, which a bag without its index needs."""
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._types, offered_qos_profiles=list(offers)
            )
        self._latest_ns = max(time_ns, self._latest_ns + 1)
        self._writer.write(self._connections[topic], self._latest_ns, data)

    def flush(self) -> None:
        """Hand all messages so far to the system, so that they outlive this process."""
        storage: Any = self._writer.storage
        if storage.chunk.msgs:
            storage.close_chunk()
        storage.bio.flush()

    def close(self) -> None:
        """Write the index and `metadata.yaml`."""
        self._writer.close()

    def abandon(self) -> None:
        """Leave the file as it is, after a failed write."""
        with suppress(OSError):
            self._writer.abort()
