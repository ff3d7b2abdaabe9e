"""How a view moves through a stream: a face by its homography, and a solid by its pose."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..geometry.rigid_warp import RigidWarp
from ..geometry.warp import Warp

BRIEF = 0.1  # seconds; a change of shape that was carried on longer would turn the face inside out
JOLT = 8.0  # pixels by which a step may differ from the last, for that to be expected again
PERSISTENCE = 0.85  # the share of an acceleration that is expected to last; the rest may be noise


@dataclass(frozen=True, eq=False)
class Motion:
    """The last placement, and as many of its rates of change as the past gives."""

    warp: Warp
    stamp: float
    interval: float = 0.0  # the seconds before the stamp over which the velocity was measured
    velocity: np.ndarray | None = None  # of the homography's terms, or of a rigid warp's step
    acceleration: np.ndarray | None = None
    drift: complex | None = None  # the speed of the centre, x + iy, in pixels a second

    def continued(self, warp: Warp, stamp: float) -> Motion:
        interval, before = stamp - self.stamp, self.warp
        if interval <= 0 or type(warp) is not type(before):
            return Motion(warp, stamp)
        if isinstance(warp, RigidWarp) and isinstance(before, RigidWarp):
            before = before.through(warp.surface)
            turn = cv2.Rodrigues(warp.pose[:3, :3] @ before.pose[:3, :3].T)[0][:, 0]
            step = np.concatenate([turn, (warp.pivot - before.pivot) / warp.surface.span])
            drift = (warp.centre - before.centre) / interval
            return Motion(warp, stamp, interval, step / interval, None, drift)
        velocity = (warp.ideal_from_face - before.ideal_from_face) / interval
        acceleration = None
        if self.velocity is not None and self.interval + interval < 2 * BRIEF:
            acceleration = (velocity - self.velocity) * (2 / (self.interval + interval))
            if math.hypot(*acceleration[:2, 2]) * interval**2 > JOLT:
                acceleration = None
            elif self.acceleration is not None:  # a steep view's is mostly noise, which alternates
                acceleration = (acceleration + self.acceleration) / 2
        return Motion(warp, stamp, interval, velocity, acceleration, complex(*velocity[:2, 2]))

    def carried(self, warp: Warp) -> Motion:
        """The motion once the camera's own has taken the last placement there."""
        return replace(self, warp=warp)

    def predict(self, stamp: float, common_drift: complex) -> Warp:
        """The warp that is expected at this time. A new track moves with the others."""
        warp, elapsed = self.warp, stamp - self.stamp
        shift = common_drift * elapsed
        if self.velocity is not None:
            brief = min(elapsed, BRIEF)
            change, shift = self.velocity * brief, (self.drift or 0) * (elapsed - brief)
            if isinstance(warp, RigidWarp):
                warp = warp.updated(change)
            else:
                if self.acceleration is not None and elapsed < BRIEF:
                    change += self.acceleration * (
                        PERSISTENCE * brief * (brief + self.interval) / 2
                    )
                warp = Warp(warp.ideal_from_face + change, warp.lens)
        return warp.shifted(shift.real, shift.imag) if shift else warp
