"""The latest CameraInfo, as a Camera for the frame at hand."""

from __future__ import annotations

from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo

from ..core import Camera, ObjrecError
from ..core.encodings import camera_from_message
from .health import Health
from .topics import Topic


class Calibration:
    """Stamps are not matched: a calibration holds until another one arrives."""

    def __init__(self, node: Node, image_topic: str, health: Health) -> None:
        name = node.resolve_topic_name("camera_info")
        if name == node.resolve_topic_name("camera_info", only_expand=True):  # not remapped
            name = image_topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
        self.topic = Topic(node, name, (CameraInfo,), self._receive)
        self.info: CameraInfo | None = None
        self._health = health
        self._key: tuple | None = None
        self._camera: Camera | None = None
        self._problem = ""

    def camera(self, rectified: bool, image_size: tuple[int, int]) -> Camera | None:
        """None, with the reason in the diagnostics, when there is no usable calibration."""
        self.topic.poll()
        if self.info is None:
            return None
        key = (rectified, image_size, *_content(self.info))
        if key != self._key:
            self._key, self._camera = key, None
            self._problem = "The camera is uncalibrated; calibrate it with camera_calibration."
            try:
                self._camera = camera_from_message(self.info, rectified, image_size)
            except ObjrecError as error:
                self._problem = str(error)
        if self._camera is None:
            self._health.warn("calibration", f"No poses from {self.topic.name}: {self._problem}")
        return self._camera

    def _receive(self, messages: list[CameraInfo]) -> None:
        self.info = messages[-1]


def _content(info: CameraInfo) -> tuple[Any, ...]:
    """All but the header. Bytes compare quickly, and NaN equals NaN in them."""
    numbers = (each.tobytes() for each in (info.k, info.d, info.r, info.p))
    geometry = (info.width, info.height, info.binning_x, info.binning_y, info.roi)
    return (*numbers, *geometry, info.distortion_model)
