"""The latest CameraInfo, as a Camera for the frame at hand."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo

from ..core import Camera, ObjrecError
from ..core.io.camera_topics import HISTORY, Calibration, camera_for, info_topic_beside
from .health import Health
from .parameters import Options
from .topics import Topic


class CalibrationStream:
    """Stamps are not matched: a calibration holds until another one arrives."""

    def __init__(
        self, node: Node, image_topic: str, health: Health, on_arrival: Callable[[], None]
    ) -> None:
        name = node.resolve_topic_name("camera_info")
        if name == node.resolve_topic_name("camera_info", only_expand=True):  # not remapped
            name = info_topic_beside(image_topic)
        self.topic = Topic(node, name, (CameraInfo,), self._receive)
        self.latest: deque[Calibration] = deque(maxlen=HISTORY)
        self._image_topic, self._health, self._on_arrival = image_topic, health, on_arrival

    def camera(self, frame_id: str, image_size: tuple[int, int], options: Options) -> Camera | None:
        """None, with the reason in the diagnostics, when there is no usable calibration."""
        if not self.latest:
            return None
        try:
            if camera := camera_for(
                self.latest,
                frame_id,
                image_size,
                topic=self._image_topic,
                rectified={"true": True, "false": False}.get(options.rectified),
                optical_frame=options.optical_frame,
            ):
                return camera
            problem = "The camera is uncalibrated; calibrate it with camera_calibration."
        except ObjrecError as error:
            problem = str(error)
        self._health.warn("calibration", f"No poses from {self.topic.name}: {problem}")
        return None

    def _receive(self, info: CameraInfo) -> None:
        self.latest.append(Calibration.of(info))
        self._on_arrival()
