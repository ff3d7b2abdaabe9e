"""The rules that join a camera's topics into frames, for the node and the bag reader alike.

Anything with a message's attributes will do, so this needs no ROS.
"""

from .calibrations import HISTORY, OPTICAL_FRAMES, Calibration, camera_for
from .depth import DEPTH_TOLERANCE, aligned_depth, check_depth_size, nearest_depth
from .naming import TRANSPORTS, base_topic, info_topic_beside, looks_rectified
from .one_camera import OneCamera

__all__ = [
    "DEPTH_TOLERANCE",
    "HISTORY",
    "OPTICAL_FRAMES",
    "TRANSPORTS",
    "Calibration",
    "OneCamera",
    "aligned_depth",
    "base_topic",
    "camera_for",
    "check_depth_size",
    "info_topic_beside",
    "looks_rectified",
    "nearest_depth",
]
