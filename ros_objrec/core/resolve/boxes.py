"""Which placements are of one instance: faces of a box that meet along their common edge."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..geometry.homography import area
from ..model.box import VERTICES
from .placement import Placement


def instances_of(placements: Sequence[Placement]) -> list[list[int]]:
    """Indices grouped by instance, the front or else the largest face first."""
    groups = [[index] for index in range(len(placements))]
    faces = [placement.shape.face for placement in placements]
    if set(faces) <= {"front"}:
        return groups
    gaps = [
        (_gap(placements[a], placements[b]), a, b)
        for a, b in combinations(range(len(placements)), 2)
        if faces[a] != faces[b] and placements[a].info.name == placements[b].info.name
    ]
    for gap, a, b in sorted(gaps):
        joined = groups[a] + groups[b]
        if gap < 1 and len({faces[index] for index in joined}) == len(joined):
            for index in joined:
                groups[index] = joined
    return [
        sorted(group, key=lambda each: (faces[each] != "front", -area(placements[each].outline)))
        for index, group in enumerate(groups)
        if index == min(group)
    ]


def _gap(first: Placement, second: Placement) -> float:
    """How far apart two faces put their common edge, as a share of what one box allows."""
    own, other = VERTICES[first.shape.face], VERTICES[second.shape.face]
    if not (shared := [vertex for vertex in own if vertex in other]):
        return math.inf
    edge = first.outline[[own.index(vertex) for vertex in shared]]
    other_edge = second.outline[[other.index(vertex) for vertex in shared]]
    length = math.dist(*edge)
    narrow = min(area(first.outline), area(second.outline)) / max(length, 1.0)
    allowed = min(0.12 * length, abs(narrow) / 2) + 2  # less than the next box on a shelf is away
    return float(np.linalg.norm(edge - other_edge, axis=1).mean()) / allowed
