"""A solid that is known to be about here needs no proof: shape, outline or print may hold it."""

from __future__ import annotations

import math

import numpy as np

from ..geometry.rigid_warp import RigidWarp
from ..geometry.warp import Stretch
from ..imaging.scene import Scene
from ..model.model import Appearance
from .aligner import Fit, align
from .coarse_to_fine import CLEAR_PATCHES, GATES, PARTLY
from .depth_term import DepthReading
from .patch_term import patches_for
from .silhouette_term import SilhouetteReading

FINEST_LEVEL = 14
BY_DEPTH, BY_SILHOUETTE = 0.5, 0.5  # the shares that must agree
BESIDE_DEPTH = 0.4  # the trust in print that may be turned away, where depth has a say too


def held(
    scene: Scene, model: Appearance, warp: RigidWarp, slack: float, cloud: np.ndarray | None = None
) -> Fit | None:
    """With a `cloud` of the solid's points (N, 3), its silhouette counts too."""
    if not 16 < warp.size < 1e5:
        return None
    level = min(model.template.top_level, FINEST_LEVEL)
    finest = max(0, (round(2 * math.log2(warp.size)) - level + 1) // 2)
    coarsest = max(finest, min(round(math.log2(slack)), int(math.log2(warp.size / 24))))
    trust, outline = 1.0, None
    if scene.depth is not None:
        nothing = model.template.patches(level, 0)[:0]
        warp, trust = _rigid(align(scene, nothing, None, warp, 0, 3)), BESIDE_DEPTH
    octaves = [*range(coarsest, finest - 1, -1)]
    if scene.depth is None and len(octaves) == 1:  # other points make the silhouette after a step
        octaves *= 2
    for octave in octaves:
        stretch = warp.stretch()
        stretch = stretch if stretch.plausible else Stretch(max(warp.size, 16), 1.0, 0.0)
        patches = patches_for(scene, model.template, warp, stretch, octave)[:CLEAR_PATCHES]
        outline = None if cloud is None else SilhouetteReading.of(scene, warp, cloud)
        fit = align(scene, patches, None, warp, octave, 4, trust, outline)
        warp = _rigid(fit)
    by_print = fit.score > PARTLY and fit.evidence > GATES[-1]
    by_depth = fit.depth is not None and fit.depth.agreement > BY_DEPTH
    by_outline = fit.depth is None and outline and outline.agreement(warp) > BY_SILHOUETTE
    return fit if by_print or by_depth or by_outline else None


def depth_agreement(scene: Scene, warp: RigidWarp) -> int:
    """How many of the surface's samples depth shows where this warp puts them."""
    reading = None if scene.depth is None else DepthReading.of(scene, warp)
    return int(np.count_nonzero(np.abs(reading.offsets) < reading.tolerance)) if reading else 0


def _rigid(fit: Fit) -> RigidWarp:
    assert isinstance(fit.warp, RigidWarp)
    return fit.warp
