"""The places of a stretch of shelf, and which detection is at which."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..api.records import Detection
from .keyframes import Keyframes

# Distances between centres, in widths and heights. Neighbours are 1 apart, or more.
_SAME_NAME, _OTHER_NAME, _SAME_TRACK = 0.5, 0.25, 0.75
_SAME_SIZE = 1.5  # the ratio of sizes up to which two names may be for one thing
_APART = 1e6


@dataclass(eq=False)
class Place:
    """One item, as the frames go by."""

    names: set[str] = field(default_factory=set)  # all that it has had
    rank: tuple[bool, bool] = (False, False)  # of the best kind of sighting, which alone votes
    votes: defaultdict[tuple[str, bool], float] = field(default_factory=lambda: defaultdict(float))
    track_id: int = 0  # of its latest sighting
    outline: np.ndarray = field(default_factory=lambda: np.empty(0, complex))  # in the layout
    off_centre: float = np.inf  # how far that outline was from the middle of its frame

    @property
    def near(self) -> bool:
        """It was more often a near match than a detection."""
        return sum(vote if near else -vote for (_, near), vote in self.votes.items()) >= 0

    @property
    def name(self) -> str:
        near = self.near
        return max((vote, key[0]) for key, vote in self.votes.items() if key[1] == near)[1]

    def vote(self, found: Detection, whole: bool = True) -> None:
        """The frame's edge may hide what differs, and a track tends to repeat its first verdict."""
        self._count((whole, not found.track_id), {(found.name, found.near): found.score})
        self.names.add(found.name)
        self.track_id = found.track_id or self.track_id

    def absorb(self, other: Place) -> None:
        self._count(other.rank, other.votes)
        self.names |= other.names

    def _count(self, rank: tuple[bool, bool], votes: Mapping[tuple[str, bool], float]) -> None:
        if rank > self.rank:
            self.rank = rank
            self.votes.clear()
        if rank == self.rank:
            for key, vote in votes.items():
                self.votes[key] += vote


class Places:
    """Each is where it was last seen, which follows parallax and things that move."""

    def __init__(self) -> None:
        self.all: list[Place] = []
        self._boxes = np.empty((0, 4, 3))  # homogeneous corners on the shelf

    def update(
        self, detections: Sequence[Detection], outlines: Sequence[np.ndarray], where: Keyframes
    ) -> list[Place]:
        """The place of each detection. `outlines` are theirs in the latest picture."""
        if not detections:
            return []
        lows, highs = (
            np.array([end(each, axis=0) for each in outlines]) for end in (np.min, np.max)
        )
        pairs = self._pairs(detections, lows, highs, np.linalg.inv(where.shelf_from_picture))
        middles, sizes = (lows + highs) / 2, highs - lows
        for row in range(len(detections)):
            if row not in pairs:
                # Two copies cannot share a middle: this is one item, found at two sizes.
                close = (np.abs(middles - middles[row]) < _OTHER_NAME * sizes[row]).all(axis=1)
                name = detections[row].name
                if twins := [i for i in pairs if close[i] and detections[i].name == name]:
                    pairs[row] = pairs[twins[0]]
                    continue
                pairs[row] = len(self.all)
                self.all.append(Place())
                self._boxes = np.concatenate([self._boxes, np.empty((1, 4, 3))])
            place, low, high = self.all[pairs[row]], lows[row], highs[row]
            corners = [(x, y, 1) for x in (low[0], high[0]) for y in (low[1], high[1])]
            self._boxes[pairs[row]] = np.array(corners) @ where.shelf_from_picture.T
            centre = where.nearest.centre[0]
            place.vote(detections[row], low.min() > -1 and (high < 2 * centre + 1).all())
            if (off_centre := float(np.hypot(*((low + high) / 2 - centre)))) < place.off_centre:
                place.outline = where.nearest.laid_out(where.shelf_from_picture, outlines[row])
                place.off_centre = off_centre
        return [self.all[pairs[row]] for row in range(len(detections))]

    def _pairs(
        self,
        detections: Sequence[Detection],
        lows: np.ndarray,
        highs: np.ndarray,
        picture_from_shelf: np.ndarray,
    ) -> dict[int, int]:
        from scipy.optimize import linear_sum_assignment  # here, as it is slow to load

        boxes = self._boxes @ picture_from_shelf.T
        ahead = np.flatnonzero((boxes[..., 2] > 0).all(axis=1))
        boxes = boxes[ahead, :, :2] / boxes[ahead, :, 2:]
        sizes, known_sizes = (highs - lows + 1)[:, None], np.ptp(boxes, axis=1) + 1
        offsets = np.abs((lows + highs)[:, None] / 2 - boxes.mean(axis=1))
        apart = (2 * offsets / (sizes + known_sizes)).max(axis=2)
        alike = np.abs(np.log(sizes / known_sizes)).max(axis=2) < np.log(_SAME_SIZE)
        costs = np.full(apart.shape, _APART)
        for row, column in zip(*np.nonzero(apart < _SAME_TRACK)):
            found, place, distance = detections[row], self.all[ahead[column]], apart[row, column]
            named = found.name in place.names
            if named and found.track_id and found.track_id == place.track_id:
                costs[row, column] = distance - _SAME_NAME
            elif named and distance < _SAME_NAME:
                costs[row, column] = distance
            elif alike[row, column] and distance < _OTHER_NAME:
                costs[row, column] = distance + _SAME_NAME
        chosen = zip(*linear_sum_assignment(costs))
        return {row: int(ahead[column]) for row, column in chosen if costs[row, column] < _APART}
