"""Which findings are of one place, and which track that continues."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ..geometry.warp import Rigid
from ..refine.coarse_to_fine import PARTIAL
from ..verify.finding import Finding
from .records import History

SHARED = 0.4  # of one finding's support, lying on the other's surface
GATE = 1.0  # object sizes between a track's prediction and a place that continues it


def places_of(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Findings that rest on the same pixels, the best first."""
    ranked = sorted(findings, key=lambda each: -each.score)
    places: dict[int, list[Finding]] = {}  # by the rank of the first
    for number, (finding, beside) in enumerate(zip(ranked, overlapping(ranked))):
        same = (n for n in beside if n in places and _same_place(ranked[n], finding))
        places.setdefault(next(same, number), []).append(finding)
    return list(places.values())


def overlapping(findings: Sequence[Finding]) -> list[list[int]]:
    """For each finding, the others whose bounds meet its own."""
    beside: list[list[int]] = [[] for _ in findings]
    if len(findings) > 1:
        bounds = np.array([each.bounds for each in findings])
        before = (bounds[:, None, :2] < bounds[:, :2] + bounds[:, 2:]).all(axis=2)
        for first, second in np.argwhere(before & before.T).tolist():
            beside[first] += [second] * (first != second)
    return beside


def _same_place(better: Finding, other: Finding) -> bool:
    if better.name == other.name and isinstance(better.warp, Rigid):
        # Two sides of one solid may each pass for the whole. A copy behind shows outside it.
        pairs = (better, other), (other, better)
        if all(a.encloses(b.supporting).mean() > SHARED for a, b in pairs):
            return True
        if other.agrees_at(better.supporting).mean() > 1 - SHARED:
            return True
    # What shows of a half-hidden object lies outside the one that hides it. Inside, it is a logo.
    taken = better.encloses if other.score < PARTIAL else better.explains
    if taken(other.supporting).mean() <= SHARED:
        return False
    # A blank margin may reach over a neighbour that is sound in itself.
    if other.contradicted or not better.contradicted:
        return True
    hull = cv2.convexHull(better.supporting.astype(np.float32))
    return cv2.pointPolygonTest(hull, other.supporting.mean(axis=0).tolist(), False) >= 0


def continued(places: list[list[Finding]], histories: Sequence[History]) -> list[History | None]:
    """The track that each place continues: the nearest pairs first."""
    pairs, tracks = [], list[History | None]([None] * len(places))
    centres = np.array([history.predicted.centre for history in histories])
    for number, place in enumerate(places if histories else ()):
        faces = {(each.name, each.model.shape.face) for each in place}
        distances = np.abs(centres - place[0].warp.centre)
        size = place[0].fit.stretch.size or min(place[0].bounds[2:])
        for index in np.flatnonzero(distances < GATE * size).tolist():
            last = histories[index].finding
            pairs += [(distances[index], number, index)] * (
                (last.name, last.model.shape.face) in faces
            )
    taken = set[int]()
    for _, number, index in sorted(pairs):
        if tracks[number] is None and index not in taken:
            tracks[number] = histories[index]
            taken.add(index)
    return tracks
