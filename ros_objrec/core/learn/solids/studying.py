"""From what a user gives of a solid to a tested object, whether it is new or gains a view."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from ...catalog import Catalog
from ...errors import ObjrecError
from ...geometry.box import check_length
from ...geometry.camera import Camera
from ...geometry.homography import transform
from ...geometry.rigid_warp import RigidWarp
from ...geometry.surface import PAD
from ...geometry.transforms import checked_pose, inverse, rigid
from ...model.arrays import Arrays
from ...records import LearnReport, ObjectInfo, Size
from ...search import Scope, search
from ...teaching import prepare_view
from ...verify.scene import Scene
from ...view import View
from .. import self_test
from ..features import build_arrays
from ..features_cache import summary_of
from ..learning import WEAK, Request
from . import cans
from .measuring import bounding_box, is_flat, measured, seen_view
from .views import Capture, moved

FULL_WIDTH = 0.85  # of a marked bottle's widest row; narrower ones are its neck, lid or foot
_KINDS = {"can": "a can", "measured": "the surface that depth shows", "mesh": "a scan"}


def capture_of(
    request: Request, diameter: float | None, existing: ObjectInfo | None
) -> Capture | None:
    """The solid in a picture, or None if the picture is of a flat face."""
    diameter, known = check_length("diameter", diameter), existing.shape if existing else None
    if known == "can" and existing and existing.size:
        if diameter and not math.isclose(diameter, existing.size.width, rel_tol=0.03):
            raise ObjrecError(
                f"This can has a diameter of {existing.size.width:g} m; leave it out."
            )
        diameter = existing.size.width
    as_face = request.face != "front" or request.thickness or known == "flat"
    if (diameter or known) and known != "flat" and as_face:
        raise ObjrecError("Only boxes have faces and a thickness; leave them out for this object.")
    if diameter and known not in (None, "can"):
        raise ObjrecError(f"{request.name!r} is no can. Teach it anew with replace.")
    if diameter:
        return _can(request, diameter)
    has_corners = request.corners is not None and np.size(request.corners) == 8
    if (not known and (as_face or request.width or has_corners)) or known == "flat":
        return None
    view = None
    if request.camera is not None and request.depth is not None:
        view = seen_view(request.picture, request.depth, request.marks.mask, request.camera)
    if known and view is None:
        raise ObjrecError(
            f"A further view of {request.name!r} needs a calibration, and depth on the object."
        )
    return None if view is None or (not known and is_flat(view)) else measured([view])


def _can(request: Request, diameter: float) -> Capture:
    if width := check_length("width", request.width):
        if math.isclose(width, diameter, rel_tol=0.01):
            raise ObjrecError(
                "A width is that of the flat label. For a photo of the can, give none."
            )
        label = prepare_view(request.picture, request.marks, width=width, camera=request.camera)
        return cans.from_label(label.view.picture, width, diameter)
    marks = request.marks
    corners, at_sides = marks.outline, marks.corners is not None and request.is_marked
    if marks.silhouette is not None and request.corners is None:
        corners, at_sides = _sides(marks.mask), True
    return cans.from_photo(
        request.picture, corners, at_sides, diameter, request.camera, request.depth
    )


def _sides(mask: np.ndarray) -> np.ndarray:
    """The ends of the straight sides of a can or a bottle that stands roughly upright."""
    points = np.argwhere(mask)[:, ::-1].astype(np.float32)
    turn = math.radians((cv2.minAreaRect(points)[2] + 45) % 90 - 45)
    axes = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    x, y = axes @ points.T
    widths = np.convolve(np.bincount((y - y.min()).astype(int)), np.ones(5), "same")
    top, bottom = np.flatnonzero(widths > FULL_WIDTH * widths.max())[[0, -1]] + y.min()
    left, right = np.percentile(x[(y >= top) & (y <= bottom)], (0.1, 99.9)) + np.array([-0.5, 0.5])
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]]) @ axes


def joined(capture: Capture, request: Request, pose: Any, catalog: Catalog) -> Capture:
    """A further capture in the known object's frame. `pose` is that object's in the picture."""
    if pose is not None:
        if request.camera is None or capture.pose is None:
            raise ObjrecError("A pose needs the picture's calibration too.")
        known_from_new = inverse(in_lens_frame(pose, request.camera)) @ capture.pose
    else:
        known_from_new = _registration(capture.views[0], request.name, catalog)
    if capture.shape == "can" and capture.box is not None:
        known_from_new = _about_axis(known_from_new, capture.box[0, 2] / 2)
    return Capture(
        [moved(view, known_from_new) for view in capture.views],
        capture.shape,
        None if capture.pose is None else capture.pose @ inverse(known_from_new),
        None if capture.box is None else capture.box + known_from_new[:3, 3] * (0, 1, 0),
    )


def in_lens_frame(pose: Any, camera: Camera) -> np.ndarray:
    """A user's 4x4 pose in the optical frame, checked."""
    matrix = checked_pose(pose)
    return (
        matrix if camera.optical_from_lens is None else inverse(camera.optical_from_lens) @ matrix
    )


