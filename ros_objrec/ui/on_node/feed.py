"""The node's camera, read first-hand so that it costs the node nothing, with the node's results."""

from __future__ import annotations

import itertools
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ros_objrec import msg

from ...core import Alternative, Detection, ObjrecError, Pose, Size
from ...core.io.camera_topics import HISTORY, Calibration, aligned_depth, camera_for, nearest_depth
from ...core.io.encodings import decode_frame
from ...node.messages import seconds
from ...node.topics import Topic
from ...node.wire import matrix_of
from ..backend import Shot, Sight

_KEPT = 24  # messages of each topic; the node may be that many frames behind
_UNANSWERED = 1.5  # seconds, after which the pictures go on without a paused or absent node
_SILENCE = 3.0  # seconds, after which the last picture is no longer live
_numbers = itertools.count(time.time_ns() // 10**6)  # a browser may outlive this process


@dataclass(frozen=True)
class Wiring:
    """How a node reads its camera: three values of its diagnostics, and three parameters."""

    image_topic: str
    camera_info_topic: str
    depth_topic: str
    rectified: bool | None
    optical_frame: str
    depth_tolerance: float


class Feed:
    """It lives on the executor's thread; others may read `sight`."""

    def __init__(self, ros: Node, target: str, wiring: Wiring) -> None:
        self.wiring, self._ros = wiring, ros
        self.sight: Sight | None = None
        self._images, self._depths, self._named, self._near = (
            deque[Any](maxlen=_KEPT) for _ in range(4)
        )
        self._calibrations: deque[Calibration] = deque(maxlen=HISTORY)
        self._image: Any = None  # the message behind `sight`
        self._shown = self._answered = time.monotonic()
        pictures = (Image, CompressedImage)
        self._topics = [
            Topic(ros, wiring.image_topic, pictures, self._images.append),
            Topic(ros, wiring.depth_topic, pictures, self._depths.append),
            Topic(ros, wiring.camera_info_topic, (CameraInfo,), self._calibrate),
        ]
        self._results = [
            ros.create_subscription(msg.DetectionArray, f"{target}/{name}", heard, _KEPT)
            for name, heard in (
                ("detections", lambda result: self._named.append(result)),
                ("near_matches", lambda result: self._near.append(result)),
            )
        ]

    def follow(self) -> None:
        for topic in self._topics:
            topic.follow()

    def close(self) -> None:
        for topic in self._topics:
            topic.follow(wanted=False)
        for subscription in self._results:
            self._ros.destroy_subscription(subscription)

    def update(self) -> None:
        """Shows the newest picture that the node has answered, so that outlines never lag."""
        now = time.monotonic()
        named, near = (
            {seconds(each.header): each for each in q} for q in (self._named, self._near)
        )
        for index in reversed(range(len(self._images))):
            if (stamp := seconds(self._images[index].header)) in named and stamp in near:
                self._answered = now
                self._show(self._images[index], [*named[stamp].detections, *near[stamp].detections])
                for _ in range(index + 1):
                    self._images.popleft()
                # Only the answers that outran their picture are kept: a looping bag repeats stamps.
                for results in (self._named, self._near):
                    while seconds(results.popleft().header) != stamp:
                        pass
                return
        if self._images and now - self._answered > _UNANSWERED:
            self._show(self._images[-1], [])
        if now - self._shown > _SILENCE:
            self.sight = None

    def _show(self, image: Any, found: list[msg.Detection]) -> None:
        if found or image is not self._image:
            self._image, self._shown = image, time.monotonic()
            with suppress(ObjrecError):  # the node's diagnostics name a bad frame
                self.sight = Sight(next(_numbers), self._shot(image), [*map(_detection, found)])

    def _calibrate(self, info: CameraInfo) -> None:
        self._calibrations.append(Calibration.of(info))

    def _shot(self, image: Any) -> Shot:
        """What is wrong with a calibration or with depth is in the node's diagnostics."""
        pixels, header, wiring = decode_frame(image), image.header, self.wiring
        camera = depth = None
        with suppress(ObjrecError):
            if self._calibrations:
                camera = camera_for(
                    self._calibrations,
                    header.frame_id,
                    pixels.shape[1::-1],
                    topic=wiring.image_topic,
                    rectified=wiring.rectified,
                    optical_frame=wiring.optical_frame,
                )
        with suppress(ObjrecError):
            depths = ((seconds(each.header), each) for each in self._depths)
            if message := nearest_depth(seconds(header), depths, wiring.depth_tolerance):
                depth = aligned_depth(message, header.frame_id, pixels)
        return Shot(pixels, camera, depth, seconds(header))


def _detection(message: msg.Detection) -> Detection:
    def polygon(given: Any) -> np.ndarray:
        return np.array([(point.x, point.y) for point in given.points]).reshape(-1, 2)

    pose, size = None, message.size
    if message.has_pose:
        matrix = matrix_of(message.pose.pose.position, message.pose.pose.orientation)
        pose = Pose(matrix, message.pose.covariance.reshape(6, 6), message.ambiguous)
    return Detection(
        message.name,
        message.score,
        message.corners.reshape(4, 2),
        message.homography.reshape(3, 3),
        message.face,
        tuple(Alternative(each.name, each.score) for each in message.alternatives),
        Size(size.x, size.y, size.z) if size.x else None,
        pose,
        message.size_conflict or None,
        message.track_id,
        tuple(map(polygon, message.differences)),
        polygon(message.outline),
        (message.centre.x, message.centre.y, message.centre.z),
        visible=message.visible,
    )
