"""A printed triangle mesh, and what a pinhole camera sees of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from ..imaging.pyramid import resample
from .transforms import apply

_SEGMENTS = 72  # of a can's full turn


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray  # Nx3, metres
    faces: np.ndarray  # Mx3, anticlockwise from outside
    paint: np.ndarray  # Nx2 places in the texture, from 0 to 1; without one, Nx3 BGR
    texture: np.ndarray | None  # BGR

    def for_pixels_of(self, metres: float) -> Mesh:
        """The mesh with a texture that is no finer than such pixels can show."""
        if self.texture is None:
            return self
        size = np.array(self.texture.shape[1::-1])
        some = self.faces[:: len(self.faces) // 2000 + 1, :2]
        texels, lengths = (
            np.linalg.norm(np.diff(each[some], axis=1), axis=2).sum()
            for each in (self.paint * size, self.vertices)
        )
        shrunk = np.maximum(size * min(1.2 * lengths / metres / (texels + 1e-9), 1), 1).astype(int)
        texture = cv2.resize(self.texture, shrunk.tolist(), interpolation=cv2.INTER_AREA)
        return replace(self, texture=texture)


class Rendering(NamedTuple):
    picture: np.ndarray  # BGR
    depth: np.ndarray  # float32; 0 beside the mesh


def cylinder(label: np.ndarray, diameter: float, width: float) -> Mesh:
    """A label that is wrapped about the y axis. The origin lies on it, at its centre."""
    count = max(4, round(_SEGMENTS * width / (np.pi * diameter)))
    across, down = np.tile(np.linspace(0, 1, count + 1), 2), np.repeat([0.0, 1.0], count + 1)
    turn, height = (across - 0.5) * 2 * width / diameter, width * label.shape[0] / label.shape[1]
    vertices = np.column_stack(
        [np.sin(turn) * diameter / 2, (0.5 - down) * height, (np.cos(turn) - 1) * diameter / 2]
    )
    quads = np.arange(count)[:, None] + [0, count + 1, count + 2, 0, count + 2, 1]
    return Mesh(vertices, quads.reshape(-1, 3), np.column_stack([across, down]), label)


def carton(sides: Sequence[np.ndarray], size: Sequence[float]) -> Mesh:
    """Six pictures of one size: front, right, back, left, top and bottom. It is centred."""
    square = np.array([[-1, 1, 1], [-1, -1, 1], [1, -1, 1], [1, 1, 1]]) / 2
    turns = [(0, k * np.pi / 2, 0) for k in range(4)] + [(k * np.pi / 2, 0, 0) for k in (-1, 1)]
    vertices = np.vstack([square @ cv2.Rodrigues(np.array(turn, float))[0].T for turn in turns])
    paint = np.vstack([(square[:, :2] * (0.98, -0.98) + (k + 0.5, 0.5)) / (6, 1) for k in range(6)])
    faces = (4 * np.arange(6)[:, None] + np.array([0, 1, 2, 0, 2, 3])).reshape(-1, 3)
    return Mesh(vertices * size, faces, paint, np.hstack(sides))


def render(mesh: Mesh, pose: np.ndarray, matrix: np.ndarray, size: tuple[int, int]) -> Rendering:
    """The outside of a mesh that lies wholly before the camera. `size` is columns and rows."""
    rays = apply(matrix @ pose[:3], mesh.vertices).astype(np.float32)
    nearness = 1 / rays[:, 2]
    x, y = (rays[:, :2] * nearness[:, None]).T[:, mesh.faces.T]
    pixels, faces, weights = _fragments(x, y, size)
    corners = mesh.faces[faces].T
    weights *= nearness[corners]  # which makes them right in perspective
    depths = 1 / weights.sum(axis=0)

    order = np.argsort(-depths)  # the nearest is written last
    winner = np.full(size[0] * size[1], -1)
    winner[pixels[order]] = order
    pixels = np.flatnonzero(winner >= 0)
    winner = winner[pixels]
    depth, values = np.zeros(size[::-1], np.float32), mesh.paint.astype(np.float32)
    paint = np.zeros((size[0] * size[1], values.shape[1]), np.float32)
    depth.put(pixels, depths[winner])
    paint[pixels] = np.einsum(
        "cn,cnv->nv", (weights * depths)[:, winner], values.take(corners[:, winner], axis=0)
    )
    painted = paint.reshape(*size[::-1], -1)
    if mesh.texture is None:
        return Rendering(cv2.convertScaleAbs(painted), depth)
    extent = np.array(mesh.texture.shape[1::-1], np.float32)
    return Rendering(resample(mesh.texture, painted * extent - 0.5), depth)


def _fragments(x: np.ndarray, y: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, ...]:
    """The pixels in triangles (3, M) that face the camera, whose they are, and weights (3, N)."""
    areas = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    top = np.ceil(y.min(axis=0)).clip(0, size[1]).astype(int)
    heights = (np.floor(y.max(axis=0) + 1).clip(0, size[1]).astype(int) - top) * (areas < -1e-9)
    faces, rows = _runs(top, heights)
    x, y = x[:, faces], y[:, faces] - rows.astype(np.float32)
    # Along a row, each corner's weight is a line, and the row is inside while all are positive.
    slopes = (y[[1, 2, 0]] - y[[2, 0, 1]]) / areas[faces]
    starts = (x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]) / areas[faces]
    with np.errstate(divide="ignore", invalid="ignore"):
        zeros = -starts / slopes
    left = np.ceil(np.where(slopes > 0, zeros, -np.inf).max(axis=0) - 1e-3).clip(0, size[0])
    right = np.floor(np.where(slopes < 0, zeros, np.inf).min(axis=0) + 1.001).clip(0, size[0])
    spans, columns = _runs(left.astype(int), (right - left).clip(0).astype(int))
    weights = starts.take(spans, axis=1) + slopes.take(spans, axis=1) * columns.astype(np.float32)
    return rows[spans] * size[0] + columns, faces[spans], np.maximum(weights, 1e-6)


def _runs(firsts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of consecutive numbers: the run that each number is of, and the numbers."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (firsts + counts - np.cumsum(counts))[owners]
