"""How a face moves through a stream, as changes of its ideal_from_face."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

BRIEF = 0.1  # seconds; a change of shape that was carried on longer would turn the face inside out
JOLT = 8.0  # pixels by which a step may differ from the last, for that to be expected again
PERSISTENCE = 0.85  # the share of an acceleration that is expected to last; the rest may be noise


@dataclass(frozen=True, eq=False)
class Motion:
    """The last placement, and as many of its rates of change as the past gives."""

    ideal_from_face: np.ndarray
    stamp: float
    interval: float = 0.0  # the seconds before the stamp over which the velocity was measured
    velocity: np.ndarray | None = None
    acceleration: np.ndarray | None = None

    @property
    def drift(self) -> complex | None:
        """The speed of the centre, x + iy, in pixels a second."""
        return None if self.velocity is None else complex(*self.velocity[:2, 2])

    def continued(self, ideal_from_face: np.ndarray, stamp: float) -> Motion:
        now, interval = ideal_from_face / ideal_from_face[2, 2], stamp - self.stamp
        if interval <= 0:
            return Motion(now, stamp)
        velocity = (now - self.ideal_from_face / self.ideal_from_face[2, 2]) / interval
        acceleration = None
        if self.velocity is not None and self.interval + interval < 2 * BRIEF:
            acceleration = (velocity - self.velocity) * (2 / (self.interval + interval))
            if math.hypot(*acceleration[:2, 2]) * interval**2 > JOLT:
                acceleration = None
            elif self.acceleration is not None:  # a steep view's is mostly noise, which alternates
                acceleration = (acceleration + self.acceleration) / 2
        return Motion(now, stamp, interval, velocity, acceleration)

    def predict(self, stamp: float, common_drift: complex) -> np.ndarray:
        """The ideal_from_face that is expected at this time. A new face moves with the others."""
        predicted, elapsed = self.ideal_from_face, stamp - self.stamp
        shift = common_drift * elapsed
        if self.velocity is not None:
            brief = min(elapsed, BRIEF)
            predicted = predicted + self.velocity * brief
            shift = (self.drift or 0) * (elapsed - brief)
            if self.acceleration is not None and elapsed < BRIEF:
                predicted += self.acceleration * (PERSISTENCE * brief * (brief + self.interval) / 2)
        if not shift:
            return predicted
        return np.array([[1, 0, shift.real], [0, 1, shift.imag], [0, 0, 1]]) @ predicted
