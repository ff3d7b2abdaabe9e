"""From named placements to detections: one for each instance, with its outline, size and pose."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..api.records import Alternative, Detection, Pose, Size
from ..geometry.depth import REGISTRATION, TILT_BIAS
from ..geometry.homography import area, through
from ..geometry.transforms import angle_between, unit
from ..geometry.warp import Rigid
from .boxes import instances_of
from .face_pose import bend_of, estimate_pose
from .placement import Placement
from .pose import Solution, is_unsure, reported
from .sizing import by_depth, has_another_size, size_ratio, taught_side

_FRONT = np.array([[-0.5, 0.5, 0.5], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [-0.5, -0.5, 0.5]])


@dataclass(frozen=True, eq=False)
class Instance:
    """A detection and the placements that it was made from, the one that it describes first."""

    detection: Detection
    placements: tuple[Placement, ...]
    indices: tuple[int, ...]  # where each of them stood in the list given to `locate`


def locate(
    placements: Sequence[Placement], calibrated: bool, priors: Sequence[Pose | None] | None = None
) -> list[Instance]:
    """`priors[i]` is the last pose of the track that placement i continues, or None."""
    instances = []
    for group in instances_of(placements):
        parts = tuple(placements[index] for index in group)
        prior = next((priors[i] for i in group if priors[i]), None) if priors else None
        instances.append(Instance(_detection(parts, calibrated, prior), parts, tuple(group)))
    return instances


def _detection(parts: Sequence[Placement], calibrated: bool, prior: Pose | None) -> Detection:
    first, info, camera = parts[0], parts[0].info, parts[0].warp.camera
    areas = [max(area(each.outline), 1.0) for each in parts]
    largest = [parts[index] for index in np.argsort(areas)[::-1]]
    size, pose, scale = _posed(largest, prior) if calibrated else (info.size, None, 1.0)
    front, front_from_taught = front_of(first)
    corners = first.warp.project(front)
    homography = through(front[:, :2], corners) @ front_from_taught
    alternatives = _alternatives(parts)
    return Detection(
        info.name,
        max(each.score for each in parts) / (1 + len(alternatives)),
        corners,
        homography / (homography[2, 2] or 1.0),
        face=first.shape.face,
        alternatives=alternatives,
        size=size,
        pose=pose,
        size_conflict=size.width if size and scale != 1 else None,
        differences=tuple(camera.distort(polygon) for p in parts for polygon in p.differences),
        outline=_silhouette(parts),
        centre=tuple(length * scale for length in info.centre),
        bent=is_unsure(bend_of(parts) ** 2),
        visible=sum(each.visible * share for each, share in zip(parts, areas)) / sum(areas),
    )


def front_of(placement: Placement) -> tuple[np.ndarray, np.ndarray]:
    """The model points that `corners` are of, and the map to their x and y from taught pixels."""
    shape, info = placement.shape, placement.info
    if (seen := shape.depth_map) is None:
        return np.column_stack([shape.corners, np.zeros(4)]), shape.face_from_taught
    # The first picture's pixels go along their rays to the front of the bounding box.
    front, (x, y, z) = _FRONT * info.size + info.centre, seen.eye
    rays = seen.object_from_camera[:3, :3] @ seen.rays_from_face @ shape.face_from_taught
    way = front[0, 2] - z
    return front, [[way, 0, x], [0, way, y], [0, 0, 1]] @ rays


def _silhouette(parts: Sequence[Placement]) -> np.ndarray:
    """The polygon around their outlines, in frame pixels."""
    ideal, camera = parts[0].outline, parts[0].warp.camera
    if len(parts) > 1:
        points = np.vstack([each.outline for each in parts]).astype(np.float32)
        ideal = cv2.convexHull(points)[:, 0].astype(float)
    if not camera.distorts:
        return ideal
    sides = np.linspace(ideal, np.roll(ideal, -1, axis=0), 8, endpoint=False, axis=1)
    return camera.distort(sides.reshape(-1, 2))


def _alternatives(parts: Sequence[Placement]) -> tuple[Alternative, ...]:
    """The other objects that no part has ruled out. They share the score."""
    scores = [{rival.info.name: rival.score for rival in part.rivals} for part in parts]
    left = [item for item in scores[0].items() if all(item[0] in each for each in scores)]
    return tuple(Alternative(name, score / (1 + len(left))) for name, score in left)


def _posed(
    parts: Sequence[Placement], prior: Pose | None
) -> tuple[Size | None, Pose | None, float]:
    """An instance's size and pose, and the factor by which depth has overruled the taught size."""
    size = parts[0].info.size
    parts = sorted(filter(_has_place, parts), key=lambda each: each.plane is None)
    if not parts:
        return size, None, 1.0
    first, plane, scale, error = parts[0], parts[0].plane, 1.0, _size_error(parts)
    if size is None:
        found = by_depth(first, prior)
        extent = found.scale and Size(*(found.scale * 2 * first.shape.half_extent).tolist())
        return extent or None, found.pose, 1.0
    if first.measured and has_another_size(first):
        scale, error = size_ratio(first) or 1.0, first.measured.error
        size = Size(*(length * scale for length in size))
        # The size has all that the plane's range can say, so that must not count twice.
        plane = plane and replace(plane, range_error=1.0)
    if not isinstance(first.warp, Rigid):
        return size, estimate_pose(parts, size, error, plane, prior).pose, scale
    best, *others = (
        Solution.of(each.warp, each.information)
        for each in (first, *first.other_poses)
        if isinstance(each.warp, Rigid)
    )
    solution = best.mixed(others, 0.5).widened(*_taught_errors(first), error**2).scaled(scale)
    return size, reported(solution, first.symmetric), scale


def _taught_errors(placement: Placement) -> tuple[float, float]:
    """The variances of turn and shift that the sensor which measured a solid has left in it.

    From where it was taught, they cancel.
    """
    seen, warp = placement.shape.depth_map, placement.warp
    if placement.info.shape != "measured" or seen is None or not isinstance(warp, Rigid):
        return 0.0, 0.0
    then, now = seen.eye - warp.middle, warp.eye - warp.middle
    aside = math.dist(unit(then), unit(now))
    turned = angle_between(warp.pose, seen.object_from_camera.T)
    shift = REGISTRATION * math.hypot(*then) * math.sin(turned / 2)
    return (aside / 2 * TILT_BIAS) ** 2, shift**2


def _has_place(placement: Placement) -> bool:
    """Whether it is known where this surface lies in the object frame."""
    info = placement.info
    two_sided = set(info.faces) <= {"front", "back"}
    in_box = info.size is not None and (info.size.thickness > 0 or two_sided)
    return placement.shape.face == "front" or in_box


def _size_error(parts: Sequence[Placement]) -> float:
    """The relative error of the size: the sensor's if it measured it, and any rival's distance."""
    own = taught_side(parts[0])
    if own is None:
        return 0.0
    rivals = parts[0].rivals if all(each.rivals for each in parts) else ()
    sides = [(taught_side(rival) or own).side for rival in rivals]
    return max([own.error, *(abs(side / own.side - 1) / math.sqrt(2) for side in sides)])
