"""From confirmed faces to detections: one for each instance, with its outline, size and pose."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from .geometry.box import VERTICES, face_extent
from .geometry.camera import Camera
from .geometry.depth import RANGE_BIAS, Plane, fit_plane
from .geometry.homography import area, through, transform
from .geometry.pose import Estimate, contradicts, estimate_pose
from .placement import Placement
from .records import Alternative, Detection, Pose, Size

# Two faces are of one box if they agree on their common edge to within these shares of its length
# and of the narrower face, which is less than the next box on a shelf is away.
_EDGE_SLACK, _NARROW_SLACK, _PIXEL_SLACK = 0.12, 0.5, 2.0


@dataclass(frozen=True, eq=False)
class Instance:
    """A detection and the faces that it was made from, the one that it describes first."""

    detection: Detection
    placements: tuple[Placement, ...]
    indices: tuple[int, ...] = ()  # where each of them stood in the list given to `assemble`


def assemble(
    placements: Sequence[Placement],
    camera: Camera | None,
    depth: np.ndarray | None,
    priors: Sequence[Pose | None] | None = None,
) -> list[Instance]:
    """Join the faces of each instance and find its pose.

    `depth` is in metres and has the frame's rows and columns. `priors[i]` is the last pose of the
    track that placement i continues, or None.
    """
    planes = [_plane(placement, camera, depth) for placement in placements]
    placements = [_among_rivals(each, camera, plane) for each, plane in zip(placements, planes)]
    outlines = [transform(p.alignment.ideal_from_face, p.shape.corners) for p in placements]
    instances = []
    for group in _boxes(placements, outlines):
        if len(group) > 1:
            group.sort(key=lambda index: -area(outlines[index]))
        prior = next((priors[i] for i in group if priors[i]), None) if priors else None
        size, pose, conflict = _locate([(placements[i], planes[i]) for i in group], camera, prior)
        group.sort(key=lambda index: placements[index].shape.face != "front")
        faces = tuple(placements[index] for index in group)
        corners, homography = _in_frame(faces[0], outlines[group[0]], camera)
        detection = Detection(
            name=faces[0].info.name,
            score=max(face.alignment.score for face in faces),
            corners=corners,
            homography=homography,
            face=faces[0].shape.face,
            alternatives=_alternatives(faces),
            size=size,
            pose=pose,
            size_conflict=conflict,
        )
        instances.append(Instance(detection, faces, tuple(group)))
    return instances


def _plane(placement: Placement, camera: Camera | None, depth: np.ndarray | None) -> Plane | None:
    if camera is None or depth is None:
        return None
    seen = placement.alignment
    return fit_plane(depth, camera, seen.ideal_from_face, placement.shape.half_extent, seen.support)


def _in_frame(
    placement: Placement, ideal: np.ndarray, camera: Camera | None
) -> tuple[np.ndarray, np.ndarray]:
    """Corners and homography in frame pixels. Through a lens, it is exact at the corners."""
    corners, frame_from_face = ideal, placement.alignment.ideal_from_face
    if camera is not None and camera.distorts:
        corners = camera.distort(ideal)
        frame_from_face = through(placement.shape.corners, corners)
    homography = frame_from_face @ placement.shape.face_from_taught
    return corners, homography / (homography[2, 2] or 1.0)


def _alternatives(faces: Sequence[Placement]) -> tuple[Alternative, ...]:
    """The other objects that no face has ruled out."""
    scores = [
        {rival.info.name: rival.alignment.score for rival in face.rivals} | dict(face.alternatives)
        for face in faces
    ]
    return tuple(
        Alternative(*item) for item in scores[0].items() if all(item[0] in s for s in scores)
    )


def _locate(
    faces: Sequence[tuple[Placement, Plane | None]], camera: Camera | None, prior: Pose | None
) -> tuple[Size | None, Pose | None, float | None]:
    """An instance's size, its pose, and the width by depth if that contradicts the size."""
    info = faces[0][0].info
    faces = [(placement, plane) for placement, plane in faces if _has_place(placement)]
    if camera is None or not faces:
        return info.size, None, None
    faces.sort(key=lambda face: face[1] is None)
    placements, plane = [placement for placement, _ in faces], faces[0][1]
    if info.size is None:
        found = _measure(placements[0], camera, plane, prior)
        if found.scale is None:
            return None, None, None
        return Size(*(found.scale * 2 * placements[0].shape.half_extent).tolist()), found.pose, None
    found = estimate_pose(placements, info.size, _size_error(placements), camera, plane, prior)
    measured = found.scale * info.size.width if found.scale and found.conflict else None
    return info.size, found.pose, measured


