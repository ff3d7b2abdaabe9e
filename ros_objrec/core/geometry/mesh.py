"""Triangle meshes, and what a pinhole camera sees of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ..kernels import raster
from .transforms import unit

_SEGMENTS = 72  # of a can's full turn


class Raster(NamedTuple):
    screen: np.ndarray  # each vertex's x, y and inverse depth
    nearness: np.ndarray  # float32 inverse depth; 0 beside the mesh
    faces: np.ndarray  # int32: the face that each pixel shows, or -1


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray  # Nx3 float32, metres
    faces: np.ndarray  # Mx3 int32, anticlockwise from outside
    seen: np.ndarray  # M booleans; the other faces only close it, where it may well end sooner

    @classmethod
    def of(cls, vertices: np.ndarray, faces: np.ndarray, seen: np.ndarray | None = None) -> Mesh:
        return cls(
            np.array(vertices, np.float32, order="C"),
            np.array(faces, np.int32, order="C").reshape(-1, 3),
            np.ones(len(faces), bool) if seen is None else np.array(seen, bool),
        )

    @cached_property
    def normals(self) -> np.ndarray:
        """Mx3, outwards."""
        a, b, c = self.vertices[self.faces.T]
        return unit(np.cross(b - a, c - a) * np.float32(1e4))

    @cached_property
    def extremes(self) -> np.ndarray:
        """The seen vertices that lie furthest out in some direction."""
        vertices = self.vertices[np.unique(self.faces[self.seen])]
        return vertices[np.unique((sphere(150) @ vertices.T).argmax(axis=1))].astype(float)

    @cached_property
    def middle(self) -> np.ndarray:
        return (self.extremes.min(axis=0) + self.extremes.max(axis=0)) / 2

    @cached_property
    def radius(self) -> float:
        return float(np.linalg.norm(self.extremes - self.middle, axis=1).max())

    @cached_property
    def known(self) -> np.ndarray:
        """`seen`, with a last False for a raster's -1."""
        return np.append(self.seen, False)

    @cached_property
    def known_normals(self) -> np.ndarray:
        return np.vstack([self.normals, self.normals[:1]]) * self.known[:, None]

    def scattered(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Float32 points that are spread evenly over the seen faces, and their normals."""
        a, b, c = self.vertices[self.faces.T]
        areas = np.cumsum(np.linalg.norm(np.cross(b - a, c - a), axis=1) * self.seen, dtype=float)
        at = np.searchsorted(areas, (np.arange(count) + 0.5) / count * areas[-1])
        along, across = np.sort(np.arange(count)[:, None] * [0.754878, 0.569840] % 1).T[..., None]
        points = along * a[at] + (across - along) * b[at] + (1 - across) * c[at]
        return points.astype(np.float32), self.normals[at]

    def rasterised(self, projection: np.ndarray, size: tuple[int, ...]) -> Raster:
        """`projection` is 3x4, with depth as its last row. `size` is columns and rows."""
        screen = cv2.transform(self.vertices[None], projection)[0]
        nearness = 1 / screen[:, 2]
        screen *= nearness[:, None]
        screen[:, 2] = nearness
        drawn = Raster(screen, np.zeros(size[::-1], np.float32), np.full(size[::-1], -1, np.int32))
        raster.rasterise(screen, self.faces, drawn.nearness, drawn.faces)
        return drawn

    def simplified(self, most: int) -> Mesh:
        """With at most so many faces: the vertices in each cell of a grid become one."""
        mesh, cells = self, 1.2 * most**0.5
        while len(mesh.faces) > most:
            mesh = self._clustered(float(np.ptp(self.vertices, axis=0).max()) / cells)
            cells *= min(0.95, (most / len(mesh.faces)) ** 0.5)
        return mesh

    def _clustered(self, cell: float) -> Mesh:
        keys = ((self.vertices - self.vertices.min(axis=0)) / cell).astype(int) @ (1, 1024, 1024**2)
        groups = np.unique(keys, return_inverse=True)[1]
        corners, count = groups[self.faces], groups.max() + 1

        def summed(values: np.ndarray) -> np.ndarray:
            columns = values.reshape(len(values), -1).T
            sums = [sum(np.bincount(c, each, count) for c in corners.T) for each in columns]
            return np.transpose(sums).reshape(count, *values.shape[1:])

        # Each goes where its faces' planes meet, which keeps edges sharp (Lindstrom, 2000).
        a, b, c = self.vertices[self.faces.T].astype(float)
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)[:, None, None] + 1e-15
        quadrics = summed(self.normals[:, :, None] * self.normals[:, None] * areas)
        targets = summed(self.normals * (self.normals * a).sum(axis=1)[:, None] * areas[:, 0])
        means = np.transpose([np.bincount(groups, each) for each in self.vertices.T])
        means /= np.bincount(groups)[:, None]
        damping = 0.02 * np.trace(quadrics, axis1=1, axis2=2)[:, None] + 1e-15
        vertices = np.linalg.solve(
            quadrics + damping[..., None] * np.eye(3), (targets + damping * means)[..., None]
        )[..., 0]
        kept = (corners != np.roll(corners, 1, axis=1)).all(axis=1)
        return Mesh.of(vertices.clip(means - cell, means + cell), corners[kept], self.seen[kept])


@dataclass(frozen=True, eq=False)
class PrintedMesh:
    """A mesh with its own print, as a scan has."""

    mesh: Mesh
    paint: np.ndarray  # Nx2 places in the texture, from 0 to 1; without one, Nx3 BGR
    texture: np.ndarray | None  # BGR

    @property
    def vertices(self) -> np.ndarray:
        return self.mesh.vertices

    def for_pixels_of(self, metres: float) -> PrintedMesh:
        """With a texture that is no finer than such pixels can show."""
        if self.texture is None:
            return self
        size = np.array(self.texture.shape[1::-1])
        some = self.mesh.faces[:: len(self.mesh.faces) // 2000 + 1, :2]
        texels, lengths = (
            np.linalg.norm(np.diff(each[some], axis=1), axis=2).sum()
            for each in (self.paint * size, self.vertices)
        )
        shrunk = np.maximum(size * min(1.2 * lengths / metres / (texels + 1e-9), 1), 1).astype(int)
        texture = cv2.resize(self.texture, shrunk.tolist(), interpolation=cv2.INTER_AREA)
        return replace(self, texture=texture)

    def rendered(
        self, projection: np.ndarray, size: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Its BGR picture, and its depth, which is 0 beside it."""
        screen, nearness, faces = self.mesh.rasterised(projection, size)
        painted = np.zeros((*faces.shape, self.paint.shape[1]), np.float32)
        paint = np.array(self.paint, np.float32, order="C")
        raster.interpolate(screen, self.mesh.faces, faces, paint, painted)
        depth = np.divide(1, nearness, out=nearness, where=faces >= 0)
        if self.texture is None:
            return cv2.convertScaleAbs(painted), depth
        places = painted * np.array(self.texture.shape[1::-1], np.float32) - 0.5
        x, y = cv2.split(places)
        return cv2.remap(self.texture, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE), depth


def sphere(count: int) -> np.ndarray:
    """So many unit vectors, evenly spread."""
    heights, turns = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    radii = np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.sin(turns), heights, radii * np.cos(turns)])


