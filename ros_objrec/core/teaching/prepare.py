"""What a picture, and what the user said of it, make of one face."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ..api.errors import ObjrecError
from ..geometry.camera import Camera
from ..geometry.homography import area, jacobians, outline, through, transform
from ..geometry.plane import Plane, plane_of_face
from ..model.box import check_length
from ..model.view import FACES, Deviations, FaceShape, View
from ..resolve.face_pose import contradicts
from .marking.corners import describe, is_convex
from .marking.edges import shrunk
from .marking.margins import opaque_outline, within_margins
from .marking.marks import Marks, mark
from .proportions import find_proportions, midpoints, on_plane, rectangle_between
from .straighten import crop_view, register_view

_UNSURE = 0.03  # an aspect with a larger relative error is worth a word
_FLAT_SHARE = 0.6  # of the readings within the outline, those that must lie on one plane
_FLAT_SHARE_UNMARKED = 0.95
_MIDDLE = np.mgrid[-0.5:0.51:0.125, -0.5:0.51:0.125].reshape(2, -1).T  # where the object surely is
# If this share of a loose rectangle, at its centre, is this much nearer, the plane is a backdrop.
_CORE, _BEFORE = 0.1, 0.97
_SLIP = 0.02  # how far a corner may be from a rectangle's, as a share of the outline's size
_HOPELESS = 0.06  # the same, beyond which the corners are not those of one face
_UNKNOWN_SLANT = Deviations(outline=0.025, aspect=0.07)  # a face turned by some 25 degrees
_AHEAD = np.array([0.0, 0.0, 1.0])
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
    marks: Marks | None = None,
    *,
    face: str = "front",
    width: float | None = None,
    camera: Camera | None = None,
    depth: np.ndarray | None = None,
) -> Prepared:
    """Cut the marked object out of a uint8 grey, BGR or BGRA picture, straighten it and size it.

    `camera` and `depth` describe this picture. The view shares no memory with it.
    """
    if face not in FACES:
        raise ObjrecError(f"The face is {face!r}. Give one of {', '.join(FACES)}.")
    width = check_length("width", width)
    marks = marks or mark(picture, camera=camera, depth=depth)
    if width and marks.unmarked:
        _check_margins(picture, width)
    if marks.silhouette is not None:
        picture = np.dstack([shrunk(picture, max(picture.shape)), marks.silhouette])
    notes, marked = [*marks.notes], marks.outline
    plane = _plane(picture, marked, not marks.is_face, camera, depth, notes)
    if marks.is_face:
        view, measured, deviations = _from_corners(picture, face, marks, camera, plane, notes)
    else:
        view, marked, measured = _from_rectangle(picture, face, marked, camera, plane)
        deviations = _deviations_of_rectangle(marks, plane, notes)
    by_depth = math.hypot(plane.range_error, deviations.outline) if plane else 0.0
    # A side's picture is as wide as the box is thick, so the box's width says nothing of it.
    if width and measured and face not in ("left", "right"):
        _check_width(width, measured, math.hypot(by_depth, deviations.aspect), marked)
    deviations = replace(deviations, size=marks.size_error if width else by_depth)
    view = replace(view, shape=replace(view.shape, deviations=deviations))
    source = "given" if width else "depth" if measured else "none"
    return Prepared(view, marked, width or measured, source, tuple(notes))


def _check_width(width: float, measured: float, error: float, marked: np.ndarray) -> None:
    if contradicts(measured / width, error):
        raise ObjrecError(
            f"The width was given as {width:.3f} m, but depth measures {measured:.3f} m across the "
            f"outline {describe(marked)}. Correct the width or the outline, or leave the width "
            "out to use depth's."
        )


def _deviations_of_rectangle(marks: Marks, plane: Plane | None, notes: list[str]) -> Deviations:
    """What the slant of a face leaves in doubt, where no corners show it."""
    if plane is not None:
        sight = plane.point / np.linalg.norm(plane.point)
        cosine = float(plane.normal @ sight)
        tilt_error = 1 / float(np.linalg.norm(plane.tilt_weights, axis=1).min())
        stretch = tilt_error * math.sqrt(max(0.0, 1 - cosine**2)) / cosine
        return Deviations(outline=stretch / 4, aspect=stretch / 2)
    if not marks.slant_unknown:
        return Deviations()
    notes.append(
        "It has no four straight edges, so it was taken to be flat and to face the camera, and "
        "its poses will be unsure. Teach it with depth, or give the diameter of a can."
    )
    return _UNKNOWN_SLANT


def _check_margins(picture: np.ndarray, width: float) -> None:
    inside, product_shot = within_margins(picture)
    if product_shot:
        raise ObjrecError(
            f"This picture of {picture.shape[1]}x{picture.shape[0]} has white margins around the "
            f"outline {describe(inside)}, so the width of {width:g} m could mean either. Say "
            'margins="trim" (--margins trim) if the object is that outline, or "keep" if it '
            "is the whole picture."
        )


def _plane(
    picture: np.ndarray,
    marked: np.ndarray,
    upright: bool,
    camera: Camera | None,
    depth: np.ndarray | None,
    notes: list[str],
) -> Plane | None:
    """The plane of the marked face. It must be the object's, and not the wall's behind it."""
    if depth is None:
        return None
    if camera is None or depth.shape != picture.shape[:2]:
        notes.append("Depth was not used: it needs a calibration, and the size of the picture.")
        return None
    ideal = camera.undistort(marked)
    if not is_convex(ideal):
        return None
    ideal_from_square = through(2 * outline(1, 1), ideal)
    if opaque_outline(picture) is not None:
        every = 1 + int(np.ptp(marked, axis=0).max()) // 64
        opaque = np.argwhere(picture[::every, ::every, 3] >= 128)[:, ::-1] * float(every)
        support = transform(np.linalg.inv(ideal_from_square), camera.undistort(opaque))
        support, needed = support[(np.abs(support) < 1).all(axis=1)], 0.0
    else:
        whole = np.array_equal(marked, outline(*picture.shape[1::-1]))
        support, needed = _MIDDLE, _FLAT_SHARE_UNMARKED if whole else _FLAT_SHARE
    plane = plane_of_face(depth, camera, ideal_from_square, np.ones(2), support)
    if plane is not None and upright and support is _MIDDLE:
        middle = plane_of_face(depth, camera, ideal_from_square, np.full(2, _CORE))
        if middle and middle.point @ plane.normal < _BEFORE * (plane.point @ plane.normal):
            plane = None
    if plane is not None and plane.share >= needed:
        rays = ideal @ camera.inverse[:, :2].T + camera.inverse[:, 2]
        if (rays @ plane.normal > _STEEPEST * np.linalg.norm(rays, axis=1)).all():
            return plane
    notes.append("Depth was not used: it shows no flat face there. Mark the face with corners.")
    return None


def _from_rectangle(
    picture: np.ndarray, face: str, marked: np.ndarray, camera: Camera | None, plane: Plane | None
) -> tuple[View, np.ndarray, float | None]:
    """The view, its outline in the picture, and its width by depth.

    A rectangle in the picture is none on the object, if that slants or the lens bends. The view
    is then the object's rectangle that touches the middles of the marked one's sides.
    """
    if camera is None:
        return crop_view(picture, marked, face), marked, None
    normal = plane.normal if plane and plane.normal[2] < _HEAD_ON else _AHEAD
    middles = camera.undistort(midpoints(marked))
    points = rectangle_between(on_plane(middles, camera, normal, plane.point if plane else _AHEAD))
    width, height = math.dist(*points[:2]), math.dist(*points[1:3])
    measured, (columns, rows) = width if plane else None, marked[2] - marked[0]
    if normal is _AHEAD and not camera.distorts and abs(width / height * rows - columns) < 1:
        return crop_view(picture, marked, face), marked, measured
    ideal = (points / points[:, 2:]) @ camera.matrix[:2].T
    _check_field(ideal, camera)
    return (
        _straightened(picture, face, ideal, width / height, camera),
        camera.distort(ideal),
        measured,
    )


def _from_corners(
    picture: np.ndarray,
    face: str,
    marks: Marks,
    camera: Camera | None,
    plane: Plane | None,
    notes: list[str],
) -> tuple[View, float | None, Deviations]:
    """The view within the object's own four corners, its width by depth, and their doubt."""
    ideal = camera.undistort(marks.outline) if camera else marks.outline
    _check_field(ideal, camera)
    found = find_proportions(ideal, camera, plane, picture.shape[1], picture.shape[0], marks.error)
    size = math.sqrt(area(ideal))
    if plane and (not found.fits or found.slip > max(3.0, _HOPELESS * size)):
        raise ObjrecError(
            f"The corners {describe(marks.outline)} are not those of a rectangle on the surface "
            "that depth shows between them. Give the corners of one face, or point at the whole "
            "object with at=(x, y) (--at X,Y)."
        )
    if found.slip > max(2.0, _SLIP * size):
        notes.append(
            f"These corners are about {found.slip:.0f} pixels from any view of a rectangle. "
            "Check them, and that the picture was not cropped."
        )
    if found.error > _UNSURE:
        notes.append(
            f"From this angle the proportions ({found.aspect:.2f} to 1) are known only to about "
            f"{100 * found.error:.0f} %, which can tilt poses. A closer or more head-on picture "
            "would settle them."
        )
    view = _straightened(picture, face, ideal, found.aspect, camera)
    # A pixel is more of the face where that is foreshortened.
    per_pixel = jacobians(through(ideal, view.shape.corners), ideal)
    error = math.hypot(marks.error, found.slip) * math.sqrt(2 * np.square(per_pixel).mean())
    return view, found.width, Deviations(outline=error, aspect=found.error)


def _check_field(ideal: np.ndarray, camera: Camera | None) -> None:
    if camera is None or not camera.distorts:
        return
    if np.abs(transform(camera.inverse, ideal)).max() > _WIDEST or not is_convex(ideal):
        raise ObjrecError(
            "The outline reaches too far towards the rim of this lens to be straightened. "
            "Mark the object with corners, and hold it nearer the middle of the picture."
        )


def _straightened(
    picture: np.ndarray, face: str, ideal: np.ndarray, aspect: float, camera: Camera | None
) -> View:
    shape = FaceShape(face, aspect, np.eye(3))
    return register_view(picture, through(shape.corners, ideal), shape, camera)
