"""A pattern such as a chessboard agrees in part when it is placed some repeats off."""

from __future__ import annotations

import math

import numpy as np

from ..geometry.homography import transform
from ..geometry.warp import Warp
from ..model.model import Model
from ..model.patches import PATCH
from ..refine.alignment import Fit, Level, align

MAX_STEPS = 12
CONTINUING = 0.6  # of the patches that a shift puts beyond the outline


def best_repeat(model: Model, fit: Fit) -> Warp:
    """The repeat at which most of the picture agrees."""
    stretch = fit.template.stretch(fit.warp)
    if not stretch.plausible:
        return fit.warp
    octave = max(0, int(math.log2(stretch.size / 64)))

    def tried(start: Warp) -> Fit:
        level = Level.of(fit.level.scene, fit.template, start, stretch, octave)
        return align(level, start, level.shown, 2, with_edges=False)

    best = tried(fit.warp)
    for _ in range(MAX_STEPS):
        other = max((tried(best.warp.after(m)) for m in model.repeats), key=lambda f: f.evidence)
        if other.evidence < 1.01 * best.evidence:
            break
        best = other
    return best.warp


def goes_on(model: Model, fit: Fit) -> list[bool]:
    """For each way that shows, whether the pattern continues past the outline, like a floor."""
    ways = []
    for move in model.repeats @ model.repeats:
        beyond = fit.warp.after(move)
        level = Level.of(fit.level.scene, fit.template, beyond, fit.stretch, fit.level.octave)
        places = transform(move, level.patches.centres[level.shown, :2])
        clear = (np.abs(places) - model.shape.half_extent).max(axis=1)
        if len(chosen := level.shown[clear > PATCH / 2 / level.patches.size]) >= 4:
            ways.append(align(level, beyond, chosen, 2, with_edges=False).score > CONTINUING)
    return ways
