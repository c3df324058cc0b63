"""Video files, capture devices and network streams."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av

from endosight.arrays import Array
from endosight.errors import InputError, blaming, reading
from endosight.images import require_frame_size

LIVE_TIMEOUT_S = 5.0
LONGEST_FRAME_S = 0.5


def count_video_frames(path: Path) -> int | None:
    """How many frames the file says that it holds, if it says."""
    with _opened(path) as file:
        return file.streams.video[0].frames or None


def read_video(path: Path) -> Iterator[tuple[Array, float]]:
    """BGR frames, each with its time in seconds from the first."""
    with _opened(path) as file:
        stream = file.streams.video[0]
        period_s, count, first_s, time_s = 1 / float(stream.average_rate or 25), 0, None, 0.0
        for count, frame in enumerate(file.decode(stream), 1):
            time_s = (count - 1) * period_s if frame.time is None else frame.time
            first_s = time_s if first_s is None else first_s
            yield frame.to_ndarray(format="bgr24"), time_s - first_s
        if first_s is None:
            raise InputError(f"{path}: the video holds no frames")
        if count < stream.frames and time_s - first_s < (stream.frames - 2.5) * period_s and _is_cut(file):
            raise InputError(f"{path}: the video is cut short: {count} of {stream.frames} frames can be read")
        # Matroska counts no frames, but says how long each stream lasts.
        if length := stream.metadata.get("DURATION"):
            length_s = sum(
                float(part) * unit for part, unit in zip(length.split(":"), (3600, 60, 1), strict=False)
            )
            if time_s + max(2.5 * period_s, LONGEST_FRAME_S) < length_s:
                raise InputError(
                    f"{path}: the video is cut short: {time_s:.1f} of {length_s:.1f} s can be read"
                )


@contextmanager
def _opened(path: Path) -> Iterator[av.container.InputContainer]:
    with reading(path, "video", av.FFmpegError, IndexError), av.open(str(path.absolute())) as file:
        with blaming(path):
            require_frame_size(file.streams.video[0].cctx.width, file.streams.video[0].cctx.height)
        yield file


def _is_cut(file: av.container.InputContainer) -> bool:
    """Whether frames are really missing. An MP4 that was trimmed without re-encoding only hides some."""
    stream = file.streams.video[0]
    file.seek(0)
    return (
        "mp4" not in file.format.name
        or sum(1 for packet in file.demux(stream) if packet.size) < stream.frames
    )


def is_live(source: str) -> bool:
    """Whether `source` names a capture device or a stream."""
    return source.startswith("/dev/") or "://" in source


def read_live(source: str) -> Iterator[Array]:
    """BGR frames from a Video4Linux device or a stream's URL, as they arrive."""
    device = source.startswith("/dev/")
    try:
        with av.open(source, format="v4l2" if device else None, timeout=LIVE_TIMEOUT_S) as live:
            for frame in live.decode(video=0):
                yield frame.to_ndarray(format="bgr24")
    except av.FFmpegError as error:
        name = source if device else "the stream"  # A URL may hold a password.
        raise InputError(f"{name}: {error.strerror}") from None


def write_video(path: Path, frames: Iterable[Array], rate_hz: int) -> None:
    """Write BGR frames as Motion JPEG of high quality."""
    with av.open(str(path.absolute()), "w") as file:
        stream = file.add_stream("mjpeg", rate_hz, options={"qmin": "2", "qmax": "2"})
        assert isinstance(stream, av.VideoStream)
        for index, frame in enumerate(frames):
            if index == 0:
                stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *frame.shape[:2], "yuvj420p"
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="bgr24")))
        file.mux(stream.encode(None))
