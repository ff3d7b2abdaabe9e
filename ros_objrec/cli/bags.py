"""Frames out of a bag, each with its CameraInfo and depth."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.api.errors import ObjrecError
from ..core.geometry.camera import Camera
from ..core.io.camera_topics import (
    HISTORY,
    Calibration,
    OneCamera,
    aligned_depth,
    camera_for,
    looks_rectified,
    nearest_depth,
)
from ..core.io.encodings import decode_frame
from .bag_storage import Bag
from .bag_topics import IMAGE_TYPES, INFO_TYPE, Topics, choose_topics
from .console import say
from .frames import Footage, Frame, calibration_from, size_of

_HOLD_FRAMES = 16  # a frame's CameraInfo and depth may be recorded this much later than itself
_KEPT = 128  # CameraInfo and depth messages; covers the held frames where depth is the faster


@dataclass(frozen=True)
class BagOptions:
    topics: Topics
    camera: Path | None  # takes the place of the bag's calibration
    rectified: bool | None
    optical_frame: str
    depth_tolerance: float


@dataclass(frozen=True)
class _Joined:
    """An image message with what belongs to it."""

    stamp: float
    message: Any
    calibrations: tuple[Calibration, ...]
    depth: Any = None


def bag_footage(bag: Bag, options: BagOptions) -> Footage:
    """Every frame of one image topic."""
    images = {topic: bag.first(topic) for topic in bag.topics(*IMAGE_TYPES)}
    image, info, depth = choose_topics(images, bag.topics(INFO_TYPE), options.topics)
    assert image is not None
    info = None if options.camera else info
    reader = _FrameReader(bag, replace(options, topics=Topics(image, info, depth)))
    calibration = options.camera or info or "none (so no poses)"
    kind = "rectified" if reader.rectified else "raw"
    say(
        f"Images: {image} ({kind}). Calibration: {calibration}. Depth: {depth or 'none'}.", err=True
    )
    return Footage(reader.frames(), bag.count(image), continuous=True, rate=bag.rate(image))


class _FrameReader:
    def __init__(self, bag: Bag, options: BagOptions) -> None:
        self._bag, self._options, self._topics = bag, options, options.topics
        self._image_topic = options.topics.image or ""
        self._first_info = bag.first(self._topics.info) if self._topics.info else None
        distorted = not self._first_info or Calibration.of(self._first_info).distorts
        by_name = looks_rectified(self._image_topic, distorted)
        self.rectified = by_name if options.rectified is None else options.rectified
        self._from_file = calibration_from(options.camera, self.rectified)
        self._read: Counter[str] = Counter()

    def frames(self) -> Iterator[Frame]:
        count, stamp, with_depth, cameras = 0, 0.0, False, OneCamera()
        problems = []
        try:
            for joined in self._joined():
                stamp, with_depth = joined.stamp, with_depth or joined.depth is not None
                camera = repr(joined.message.header.frame_id) if joined.message else None
                if camera is None or cameras.admits(camera, stamp):
                    yield self._decoded(count, joined)
                else:
                    complaint = cameras.complaint(self._image_topic, camera)
                    yield Frame(self._bag.path, count, stamp, None, problems=(complaint,))
                count += 1
        except ObjrecError as error:  # damage on the way must not cost the counts so far
            problems.append(f"After {count} frames: {error}")
        else:
            problems += [
                f"{self._bag.path} declares {self._bag.count(topic)} messages on {topic}, but "
                f"holds {self._read[topic]}; copy it again, or run `ros2 bag reindex`."
                for topic in self._topics
                if topic and self._read[topic] < self._bag.count(topic)
            ]
        if self._topics.depth and count and not with_depth:
            problems.append(
                f"No depth on {self._topics.depth} is within {self._options.depth_tolerance:g} s "
                "of an image; raise --depth-tolerance, or give --depth-topic none."
            )
        if problems:
            yield Frame(self._bag.path, count, stamp, None, problems=tuple(problems))

    def _decoded(self, index: int, joined: _Joined) -> Frame:
        image, camera, metres, problems = None, None, None, []
        try:
            if joined.message is None:
                raise ObjrecError("An image message is damaged and was skipped.")
            image, frame_id = decode_frame(joined.message), joined.message.header.frame_id
            camera = self._camera(joined, frame_id, size_of(image))
            metres = None if joined.depth is None else aligned_depth(joined.depth, frame_id, image)
        except ObjrecError as error:
            problems.append(f"{self._bag.path}: {error}")
        return Frame(self._bag.path, index, joined.stamp, image, camera, metres, tuple(problems))

    def _camera(self, joined: _Joined, frame_id: str, size: tuple[int, int]) -> Camera | None:
        if not joined.calibrations:
            return self._from_file(size)
        return camera_for(
            joined.calibrations,
            frame_id,
            size,
            topic=self._image_topic,
            rectified=self._options.rectified,
            optical_frame=self._options.optical_frame,
        )

    def _joined(self) -> Iterator[_Joined]:
        held: deque[_Joined] = deque()
        infos: deque[tuple[float, Calibration]] = deque(maxlen=_KEPT)
        depths: deque[tuple[float, Any]] = deque(maxlen=_KEPT)
        in_force = deque([Calibration.of(self._first_info)] if self._first_info else [], HISTORY)

        def release() -> _Joined:
            frame = held.popleft()
            own = [info for stamp, info in infos if stamp == frame.stamp]
            depth = nearest_depth(frame.stamp, depths, self._options.depth_tolerance)
            return replace(frame, calibrations=(*frame.calibrations, *own), depth=depth)

        damage = None
        try:
            for topic, stamp, message in self._bag.messages(*self._topics):
                self._read[topic] += 1
                if topic == self._topics.image:
                    held.append(_Joined(stamp, message, tuple(in_force)))
                    if len(held) > _HOLD_FRAMES:
                        yield release()
                elif message is not None and topic == self._topics.info:
                    in_force.append(Calibration.of(message))
                    infos.append((stamp, in_force[-1]))
                elif message is not None:
                    depths.append((stamp, message))
        except ObjrecError as error:
            damage = error
        while held:
            yield release()
        if damage:
            raise damage
