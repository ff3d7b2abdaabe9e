"""Frames out of a ROS 2 bag, each with its CameraInfo and depth. Needs rosbags, but not ROS."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.encodings import camera_from_message, decode_depth, decode_frame, looks_rectified
from ..core.errors import ObjrecError
from ..core.geometry.camera import Camera
from .bag_topics import IMAGE_TYPES, INFO_TYPE, Topics, choose_topics
from .console import say
from .frames import DEFAULT_RATE, Calibration, Footage, Frame, aligned, calibration_from, size_of

BAG_SUFFIXES = (".mcap", ".db3")
_HOLD_FRAMES = 16  # a frame's CameraInfo and depth may be recorded this much later than itself
_KEPT = 128  # CameraInfo and depth messages; covers the held frames where depth is the faster
_MAX_DEPTH_GAP = 0.05  # seconds; older depth shows a moving object elsewhere


@dataclass(frozen=True)
class _Held:
    stamp: float
    message: Any
    info: Any  # the CameraInfo that was in force when it arrived


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return any(file.suffix in BAG_SUFFIXES or ".zstd" in file.suffix for file in path.iterdir())
    return path.suffix in BAG_SUFFIXES


class Bag:
    """An open bag folder, or one of its storage files."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        try:
            from rosbags.rosbag2 import Reader
            from rosbags.typesys import Stores, get_typestore
        except ImportError:
            raise ObjrecError("Reading bags needs one more package: pip install rosbags") from None
        self.path = path
        # The three message types are the same in every distribution.
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        with self._reading():
            self._reader = stack.enter_context(Reader(path))
        self._connections = [c for c in self._reader.connections if c.msgcount]

    def topics(self, *types: str) -> list[str]:
        return sorted({c.topic for c in self._connections if c.msgtype in types})

    def count(self, topic: str) -> int:
        return sum(c.msgcount for c in self._connections if c.topic == topic)

    def rate(self, topic: str) -> float:
        intervals, seconds = self.count(topic) - 1, self._reader.duration / 1e9
        return intervals / seconds if 0 < intervals < 1000 * seconds else DEFAULT_RATE

    def first(self, topic: str) -> Any:
        return next((message for _, _, message in self.messages(topic) if message), None)

    def messages(self, *topics: str | None) -> Iterator[tuple[str, float, Any]]:
        """Topic, stamp and message, as recorded. A message that does not decode is None."""
        from rosbags.serde import SerdeError

        with self._reading():
            chosen = [c for c in self._connections if c.topic in topics]
            for connection, recorded, data in self._reader.messages(chosen):
                try:
                    message: Any = self._types.deserialize_cdr(data, connection.msgtype)
                    stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
                except (SerdeError, ValueError):
                    message, stamp = None, 0
                yield connection.topic, stamp or recorded / 1e9, message

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each storage and compression library has errors of its own
            raise ObjrecError(
                f"{self.path} is not a readable bag ({error}). After a recorder was killed, "
                "run `ros2 bag reindex`, or `mcap recover` on an MCAP file."
            ) from error


def bag_footage(bag: Bag, asked: Topics, rectified: bool | None, camera: Path | None) -> Footage:
    """Every frame of one image topic. A `camera` file takes the place of the bag's."""
    images = {topic: bag.first(topic) for topic in bag.topics(*IMAGE_TYPES)}
    image, info, depth = choose_topics(images, bag.topics(INFO_TYPE), asked)
    assert image is not None
    info = None if camera else info
    rectified = looks_rectified(image) if rectified is None else rectified
    given = calibration_from(camera, rectified) if camera else None
    calibration = camera or info or "none (so no poses)"
    kind = "rectified" if rectified else "raw"
    say(
        f"Images: {image} ({kind}). Calibration: {calibration}. Depth: {depth or 'none'}.", err=True
    )
    frames = _frames(bag, Topics(image, info, depth), given, rectified)
    return Footage(frames, bag.count(image), continuous=True, rate=bag.rate(image))


def _frames(
    bag: Bag, topics: Topics, given: Calibration | None, rectified: bool
) -> Iterator[Frame]:
    last: dict[tuple[Any, ...], Camera | None] = {}

    def camera_for(info: Any, size: tuple[int, int]) -> Camera | None:
        if given or info is None:
            return given(size) if given else None
        numbers = (array.tobytes() for array in (info.k, info.d, info.r, info.p))
        layout = (info.width, info.height, info.binning_x, info.binning_y, repr(info.roi))
        if (key := (size, info.distortion_model, *numbers, *layout)) not in last:
            last.clear()
            last[key] = camera_from_message(info, rectified, size)
        return last[key]

    def decoded(index: int, stamp: float, message: Any, info: Any, depth: Any) -> Frame:
        image, camera, metres, problems = None, None, None, []
        try:
            if message is None:
                raise ObjrecError("An image message is damaged and was skipped.")
            image = decode_frame(message)
            camera = camera_for(info, size_of(image))
            metres = None if depth is None else aligned(decode_depth(depth), image)
        except ObjrecError as error:
            problems.append(f"{bag.path}: {error}")
        return Frame(bag.path, index, stamp, image, camera, metres, tuple(problems))

    count, stamp = 0, 0.0
    try:
        for stamp, *messages in _gathered(bag, topics):
            yield decoded(count, stamp, *messages)
            count += 1
    except ObjrecError as error:  # damage part of the way through must not cost the counts so far
        yield Frame(bag.path, count, stamp, None, problems=(f"After {count} frames: {error}",))


def _gathered(bag: Bag, topics: Topics) -> Iterator[tuple[float, Any, Any, Any]]:
    """Each image's stamp and message, with the CameraInfo and the depth that belong to it."""
    held: deque[_Held] = deque()
    infos: deque[tuple[float, Any]] = deque(maxlen=_KEPT)
    depths: deque[tuple[float, Any]] = deque(maxlen=_KEPT)
    in_force = bag.first(topics.info) if topics.info else None

    def release() -> tuple[float, Any, Any, Any]:
        frame = held.popleft()
        info = next((info for stamp, info in infos if stamp == frame.stamp), frame.info)
        gaps = ((abs(stamp - frame.stamp), depth) for stamp, depth in depths)
        gap, depth = min(gaps, key=lambda pair: pair[0], default=(0, None))
        return frame.stamp, frame.message, info, depth if gap <= _MAX_DEPTH_GAP else None

    damage = None
    try:
        for topic, stamp, message in bag.messages(*topics):
            if topic == topics.image:
                held.append(_Held(stamp, message, in_force))
                if len(held) > _HOLD_FRAMES:
                    yield release()
            elif message is not None:
                (infos if topic == topics.info else depths).append((stamp, message))
                in_force = message if topic == topics.info else in_force
    except ObjrecError as error:
        damage = error
    while held:
        yield release()
    if damage:
        raise damage
