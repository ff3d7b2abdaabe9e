"""What one frame says about the world: what it shows, and where it shows nothing."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..api.records import Detection, Size
from ..geometry.camera import Camera

_STRIDE = 4  # pixels between the samples that are kept of a frame
_SAME_SIDE = math.cos(math.radians(30))
_EASY = 100.0  # pixels across, at which an object is found however near it was before
_DARK = 0.4  # of the brightness in which it was seen
_COVERED = 0.2  # the share of a place that may be hidden
_CLEARANCE = 0.03  # of the range, by which something must be nearer to hide a place
_GRID = np.stack(np.meshgrid(*[np.linspace(-0.4, 0.4, 5)] * 2, [0.0]), -1).reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class Vantage:
    """From where, and in what light, an object was found."""

    position: np.ndarray  # of the camera, in the object's frame
    brightness: float


@dataclass(frozen=True, eq=False)
class Observation:
    """It is small, so that many can wait for their camera's pose."""

    stamp: float
    detections: Sequence[Detection]  # with the near matches
    names: Collection[str] | None  # that were looked for; None for all
    camera: Camera
    image_size: tuple[int, int]
    brightness: float
    depth: np.ndarray | None

    @staticmethod
    def of(
        frame: np.ndarray,
        stamp: float,
        detections: Sequence[Detection],
        camera: Camera,
        depth: np.ndarray | None = None,
        names: Collection[str] | None = None,
    ) -> Observation:
        brightness = float(frame[:: 4 * _STRIDE, :: 4 * _STRIDE].mean())
        samples = None if depth is None else depth[::_STRIDE, ::_STRIDE].copy()
        size = (frame.shape[1], frame.shape[0])
        return Observation(stamp, detections, names, camera, size, brightness, samples)

    def frames(self, points: np.ndarray) -> np.ndarray:
        """Which of these points (N, 3) of the optical frame lie in the image."""
        pixels = self.camera.project(points)
        (x, y), (columns, rows) = pixels.T, self.image_size
        inside = (x >= 0) & (x <= columns - 1) & (y >= 0) & (y <= rows - 1)
        if self.camera.distorts and inside.any():
            # A lens model folds points from far outside its field back into the image.
            rays = self.camera.undistort(pixels[inside]) @ self.camera.inverse[:, :2].T
            rays += self.camera.inverse[:, 2]
            lengths = np.linalg.norm(rays, axis=1) * np.linalg.norm(points[inside], axis=1)
            inside[inside] = (rays * points[inside]).sum(axis=1) > 0.98 * lengths
        return inside

    def would_show(
        self, camera_from_box: np.ndarray, size: Size, vantages: Sequence[Vantage]
    ) -> bool:
        """Whether an object's place is in plain view. The box's origin is its centre."""
        turn, centre = camera_from_box[:3, :3], camera_from_box[:3, 3]
        position = -centre @ turn
        if not any(self._as_good_as(each, position, size) for each in vantages):
            return False
        # Samples across the side of the box that is turned most to the camera.
        axis = int(np.argmax(np.abs(position) * np.roll(size, 1) * np.roll(size, 2)))
        side = np.roll(_GRID, axis + 1, axis=1)
        side[:, axis] = math.copysign(0.5, position[axis])
        points = (side * size) @ turn.T + centre
        if not self.frames(points).all():
            return False
        pixels = self.camera.project(points)
        hidden = np.zeros(len(points), bool)
        for found in self.detections:
            if found.pose is None or found.pose.matrix[2, 3] < (1 - _CLEARANCE) * centre[2]:
                outline = found.outline.astype(np.float32)
                hidden |= [cv2.pointPolygonTest(outline, xy, False) > 0 for xy in pixels.tolist()]
        if self.depth is not None:
            x, y = (pixels // _STRIDE).astype(int).T
            ranges = self.depth[y, x]
            hidden |= (ranges > 0) & (ranges < (1 - _CLEARANCE) * points[:, 2])
        return bool(hidden.mean() <= _COVERED)

    def _as_good_as(self, vantage: Vantage, position: np.ndarray, size: Size) -> bool:
        now, then = np.linalg.norm(position), np.linalg.norm(vantage.position)
        easy = self.camera.matrix[0, 0] * min(size[:2]) / _EASY
        return bool(
            position @ vantage.position > _SAME_SIDE * now * then
            and now < max(1.1 * then, easy)
            and self.brightness > _DARK * vantage.brightness
        )
