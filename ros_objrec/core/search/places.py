"""Sightings that rest on the same pixels are one place, and a place has one name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..geometry.homography import transform
from ..verification.rivalry import preference
from ..verification.scene import Scene
from .sighting import Sighting

SHARED = 0.4  # of one sighting's support, lying on the other's
DECISIVE = 0.2  # a smaller preference leaves the loser as an alternative
PARTIAL = 0.4  # a lower score may be a fragment of the better sighting's surface
OUTCLASSED = 0.6  # a rival with less than this share of the score needs no closer look
IN_VIEW = 0.7  # the score of a face whose outline can be trusted
TOUCHING, FOLDED = 0.15, 0.3  # face sizes: between corners that meet, and of change in shape


def settle(scene: Scene, sightings: Sequence[Sighting]) -> list[Sighting]:
    """The winner of each place, best score first."""
    places: list[list[Sighting]] = []
    for sighting in sorted(sightings, key=lambda each: -each.alignment.score):
        place = next((place for place in places if _same_place(place[0], sighting)), None)
        if place is None:
            places.append([sighting])
        elif all(other.name != sighting.name for other in place):
            place.append(sighting)
    winners = [_winner(scene, place) for place in places]
    return [
        each
        for each in winners
        if each.alignment.score >= PARTIAL or not any(_is_side_of(box, each) for box in winners)
    ]


def lead(scene: Scene, first: Sighting, second: Sighting) -> float:
    """From 1, if the frame shows `first` and not `second`, to -1; near 0 if it cannot tell."""
    if second.alignment.score < OUTCLASSED * first.alignment.score:
        return 1.0
    return preference(scene, first.placed, second.placed) or 0.0


def _same_place(better: Sighting, other: Sighting) -> bool:
    seen, rest = (
        transform(s.alignment.ideal_from_face, s.alignment.support) for s in (other, better)
    )
    # What shows of a half-hidden object lies outside the one that hides it. Inside, it is a
    # logo or a banner that the two have in common.
    partial = other.alignment.score < PARTIAL
    taken = better.encloses(seen) if partial else better.covers(seen)
    if max(taken.mean(), other.covers(rest).mean()) <= SHARED:
        return False
    # A blank margin is never compared, and may reach over a neighbour.
    return partial or other.name == better.name or _amid(seen, rest) or _amid(rest, seen)


def _amid(points: np.ndarray, others: np.ndarray) -> bool:
    hull = cv2.convexHull(others.astype(np.float32))
    return cv2.pointPolygonTest(hull, points.mean(axis=0).tolist(), False) >= 0


def _is_side_of(box: Sighting, part: Sighting) -> bool:
    """Whether `part` folds away from an edge of `box`, like a side that repeats the logo.

    A half-hidden copy that stands next to it would lie in its plane, and keep its shape there.
    """
    if box.alignment.score < IN_VIEW or box.model is not part.model:
        return False
    corners = box.model.shape.corners
    unfolded = np.linalg.solve(box.alignment.ideal_from_face, part.alignment.ideal_from_face)
    outline = transform(unfolded, corners)
    touching = np.linalg.norm(outline[:, None] - corners, axis=2).min(axis=1) < TOUCHING
    if np.count_nonzero(touching) != 2:
        return False
    spans = [np.linalg.norm(each[:, None] - each, axis=2) for each in (outline, corners)]
    return bool(np.abs(spans[0] - spans[1]).max() > FOLDED)


def _winner(scene: Scene, place: list[Sighting]) -> Sighting:
    if len(place) == 1:
        return place[0]
    best, undecided = place[0], list[Sighting]()
    for challenger in place[1:]:
        margin = lead(scene, best, challenger)
        if margin < 0:
            best, challenger = challenger, best
            undecided = [each for each in undecided if lead(scene, best, each) < DECISIVE]
        if abs(margin) < DECISIVE:
            undecided.append(challenger)
    beaten = tuple(each for each in place if each is not best and each not in undecided)
    return replace(best, rivals=tuple(undecided), beaten=beaten)
