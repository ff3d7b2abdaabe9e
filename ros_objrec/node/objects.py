"""~/objects: what has been seen, in the fixed frame."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header

from ros_objrec import msg

from ..core import Detection, ObjrecError
from ..core.world import Observation, World, WorldObject
from . import messages
from .frames import Frame
from .health import Health
from .transforms import PATIENCE, Transforms
from .wire import point_message

_RETRY_PERIOD = 0.02  # seconds


@dataclass(frozen=True, eq=False)
class _Waiting:
    header: Header
    observation: Observation
    tf_frames: Mapping[Detection, str]
    since: float


class Objects:
    """A frame's results wait here for a late transform, after they have been published."""

    def __init__(self, node: Node, transforms: Transforms, health: Health) -> None:
        self._transforms, self._health = transforms, health
        self._publisher = node.create_publisher(msg.WorldObjectArray, "~/objects", 10)
        self._world, self._header = World(), Header()
        self._waiting: deque[_Waiting] = deque()
        self._messages: dict[WorldObject, msg.WorldObject] = {}
        self._tf_frames: Mapping[Detection, str] = {}
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._retry = node.create_timer(_RETRY_PERIOD, self._place, clock=steady)
        self._retry.cancel()

    def reset(self, fixed_frame: str) -> None:
        self._world.reset()
        self._waiting.clear()
        self._header = Header(frame_id=fixed_frame)

    @property
    def fixed_frame(self) -> str:
        return self._header.frame_id

    def camera_pose(self, header: Header) -> np.ndarray | None:
        """fixed_from_camera, if it is known already."""
        try:
            return self._transforms.lookup(self.fixed_frame, header) if self.fixed_frame else None
        except ObjrecError:
            return None

    def add(
        self,
        frame: Frame,
        found: list[Detection],
        names: Collection[str] | None,
        tf_frames: Mapping[Detection, str],
    ) -> None:
        if self.fixed_frame and frame.camera is not None:
            stamp = messages.seconds(frame.header)
            seen = Observation.of(frame.pixels, stamp, found, frame.camera, frame.depth, names)
            self._waiting.append(_Waiting(frame.header, seen, tf_frames, time.monotonic()))
            self._place()

    def repeat(self, taught: Collection[str]) -> None:
        """For those who subscribe while no frames come."""
        self._world.retain(taught)
        self._publish()

    def _place(self) -> None:
        self._retry.cancel()
        while self._waiting:
            first = self._waiting[0]
            try:
                fixed_from_camera = self._transforms.lookup(self.fixed_frame, first.header)
            except ObjrecError as error:
                if time.monotonic() - first.since < PATIENCE:
                    self._retry.reset()
                    return
                self._health.warn("transform", f"~/objects is missing frames. {error}")
            else:
                self._world.update(first.observation, fixed_from_camera)
                self._header.stamp, self._tf_frames = first.header.stamp, first.tf_frames
                self._publish()
            self._waiting.popleft()

    def _publish(self) -> None:
        if self.fixed_frame and self._publisher.get_subscription_count():
            self._messages = {
                each: self._messages.get(each) or self._message(each)
                for each in self._world.objects
            }
            objects = list(self._messages.values())
            self._publisher.publish(msg.WorldObjectArray(header=self._header, objects=objects))

    def _message(self, known: WorldObject) -> msg.WorldObject:
        in_view = known.sighting is not None
        whole, part = divmod(round(known.last_seen * 1e6), 10**6)  # a float holds no nanoseconds
        return msg.WorldObject(
            name=known.name,
            id=known.id,
            tf_frame=self._tf_frames.get(known.sighting, "") if known.sighting else "",
            pose=messages.pose_with_covariance(known.pose),
            ambiguous=bool(known.pose.ambiguous),
            size=messages.size_message(known.size),
            centre=point_message(known.centre),
            last_seen=self._header.stamp if in_view else Time(sec=whole, nanosec=1000 * part),
            in_view=in_view,
        )
