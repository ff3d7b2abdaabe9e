"""Where an object may be, and the patches with which to test that."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..placement import Alignment
from .patches import PATCH, Patches, smear_for
from .scene import Scene, Stretch
from .template import LEVELS, Template


class Past(NamedTuple):
    """What a track knows of an object that was here a moment ago."""

    alignment: Alignment
    surprise: float  # pixels by which the last guess was off


@dataclass(frozen=True, eq=False)
class Guess:
    ideal_from_face: np.ndarray
    focus: np.ndarray  # Nx2 face points near which it holds
    slack: float  # pixels by which it may be off there
    likely: bool = False  # worth a second attempt
    past: Past | None = None

    @property
    def tracked(self) -> bool:
        return self.past is not None


def patches_for(
    scene: Scene, template: Template, ideal_from_face: np.ndarray, stretch: Stretch, octave: int
) -> Patches:
    """The patches that match this octave and lie in the frame."""
    level = round(2 * math.log2(stretch.size)) - 2 * octave
    level = min(max(level, LEVELS[0]), template.top_level)
    patches = template.patches(level, smear_for(stretch.squeeze, stretch.angle))
    if scene.shows_all(ideal_from_face, template.shape.corners):
        return patches
    return patches[scene.shows(ideal_from_face, patches.centres, 2**octave * PATCH / 2)]
