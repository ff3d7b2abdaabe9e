"""The topics on which results go out."""

from __future__ import annotations

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from ros_objrec import msg

from ..core import Detection
from ..core.api.names import frame_token
from ..core.io.annotation import draw_detections
from ..core.world import Numbering
from . import messages
from .frames import Frame
from .health import Health
from .markers import marker_array
from .parameters import Options
from .wire import image_message

_QUEUE = 10


class Outputs:
    """All is published reliably, with the image's header."""

    def __init__(self, node: Node, health: Health) -> None:
        self._health = health
        self._detections = node.create_publisher(msg.DetectionArray, "~/detections", _QUEUE)
        self._near = node.create_publisher(msg.DetectionArray, "~/near_matches", _QUEUE)
        self._pose = node.create_publisher(PoseStamped, "~/pose", _QUEUE)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)  # as tf2_ros' broadcaster
        self._flat = node.create_publisher(Detection2DArray, "~/detections_2d", _QUEUE)
        self._solid = node.create_publisher(Detection3DArray, "~/detections_3d", _QUEUE)
        self._markers = node.create_publisher(MarkerArray, "~/markers", _QUEUE)
        self._debug_image = node.create_publisher(Image, "~/debug_image", 1)
        self._tf_prefix = node.get_fully_qualified_name()[1:]
        self._numbering = Numbering()
        self._target_track = 0

    def publish(
        self, frame: Frame, found: list[Detection], options: Options
    ) -> dict[Detection, str]:
        """Returns the TF frames of those detections that have one."""
        header = frame.header
        # An image overruns Fast DDS' shared memory. Sent last, it would overwrite the results
        # before they are read, and they would come again only seconds later.
        if self._debug_image.get_subscription_count():
            drawn = draw_detections(frame.pixels, found, frame.camera)
            self._debug_image.publish(image_message(header, drawn))
        located = [each for each in found if each.pose is not None and not each.near]
        with_tf = located if options.publish_tf and header.frame_id else []
        tf_frames = {
            each: f"{self._tf_prefix}/{frame_token(each.name)}_{number}"
            for each, number in zip(
                with_tf, self._numbering.numbers(with_tf, messages.seconds(header))
            )
        }
        detections = [
            messages.detection_message(each, tf_frames.get(each, ""))
            for each in found
            if not each.near
        ]
        posed = [each for each in detections if each.has_pose]
        self._detections.publish(msg.DetectionArray(header=header, detections=detections))
        if self._near.get_subscription_count():
            near = [messages.detection_message(each) for each in found if each.near]
            self._near.publish(msg.DetectionArray(header=header, detections=near))

        if targets := [each for each in located if each.name == options.target]:
            self._publish_target(header, targets)
        if with_tf:
            transforms = [messages.transform_message(header, each) for each in posed]
            self._tf.publish(TFMessage(transforms=transforms))
        if self._flat.get_subscription_count():
            flat = [messages.detection_2d(header, each) for each in detections]
            self._flat.publish(Detection2DArray(header=header, detections=flat))
        if self._solid.get_subscription_count():
            solid = [messages.detection_3d(header, each) for each in posed]
            self._solid.publish(Detection3DArray(header=header, detections=solid))
        if self._markers.get_subscription_count():
            self._markers.publish(marker_array(header, posed))
        return tf_frames

    def _publish_target(self, header: Header, copies: list[Detection]) -> None:
        """The copy that was followed before, or else the nearest: a dock must not jump."""
        chosen = min(
            copies, key=lambda each: (each.track_id != self._target_track, messages.distance(each))
        )
        self._target_track = chosen.track_id
        if doubt := messages.doubt_about(chosen):
            self._health.warn("pose", f"~/pose is silent about {chosen.name!r}. {doubt}")
        else:
            pose = messages.pose_with_covariance(chosen.pose).pose
            self._pose.publish(PoseStamped(header=header, pose=pose))