def wall(diameter: float, bottom: float, top: float, arc: float = 2 * np.pi) -> Mesh:
    """Of a can about the y axis, with the origin on it. The top row of vertices comes first."""
    count = max(4, round(_SEGMENTS * arc / 2 / np.pi))
    turns = np.tile(np.linspace(-arc / 2, arc / 2, count + 1), 2)
    x, z = np.sin(turns) * diameter / 2, (np.cos(turns) - 1) * diameter / 2
    quads = np.arange(count)[:, None] + [0, count + 1, count + 2, 0, count + 2, 1]
    vertices = np.column_stack([x, np.repeat([top, bottom], count + 1), z])
    return Mesh.of(vertices, quads.reshape(-1, 3))


def cylinder(diameter: float, bottom: float, top: float) -> Mesh:
    """The wall and its two lids."""
    side, rim = wall(diameter, bottom, top), np.arange(_SEGMENTS)
    centres = [[0, top, -diameter / 2], [0, bottom, -diameter / 2]]
    hub, lower = np.full(_SEGMENTS, len(side.vertices)), rim + _SEGMENTS + 1
    lids = [np.column_stack([hub, rim, rim + 1]), np.column_stack([hub + 1, lower + 1, lower])]
    return Mesh.of(np.vstack([side.vertices, centres]), np.vstack([side.faces, *lids]))


def wrapped(label: np.ndarray, diameter: float, width: float) -> PrintedMesh:
    """A label of this width on a can. The origin is at the label's centre."""
    height = width * label.shape[0] / label.shape[1]
    mesh = wall(diameter, -height / 2, height / 2, 2 * width / diameter)
    count = len(mesh.vertices) // 2
    paint = np.column_stack([np.tile(np.linspace(0, 1, count), 2), np.repeat([0.0, 1.0], count)])
    return PrintedMesh(mesh, paint, label)
