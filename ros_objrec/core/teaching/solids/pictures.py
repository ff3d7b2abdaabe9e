"""What one picture, and what the user said of it, make of an object: a face, a solid or a view."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from ...api.errors import ObjrecError
from ...api.records import ObjectInfo
from ...geometry.camera import Camera
from ...geometry.depth import RANGE_BIAS
from ...geometry.transforms import checked_pose, inverse, rigid
from ...geometry.warp import Rigid
from ...imaging.scene import Scene
from ...model.box import check_length
from ...resolve.face_pose import contradicts
from ...search import Scope, search
from ...search.catalog import Catalog
from ..capture import Capture
from ..faces import captured_face
from ..marking.corners import read_corners
from ..marking.standing import standing_at
from ..prepare import prepare_view
from ..request import LearnRequest
from . import cans
from .can_by_depth import stance
from .measuring import at_pose, is_flat, measured, seen_view
from .views import depth_map_of, moved

FULL_WIDTH = 0.85  # of a marked bottle's widest row; narrower ones are its neck or its rims
RIM = 0.3  # of its width: the most that a rim bulges; what goes on further is a neck
EFFORT = 3.0  # times the usual corners, as little of a known side may show


def captured(request: LearnRequest, catalog: Catalog, known: ObjectInfo | None) -> Capture:
    """`known` is the object that the picture is added to."""
    if known and known.shape != "flat":
        return _further_view(request, known, catalog)
    if request.pose is not None or (known and request.diameter):
        raise ObjrecError("A pose goes with add_view for a solid, and a diameter with a can.")
    return (None if known else _new_solid(request)) or captured_face(request, catalog, known)


def _new_solid(request: LearnRequest) -> Capture | None:
    """The solid in a picture, or None if the picture is of a flat face."""
    as_face = request.face != "front" or request.thickness
    if diameter := check_length("diameter", request.diameter):
        if as_face:
            raise ObjrecError("Only boxes have faces and a thickness; leave them out for a can.")
        return _can(request, diameter)
    outlined = request.corners is not None and (request.width or np.size(request.corners) == 8)
    if as_face or outlined or request.camera is None or request.depth is None:
        return None
    if request.margins == "keep":
        return None
    view = seen_view(request.picture, request.depth, request.marks.mask, request.camera)
    if view is None or is_flat(view):
        return None
    capture, width = measured([view]), check_length("width", request.width)
    size = np.ptp(capture.box, axis=0).tolist()
    if width and all(contradicts(length / width, 3 * RANGE_BIAS) for length in size):
        extent = " x ".join(f"{length:.3f}" for length in size)
        raise ObjrecError(
            f"Depth measures this object as {extent} m, not {width:.3f} m wide. Leave the width "
            "out, or mark the flat face that it is of with four corners."
        )
    return capture


def _can(request: LearnRequest, diameter: float) -> Capture:
    if width := check_length("width", request.width):
        if math.isclose(width, diameter, rel_tol=0.01):
            raise ObjrecError("A width is that of the flat label. For a photo of a can, give none.")
        label = prepare_view(request.picture, request.marks, width=width, camera=request.camera)
        return cans.from_label(label.view.picture, width, diameter)
    marks, picture, camera, depth = request.marks, request.picture, request.camera, request.depth
    if camera is not None and depth is not None:
        view = seen_view(picture, depth, marks.mask, camera)
        if view and (found := stance(depth_map_of(view), diameter)):
            box = cans.box_of(diameter, -found[1] / 2, found[1] / 2)
            return cans.at_pose(picture, found[0], box, camera, depth, marks.mask, RANGE_BIAS)
    corners, at_sides = marks.outline, marks.is_face and request.corners is not None
    mask = None if marks.silhouette is None or at_sides else marks.mask
    corners = corners if mask is None else _around_body(mask)
    return cans.from_photo(picture, corners, at_sides, diameter, camera, depth, mask)


def _around_body(mask: np.ndarray) -> np.ndarray:
    """The corners of a box around a can, or a bottle's body, that stands roughly upright."""
    points = np.argwhere(mask)[:, ::-1].astype(np.float32)
    turn = math.radians((cv2.minAreaRect(points)[2] + 45) % 90 - 45)
    axes = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    x, y = axes @ points.T
    widths = np.convolve(np.bincount((y - y.min()).astype(int)), np.ones(5) / 5, "same")
    body = np.flatnonzero(widths > FULL_WIDTH * widths.max())[[0, -1]] + y.min()
    ends = np.array([y.min() - 0.5, y.max() + 0.5])
    top, bottom = np.where(np.abs(ends - body) < RIM * widths.max(), ends, body)
    left, right = np.percentile(x[(y >= top) & (y <= bottom)], (0.1, 99.9))
    left, right = left - 0.5, right + 0.5
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]]) @ axes


