"""The action ~/find: wait until an object can be acted on."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header

from ros_objrec.action import Find

from ..core import Detection, ObjrecError, Recognizer
from ..core.api.names import check_name
from ..core.world import moved
from . import messages
from .actions import Action, Goal
from .frames import Frame, FrameSource
from .health import Health
from .parameters import Parameters
from .transforms import PATIENCE, Transforms
from .wire import point_message

# A frame's detections and near matches of one name, each with its TF frame.
Search = Callable[[Frame, str], dict[Detection, str]]


@dataclass(frozen=True, eq=False)
class _Sighting:
    header: Header
    found: Detection
    tf_frame: str
    since: float


class Finder(Action):
    def __init__(
        self,
        node: Node,
        recognizer: Recognizer,
        parameters: Parameters,
        frames: FrameSource,
        transforms: Transforms,
        health: Health,
        search: Search,
    ) -> None:
        super().__init__(node, Find, "~/find", health)
        self._recognizer, self._parameters, self._frames = recognizer, parameters, frames
        self._transforms, self._search = transforms, search

    def _begin(self, handle: Any) -> Goal:
        frame_id = handle.request.frame_id or self._parameters.options.fixed_frame
        return _Search(
            handle, frame_id, self._recognizer, self._frames, self._transforms, self._search
        )

    def _failure(self, message: str) -> Find.Result:
        result = Find.Result(message=message)
        result.detection.pose = messages.pose_with_covariance(None)
        return result


class _Search(Goal):
    def __init__(
        self,
        handle: Any,
        frame_id: str,
        recognizer: Recognizer,
        frames: FrameSource,
        transforms: Transforms,
        search: Search,
    ) -> None:
        super().__init__(handle, handle.request.timeout)
        self._name, self._frame_id = check_name(handle.request.name), frame_id
        infos = [each for each in recognizer.objects if each.name == self._name]
        if not infos:
            raise ObjrecError(f"Not taught: {self._name}. Call list to see what is.")
        self._shape = infos[0].shape
        self._frames, self._transforms, self._search = frames, transforms, search
        self._searched, self._why = 0, ""
        self._sighting: _Sighting | None = None  # it waits for its transform
        self._watch = frames.watch(self._look)

    def poll(self, interruption: str) -> Find.Result | None:
        if interruption:
            raise ObjrecError(interruption)
        if (sighting := self._sighting) is not None:
            frame_id = self._frame_id or sighting.header.frame_id
            try:
                target_from_camera = self._transforms.lookup(frame_id, sighting.header)
                return self._result(sighting, frame_id, target_from_camera)
            except ObjrecError as error:
                self._why = str(error)
                if time.monotonic() - sighting.since > PATIENCE:
                    self._sighting = None
                    self._report()
        if self.timed_out:
            why = self._why or f"No new camera frame came. {self._frames.why_silent()}"
            raise ObjrecError(f"{self._name!r} was not found in time. {why}")
        return None

    def close(self) -> None:
        self._frames.unwatch(self._watch)

    def _look(self, frame: Frame) -> None:
        if self._sighting is not None:
            return
        copies = self._search(frame, self._name)
        self._searched += 1
        if sure := [each for each in copies if not messages.doubt_about(each)]:
            nearest = min(sure, key=messages.distance)
            self._sighting = _Sighting(frame.header, nearest, copies[nearest], time.monotonic())
        else:
            self._why = next(map(messages.doubt_about, copies), "It is not in view.")
            self._report()

    def _report(self) -> None:
        self.handle.publish_feedback(Find.Feedback(frames=self._searched, message=self._why))

    def _result(
        self, sighting: _Sighting, frame_id: str, target_from_camera: np.ndarray
    ) -> Find.Result:
        assert sighting.found.pose is not None
        found = replace(sighting.found, pose=moved(sighting.found.pose, target_from_camera))
        return Find.Result(
            message=f"Found {self._name!r}.",
            header=Header(stamp=sighting.header.stamp, frame_id=frame_id),
            detection=messages.detection_message(found, sighting.tf_frame),
            shape=self._shape,
            viewpoint=point_message(target_from_camera[:3, 3]),
        )
