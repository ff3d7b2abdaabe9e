"""Flat objects and boxes: which faces are of one instance, and its outline, size and pose."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np

from ..api.records import Detection, Pose, Size
from ..geometry.box import VERTICES
from ..geometry.camera import Camera
from ..geometry.homography import area, through, transform
from ..geometry.pose import estimate_pose, is_bent
from ..geometry.sizing import by_depth, has_another_size, size_ratio, taught_side
from ..placement import Placement

# Two faces are of one box if they agree on their common edge to within these shares of its length
# and of the narrower face, which is less than the next box on a shelf is away.
_EDGE_SLACK, _NARROW_SLACK, _PIXEL_SLACK = 0.12, 0.5, 2.0


def box_detection(
    faces: Sequence[Placement], camera: Camera | None, prior: Pose | None
) -> Detection:
    """The detection that the faces of one instance make. It describes the first."""
    largest = sorted(faces, key=lambda face: -area(_outline(face))) if len(faces) > 1 else faces
    size, pose, conflict = _posed(largest, camera, prior)
    corners, homography = _in_frame(faces[0], _outline(faces[0]), camera)
    return Detection(
        faces[0].info.name,
        max(face.alignment.score for face in faces),
        corners,
        homography,
        face=faces[0].shape.face,
        size=size,
        pose=pose,
        size_conflict=conflict,
        differences=tuple(each for face in faces for each in _differences(face, camera)),
        outline=_silhouette([_outline(face) for face in faces], camera),
        centre=(0.0, 0.0, 0.0 - (size.thickness / 2 if size else 0.0)),
        bent=is_bent(faces),
    )


def _outline(placement: Placement) -> np.ndarray:
    return transform(placement.alignment.ideal_from_face, placement.shape.corners)


def _silhouette(faces: Sequence[np.ndarray], camera: Camera | None) -> np.ndarray:
    """The polygon around these outlines, in frame pixels."""
    ideal = faces[0]
    if len(faces) > 1:
        ideal = cv2.convexHull(np.vstack(faces).astype(np.float32))[:, 0].astype(float)
    if camera is None or not camera.distorts:
        return ideal
    sides = np.linspace(ideal, np.roll(ideal, -1, axis=0), 8, endpoint=False, axis=1)
    return camera.distort(sides.reshape(-1, 2))


def _differences(placement: Placement, camera: Camera | None) -> list[np.ndarray]:
    half, homography = placement.shape.half_extent, placement.alignment.ideal_from_face
    ideal = [transform(homography, each.clip(-half, half)) for each in placement.differences]
    return [camera.distort(each) for each in ideal] if camera else ideal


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


def _posed(
    faces: Sequence[Placement], camera: Camera | None, prior: Pose | None
) -> tuple[Size | None, Pose | None, float | None]:
    """An instance's size, its pose, and the width by depth if that is not the taught one."""
    size = faces[0].info.size
    faces = sorted(filter(_has_place, faces), key=lambda face: face.plane is None)
    if camera is None or not faces:
        return size, None, None
    first = faces[0]
    if size is None:
        found = by_depth(first, camera, prior)
        if found.scale is None:
            return None, None, None
        return Size(*(found.scale * 2 * first.shape.half_extent).tolist()), found.pose, None
    if first.measured and has_another_size(first):
        size = Size(*(length * (size_ratio(first) or 1) for length in size))
        # The size has all that the plane's range can say, so that must not count twice.
        plane = first.plane and replace(first.plane, range_error=1.0)
        return (
            size,
            estimate_pose(faces, size, first.measured.error, camera, plane, prior).pose,
            size.width,
        )
    return (
        size,
        estimate_pose(faces, size, _size_error(faces), camera, first.plane, prior).pose,
        None,
    )


def _has_place(placement: Placement) -> bool:
    """Whether it is known where this face lies in the object frame."""
    info = placement.info
    if placement.shape.face == "front":
        return True
    two_sided = set(info.faces) <= {"front", "back"}
    return info.size is not None and (info.size.thickness > 0 or two_sided)


def _size_error(faces: Sequence[Placement]) -> float:
    """The relative error of the size: the sensor's if it measured it, and any rival's distance."""
    own = taught_side(faces[0])
    if own is None:
        return 0.0
    rivals = faces[0].rivals if all(face.rivals for face in faces) else ()
    sides = [(taught_side(rival) or own).side for rival in rivals]
    return max([own.error, *(abs(side / own.side - 1) / math.sqrt(2) for side in sides)])


def boxes(placements: Sequence[Placement]) -> list[list[int]]:
    """Indices grouped by instance, the front or else the largest face first.

    Faces that meet along their common edge are of one box.
    """
    groups = [[index] for index in range(len(placements))]
    faces = [placement.shape.face for placement in placements]
    if set(faces) <= {"front"}:
        return groups
    outlines = [_outline(placement) for placement in placements]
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
    return [
        sorted(group, key=lambda each: (faces[each] != "front", -area(outlines[each])))
        for index, group in enumerate(groups)
        if index == min(group)
    ]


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
