"""The images of one camera, even where two publish on the topic."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from ..core.io.camera_topics import OneCamera
from .health import Health
from .messages import seconds
from .topics import Topic

_OUT_OF_TURN = 1.0  # seconds; a stamp that goes further back is a new start, as of a looping bag


class ImageStream:
    def __init__(self, node: Node, health: Health, on_arrival: Callable[[Any], None]) -> None:
        name = node.resolve_topic_name("image")
        self.topic = Topic(node, name, (Image, CompressedImage), self._receive)
        self._health, self._on_arrival = health, on_arrival
        self._frames, self._sizes = OneCamera(), OneCamera()
        self._stamp = 0.0

    def _receive(self, image: Any) -> None:
        self._health.count_received()
        topic, stamp, crowded = self.topic.name, seconds(image.header), self.topic.publishers > 1
        marks = [(self._frames, repr(image.header.frame_id))]
        if crowded and isinstance(image, Image):  # both may have the driver's default frame_id
            marks.append((self._sizes, f"the one of {image.width}x{image.height}"))
        for cameras, mark in marks:
            if not cameras.admits(mark, time.monotonic(), crowded):
                self._health.fail("cameras", cameras.complaint(topic, mark))
                return
        if crowded:
            self._health.warn(
                "publishers",
                f"{topic} has {self.topic.publishers} publishers; give each camera its own topic.",
            )
            if 0 < self._stamp - stamp < _OUT_OF_TURN:  # it would end every track
                return
        self._stamp = stamp
        self._on_arrival(image)
