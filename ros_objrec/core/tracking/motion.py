"""How a surface moves through a stream."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.warp import Warp

BRIEF = 0.1  # seconds; a change of shape that was carried on longer would turn the face inside out
JOLT = 8.0  # pixels by which a step may differ from the last, for that to be expected again
PERSISTENCE = 0.85  # the share of an acceleration that is expected to last; the rest may be noise
SMOOTHING = 0.4  # the share that a noisy step has in the velocity


@dataclass(frozen=True, eq=False)
class Motion:
    """The last placement, and as many of its rates of change as the past gives."""

    warp: Warp
    stamp: float
    interval: float = 0.0  # the seconds before the stamp over which the velocity was measured
    velocity: np.ndarray | None = None  # as the warp's `change_from` measures it
    acceleration: np.ndarray | None = None
    drift: complex | None = None  # the speed of the centre, x + iy, in pixels a second

    def continued(self, warp: Warp, stamp: float, exact: bool = True) -> Motion:
        """Unless the warp is `exact`, it is smoothed: noise that is carried on swings wider."""
        interval, before = stamp - self.stamp, self.warp
        if interval <= 0 or type(warp) is not type(before):
            return Motion(warp, stamp)
        velocity, drift = (
            warp.change_from(before) / interval,
            (warp.centre - before.centre) / interval,
        )
        acceleration = None
        if not exact and self.velocity is not None:
            share = min(SMOOTHING * interval / self.interval, 1)
            smooth = warp.advanced((self.velocity + share * (velocity - self.velocity)) * interval)
            # Its centre is sure, and keeps its own speed.
            velocity = (
                smooth.shifted(2 * warp.centre - before.centre - smooth.centre).change_from(warp)
                / interval
            )
        elif self.drift is not None and self.interval + interval < 2 * BRIEF:
            rate = 2 / (self.interval + interval)
            if abs(drift - self.drift) * rate * interval**2 <= JOLT:
                acceleration = (velocity - self.velocity) * rate
            if acceleration is not None and self.acceleration is not None:
                acceleration = (acceleration + self.acceleration) / 2  # noise alternates
        return Motion(warp, stamp, interval, velocity, acceleration, drift)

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
            if self.acceleration is not None and elapsed < BRIEF:
                change += self.acceleration * (PERSISTENCE * brief * (brief + self.interval) / 2)
            warp = warp.advanced(change)
        return warp.shifted(shift) if shift else warp
