"""From a cluster of matches on a view of a solid to the poses that could explain it."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..geometry.homography import transform
from ..geometry.rigid_warp import RigidWarp
from ..geometry.surface import Surface
from ..geometry.transforms import apply, inverse, rigid, unit
from .jets.voting import Cluster

NEIGHBOURHOOD = 0.07  # face units around a match over which its own axes hold
FIRM = 8  # matches that say more of a pose by their places than by their axes
RIVAL = 1.5  # times the best pose's misfit, for its mirror image to be worth a try
_CROSS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) * NEIGHBOURHOOD
_SQUARE = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])


def poses(cluster: Cluster, surface: Surface, camera: Camera) -> tuple[list[RigidWarp], np.ndarray]:
    """The likeliest first, and the face points (N, 2) near which they hold."""
    ideal_from_face, focus = cluster.fit()
    around = (focus[:: len(focus) // 12 + 1, None] + _CROSS).reshape(-1, 2)
    starts = _planar(surface.points(around).astype(float), around, ideal_from_face, camera)
    warps = [RigidWarp.of(pose, surface, camera) for pose in starts]
    warps = [warp for warp in warps if warp.pivot[2] > 0]
    if len(cluster.rows) < FIRM:
        taught = unit(surface.eye - surface.centre)
        return sorted(warps, key=lambda warp: -unit(warp.eye - surface.centre) @ taught), focus

    rows = cluster.rows[:: len(cluster.rows) // 60 + 1]
    places, pixels = (
        each[rows].view(np.float32).reshape(-1, 2)
        for each in (cluster.matches.places, cluster.matches.points)
    )
    points, tolerances = surface.points(places), 1.5 * cluster.matches.pixel_sizes[rows]
    refined = [_refined(warp, points, pixels, tolerances) for warp in warps]
    refined.sort(key=lambda each: -each[1].sum())
    if not refined:
        return [], focus
    misfits = [1 - weights.mean() for _, weights in refined]
    inliers = places[refined[0][1] > 0.3].astype(float)
    rivals = [warp for (warp, _), misfit in zip(refined, misfits) if misfit < RIVAL * misfits[0]]
    return rivals, inliers if len(inliers) >= 3 else focus


def _planar(
    points: np.ndarray, places: np.ndarray, ideal_from_face: np.ndarray, camera: Camera
) -> list[np.ndarray]:
    """The two poses of the plane through these points, whose face points are `places`."""
    middle = points.mean(axis=0)
    _, spreads, axes = cv2.eigen((points - middle).T @ (points - middle) / len(points))
    axes[2] *= np.sign(np.linalg.det(axes))
    object_from_plane = rigid(axes.T, middle)
    flat = apply(inverse(object_from_plane), points)
    flat[:, 2] = 1
    face_from_plane = cv2.solve(flat, places, flags=cv2.DECOMP_QR)[1]
    square = _SQUARE * float(np.sqrt(spreads[:2].mean()) + 1e-9)
    pixels = transform(ideal_from_face, square @ face_from_plane + face_from_plane[2])
    _, turns, shifts, _ = cv2.solvePnPGeneric(
        square, pixels, camera.matrix, None, flags=cv2.SOLVEPNP_IPPE
    )
    found = [rigid(cv2.Rodrigues(turn)[0], shift[:, 0]) for turn, shift in zip(turns, shifts)]
    return [pose @ inverse(object_from_plane) for pose in found if np.isfinite(pose).all()]


def _refined(
    warp: RigidWarp, points: np.ndarray, pixels: np.ndarray, tolerances: np.ndarray
) -> tuple[RigidWarp, np.ndarray]:
    """Robust Gauss-Newton on the matches, and how well each agrees, from 0 to 1."""
    for slack in (3.0, 1.5, 1.0):
        now, slopes = warp.pixel_jacobian(points)
        misfits = (pixels - now) / tolerances[:, None]
        weights = 1 / (1 + np.square(misfits).sum(axis=1) / slack**2) ** 2
        slopes = (slopes / tolerances[:, None, None]).reshape(-1, 6)
        weighted = slopes.T * weights.repeat(2)
        normal, pull = weighted @ slopes + 4 * np.eye(6), weighted @ misfits.reshape(-1, 1)
        step = cv2.solve(normal, pull, flags=cv2.DECOMP_CHOLESKY)[1][:, 0]
        warp = warp.updated(step.clip(-0.5, 0.5))
    return warp, weights
