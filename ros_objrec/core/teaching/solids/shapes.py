"""A solid's one mesh: a cylinder, a scan's own, or the surface that its views' depth agrees on."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ...api.records import ObjectInfo
from ...geometry.mesh import Mesh, cylinder
from ...geometry.transforms import unit
from ...imaging.pyramid import resample
from ...model.depth_map import DepthMap
from ...model.view import FaceShape

MAX_FACES = 3000
TRUNCATION = 3.0  # voxels, beyond which a view says only which side of the surface a point is on
# The say of a view beside its mask, which a hand may have cut, and deep behind what it saw.
BESIDE_WEIGHT, BEHIND_WEIGHT = 0.05, 0.003


def mesh_for(info: ObjectInfo, shapes: Sequence[FaceShape], given: Mesh | None) -> Mesh | None:
    """None for a flat thing. `given` is a scan's own mesh, or the object's so far."""
    maps = [shape.depth_map for shape in shapes if shape.depth_map]
    if not maps or info.size is None:
        return None
    if info.shape == "can":
        middle, reach = info.centre[1], info.size.height / 2
        return cylinder(info.size.width, middle - reach, middle + reach)
    return given.simplified(MAX_FACES) if given and info.shape == "mesh" else fused(maps)


def fused(maps: Sequence[DepthMap], faces: int = MAX_FACES) -> Mesh:
    """The closed surface of all that no view has seen through, within their bounding box.

    Signed distances are averaged on a grid of voxels (Curless and Levoy, 1996).
    """
    points = np.vstack([each.cloud()[0] for each in maps])
    low, high = np.percentile(points, (0.05, 99.95), axis=0)
    extent = np.maximum(high - low, 0.1 * (high - low).max())
    voxel = float(np.sqrt(extent @ np.roll(extent, 1) / faces / 2))  # simplifying keeps edges sharp
    counts = np.ceil((high - low) / voxel).astype(int) + 6
    origin = (low + high) / 2 - voxel * (counts - 1) / 2
    places = (origin + voxel * np.moveaxis(np.indices(counts), 0, -1)).astype(np.float32)
    places = places.reshape(counts[0], -1, 3)
    sums, weights = np.zeros((2, *places.shape[:2]), np.float32)
    for each in maps:
        distances, weight = _distances(each, places, voxel)
        sums += distances * weight
        weights += weight
    distances = (sums / weights).reshape(counts)
    for axis in range(3):
        beyond = np.abs(np.arange(counts[axis]) - (counts[axis] - 1) / 2) - (counts[axis] - 3.5) / 2
        distances = np.maximum(distances, beyond.reshape(-1, *[1] * (2 - axis)))
    vertices, corners = _surface_net(distances)
    mesh = Mesh.of(origin + voxel * vertices, corners).simplified(faces)
    centres = mesh.vertices[mesh.faces].mean(axis=1)
    seen = np.any([_saw(each, centres, mesh.normals, 1.5 * voxel) for each in maps], axis=0)
    return Mesh.of(mesh.vertices, mesh.faces, seen if seen.any() else ~seen)


def _looked_up(
    seen: DepthMap, points: np.ndarray, maps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The values of maps on its grid at points (A, B, 3), and the points' own depth."""
    cells = cv2.transform(points, seen.grid_from_object)
    depths = np.maximum(cells[..., 2], 1e-6)
    return resample(maps, cells[..., :2] / depths[..., None]), depths


def _maps(seen: DepthMap) -> np.ndarray:
    """For each cell: its depth, its metres outside the mask, and its cosine with the view."""
    depth, inside = np.abs(seen.depth), seen.inside.view(np.uint8)
    cell = depth * np.float32(seen.face_from_grid[0, 0] * seen.rays_from_face[0, 0])
    outer, inner = (cv2.distanceTransform(each, cv2.DIST_L2, 5) for each in (1 - inside, inside))
    outside = cv2.GaussianBlur(outer - inner + inside - 0.5, (3, 3), 0) * cell
    slopes = np.hypot(*np.gradient(depth)) / cell
    return cv2.merge([depth, outside, 1 / np.sqrt(1 + slopes**2)])


def _distances(seen: DepthMap, places: np.ndarray, voxel: float) -> tuple[np.ndarray, np.ndarray]:
    """How many voxels outside the object one view puts these places, and its say."""
    values, depths = _looked_up(seen, places, _maps(seen))
    surface, outside, cosines = cv2.split(values)
    distances = np.maximum((surface - depths) * cosines, outside) / np.float32(voxel)
    weights = np.where(surface - depths > -TRUNCATION * voxel, cosines, np.float32(BEHIND_WEIGHT))
    weights[outside > 0] = BESIDE_WEIGHT
    return distances.clip(-TRUNCATION, TRUNCATION), weights


def _saw(seen: DepthMap, points: np.ndarray, normals: np.ndarray, reach: float) -> np.ndarray:
    """Which points of the surface the view saw, its rim included."""
    values, depths = _looked_up(seen, points[None], _maps(seen))
    (surface, outside, _), cosines = values[0].T, (normals * unit(seen.eye - points)).sum(axis=1)
    near = np.abs(surface - depths[0]) * np.maximum(cosines, 0.5) < reach + seen.error
    return near & (outside < reach) & (cosines > -0.3)


def _surface_net(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and triangles where a grid of signed distances is zero (Gibson, 1998).

    Each cell that the surface crosses has one vertex, and each edge that it crosses one quad.
    """
    quads, crossings, shape = [], [], distances.shape
    for axis in range(3):
        inside = distances < 0
        starts = np.argwhere(np.diff(inside, axis=axis))
        step, across, up = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        here, there = distances[tuple(starts.T)], distances[tuple((starts + step).T)]
        cells = starts[:, None] - np.array([across + up, up, 0 * up, across])
        cells = np.ravel_multi_index(tuple(cells.T), shape).T
        quads.append(np.where(here[:, None] < 0, cells, cells[:, ::-1]))
        crossings.append(starts + np.outer(here / (here - there), step))
    numbers = np.unique(np.vstack(quads), return_inverse=True)[1].ravel()
    sums = [np.bincount(numbers, each.repeat(4)) for each in np.vstack(crossings).T]
    vertices = np.transpose(sums) / np.bincount(numbers)[:, None]
    return vertices, numbers.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
