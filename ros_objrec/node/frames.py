"""The camera's topics, joined into frames."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Header

from ..core import Camera, ObjrecError
from ..core.io.encodings import decode_frame
from .calibration import CalibrationStream
from .depth import DepthStream
from .health import Health
from .images import ImageStream
from .messages import seconds
from .parameters import Parameters
from .topics import QUEUE

_FOLLOW_PERIOD = 0.2  # seconds between looks at who publishes what
_SILENCE = 3.0  # seconds without a message before a topic is reported
_REQUEST_TIMEOUT = 5.0  # seconds that a service waits for a frame
_REQUEST_PATIENCE = 1.0  # seconds that it holds out for one with depth and a calibration
_SAME_CLOCK = 1.0  # seconds; a stamp further than this from the node's time is on another clock


@dataclass(frozen=True, eq=False)
class Frame:
    """A decoded image with all that belongs to it."""

    header: Header
    pixels: np.ndarray
    camera: Camera | None = None
    depth: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Watch:
    """A wish for frames that are newer than it, even while the node is paused."""

    on_frame: Callable[[Frame], None]
    every_frame: bool  # whatever max_rate says
    stamp: float  # on the node's clock
    since: float  # on the monotonic clock


class FrameSource:
    """Calls `on_frame` with the newest frame, on the executor's thread.

    Frames that arrive meanwhile wait in the middleware, and all but the newest are skipped.
    """

    def __init__(
        self, node: Node, parameters: Parameters, health: Health, on_frame: Callable[[Frame], None]
    ) -> None:
        self._node, self._parameters = node, parameters
        self._health, self._on_frame = health, on_frame
        self._image = ImageStream(node, health, self._image_arrived).topic
        self._calibration = CalibrationStream(node, self._image.name, health, self._count_arrival)
        self._depth = DepthStream(node, health, self._depth_arrived)
        self._watches: list[Watch] = []
        self._requests: dict[Watch, Future] = {}  # the watches that want one frame
        self._next_turn = 0.0
        self._last_image = self._streaming_since = time.monotonic()

        self._newest: Any = None  # an image that waits until the middleware's queues are empty
        self._arrivals = self._rounds = 0
        self._settle = node.create_guard_condition(self._when_settled)

        self._held: Any = None  # an image that waits for its depth
        self._missed: tuple[Header, float] | None = None  # one that went without, and when
        self._depth_on_time = True
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
        self._hold_timer = node.create_timer(1.0, self._release, clock=steady)
        self._hold_timer.cancel()
        node.create_timer(_FOLLOW_PERIOD, self.follow, clock=steady)

    @property
    def topics(self) -> dict[str, str]:
        return {
            "image_topic": self._image.name,
            "camera_info_topic": self._calibration.topic.name,
            "depth_topic": self._depth.topic.name,
        }

    def watch(self, on_frame: Callable[[Frame], None], every_frame: bool = False) -> Watch:
        self._watches.append(watch := Watch(on_frame, every_frame, self._now(), time.monotonic()))
        self.follow()
        return watch

    def unwatch(self, watch: Watch) -> None:
        self._watches.remove(watch)

    def next_frame(self) -> Future:
        """The future of a frame that is newer than this call."""
        future = Future(executor=self._node.executor)
        watch: Watch = self.watch(lambda frame: self._end(watch).set_result(frame), True)
        self._requests[watch] = future
        return future

    def why_silent(self) -> str:
        return self._health.problem("frame") or self._image.why_silent()

    def follow(self) -> None:
        """Matches the subscriptions to the publishers, and ends requests that waited in vain."""
        now = time.monotonic()
        for watch in [each for each in self._requests if now - each.since > _REQUEST_TIMEOUT]:
            error = ObjrecError(f"No new camera frame came. {self.why_silent()}")
            self._end(watch).set_exception(error)
        wanted = self._parameters.options.enabled or bool(self._watches)
        if not wanted:
            self._last_image = self._streaming_since = now
        self._calibration.topic.follow()
        self._depth.topic.follow(wanted)
        self._image.follow(wanted)

    def refuse_requests(self, cause: str) -> None:
        for watch in list(self._requests):
            self._end(watch).set_exception(ObjrecError(cause))

    def diagnose(self) -> None:
        """Reports the topics that are silent."""
        now, depth = time.monotonic(), self._depth
        if now - self._last_image > _SILENCE:
            self._streaming_since = now
            self._health.fail("image", self._image.why_silent())
        if now - self._streaming_since < _SILENCE:
            return
        if not self._calibration.latest:
            self._health.warn("calibration", f"No poses. {self._calibration.topic.why_silent()}")
        if now - depth.last_arrival > _SILENCE:
            if depth.remapped or depth.topic.publishers:
                self._health.warn("depth", f"No depth. {depth.topic.why_silent()}")
        elif now - depth.last_match > _SILENCE:
            self._health.warn(
                "depth",
                f"Depth on {depth.topic.name} is stale and not used. Synchronise the camera's "
                "streams, or raise depth_tolerance or depth_wait.",
            )

    def _image_arrived(self, image: Any) -> None:
        self._last_image = time.monotonic()
        self._count_arrival()
        if self._newest is None:
            self._arrivals = self._rounds = 0
            self._settle.trigger()
        self._newest = image

    def _count_arrival(self) -> None:
        self._arrivals += 1

    def _when_settled(self) -> None:
        """The executor takes one message of each topic in a round, and then calls this."""
        if self._arrivals and self._rounds < 2 * QUEUE:
            self._arrivals, self._rounds = 0, self._rounds + 1
            self._settle.trigger()
            return
        image, self._newest = self._newest, None
        if image is not None:
            self._receive(image)

    def _receive(self, image: Any) -> None:
        self._release()
        options = self._parameters.options
        if self._depth.match(image.header, options.depth_tolerance) is not None:
            self._depth_on_time = True
        elif self._depth_on_time and self._depth.topic.publishers:
            # Drivers send aligned depth just after the colour. Late depth costs one wait, once.
            self._held = image
            self._hold_timer.timer_period_ns = int(options.depth_wait * 1e9)
            self._hold_timer.reset()
            return
        self._deliver(image)

    def _depth_arrived(self) -> None:
        self._count_arrival()
        options = self._parameters.options
        if self._held is not None:
            if self._depth.match(self._held.header, options.depth_tolerance) is not None:
                self._release()
        elif self._missed is not None:
            header, when = self._missed
            if self._depth.match(header, options.depth_tolerance) is not None:
                self._depth_on_time = time.monotonic() - when < options.depth_wait
                self._missed = None

    def _release(self) -> None:
        image, self._held = self._held, None
        if image is not None:
            self._hold_timer.cancel()
            match = self._depth.match(image.header, self._parameters.options.depth_tolerance)
            self._depth_on_time = match is not None
            self._deliver(image)
            self._missed = None  # its depth, if it comes, is too late

    def _deliver(self, image: Any) -> None:
        started, options = time.monotonic(), self._parameters.options
        its_turn = self._take_turn(started, options.max_rate)
        if not (its_turn or any(each.every_frame for each in self._watches)):
            return
        try:
            pixels = decode_frame(image)
            rows, columns = pixels.shape[:2]
            frame = Frame(
                image.header,
                pixels,
                self._calibration.camera(image.header.frame_id, (columns, rows), options),
                self._depth.metres(image.header, pixels, options.depth_tolerance),
            )
            if options.enabled and its_turn:
                self._on_frame(frame)
            for watch in list(self._watches):
                if (its_turn or watch.every_frame) and self._suits(watch, frame):
                    watch.on_frame(frame)
        except ObjrecError as error:
            self._health.count_bad()
            self._health.fail("frame", f"Bad frame on {self._image.name}: {error}")
            return
        now = time.monotonic()
        self._missed = (image.header, now) if frame.depth is None else None
        if its_turn:
            self._health.count_processed(now - started, self._now() - seconds(image.header))

    def _take_turn(self, now: float, max_rate: float) -> bool:
        period = 1 / max_rate if max_rate else 0.0
        if now < self._next_turn <= now + period:  # a later turn is that of a lower rate
            return False
        # Turns keep their beat, or waiting for the camera's next frame would lower the rate.
        on_beat = 0 <= now - self._next_turn < period / 2
        self._next_turn = (self._next_turn if on_beat else now) + period
        return True

    def _suits(self, watch: Watch, frame: Frame) -> bool:
        older = 0 < watch.stamp - seconds(frame.header) < _SAME_CLOCK
        partial = (frame.depth is None and self._depth.topic.publishers) or (
            not self._calibration.latest and self._calibration.topic.publishers
        )
        return time.monotonic() - watch.since > _REQUEST_PATIENCE or not (older or partial)

    def _end(self, request: Watch) -> Future:
        self.unwatch(request)
        self._node.executor.wake()
        return self._requests.pop(request)

    def _now(self) -> float:
        return self._node.get_clock().now().nanoseconds * 1e-9
