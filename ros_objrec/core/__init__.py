"""Object recognition and pose estimation from one picture, without ROS."""

from .errors import ObjrecError
from .geometry.camera import Camera
from .recognizer import Recognizer
from .records import Alternative, Detection, LearnReport, ObjectInfo, Pose, Size
from .settings import Settings
from .tracking import Tracker

__all__ = [
    "Alternative",
    "Camera",
    "Detection",
    "LearnReport",
    "ObjectInfo",
    "ObjrecError",
    "Pose",
    "Recognizer",
    "Settings",
    "Size",
    "Tracker",
]
