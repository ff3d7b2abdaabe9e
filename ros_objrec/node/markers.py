"""Detections as RViz markers: a box and a label each."""

from __future__ import annotations

from geometry_msgs.msg import Pose, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ros_objrec.msg import Detection

from .messages import box_centre

_SURE = ColorRGBA(r=0.1, g=0.8, b=0.3, a=0.6)
_AMBIGUOUS = ColorRGBA(r=1.0, g=0.6, b=0.0, a=0.6)
_TEXT = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_THINNEST = 0.002  # metres; RViz complains of a cube without depth
_LIFETIME = 1  # seconds, so that nothing lingers when the camera stops


def marker_array(header: Header, posed: list[Detection]) -> MarkerArray:
    markers = []
    for index, found in enumerate(posed):
        box = Marker(ns="boxes", type=Marker.CUBE, pose=box_centre(found))
        box.scale = Vector3(x=found.size.x, y=found.size.y, z=max(found.size.z, _THINNEST))
        box.color = _AMBIGUOUS if found.ambiguous else _SURE
        label = Marker(ns="names", type=Marker.TEXT_VIEW_FACING, text=found.name, color=_TEXT)
        label.pose = Pose(position=found.pose.pose.position)
        label.scale.z = found.size.x / 5
        for marker in (box, label):
            marker.header, marker.id, marker.lifetime.sec = header, index, _LIFETIME
        markers += [box, label]
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL), *markers])