def _registration(view: View, name: str, catalog: Catalog) -> np.ndarray:
    """From the view's object frame to the known one, by the part that both show."""
    surface, size = view.shape.surface, view.picture.shape[1::-1]
    assert surface is not None
    camera = Camera(
        np.linalg.inv(surface.rays_from_face @ view.shape.face_from_pixels(*size)).round(9)
    )
    depth = cv2.resize(np.abs(surface.depth[PAD:-PAD, PAD:-PAD]), size) * (view.picture[..., 3] > 0)
    findings = search(Scene.of(view.picture, camera, depth), catalog, Scope(effort=3.0)).findings
    for finding in sorted(findings, key=lambda each: -len(each.alignment.support) * each.score):
        if finding.name == name and isinstance(finding.warp, RigidWarp):
            return inverse(surface.object_from_camera @ finding.warp.pose)
    raise ObjrecError(
        f"No known part of {name!r} was found in this picture. Turn it by less than 60 degrees "
        "from a side that has been taught, or give its pose."
    )


def _about_axis(transform: np.ndarray, axis: float) -> np.ndarray:
    """The nearest move that keeps a can's axis, which lies at this z, in its place."""
    turn = math.atan2(transform[0, 2] - transform[2, 0], transform[0, 0] + transform[2, 2])
    rotation = cv2.Rodrigues(np.array([0, turn, 0]))[0]
    return rigid(rotation, [0, transform[1, 3], axis] - rotation[:, 2] * axis)


def study_solid(
    name: str,
    capture: Capture,
    camera: Camera | None,
    catalog: Catalog,
    existing: ObjectInfo | None,
) -> tuple[list[Arrays], LearnReport]:
    """Build and test the model of these views; `existing` is the object that they are added to."""
    views = capture.views
    box = bounding_box(views) if capture.box is None else capture.box
    if existing and existing.size:
        box = np.vstack([box, existing.centre + np.outer((-0.5, 0.5), existing.size)])
    low, high = box.min(axis=0), box.max(axis=0)
    source = "depth" if capture.shape == "measured" else "given"
    size, faces = Size(*np.maximum(high - low, 1e-4).tolist()), ("front",) * len(views)
    info = ObjectInfo(
        name, size, source, 0.0, "points", faces, capture.shape, tuple(((low + high) / 2).tolist())
    )
    arrays = [build_arrays(view) for view in views]
    alone = Catalog().changed([summary_of(info, views, arrays)])
    quality = self_test.quality(views, alone)
    if quality == 0 and existing is None:
        raise ObjrecError(
            f"{name!r} could never be found: it shows too little print. Teach it from nearer, in "
            "even light, or from a side with print on it."
        )
    info = replace(info, quality=quality)
    if existing:
        quality, faces = max(quality, existing.quality), existing.faces + faces
        info = replace(existing, size=size, middle=info.middle, quality=quality, faces=faces)
    alike = self_test.look_alikes(views[0], alone.models_of(name)[0], catalog)
    extent = " x ".join(f"{length:.3f}" for length in size)
    notes = [
        f"Learned {name!r} as {_KINDS[capture.shape]}, quality {quality:.2f}.",
        f"Its box is {extent} m.",
        *capture.notes,
        *["It will be missed in hard views; a closer view with more print would help."]
        * (quality < WEAK),
        *self_test.described(alike),
    ]
    pose = capture.pose if camera else None
    if pose is not None and camera and camera.optical_from_lens is not None:
        pose = camera.optical_from_lens @ pose
    shape = views[0].shape
    outline = transform(np.linalg.inv(shape.face_from_taught), shape.corners)
    return arrays, LearnReport(
        info, outline, views[0].picture, alike, " ".join(notes), pose, capture.coverage
    )