def _has_place(placement: Placement) -> bool:
    """Whether it is known where this face lies in the object frame."""
    info = placement.info
    if placement.shape.face == "front":
        return True
    two_sided = set(info.faces) <= {"front", "back"}
    return info.size is not None and (info.size.thickness > 0 or two_sided)


def _measure(
    placement: Placement, camera: Camera, plane: Plane | None, prior: Pose | None = None
) -> Estimate:
    """A face on its own, sized by depth. The scale is the square root of its area in metres."""
    if plane is None:
        return Estimate(None)
    alone = replace(placement, shape=replace(placement.shape, face="front"))
    unit = Size(*(2 * placement.shape.half_extent).tolist())
    return estimate_pose([alone], unit, math.inf, camera, plane, prior)


def _side(placement: Placement) -> float | None:
    """The square root of the face's area in metres, as taught."""
    size = placement.info.size
    return size and (math.sqrt(math.prod(face_extent(size, placement.shape.face))) or None)


def _size_error(placements: Sequence[Placement]) -> float:
    """The relative error of the size: the sensor's if it measured it, and any rival's distance."""
    error = RANGE_BIAS if placements[0].info.size_source == "depth" else 0.0
    own = _side(placements[0])
    if own and all(placement.rivals for placement in placements):
        sides = [_side(rival) or own for rival in placements[0].rivals]
        error = max(error, *(abs(side / own - 1) / math.sqrt(2) for side in sides))
    return error


def _among_rivals(placement: Placement, camera: Camera | None, plane: Plane | None) -> Placement:
    """Of objects with the same artwork, the one whose size depth confirms."""
    if not placement.rivals or camera is None or plane is None:
        return placement
    measured = _measure(placement, camera, plane).scale
    if measured is None:
        return placement
    everyone = (placement, *placement.rivals)
    sized = [(measured / side, each) for each in everyone if (side := _side(each))]
    sized.sort(key=lambda entry: round(abs(math.log(entry[0])), 3))
    possible = [each for scale, each in sized if not contradicts(scale, plane.range_error)]
    possible += [each for each in everyone if not _side(each)]
    if not possible:
        return placement
    chosen, *rivals = possible
    settled = {each.info.name for each in everyone} - {each.info.name for each in rivals}
    alternatives = tuple(other for other in placement.alternatives if other.name not in settled)
    return replace(chosen, rivals=tuple(rivals), alternatives=alternatives)


def _boxes(placements: Sequence[Placement], outlines: Sequence[np.ndarray]) -> list[list[int]]:
    """Indices grouped by instance. Faces that meet along their common edge are of one box."""
    groups = [[index] for index in range(len(placements))]
    faces = [placement.shape.face for placement in placements]
    gaps = [
        (_gap(faces[a], outlines[a], faces[b], outlines[b]), a, b)
        for a, b in combinations(range(len(placements)), 2)
        if faces[a] != faces[b] and placements[a].info.name == placements[b].info.name
    ]
    for gap, a, b in sorted(gaps):
        joined = groups[a] + groups[b]
        if gap < 1 and len({faces[index] for index in joined}) == len(joined):
            for index in joined:
                groups[index] = joined
    return [group for index, group in enumerate(groups) if index == min(group)]


def _gap(face: str, outline: np.ndarray, other_face: str, other_outline: np.ndarray) -> float:
    """How far apart two faces put their common edge, as a share of what one box allows."""
    shared = [vertex for vertex in VERTICES[face] if vertex in VERTICES[other_face]]
    if not shared:
        return math.inf
    edge = outline[[VERTICES[face].index(vertex) for vertex in shared]]
    other_edge = other_outline[[VERTICES[other_face].index(vertex) for vertex in shared]]
    length = math.dist(*edge)
    narrow = min(area(outline), area(other_outline)) / max(length, 1.0)
    allowed = min(_EDGE_SLACK * length, _NARROW_SLACK * abs(narrow)) + _PIXEL_SLACK
    return float(np.linalg.norm(edge - other_edge, axis=1).mean()) / allowed
