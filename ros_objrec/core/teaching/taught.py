"""Whether a picture is the very one that a view was made of."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from ..errors import ObjrecError
from ..geometry.camera import Camera
from ..geometry.homography import through, transform
from ..view import View
from .straighten import register_view

_COMPARED_SIZE = 96  # pixels; a changed word still shows, and JPEG's noise averages out
_LEVELS = 20  # by which no pixel of that size may differ


def is_taught(
    views: Iterable[View], picture: np.ndarray, face: str, camera: Camera | None = None
) -> bool:
    """Whether one of a face's views shows this picture, even if it was saved again since."""
    return any(view.shape.face == face and _shows(view, picture, camera) for view in views)


def _shows(view: View, picture: np.ndarray, camera: Camera | None) -> bool:
    shape = view.shape
    corners = transform(np.linalg.inv(shape.face_from_taught), shape.corners)
    ideal = camera.undistort(corners) if camera else corners
    try:
        again = register_view(picture, through(shape.corners, ideal), shape, camera)
    except ObjrecError:
        return False
    old, new = _small(view), _small(again)
    inside = cv2.erode(old[:, :, 3], np.ones((3, 3), np.uint8), borderValue=(0,)) == 255
    return bool(inside.any() and cv2.absdiff(old, new)[inside].max() <= _LEVELS)


def _small(view: View) -> np.ndarray:
    size = view.shape.resolution(_COMPARED_SIZE)
    small = cv2.resize(view.picture, size, interpolation=cv2.INTER_AREA)
    return small if small.shape[2] == 4 else cv2.cvtColor(small, cv2.COLOR_BGR2BGRA)
