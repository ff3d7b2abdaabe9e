"""The topics on which results go out."""

from __future__ import annotations

from collections import Counter

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from ros_objrec import msg

from ..core import Detection
from ..core.drawing import draw_detections
from ..core.names import frame_token
from . import messages
from .frames import Frame
from .markers import marker_array
from .parameters import Options
from .wire import image_message

_QUEUE = 10


class Outputs:
    """All is published reliably, with the image's header."""

    def __init__(self, node: Node) -> None:
        self._detections = node.create_publisher(msg.DetectionArray, "~/detections", _QUEUE)
        self._near = node.create_publisher(msg.DetectionArray, "~/near_matches", _QUEUE)
        self._pose = node.create_publisher(PoseStamped, "~/pose", _QUEUE)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)  # as tf2_ros' broadcaster
        self._flat = node.create_publisher(Detection2DArray, "~/detections_2d", _QUEUE)
        self._solid = node.create_publisher(Detection3DArray, "~/detections_3d", _QUEUE)
        self._markers = node.create_publisher(MarkerArray, "~/markers", _QUEUE)
        self._debug_image = node.create_publisher(Image, "~/debug_image", 1)
        self._tf_prefix = node.get_fully_qualified_name()[1:]
        self._target_track = 0

    def publish(self, frame: Frame, found: list[Detection], options: Options) -> None:
        header = frame.header
        # An image overruns Fast DDS' shared memory. Sent last, it would overwrite the results
        # before they are read, and they would come again only seconds later.
        if self._debug_image.get_subscription_count():
            drawn = draw_detections(frame.pixels, found, frame.camera)
            self._debug_image.publish(image_message(header, drawn))
        detections = [messages.detection_message(each) for each in found if not each.near]
        posed = [each for each in detections if each.has_pose]
        with_tf = posed if options.publish_tf and header.frame_id else []
        self._name_frames(with_tf)
        self._detections.publish(msg.DetectionArray(header=header, detections=detections))
        if self._near.get_subscription_count():
            near = [messages.detection_message(each) for each in found if each.near]
            self._near.publish(msg.DetectionArray(header=header, detections=near))

        if targets := [each for each in posed if each.name == options.target]:
            self._pose.publish(PoseStamped(header=header, pose=self._choose(targets).pose.pose))
        if with_tf:
            transforms = [messages.transform_message(header, each) for each in with_tf]
            self._tf.publish(TFMessage(transforms=transforms))
        if self._flat.get_subscription_count():
            flat = [messages.detection_2d(header, each) for each in detections]
            self._flat.publish(Detection2DArray(header=header, detections=flat))
        if self._solid.get_subscription_count():
            solid = [messages.detection_3d(header, each) for each in posed]
            self._solid.publish(Detection3DArray(header=header, detections=solid))
        if self._markers.get_subscription_count():
            self._markers.publish(marker_array(header, posed))

    def _name_frames(self, posed: list[msg.Detection]) -> None:
        copies: Counter[str] = Counter()  # without tracks, copies are numbered frame by frame
        for each in posed:
            copies[each.name] += 1
            number = each.track_id or copies[each.name]
            each.tf_frame = f"{self._tf_prefix}/{frame_token(each.name)}_{number}"

    def _choose(self, copies: list[msg.Detection]) -> msg.Detection:
        """The copy that was followed before, or else the nearest: a dock must not jump."""

        def rank(each: msg.Detection) -> tuple[bool, float]:
            at = each.pose.pose.position
            return each.track_id != self._target_track, at.x**2 + at.y**2 + at.z**2

        chosen = min(copies, key=rank)
        self._target_track = chosen.track_id
        return chosen
