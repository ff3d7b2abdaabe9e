"""From a cluster of matches on one view of a surface to the warps that could explain it."""

from __future__ import annotations

import math

import numpy as np

from ..geometry.transforms import apply, inverse, rigid, turn_onto, unit
from ..geometry.warp import Homography, Rigid, Warp
from ..imaging.scene import Scene
from ..model.model import Model
from ..model.solid import Solid
from ..refine.optimiser import optimise
from ..refine.planar import planar_poses
from ..refine.terms import PointTerm, Prior, point_rows
from .jets.voting import Cluster

FIRM = 8  # matches that say more of a pose by their places than by their axes


def warps_for(scene: Scene, model: Model, cluster: Cluster) -> tuple[list[Warp], np.ndarray]:
    """The likeliest first, and the model points (N, 3) near which they hold."""
    ideal_from_face, places = cluster.fit()
    solid, view = model.surface, cluster.owner - model.owner
    if not isinstance(solid, Solid):
        focus = np.column_stack([places, np.zeros(len(places))])
        return [Homography.of(scene.camera, ideal_from_face)], focus
    seen = solid.projector.maps[view]
    focus, normal = solid.tangent(view, places[:: len(places) // 24 + 1])
    axes = seen.object_from_camera[:3, :3]
    object_from_plane = rigid(axes @ turn_onto(np.eye(3)[2], normal @ axes), focus.mean(axis=0))
    face_from_plane = seen.face_from_grid @ seen.grid_from_object @ object_from_plane[:, [0, 1, 3]]
    plane_from_object = inverse(object_from_plane)
    poses = planar_poses(scene.camera, ideal_from_face @ face_from_plane)
    warps = [solid.posed(scene.camera, pose @ plane_from_object) for pose in poses]
    warps = [warp for warp in warps if warp.pivot[2] > solid.mesh.radius / 2]
    if len(cluster.rows) < FIRM or not warps:
        warps.sort(
            key=lambda warp: -unit(warp.eye - solid.mesh.middle) @ solid.projector.directions[view]
        )
        return [*warps], focus
    rows, matches = cluster.rows[:: len(cluster.rows) // 60 + 1], cluster.matches
    places, pixels = (
        e[rows].view(np.float32).reshape(-1, 2) for e in (matches.places, matches.points)
    )
    points = seen.points(places)
    rows = point_rows(points, pixels, 0.15 * matches.pixel_sizes[rows])
    refined = sorted((_refined(warp, rows) for warp in warps), key=lambda each: -each[1].sum())
    misfits, inliers = [1 - each.mean() for _, each in refined], points[refined[0][1] > 0.3]
    rivals = [warp for (warp, _), misfit in zip(refined, misfits) if misfit < 1.5 * misfits[0]]
    return [*rivals], inliers if len(inliers) >= 3 else points


def _refined(warp: Rigid, rows: np.ndarray) -> tuple[Rigid, np.ndarray]:
    """The pose that suits the matches, and how well each agrees, from 0 to 1."""
    for scale in (30.0, 15.0, 10.0):
        term = PointTerm(rows, scale)
        warp = found.warp if (found := optimise(warp, [Prior(), term], 1)) else warp
    return warp, term.agreement(warp)


def mirrored(warp: Rigid, points: np.ndarray) -> tuple[Rigid, float]:
    """The pose in which these points lean the other way, and the pixels by which it moves them."""
    points = points[:: len(points) // 24 + 1]
    seen = apply(warp.pose, points)
    middle = seen.mean(axis=0)
    normal = np.linalg.eigh((seen - middle).T @ (seen - middle))[1][:, 0]
    first, second = (np.eye(3) - 2 * np.outer(each, each) for each in (unit(middle), normal))
    start = warp.at(rigid(first @ second, middle - first @ second @ middle) @ warp.pose)
    term = PointTerm(point_rows(points, warp.ideal(points), 0.2), math.inf)
    found = optimise(start, [Prior(), term], 2)
    return (found.warp, 0.2 * math.sqrt(max(found.cost, 0) / len(points))) if found else (warp, 0.0)
