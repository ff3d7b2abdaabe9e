"""Where the pixels of a view lie on a solid: a depth map, and the pinhole camera that it is of."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ..imaging.pyramid import resample
from .homography import transform
from .transforms import apply, unit

SIZE = 64  # cells across the root of a view's area
PAD = 8  # cells by which the depth map goes on around the view, as the verdict reads beyond it
SAMPLES = 240
# How far from its own direction a view has to be recognised, by what was taught with it.
ALONE, IN_A_RING, AMID_OTHERS = np.radians([75, 45, 30]).tolist()


class Samples(NamedTuple):
    """Points that are spread evenly over a view."""

    places: np.ndarray  # Nx2 face coordinates
    points: np.ndarray  # Nx3
    normals: np.ndarray  # Nx3, outwards


@dataclass(frozen=True, eq=False)
class Surface:
    """Points are in the object frame, in metres."""

    depth: np.ndarray  # float32, on a grid over the padded view; negated where it is not the object
    face_from_grid: np.ndarray  # 3x3
    rays_from_face: np.ndarray  # 3x3: onto the plane z = 1 of the camera
    object_from_camera: np.ndarray  # 4x4
    error: float  # the standard deviation of its shape
    reach: float  # radians: how far from its own direction the view has to be recognised

    def moved(self, new_from_old: np.ndarray) -> Surface:
        """The same surface in another object frame."""
        return replace(self, object_from_camera=new_from_old @ self.object_from_camera)

    @cached_property
    def grid_from_face(self) -> np.ndarray:
        return np.linalg.inv(self.face_from_grid)

    @property
    def inside(self) -> np.ndarray:
        return self.depth > 0

    @property
    def eye(self) -> np.ndarray:
        return self.object_from_camera[:3, 3]

    @cached_property
    def grid(self) -> np.ndarray:
        """The point (rows, columns, 3) of each cell."""
        cells = np.indices(self.depth.shape[::-1], np.float32).T
        rays = cv2.convertPointsToHomogeneous(
            transform(self.rays_from_face @ self.face_from_grid, cells).reshape(-1, 2)
        )
        points = rays.reshape(*self.depth.shape, 3) * np.abs(self.depth)[..., None]
        return cv2.transform(points, self.object_from_camera[:3])

    @lru_cache(maxsize=512)  # noqa: B019  (bounded, and shared by all objects on purpose)
    def planes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's outward tangent plane (rows, columns, 4), and its cosine with the view."""
        down, right = np.gradient(self.grid, axis=(0, 1))
        normals = unit(np.cross(down, right))
        cosines = (normals * unit(self.eye.astype(np.float32) - self.grid)).sum(axis=2)
        return np.dstack([normals, -(normals * self.grid).sum(axis=2)]), cosines

    def lookup(self, grid: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The values of a map on the grid at face points (..., 2)."""
        cells = cv2.transform(
            places.astype(np.float32, copy=False).reshape(-1, 1, 2), self.grid_from_face[:2]
        )
        # cv2.remap is quickest on long rows, and takes none over 32767.
        cells = cells.reshape(places.shape if places.ndim == 3 else (1, -1, 2))
        return resample(grid, cells).reshape(places.shape[:-1] + grid.shape[2:])

    def points(self, places: np.ndarray) -> np.ndarray:
        return self.lookup(self.grid, places) if places.size else np.empty((0, 3), np.float32)

    def holds(self, places: np.ndarray) -> np.ndarray:
        """Which face points (N, 2) lie on the object, or just beside it."""
        return self.lookup(self._reach, places) > 0 if places.size else np.zeros(0, bool)

    @cached_property
    def _reach(self) -> np.ndarray:
        return cv2.dilate(self.inside.view(np.uint8), np.ones((3, 3), np.uint8))

    @cached_property
    def samples(self) -> Samples:
        core = cv2.erode(self.inside.view(np.uint8), np.ones((3, 3), np.uint8))
        cells = np.argwhere(core if core.sum() > SAMPLES else self.inside)
        y, x = cells[(np.arange(SAMPLES) * 0.618034 % 1 * len(cells)).astype(int)].T
        places = transform(self.face_from_grid, np.column_stack([x, y]))
        normals = self.planes()[0][y, x, :3]
        return Samples(places, self.grid[y, x].astype(float), normals.astype(float))

    @cached_property
    def cloud(self) -> np.ndarray:
        """The points (N, 3) on its rim, and every other one within."""
        inside = self.inside
        skipped = cv2.erode(inside.view(np.uint8), np.ones((3, 3), np.uint8))
        skipped[::2, ::2] = 0
        return self.grid[inside & (skipped == 0)]

    @cached_property
    def centre(self) -> np.ndarray:
        """The point that steps turn it about: on the view's axis, at the mean depth."""
        return apply(self.object_from_camera, self.rays_from_face[:, 2] * self._mean_depth)

    @cached_property
    def span(self) -> float:
        """The metres in a unit of face coordinates."""
        return self._mean_depth * float(self.rays_from_face[0, 0])

    @cached_property
    def _mean_depth(self) -> float:
        return float(self.depth[self.inside].mean())

    @cached_property
    def object_from_plane(self) -> np.ndarray:
        """4x3: face points to homogeneous points of the plane that fits it best."""
        y, x = np.nonzero(self.inside)
        places = np.column_stack([x, y, np.ones(len(x))]) @ self.face_from_grid.T
        nearness = np.linalg.lstsq(places, 1 / self.depth[y, x], rcond=None)[0]
        return self.object_from_camera @ np.vstack([self.rays_from_face, nearness])


def smoothed(depth: np.ndarray, blur: float) -> np.ndarray:
    """Depth at half the resolution, by a plane through the readings around each pixel.

    A plain blur would bend a slope where it meets the rim. Zeros are holes, which are filled.
    """
    y, x = np.indices(depth.shape, float)
    known = (depth > 0) * 1.0
    nearness = known / np.maximum(depth, 1e-6)  # planes are linear in it
    terms = [known * each for each in (x, y, x * x, x * y, y * y)]
    moments = cv2.merge([known, *terms, nearness, nearness * x, nearness * y])
    size = (depth.shape[1] // 2, depth.shape[0] // 2)
    moments = cv2.resize(moments, size, interpolation=cv2.INTER_AREA)
    near = cv2.GaussianBlur(moments, (0, 0), blur, borderType=cv2.BORDER_CONSTANT)
    wide = cv2.blur(cv2.blur(near, (7, 7)), (7, 7))
    moments = near + 1e-3 * wide + 1e-7 * moments.mean(axis=(0, 1))
    _, mx, my, xx, xy, yy, mean, nx, ny = cv2.split(moments / moments[..., :1])
    xx, xy, yy = xx - mx * mx + 0.05, xy - mx * my, yy - my * my + 0.05
    nx, ny, determinant = nx - mean * mx, ny - mean * my, xx * yy - xy * xy
    y, x = 2 * np.indices(size[::-1]) + 0.5
    # A slope is carried on only for a little way.
    dx, dy = (x - mx).clip(-6, 6), (y - my).clip(-6, 6)
    fitted = mean + ((yy * nx - xy * ny) * dx + (xx * ny - xy * nx) * dy) / determinant
    return (1 / fitted.clip(mean / 1.2, mean * 1.2)).astype(np.float32)
