"""A pattern such as a chessboard agrees in part when it is placed some repeats off."""

from __future__ import annotations

import math

import numpy as np

from ..geometry.homography import transform
from ..geometry.warp import Warp
from ..imaging.scene import Scene
from ..model.model import Appearance
from ..model.patches import PATCH
from .aligner import Fit, align
from .patch_term import patches_for

STEPS = 12
GOES_ON = 0.6  # of the patches that a shift puts beyond the outline


def best_repeat(scene: Scene, model: Appearance, warp: Warp) -> Warp:
    """The repeat at which most of the picture agrees."""
    stretch = warp.stretch()
    if not stretch.plausible:
        return warp
    octave = max(0, int(math.log2(stretch.size / 64)))

    def tried(start: Warp) -> Fit:
        patches = patches_for(scene, model.template, start, stretch, octave)
        return align(scene, patches, None, start, octave, 2)

    best = tried(warp)
    for _ in range(STEPS):
        other = max((tried(best.warp.after(m)) for m in model.repeats), key=lambda f: f.evidence)
        if other.evidence < 1.01 * best.evidence:
            break
        best = other
    return best.warp


def goes_on(scene: Scene, model: Appearance, fit: Fit) -> list[bool]:
    """For each way that shows, whether the pattern continues past the outline, like a floor."""
    ways = []
    for move in model.repeats @ model.repeats:
        beyond = fit.warp.after(move)
        patches = patches_for(
            scene, model.template, beyond, fit.warp.stretch(fit.support), fit.octave
        )
        clear = np.abs(transform(move, patches.centres)) - model.shape.half_extent
        patches = patches[clear.max(axis=1) > PATCH / 2 / patches.size]
        if len(patches) >= 4:
            ways.append(align(scene, patches, None, beyond, fit.octave, 2).score > GOES_ON)
    return ways
