"""The size of a placed surface: as taught, and as depth measures it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..api.records import Pose, Size
from ..geometry.depth import RANGE_BIAS
from ..geometry.warp import Homography, Rigid
from ..model.box import face_extent
from ..verify.bend import bend_of
from ..verify.finding import Finding
from .face_pose import Estimate, contradicts, estimate_pose
from .placement import Measurement, Placement


def placed(finding: Finding) -> Placement:
    model, fit, ranging, warp = finding.model, finding.fit, finding.ranging, finding.warp
    placement = Placement(
        model.info,
        model.shape,
        warp,
        fit.information,
        fit.support,
        finding.outline,
        fit.score,
        finding.verdict.visible,
        bend_of(fit) if isinstance(warp, Homography) else 0.0,
        len(model.symmetries) > 0 or (finding.scant and isinstance(warp, Rigid)),
        ranging.plane if ranging else None,
    )
    if ranging and ranging.ratio and isinstance(warp, Rigid) and (own := taught_side(placement)):
        by_pose = math.sqrt(np.linalg.inv(fit.information)[5, 5]) * warp.span / warp.pivot[2]
        measured = Measurement(own.side * ranging.ratio, math.hypot(RANGE_BIAS, by_pose))
        return replace(placement, measured=measured)
    return sized_by_plane(placement)


def by_depth(face: Placement, prior: Pose | None = None) -> Estimate:
    """A face on its own, sized by its plane. The scale is the square root of its area in metres."""
    if face.plane is None:
        return Estimate(None)
    alone = replace(face, shape=replace(face.shape, face="front"))
    unit = Size(*(2 * face.shape.half_extent).tolist())
    return estimate_pose([alone], unit, math.inf, face.plane, prior)


def sized_by_plane(face: Placement) -> Placement:
    size = by_depth(face)
    return replace(face, measured=Measurement(size.scale, size.scale_error)) if size.scale else face


def taught_side(placement: Placement) -> Measurement | None:
    info = placement.info
    side = info.size and math.sqrt(math.prod(face_extent(info.size, placement.shape.face)))
    error = max(placement.shape.deviations.size, RANGE_BIAS * (info.size_source == "depth"))
    return Measurement(side, error) if side else None


def size_ratio(placement: Placement) -> float | None:
    """The measured size over the taught one, if both are known."""
    taught, measured = taught_side(placement), placement.measured
    return measured.side / taught.side if taught and measured else None


def has_another_size(placement: Placement) -> bool:
    taught, measured = taught_side(placement), placement.measured
    if taught is None or measured is None:
        return False
    return contradicts(measured.side / taught.side, math.hypot(taught.error, measured.error))