def _further_view(request: LearnRequest, known: ObjectInfo, catalog: Catalog) -> Capture:
    """A picture of a known solid, in its object frame."""
    pose = request.pose
    assert known.size is not None
    if request.face != "front" or request.thickness:
        raise ObjrecError("Only boxes have faces and a thickness; leave them out for this object.")
    own, diameter = known.size.width, check_length("diameter", request.diameter)
    if diameter and not (known.shape == "can" and math.isclose(diameter, own, rel_tol=0.03)):
        raise ObjrecError(f"{known.name!r} is no can of that diameter. Teach it anew with replace.")
    in_scene = request.camera is not None or request.is_marked or request.from_camera
    if known.shape == "can" and pose is None and (request.width or not in_scene):
        return _joined(_can(request, own), known.name, catalog)

    scene, aim = Scene.of(request.picture, request.camera, request.depth), _aim(request)
    if pose is not None and request.camera is None:
        raise ObjrecError("A pose needs the picture's calibration too.")
    if known.shape != "can" and (request.camera is None or request.depth is None):
        raise ObjrecError(f"A further view of {known.name!r} needs depth and a calibration.")
    if pose is None:
        pose = _located(scene, known.name, catalog, aim).pose
    else:
        optical = scene.camera.optical_from_lens
        pose = checked_pose(pose) if optical is None else inverse(optical) @ checked_pose(pose)
    if known.shape == "can":
        box = known.centre + np.outer((-0.5, 0.5), known.size)
        return cans.at_pose(request.picture, pose, box, scene.camera)
    return _measured_at(request, scene, pose, known)


def _aim(request: LearnRequest) -> np.ndarray | None:
    """A pixel on the object, if the user has marked one."""
    if request.corners is not None:
        return np.asarray(
            read_corners(request.corners, *request.picture.shape[1::-1])[0].mean(axis=0)
        )
    return np.argwhere(request.marks.mask).mean(axis=0)[::-1] if request.is_marked else None


def _measured_at(
    request: LearnRequest, scene: Scene, pose: np.ndarray, known: ObjectInfo
) -> Capture:
    assert scene.depth is not None
    camera = scene.camera
    if request.is_marked and request.corners is None:
        mask: np.ndarray | None = request.marks.mask
    else:  # a detection's corners are those of its box
        centre = camera.matrix @ pose[:3] @ (*known.centre, 1)
        mask = standing_at(scene.image, camera.distort(centre[:2] / centre[2]), camera, scene.depth)
    view = None if mask is None else seen_view(scene.image, scene.depth, mask, camera)
    if view is None:
        raise ObjrecError(f"Depth shows too little of {known.name!r} here. Mark it with a mask.")
    return at_pose([view], pose)


def _located(scene: Scene, name: str, catalog: Catalog, aim: np.ndarray | None = None) -> Rigid:
    findings = search(scene, catalog, Scope(effort=EFFORT)).findings
    for finding in sorted(findings, key=lambda each: -each.extent):
        aimed = aim is None or finding.encloses(scene.camera.undistort(aim[None]))[0]
        if finding.name == name and aimed and isinstance(finding.warp, Rigid):
            # The new surface is measured by this depth, so it must meet the old one by it too.
            warp, ratio = finding.warp, (finding.ranging and finding.ranging.ratio) or 1.0
            along = (ratio - 1) * (finding.model.info.shape == "measured")
            return warp.at(rigid(np.eye(3), along * warp.pivot) @ warp.pose)
    raise ObjrecError(
        f"No known part of {name!r} was found in this picture. Turn it by less than 60 degrees "
        "from a side that has been taught, or give its pose."
    )


def _joined(can: Capture, name: str, catalog: Catalog) -> Capture:
    """A can in a known one's frame: turned about the axis and slid along it, to meet its print."""
    view, surface = can.views[0], depth_map_of(can.views[0])
    assert can.box is not None
    rays = surface.rays_from_face @ view.shape.face_from_pixels(*view.picture.shape[1::-1])
    found = _located(Scene.of(view.picture, Camera(np.linalg.inv(rays).round(9))), name, catalog)
    rough, axis = inverse(surface.object_from_camera @ found.pose), can.box[0, 2] / 2
    turn = math.atan2(rough[0, 2] - rough[2, 0], rough[0, 0] + rough[2, 2])
    rotation = cv2.Rodrigues(np.array([0, turn, 0]))[0]
    known_from_new = rigid(rotation, [0, rough[1, 3], axis] - rotation[:, 2] * axis)
    views = [moved(each, known_from_new) for each in can.views]
    return replace(can, views=views, pose=None, box=can.box + rough[:3, 3] * (0, 1, 0))
