"""What depth says of a finding's size."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..geometry.depth import RANGE_BIAS
from ..geometry.rigid_warp import RigidWarp
from ..geometry.sizing import taught_side, with_depth
from ..geometry.transforms import apply
from ..imaging.scene import Scene
from ..placement import Measurement, Placement
from ..verify.finding import Finding


def placed(scene: Scene, finding: Finding) -> Placement:
    model = finding.model
    placement = Placement(model.info, model.shape, finding.alignment, len(model.symmetries) > 0)
    if not isinstance(finding.warp, RigidWarp):
        return with_depth(placement, scene.camera, scene.depth)
    ratios, side = (
        depth_ratios(scene, finding.warp, finding.alignment.support),
        taught_side(placement),
    )
    if side is None or np.count_nonzero(ratios) < 5:
        return placement
    warp, covariance = finding.warp, finding.alignment.covariance
    error = math.hypot(RANGE_BIAS, math.sqrt(covariance[5, 5]) * warp.surface.span / warp.pivot[2])
    return replace(
        placement, measured=Measurement(side.side * np.median(ratios[ratios > 0]), error)
    )


def depth_ratios(scene: Scene, warp: RigidWarp, places: np.ndarray) -> np.ndarray:
    """The measured depth over that of the placed surface, or 0 without a reading."""
    if scene.depth is None:
        return np.zeros(len(places))
    return scene.depths(warp.project(places)) / apply(warp.pose, warp.surface.points(places))[:, 2]
