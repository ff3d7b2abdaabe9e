"""What every proposer gives to verification."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..geometry.warp import Warp
from ..model.template import Template


@dataclass(frozen=True, eq=False)
class Hypothesis:
    warp: Warp
    focus: np.ndarray | None  # Nx3 model points near which the warp holds; None for all
    slack: float  # pixels by which it may be off there
    strong: bool = False  # seldom chance, and so worth several starts
    floor: float = 0.0  # a lower score is of no use, since a better finding holds the place
    enough: float = 1.0  # a score that needs no coarser level, though it is not in plain view
    template: Template | None = None  # to start on, if one is at hand that saves a drawing
