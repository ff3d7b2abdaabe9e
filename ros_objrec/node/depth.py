"""Recent depth images, and the one that belongs to a colour frame."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from ..core import ObjrecError
from ..core.io.camera_topics import aligned_depth, nearest_depth
from .health import Health
from .messages import seconds
from .topics import Topic

_HISTORY = 8  # images; depth may run this far ahead of colour, which is slower to compress
_LIFETIME = 1.0  # seconds, so that a looping bag cannot meet the depth of its last round


class DepthStream:
    """Only an image that is used gets decoded."""

    def __init__(self, node: Node, health: Health, on_arrival: Callable[[], None]) -> None:
        name = node.resolve_topic_name("depth")
        self.topic = Topic(node, name, (Image, CompressedImage), self._receive)
        self.remapped = name != node.resolve_topic_name("depth", only_expand=True)
        self.last_arrival = self.last_match = -np.inf
        self._health, self._on_arrival = health, on_arrival
        self._history: deque[tuple[float, Any]] = deque(maxlen=_HISTORY)

    def match(self, header: Header, tolerance: float) -> Any:
        """The depth message nearest in time, or None. Unstamped images match nothing."""
        oldest = time.monotonic() - _LIFETIME
        fresh = ((seconds(each.header), each) for came, each in self._history if came > oldest)
        return nearest_depth(seconds(header), fresh, tolerance)

    def metres(self, header: Header, image: np.ndarray, tolerance: float) -> np.ndarray | None:
        """The frame's depth; None if it is missing, stale, damaged or not aligned."""
        if (message := self.match(header, tolerance)) is None:
            return None
        self.last_match = time.monotonic()
        try:
            return aligned_depth(message, header.frame_id, image)
        except ObjrecError as error:
            self._health.warn("depth", f"Depth on {self.topic.name} is not used. {error}")
            return None

    def _receive(self, message: Any) -> None:
        self.last_arrival = time.monotonic()
        self._history.append((self.last_arrival, message))
        self._on_arrival()
