"""The core's records as ROS messages."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from geometry_msgs.msg import Pose, PoseWithCovariance, TransformStamped, Vector3
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection3D, ObjectHypothesis, ObjectHypothesisWithPose

from ros_objrec import msg

from ..core import Alternative, Detection, ObjectInfo, Size
from ..core.api import records
from ..core.io.plain_values import Record, alternative_records, detection_record, pose_record
from .wire import NO_POSE, matrix_of, point_message, polygon_message

_NO_POSE = PoseWithCovariance(pose=NO_POSE, covariance=np.full(36, math.nan))


def seconds(header: Header) -> float:
    return header.stamp.sec + header.stamp.nanosec * 1e-9


def size_message(size: Size | None) -> Vector3:
    x, y, z = map(float, size or (0, 0, 0))
    return Vector3(x=x, y=y, z=z)


def alternative_messages(alternatives: Iterable[Alternative]) -> list[msg.Alternative]:
    return [msg.Alternative(**each) for each in alternative_records(alternatives)]


def fill_object_info(message: msg.ObjectInfo, info: ObjectInfo) -> msg.ObjectInfo:
    """Sets the fields that ObjectInfo and the reply of Learn have in common."""
    message.size, message.size_source = size_message(info.size), info.size_source
    message.centre = point_message(info.centre)
    message.quality, message.method = float(info.quality), info.method
    message.faces, message.shape = list(info.faces), info.shape
    return message


def pose_with_covariance(pose: records.Pose | None) -> PoseWithCovariance:
    return _pose_message(pose_record(pose) if pose else None)


def _pose_message(pose: Record | None) -> PoseWithCovariance:
    if pose is None:
        return _NO_POSE
    message = PoseWithCovariance()
    position, orientation = message.pose.position, message.pose.orientation
    position.x, position.y, position.z = pose["position"]
    orientation.x, orientation.y, orientation.z, orientation.w = pose["orientation"]
    message.covariance.reshape(6, 6)[:] = pose["covariance"]
    return message


def distance(found: Detection) -> float:
    return math.hypot(*found.pose.matrix[:3, 3]) if found.pose else math.inf


def doubt_about(found: Detection) -> str:
    """Why its pose must not be given without flags; empty if it may."""
    if found.near:
        return "It is only a near match: its print or its size differs."
    if found.pose is None:
        return "It has no pose, which needs a calibration, and a width or depth."
    if found.alternatives:
        return f"It could also be {found.alternatives[0].name!r}; show where they differ."
    if found.pose.ambiguous:
        return "Its orientation is ambiguous; come closer, or add depth."
    return ""


def detection_message(found: Detection, tf_frame: str = "") -> msg.Detection:
    record = detection_record(found)
    pose, size = record["pose"], record["size"]
    message = msg.Detection(
        **{key: record[key] for key in ("name", "track_id", "score", "near", "visible", "face")},
        alternatives=[msg.Alternative(**each) for each in record["alternatives"]],
        differences=[polygon_message(each) for each in record["differences"]],
        outline=polygon_message(record["outline"]),
        centre=point_message(record["centre"]),
        size=size_message(size and Size(**size)),
        size_conflict=record["size_conflict"] or 0.0,
        has_pose=pose is not None,
        pose=_pose_message(pose),
        ambiguous=bool(pose and pose["ambiguous"]),
        tf_frame=tf_frame,
    )
    # Arrays are filled in place: the generated setters would check each element.
    message.corners.reshape(4, 2)[:] = record["corners"]
    message.homography.reshape(3, 3)[:] = record["homography"]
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
    outline, box = np.array([(each.x, each.y) for each in detection.outline.points]), message.bbox
    low, high = outline.min(axis=0), outline.max(axis=0)
    box.center.position.x, box.center.position.y = ((low + high) / 2).tolist()
    box.size_x, box.size_y = (high - low).tolist()
    return message


def detection_3d(header: Header, detection: msg.Detection) -> Detection3D:
    message = Detection3D(header=header, id=_track(detection), results=_hypotheses(detection))
    message.bbox.center, message.bbox.size = box_centre(detection), detection.size
    return message


def box_centre(detection: msg.Detection) -> Pose:
    pose, centre = detection.pose.pose, detection.centre
    position = matrix_of(pose.position, pose.orientation) @ (centre.x, centre.y, centre.z, 1)
    return Pose(position=point_message(position[:3]), orientation=pose.orientation)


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
