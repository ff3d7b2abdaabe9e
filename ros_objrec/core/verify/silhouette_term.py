"""A solid's silhouette as a term of the aligner.

Along the normal of each point on it, the frame should turn from the object's colours to those
around it. Both sets of colours are read from this frame, so the light does not matter.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry.rigid_warp import RigidWarp
from ..geometry.transforms import apply
from ..imaging.scene import Scene
from .depth_term import PATCH_VARIANCE

REACH = 8  # steps to either side
STEP = 0.012  # of the view's span, but at least a pixel
ERROR = 1.0  # steps, of one point
LEVELS = 8  # of each channel
_COMPASS = np.array([wave(np.arange(40) * np.pi / 20) for wave in (np.cos, np.sin)])
_STEPS = np.arange(-REACH, REACH + 1)
_BINS = np.array([1, LEVELS, LEVELS**2])


@dataclass(frozen=True, eq=False)
class SilhouetteReading:
    """Of the points that lie furthest out in each direction. Lengths are in steps."""

    points: np.ndarray  # Nx3, object frame
    normals: np.ndarray  # Nx2, outwards, for each ideal pixel
    reaches: np.ndarray  # where along its normal each has found the object to end
    clarity: np.ndarray  # 0 to 1: how plainly

    @classmethod
    def of(cls, scene: Scene, warp: RigidWarp, cloud: np.ndarray) -> SilhouetteReading:
        """`cloud` are points (N, 3) of the surface, which should reach the silhouette."""
        ideal = cv2.perspectiveTransform(cloud[None], warp.ideal_from_object)[0]
        outermost = (_COMPASS.T.astype(np.float32) @ ideal.T).argmax(axis=1)
        step = max(1.0, STEP * warp.size)
        lines = ideal[outermost, None] + (step * _STEPS)[:, None] * _COMPASS.T[:, None]
        lines = warp.camera.distort(lines)
        inner = warp.project(warp.surface.samples.places)[None]
        bins, own = (_bins(scene.colours(each)) for each in (lines, inner))
        counts = [
            np.bincount(each.ravel(), minlength=LEVELS**3) / each.size
            for each in (np.concatenate([own[0], bins[:, :2].ravel()]), bins[:, -REACH // 2 :])
        ]
        belonging = ((counts[0] - counts[1]) / (counts[0] + counts[1] + 0.002))[bins]
        inside = np.cumsum(belonging, axis=1)
        rows, end = np.arange(len(bins)), inside[:, 2:-3].argmax(axis=1) + 2
        before = inside[rows, end] - inside[rows, end - 2]
        after = inside[rows, end] - inside[rows, end + 3]
        clarity = np.minimum(before / 2, after / 3).clip(0) * scene.holds(lines[:, -1])
        # What stands in front gives an edge that is not the object's.
        beyond = scene.depths(lines[rows, end + 3])
        depths = apply(warp.pose, cloud[outermost])[:, 2]
        clarity *= (beyond == 0) | (beyond > depths - 0.1 * warp.surface.span)
        reaches = (ideal[outermost] * _COMPASS.T).sum(axis=1) / step + end + 0.5 - REACH
        return cls(cloud[outermost], _COMPASS.T / step, reaches, clarity)

    def offsets(self, warp: RigidWarp) -> tuple[np.ndarray, np.ndarray]:
        """How far each point is from where it should be, and how it moves (N, 6) with a step."""
        pixels, slopes = warp.pixel_jacobian(self.points)
        offsets = self.reaches - (pixels * self.normals).sum(axis=1)
        return offsets, (self.normals[:, None] @ slopes)[:, 0]

    def equations(self, warp: RigidWarp) -> tuple[np.ndarray, np.ndarray]:
        offsets, rows = self.offsets(warp)
        # The object may go on beyond what is known of it, but nothing known may stick out.
        tolerances = np.where(offsets > 0, 1.5, 3.0) * ERROR
        weighted = rows.T * (self.clarity / (1 + (offsets / tolerances) ** 2) ** 2)
        weighted *= PATCH_VARIANCE / ERROR**2
        return weighted @ rows, weighted @ offsets

    def agreement(self, warp: RigidWarp) -> float:
        """The share of the silhouette that the frame shows where it should be."""
        return float(self.clarity @ (np.abs(self.offsets(warp)[0]) < 2 * ERROR)) / len(self.clarity)


def _bins(colours: np.ndarray) -> np.ndarray:
    return (colours // (256 // LEVELS)) @ _BINS[: colours.shape[2]]
