"""The size of a face: as taught, and as depth measures it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..api.records import Pose, Size
from ..placement import Measurement, Placement
from .box import face_extent
from .camera import Camera
from .depth import RANGE_BIAS, fit_plane
from .pose import Estimate, contradicts, estimate_pose


def by_depth(placement: Placement, camera: Camera, prior: Pose | None = None) -> Estimate:
    """A face on its own, sized by its plane. The scale is the square root of its area in metres."""
    if placement.plane is None:
        return Estimate(None)
    alone = replace(placement, shape=replace(placement.shape, face="front"))
    unit = Size(*(2 * placement.shape.half_extent).tolist())
    return estimate_pose([alone], unit, math.inf, camera, placement.plane, prior)


def with_depth(placement: Placement, camera: Camera | None, depth: np.ndarray | None) -> Placement:
    """The placement with its plane and its measured size, as far as depth gives them."""
    if camera is None or depth is None:
        return placement
    seen, half_extent = placement.alignment, placement.shape.half_extent
    plane = fit_plane(depth, camera, seen.ideal_from_face, half_extent, seen.support)
    size = by_depth(replace(placement, plane=plane), camera)
    measured = Measurement(size.scale, size.scale_error) if size.scale else None
    return replace(placement, plane=plane, measured=measured)


def taught_side(placement: Placement) -> Measurement | None:
    info = placement.info
    side = info.size and math.sqrt(math.prod(face_extent(info.size, placement.shape.face)))
    error = max(placement.shape.doubt.size, RANGE_BIAS * (info.size_source == "depth"))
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
