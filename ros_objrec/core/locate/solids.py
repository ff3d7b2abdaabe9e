"""A solid's pose, its silhouette, and the front of its bounding box."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..api.records import Detection, Pose, Size
from ..geometry.camera import Camera
from ..geometry.homography import through, transform
from ..geometry.sizing import has_another_size, size_ratio, taught_side
from ..geometry.transforms import cross_matrix, rigid
from ..placement import Placement
from ..verify.solids import DISTINCT, RigidAlignment

PLAUSIBLE = 3.0  # standard deviations
RASTER = 72  # pixels along the longer side of the image in which a silhouette is traced
CONVEX = 0.92  # of its hull's area; dents in a silhouette that fills more are the raster's
_FRONT = np.array([[-0.5, 0.5, 0.5], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [-0.5, -0.5, 0.5]])
_CLOSING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


def solid_detection(placement: Placement, seen: RigidAlignment, camera: Camera | None) -> Detection:
    info, warp = placement.info, seen.warp
    assert info.size is not None
    scale = (size_ratio(placement) or 1.0) if has_another_size(placement) else 1.0
    front = _FRONT * info.size + info.centre
    corners = warp.camera.distort(cv2.perspectiveTransform(front[None], warp.ideal_from_object)[0])
    homography = through(front[:, :2], corners) @ _front_from_taught(seen, front[0, 2])
    half = placement.shape.half_extent
    return Detection(
        info.name,
        seen.score,
        corners,
        homography / (homography[2, 2] or 1.0),
        size=Size(*(length * scale for length in info.size)),
        pose=_pose(placement, seen, camera, scale) if camera else None,
        size_conflict=None if scale == 1 else info.size.width * scale,
        differences=tuple(warp.project(each.clip(-half, half)) for each in placement.differences),
        outline=_silhouette(seen),
        centre=tuple(each * scale for each in info.centre),
    )


def _front_from_taught(seen: RigidAlignment, z: float) -> np.ndarray:
    """From the first picture's pixels, along their rays, to x and y on the plane of the front."""
    surface = seen.body.surfaces[0]
    rays = surface.object_from_camera[:3, :3] @ surface.rays_from_face
    (x, y, _), way = surface.eye, z - surface.eye[2]
    return [[way, 0, x], [0, way, y], [0, 0, 1]] @ rays @ seen.body.models[0].shape.face_from_taught


def _pose(placement: Placement, seen: RigidAlignment, camera: Camera, scale: float) -> Pose:
    warp = seen.warp
    origin, change = warp.pose[:3, 3], np.eye(6)
    change[3:] = np.hstack([cross_matrix(warp.pivot - origin), np.eye(3) * warp.surface.span])
    covariance = change @ seen.covariance @ change.T
    widest = float(cv2.eigen(covariance[:3, :3])[1][0, 0])
    for other in seen.others:
        turn = cv2.Rodrigues(other[:3, :3] @ warp.pose[:3, :3].T)[0][:, 0]
        step = np.concatenate([turn, other[:3, 3] - origin])
        covariance += np.outer(step, step) / (1 + len(seen.others))

    own = taught_side(placement)
    errors = [own.error if own else 0.0, placement.shape.doubt.size]
    errors += [
        abs(side.side / own.side - 1) / math.sqrt(2)
        for rival in placement.rivals
        if own and (side := taught_side(rival))
    ]
    errors += [placement.measured.error] if placement.measured and scale != 1 else []
    covariance[3:, 3:] += np.outer(origin, origin) * max(errors) ** 2

    outer = np.eye(4) if camera.optical_from_lens is None else camera.optical_from_lens
    change = np.zeros((6, 6))
    change[:3, 3:], change[3:, :3] = outer[:3, :3] * scale, outer[:3, :3]
    covariance = change @ covariance @ change.T
    ambiguous = bool(seen.others) or PLAUSIBLE**2 * widest > DISTINCT**2
    matrix = outer @ rigid(warp.pose[:3, :3], origin * scale)
    return Pose(matrix, (covariance + covariance.T) / 2, ambiguous)


def _silhouette(seen: RigidAlignment) -> np.ndarray:
    """The polygon, in frame pixels, around the surface as far as it is known."""
    warp, points = seen.warp, seen.body.cloud(seen.warp.eye)
    ideal = cv2.perspectiveTransform(points[None], warp.ideal_from_object).clip(-1e5, 1e5)
    hull = cv2.convexHull(ideal)
    if seen.body.is_can:
        return warp.camera.distort(hull.reshape(-1, 2).astype(float))
    left, top, width, height = cv2.boundingRect(ideal)
    zoom, margin = RASTER / max(width, height), len(_CLOSING)
    raster_from_ideal = np.array(
        [[zoom, 0, margin - zoom * left], [0, zoom, margin - zoom * top], [0, 0, 1]]
    )
    x, y = (cv2.transform(ideal, raster_from_ideal[:2])[0] + 0.5).astype(np.intp).T
    marks = np.zeros((RASTER + 2 * margin + 1,) * 2, np.uint8)
    marks[y, x] = 1
    closed = cv2.morphologyEx(marks, cv2.MORPH_CLOSE, _CLOSING)
    outlines = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if max(map(cv2.contourArea, outlines)) > CONVEX * cv2.contourArea(hull) * zoom**2:
        return warp.camera.distort(hull.reshape(-1, 2).astype(float))
    outline = cv2.approxPolyDP(max(outlines, key=cv2.contourArea), 1.0, True)[::-1, 0]
    return warp.camera.distort(transform(np.linalg.inv(raster_from_ideal), outline))
