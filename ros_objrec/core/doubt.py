"""How well a taught picture is known to fit its object."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Doubt:
    """Standard deviations. The library stores them by name, so each needs a default."""

    outline: float = 0.0  # of each corner, in face coordinates
    aspect: float = 0.0  # as a share of it
    size: float = 0.0  # as a share of it
