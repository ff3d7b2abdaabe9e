"""The core's records as ROS messages."""

from __future__ import annotations

import array
import math
from collections.abc import Iterable

import numpy as np
from geometry_msgs.msg import (
    Point,
    Point32,
    Polygon,
    Pose,
    PoseWithCovariance,
    Quaternion,
    TransformStamped,
    Vector3,
)
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection3D, ObjectHypothesis, ObjectHypothesisWithPose

from ros_objrec import msg

from ..core import Detection, ObjectInfo, Size
from ..core.records import Alternative

# The default of a Pose is the identity, which a reader would take for a measurement.
_NO_POSE = PoseWithCovariance(
    pose=Pose(
        position=Point(x=math.nan, y=math.nan, z=math.nan),
        orientation=Quaternion(x=math.nan, y=math.nan, z=math.nan, w=math.nan),
    ),
    covariance=np.full(36, math.nan),
)


def seconds(header: Header) -> float:
    return header.stamp.sec + header.stamp.nanosec * 1e-9


def size_message(size: Size | None) -> Vector3:
    x, y, z = map(float, size or (0, 0, 0))
    return Vector3(x=x, y=y, z=z)


def alternative_messages(alternatives: Iterable[Alternative]) -> list[msg.Alternative]:
    return [msg.Alternative(name=name, score=float(score)) for name, score in alternatives]


def fill_object_info(message: msg.ObjectInfo, info: ObjectInfo) -> msg.ObjectInfo:
    """Sets the fields that ObjectInfo and the reply of Learn have in common."""
    message.size, message.size_source = size_message(info.size), info.size_source
    message.quality, message.method = float(info.quality), info.method
    message.faces = list(info.faces)
    return message


def image_message(header: Header, bgr: np.ndarray) -> Image:
    rows, columns = bgr.shape[:2]
    image = Image(header=header, height=rows, width=columns, encoding="bgr8", step=3 * columns)
    image.data = array.array("B", bgr.tobytes())  # any other type is checked byte by byte
    return image


def detection_message(found: Detection) -> msg.Detection:
    # Arrays are filled in place: the generated setters would check each element.
    message = msg.Detection(
        name=found.name,
        track_id=int(found.track_id),
        score=float(found.score),
        alternatives=alternative_messages(found.alternatives),
        near=found.near,
        differences=[
            Polygon(points=[Point32(x=x, y=y) for x, y in polygon.tolist()])
            for polygon in found.differences
        ],
        face=found.face,
        size=size_message(found.size),
        size_conflict=float(found.size_conflict or 0),
    )
    message.corners[:] = found.corners.ravel()
    message.homography[:] = found.homography.ravel()
    if found.pose is None:
        message.pose = _NO_POSE
    else:
        position, orientation = message.pose.pose.position, message.pose.pose.orientation
        message.has_pose, message.ambiguous = True, bool(found.pose.ambiguous)
        position.x, position.y, position.z = found.pose.matrix[:3, 3].tolist()
        orientation.x, orientation.y, orientation.z, orientation.w = found.pose.quaternion
        message.pose.covariance[:] = found.pose.covariance.ravel()
    return message


def transform_message(header: Header, detection: msg.Detection) -> TransformStamped:
    message, pose = TransformStamped(header=header), detection.pose.pose
    message.child_frame_id, shift = detection.tf_frame, message.transform.translation
    shift.x, shift.y, shift.z = pose.position.x, pose.position.y, pose.position.z
    message.transform.rotation = pose.orientation
    return message


def detection_2d(header: Header, detection: msg.Detection) -> Detection2D:
    """Its box is upright and holds the whole outline."""
    message = Detection2D(header=header, id=_track(detection), results=_hypotheses(detection))
    corners, box = detection.corners.reshape(4, 2), message.bbox
    low, high = corners.min(axis=0), corners.max(axis=0)
    box.center.position.x, box.center.position.y = ((low + high) / 2).tolist()
    box.size_x, box.size_y = (high - low).tolist()
    return message


def detection_3d(header: Header, detection: msg.Detection) -> Detection3D:
    message = Detection3D(header=header, id=_track(detection), results=_hypotheses(detection))
    message.bbox.center, message.bbox.size = box_centre(detection), detection.size
    return message


def box_centre(detection: msg.Detection) -> Pose:
    """The object's origin is on its front face, and the box lies behind that."""
    origin, turn = detection.pose.pose.position, detection.pose.pose.orientation
    centre, half = Pose(orientation=turn), detection.size.z / 2
    centre.position.x = origin.x - half * 2 * (turn.x * turn.z + turn.y * turn.w)
    centre.position.y = origin.y - half * 2 * (turn.y * turn.z - turn.x * turn.w)
    centre.position.z = origin.z - half * (1 - 2 * (turn.x**2 + turn.y**2))
    return centre


def _track(detection: msg.Detection) -> str:
    return str(detection.track_id or "")


def _hypotheses(detection: msg.Detection) -> list[ObjectHypothesisWithPose]:
    """The best first. A look-alike may have another size, so it gets no pose."""
    return [
        ObjectHypothesisWithPose(
            hypothesis=ObjectHypothesis(class_id=each.name, score=each.score),
            pose=detection.pose if each is detection else _NO_POSE,
        )
        for each in (detection, *detection.alternatives)
    ]
