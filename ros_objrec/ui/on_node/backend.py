"""The page's requests as a node's services, and the node's diagnostics as the page's status."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.msg import Parameter as ParameterMessage
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import Parameter

from ros_objrec.srv import Describe, Detect

from ...core import Alternative, LearnReport, ObjectInfo
from ...core.api.names import check_name
from ..backend import Shot, Sight, Status, WalkOrder
from .feed import Feed, Wiring
from .link import Link

_LEVELS = {DiagnosticStatus.OK: "ok", DiagnosticStatus.WARN: "warn"}
_PARAMETERS = ["rectified", "optical_frame", "depth_tolerance"]
_TOPICS = ["image_topic", "camera_info_topic", "depth_topic"]
_UNWATCHED = 5.0  # seconds without a browser, after which the camera's topics are let go
_FRAME_PERIOD, _WIRING_PERIOD = 0.04, 0.5  # seconds


class NodeBackend:
    """Names are checked here as well, since a ROS string would end at a null character."""

    def __init__(self, node: str) -> None:
        self._link = Link(node)
        self.title = self._link.target
        self._feed: Feed | None = None
        self._watched = -_UNWATCHED
        self._link.ros.create_timer(_WIRING_PERIOD, self._follow)
        self._link.ros.create_timer(_FRAME_PERIOD, lambda: self._feed and self._feed.update())
        self._link.start()

    def close(self) -> None:
        self._link.close()

    def latest(self) -> Sight | None:
        self._watched, feed = time.monotonic(), self._feed
        return feed.sight if feed else None

    def status(self) -> Status:
        if (report := self._link.report) is None:
            return Status("absent", self._link.absence)
        level, values = _LEVELS.get(report.level, "error"), _values(report)
        return Status(level, report.message, values["library_version"], float(values["output_hz"]))

    def explain(self) -> str:
        return self._link.call(Detect).message

    def objects(self) -> list[ObjectInfo]:
        return self._link.objects

    def thumbnail(self, name: str) -> bytes:
        return bytes(self._link.call(Describe, name=check_name(name)).thumbnail.data)

    def look_alikes(self, name: str) -> Sequence[Alternative]:
        reply = self._link.call(Describe, name=check_name(name), look_alikes=True)
        return [Alternative(each.name, each.score) for each in reply.look_alikes]

    def forget(self, name: str) -> None:
        self._link.forget(check_name(name))

    def learn(self, name: str, shot: Shot, **options: Any) -> LearnReport:
        data = shot.file or cv2.imencode(".png", shot.image)[1].tobytes()
        options.update(camera=shot.camera, depth=shot.depth, from_camera=shot.from_camera)
        return self._link.learn(check_name(name), data, **options)

    def learn_mesh(self, name: str, path: Path, unit: str, replace: bool) -> LearnReport:
        return self._link.learn_mesh(check_name(name), path, unit=unit, replace=replace)

    def learn_around(self, order: WalkOrder) -> LearnReport:
        return self._link.walk(order)

    def _follow(self) -> None:
        """Reads the camera as the node does, while a browser watches."""
        if time.monotonic() - self._watched > _UNWATCHED:
            self._rewire(None)
        elif report := self._link.report:
            reply = self._link.send(GetParameters, names=_PARAMETERS)
            reply.add_done_callback(lambda done: self._rewire(_wiring(report, done.result())))

    def _rewire(self, wiring: Wiring | None) -> None:
        if self._feed and self._feed.wiring != wiring:
            self._feed.close()
            self._feed = None
        if wiring:
            self._feed = self._feed or Feed(self._link.ros, self._link.target, wiring)
            self._feed.follow()


def _values(report: DiagnosticStatus) -> dict[str, str]:
    return {each.key: each.value for each in report.values}


def _wiring(report: DiagnosticStatus, parameters: GetParameters.Response) -> Wiring:
    rectified, optical_frame, tolerance = (
        Parameter.from_parameter_msg(ParameterMessage(value=value)).value
        for value in parameters.values
    )
    image, info, depth = (_values(report)[key] for key in _TOPICS)
    choice = {"true": True, "false": False}.get(str(rectified).lower())
    return Wiring(image, info, depth, choice, optical_frame, float(tolerance))
