"""Object recognition and pose estimation from one picture, without ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .api.errors import ObjrecError
from .api.settings import Settings

if TYPE_CHECKING:
    from .api.records import Alternative, Detection, LearnReport, ObjectInfo, Pose, Progress, Size
    from .geometry.camera import Camera
    from .recognizer import Recognizer
    from .tracker import Tracker

__all__ = [
    "Alternative",
    "Camera",
    "Detection",
    "LearnReport",
    "ObjectInfo",
    "ObjrecError",
    "Pose",
    "Progress",
    "Recognizer",
    "Settings",
    "Size",
    "Tracker",
]
_MODULES = {
    "Camera": ".geometry.camera",
    "Recognizer": ".recognizer",
    "Tracker": ".tracker",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a program can read its Settings before NumPy starts threads."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_MODULES.get(name, ".api.records"), __name__), name)
    return globals()[name]
