"""Where the pixels of a view lie on a solid: a depth map, and the pinhole camera that it is of."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ..geometry.homography import transform
from ..geometry.transforms import inverse, unit
from ..imaging.pyramid import resample

# How far from its own direction a view has to be recognised, by what was taught with it.
ALONE, IN_A_RING, AMID_OTHERS = np.radians([75, 45, 30]).tolist()


@dataclass(frozen=True, eq=False)
class DepthMap:
    """Points are in the object frame, in metres."""

    depth: np.ndarray  # float32, on a grid over the padded view; negated where it is not the object
    face_from_grid: np.ndarray  # 3x3
    rays_from_face: np.ndarray  # 3x3: onto the plane z = 1 of the camera
    object_from_camera: np.ndarray  # 4x4
    error: float  # the standard deviation of its shape
    reach: float  # radians: how far from its own direction the view has to be recognised

    def moved(self, new_from_old: np.ndarray) -> DepthMap:
        """The same map in another object frame."""
        return replace(self, object_from_camera=new_from_old @ self.object_from_camera)

    @property
    def inside(self) -> np.ndarray:
        return self.depth > 0

    @property
    def eye(self) -> np.ndarray:
        return self.object_from_camera[:3, 3]

    @cached_property
    def grid_from_object(self) -> np.ndarray:
        """3x4, with depth as its last row."""
        rays_from_grid = self.rays_from_face @ self.face_from_grid
        return np.linalg.solve(rays_from_grid, inverse(self.object_from_camera)[:3])

    @cached_property
    def span(self) -> float:
        """The metres in a unit of face coordinates."""
        return float(self.depth[self.inside].mean() * self.rays_from_face[0, 0])

    @cached_property
    def _grid_from_face(self) -> np.ndarray:
        return np.linalg.inv(self.face_from_grid)

    def in_camera(self, places: np.ndarray) -> np.ndarray:
        """The points (..., 3) at face coordinates (..., 2), in its camera's frame."""
        cells = transform(self._grid_from_face, places.astype(np.float32))
        rows = cells if cells.ndim == 3 else cells.reshape(1, -1, 2)
        depths = resample(np.abs(self.depth), rows).reshape(*places.shape[:-1], 1)
        return (places @ self.rays_from_face[:, :2].T + self.rays_from_face[:, 2]) * depths

    def points(self, places: np.ndarray) -> np.ndarray:
        """And in the object frame."""
        return self.in_camera(places) @ self.object_from_camera[:3, :3].T + self.eye

    def cloud(self, most: int = 100_000) -> tuple[np.ndarray, np.ndarray]:
        """Points (N, 3) that are spread evenly over the object, and their outward normals."""
        cells = np.indices(self.depth.shape[::-1], float).T
        grid = self.points(transform(self.face_from_grid, cells))
        normals = unit(np.cross(*np.gradient(grid, axis=(0, 1))) * 1e4)
        core = cv2.erode(self.inside.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        y, x = spread(np.argwhere(core if core.sum() > most else self.inside), most).T
        return grid[y, x], normals[y, x]


def spread(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, from all over them and in no regular order."""
    if len(rows) <= most:
        return rows
    return rows[(np.arange(most) * 0.618034 % 1 * len(rows)).astype(int)]
