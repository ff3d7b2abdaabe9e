"""Whether a picture is the very one that a view was made of."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from ..api.errors import ObjrecError
from ..geometry.camera import Camera
from ..geometry.homography import through, transform
from ..geometry.transforms import inverse, unit
from ..imaging.pyramid import resample
from ..model.view import View
from .marking.edges import shrunk
from .straighten import register_view

_COMPARED_SIZE = 96  # pixels; a changed word still shows, and JPEG's noise averages out
_LEVELS = 20  # by which no pixel of that size may differ
_WRAPPED_LEVELS = 48  # a can's surface is stored more coarsely than its print


def is_taught(
    views: Iterable[View], picture: np.ndarray, face: str, camera: Camera | None = None
) -> bool:
    """Whether one of a face's views shows this picture, even if it was saved again since."""
    views = [view for view in views if view.shape.face == face]
    return any(_shows(view, picture, camera) for view in views) or _wrap(views, picture)


def _shows(view: View, picture: np.ndarray, camera: Camera | None) -> bool:
    shape = view.shape
    corners = transform(np.linalg.inv(shape.face_from_taught), shape.corners)
    ideal = camera.undistort(corners) if camera else corners
    try:
        again = register_view(picture, through(shape.corners, ideal), shape, camera)
    except ObjrecError:
        return False
    return _are_alike(view, again)


def _wrap(views: list[View], label: np.ndarray) -> bool:
    """Whether the views are those of a can with this flat label around it."""
    surfaces = [view.shape.depth_map for view in views if view.shape.depth_map]
    if not 1 < len(surfaces) == len(views):
        return False
    front = surfaces[0]
    rays_from_plane = inverse(front.object_from_camera)[:3, [0, 1, 3]]
    rays_from_label = front.rays_from_face @ views[0].shape.face_from_taught
    label_from_plane = np.linalg.solve(rays_from_label, rays_from_plane)
    x, _, z = np.vstack([each.cloud(240)[0] for each in surfaces]).T
    radius = float(np.median(-(x * x + z * z) / np.minimum(2 * z, -1e-9)))
    label, compared = shrunk(label, max(label.shape)), 0
    for view, surface in zip(views, surfaces, strict=True):
        columns, rows = view.picture.shape[1::-1]
        grid = np.mgrid[:columns, :rows].T.astype(np.float32)
        places = transform(view.shape.face_from_pixels(columns, rows), grid)
        x, y, z = surface.points(places).transpose(2, 0, 1)
        pixels = transform(label_from_plane, np.dstack([radius * np.arctan2(x, z + radius), y]))
        step = float(np.median(np.abs(np.diff(pixels[..., 0], axis=1))))
        soft = cv2.GaussianBlur(label, (0, 0), min(max(step / 3, 0.1), 20))
        again = resample(soft, pixels.astype(np.float32))
        # The label's ends and the can's rim are too steep to compare.
        shown = cv2.inRange(pixels, np.full(2, 4 * step), np.array(label.shape[1::-1]) - 4 * step)
        towards = unit(surface.eye - np.dstack([x, y, z]))
        shown[towards[..., 0] * x + towards[..., 2] * (z + radius) < 0.6 * radius] = 0
        if view.picture.shape[2] == 4:
            shown = np.minimum(shown, view.picture[..., 3])
        if shown.mean() > 25:  # a tenth of the view
            if not _are_alike(View(view.shape, np.dstack([again, shown])), view, _WRAPPED_LEVELS):
                return False
            compared += 1
    return compared > 0


def _are_alike(view: View, other: View, levels: int = _LEVELS) -> bool:
    old, new = _small(view), _small(other)
    inside = cv2.erode(old[:, :, 3], np.ones((3, 3), np.uint8), borderValue=(0,)) == 255
    return bool(inside.any() and cv2.absdiff(old, new)[inside].max() <= levels)


def _small(view: View) -> np.ndarray:
    size = view.shape.resolution(_COMPARED_SIZE)
    small = cv2.resize(view.picture, size, interpolation=cv2.INTER_AREA)
    return small if small.shape[2] == 4 else cv2.cvtColor(small, cv2.COLOR_BGR2BGRA)
