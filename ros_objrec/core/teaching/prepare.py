"""What a picture, and what the user said of it, make of one face."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import ObjrecError
from ..geometry.box import check_length
from ..geometry.camera import Camera
from ..geometry.depth import Plane, fit_plane
from ..geometry.homography import outline, through, transform
from ..geometry.pose import contradicts
from ..view import FACES, FaceShape, View
from .marking import check_extent, describe, opaque_outline, read_corners, within_margins
from .proportions import aspect_by_perspective, midpoints, on_plane, rectangle_between
from .straighten import crop_view, register_view

_UNSURE = 0.02  # an aspect with a larger relative error is worth a word
_FLAT_SHARE = 0.6  # of the readings within the outline, those that must lie on one plane
_HEAD_ON = math.cos(math.radians(3))  # a smaller slant is within the error of depth
_STEEPEST = math.cos(math.radians(80))  # between the plane's normal and the ray to any corner
_WIDEST = math.tan(math.radians(80))  # from the optical axis; beyond, ideal pixels explode


@dataclass(frozen=True, eq=False)
class Prepared:
    """A view, and what became of the user's picture on the way to it."""

    view: View
    outline: np.ndarray  # 4x2: the view's corners in the given picture
    width: float | None  # metres: as given, or else of that outline by depth
    size_source: str  # "given", "depth" or "none"
    notes: tuple[str, ...]  # sentences for the user


def prepare_view(
    picture: np.ndarray,
    *,
    face: str = "front",
    width: float | None = None,
    corners: Any = None,
    margins: str | None = None,
    camera: Camera | None = None,
    depth: np.ndarray | None = None,
) -> Prepared:
    """Cut the object out of a uint8 grey, BGR or BGRA picture, straighten it and size it.

    `camera` and `depth` describe this picture. The view shares no memory with it.
    """
    if face not in FACES:
        raise ObjrecError(f"The face is {face!r}. Give one of {', '.join(FACES)}.")
    width = check_length("width", width)
    notes: list[str] = []
    marked, upright = _mark(picture, corners, margins, width, notes)
    check_extent(marked)
    plane = _plane(picture, marked, camera, depth, notes)
    view, marked, measured = _straighten(picture, face, marked, upright, camera, plane, notes)
    if width and measured and plane and contradicts(measured / width, plane.range_error):
        notes.append(
            f"Depth measures this outline as {measured:.3f} m wide, not {width:.3f} m. "
            "The given width is used; check it."
        )
    source = "given" if width else "depth" if measured else "none"
    return Prepared(view, marked, width or measured, source, tuple(notes))


def _mark(
    picture: np.ndarray, corners: Any, margins: str | None, width: float | None, notes: list[str]
) -> tuple[np.ndarray, bool]:
    """The object's outline, and whether that is an upright rectangle, not its own corners."""
    if margins not in (None, "trim", "keep"):
        raise ObjrecError(f'margins is {margins!r}. Give "trim" or "keep", or leave it out.')
    rows, columns = picture.shape[:2]
    opaque = opaque_outline(picture)
    if corners is not None:
        marked, upright = read_corners(corners, columns, rows)
        across, down = marked[1] - marked[0]
        if abs(down) > across:
            notes.append(
                f"The corners run clockwise, so the first is the object's top left and its width "
                f"lies along {describe(marked[:2])}."
            )
        return marked, upright
    if opaque is not None:
        return opaque, True
    if margins == "trim":
        return within_margins(picture)[0], True
    if margins is None and width:
        inside, product_shot = within_margins(picture)
        if product_shot:
            raise ObjrecError(
                f"This picture of {columns}x{rows} has white margins around the outline "
                f"{describe(inside)}, so the width of {width:g} m could mean either. Say "
                'margins="trim" if the object is that outline, or margins="keep" if it is the '
                "whole picture."
            )
    return outline(columns, rows), True


def _plane(
    picture: np.ndarray,
    marked: np.ndarray,
    camera: Camera | None,
    depth: np.ndarray | None,
    notes: list[str],
) -> Plane | None:
    if depth is None:
        return None
    if camera is None or depth.shape != picture.shape[:2]:
        notes.append("Depth was not used: it needs a calibration, and the size of the picture.")
        return None
    square, ideal = outline(1, 1) * 2, camera.undistort(marked)
    ideal_from_square, support = through(square, ideal), None
    masked = opaque_outline(picture) is not None
    if masked:
        every = 1 + int(np.ptp(marked, axis=0).max()) // 64
        opaque = np.argwhere(picture[::every, ::every, 3] >= 128)[:, ::-1] * float(every)
        support = transform(np.linalg.inv(ideal_from_square), camera.undistort(opaque))
        support = support[(np.abs(support) < 1).all(axis=1)]
    plane = fit_plane(depth, camera, ideal_from_square, np.ones(2), support)
    if plane is not None and (masked or plane.share >= _FLAT_SHARE):
        points = on_plane(ideal, camera, plane.normal, plane.point)
        if (points @ plane.normal / np.linalg.norm(points, axis=1) > _STEEPEST).all() and (
            points[:, 2] > 0
        ).all():
            return plane
    notes.append("Depth was not used: it shows no flat face there. Mark the face with corners.")
    return None


def _straighten(
    picture: np.ndarray,
    face: str,
    marked: np.ndarray,
    upright: bool,
    camera: Camera | None,
    plane: Plane | None,
    notes: list[str],
) -> tuple[View, np.ndarray, float | None]:
    """The view, its outline in the picture, and its width by depth."""
    ideal, points = camera.undistort(marked) if camera else marked, None
    if camera is not None:
        normal, point = (plane.normal, plane.point) if plane else (np.array([0.0, 0.0, 1.0]),) * 2
        if upright:
            # A rectangle in the picture is none on the object, if that slants or the lens bends.
            normal = np.array([0.0, 0.0, 1.0]) if normal[2] > _HEAD_ON else normal
            middles = on_plane(camera.undistort(midpoints(marked)), camera, normal, point)
            points = rectangle_between(middles)
            ideal = (points / points[:, 2:]) @ camera.matrix[:2].T
        elif plane is not None:
            points = on_plane(ideal, camera, normal, point)
        if camera.distorts and np.abs(transform(camera.inverse, ideal)).max() > _WIDEST:
            raise ObjrecError(
                "The outline reaches too far towards the rim of this lens to be straightened. "
                "Mark the object with corners, and hold it nearer the middle of the picture."
            )
    elif upright:
        return crop_view(picture, marked, face), marked, None

    measured = None
    if points is not None:
        top, right, bottom, left = midpoints(points)
        aspect = math.dist(left, right) / math.dist(top, bottom)
        measured = math.dist(left, right) if plane else None
        unbent = camera is not None and not camera.distorts
        if upright and unbent and np.abs(ideal - marked).max() < 1e-3:
            columns, rows = marked[2] - marked[0]
            if abs(aspect * rows - columns) < 1:
                return crop_view(picture, marked, face), marked, measured
    else:
        aspect, error = aspect_by_perspective(ideal, camera, *picture.shape[1::-1])
        if error > _UNSURE:
            notes.append(
                f"From this angle the proportions ({aspect:.2f} to 1) are known only to about "
                f"{100 * error:.0f} %, which can tilt poses. A closer or more head-on picture, a "
                "calibration or depth would settle them."
            )
    shape = FaceShape(face, aspect, np.eye(3))
    view = register_view(picture, through(shape.corners, ideal), shape, camera)
    if upright and camera is not None:
        marked = camera.distort(ideal)
    return view, marked, measured
