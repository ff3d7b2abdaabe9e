"""Stretches of shelf between which the camera's motion was lost, and how they overlap."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .keyframes import Keyframes
from .places import Place, Places

_NEIGHBOURS = 8
_LEAST_COMMON = 3  # places; two products often stand side by side in two spots
_MISSING = 0.25  # an empty place contradicts this much, since an item can be missed; a name, 1
_TOLERATED = 0.15  # contradictions for each common place


@dataclass(frozen=True, eq=False)
class Stretch:
    first_frame: int
    keyframes: Keyframes
    places: Places = field(default_factory=Places)


@dataclass(frozen=True, eq=False)
class Overlap:
    pairs: dict[Place, Place]  # from the later stretch to the earlier
    guessed: bool  # the row repeats itself, so that it also fits elsewhere


def overlap(earlier: Stretch, later: Stretch) -> Overlap | None:
    """Where the same products stand in the same arrangement."""
    if min(len(each.places.all) for each in (earlier, later)) < _LEAST_COMMON:
        return None
    old, new = _Arrangement(earlier), _Arrangement(later)
    fits = [
        (pairs, against)
        for pairs, against in _alignments(old, new)
        if len(pairs) >= _LEAST_COMMON and against <= _TOLERATED * len(pairs)
    ]
    if not fits:
        return None
    best, against = max(fits, key=lambda fit: len(fit[0]) - fit[1] / _TOLERATED)
    guessed = len({new.names[index] for index in best}) == 1 or any(
        2 * len(pairs) > len(best) and other <= against and not pairs.items() & best.items()
        for pairs, other in fits
    )
    return Overlap({later.places.all[a]: earlier.places.all[b] for a, b in best.items()}, guessed)


class _Arrangement:
    def __init__(self, stretch: Stretch) -> None:
        places, self._keyframes = stretch.places.all, stretch.keyframes.all
        self.names = [each.name for each in places]
        self.sure = [not each.near for each in places]  # a near match has no firm name
        self.centres = np.array([each.outline.mean() for each in places])
        self.radii = np.array([each.outline.std() for each in places])
        self._positions = np.array([each.position for each in self._keyframes])

    @cached_property
    def neighbours(self) -> list[list[int]]:
        """The nearest places, and those seen just before and after, which bridge any gap."""
        from scipy.spatial import cKDTree  # here, as it is slow to load

        points, count = np.column_stack([self.centres.real, self.centres.imag]), len(self.names)
        nearest = cKDTree(points).query(points, min(_NEIGHBOURS + 1, count))[1].tolist()
        return [[*each, max(at - 1, 0), min(at + 1, count - 1)] for at, each in enumerate(nearest)]

    def shows(self, centre: complex, radius: float) -> bool:
        return self._keyframes[np.abs(self._positions - centre).argmin()].shows(centre, radius / 2)


def _alignments(old: _Arrangement, new: _Arrangement) -> Iterator[tuple[dict[int, int], float]]:
    tried: set[tuple[int, int]] = set()
    for seed, name in enumerate(new.names):
        for partner in (index for index, other in enumerate(old.names) if other == name):
            if (seed, partner) not in tried:
                pairs, against = _grown(old, new, seed, partner)
                tried |= pairs.items()
                yield pairs, against


def _grown(
    old: _Arrangement, new: _Arrangement, seed: int, partner: int
) -> tuple[dict[int, int], float]:
    """Pairs from neighbour to neighbour, so that neither's drift adds up; and what contradicts."""
    pairs, against, visited, queue = {seed: partner}, 0.0, {seed}, [seed]
    for known in queue:
        gain = old.radii[pairs[known]] / new.radii[known]
        for index in new.neighbours[known]:
            if index in visited:
                continue
            visited.add(index)
            expected = old.centres[pairs[known]] + gain * (new.centres[index] - new.centres[known])
            distances, radius = np.abs(old.centres - expected), gain * new.radii[index]
            nearest = int(distances.argmin())
            if distances[nearest] > radius / 2:
                against += _MISSING * old.shows(expected, radius)
            elif old.names[nearest] != new.names[index] and old.sure[nearest] and new.sure[index]:
                against += 1
            elif old.names[nearest] != new.names[index]:
                pairs[index], against = nearest, against + _MISSING
            else:
                pairs[index] = nearest
                queue.append(index)
        if against > 2 + _TOLERATED * len(pairs):
            break
    return pairs, against
