"""Where segments meet, and the groups of them that a picture and a frame can have in common."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from ...imaging.segments import Segments

MIN_SINE = 0.5  # lines within 30 degrees of parallel meet at no definite point
NEAR = 10.0  # pixels from a crossing to the edge that it belongs to
MIN_SPACING = 3.0  # pixels; points that are closer make a cross ratio of noise
NEIGHBOURS = 6  # crossings of a line, beside its own corners, that are tried in cross ratios
PAIRS = np.array(list(combinations(range(2, NEIGHBOURS + 2), 2)))
CHOICES = np.column_stack([np.tile([0, 1], (len(PAIRS), 1)), PAIRS])
FOURTHS = 4  # ways in which a chain may end
BITS = 1 << np.arange(6)


@dataclass(frozen=True, eq=False)
class Crossings:
    """NxN tables whose entry i, j tells where segment j crosses the line through segment i."""

    position: np.ndarray  # from i's middle, along its direction
    sine: np.ndarray  # of the turn from i to j; its sign is j's polarity as seen along i
    valid: np.ndarray
    corner: np.ndarray  # Nx2: the segment that i meets at its start and at its end, or -1


@dataclass(frozen=True, eq=False)
class Quadruples:
    """Sets of four collinear points: a segment's two corners and two more crossings of its line."""

    members: np.ndarray  # Nx5 segments: the base, then the four that cross it, in order
    positions: np.ndarray  # Nx4 along the base
    layout: np.ndarray  # N: 4 times the rank of the first corner plus the rank of the second
    polarity: np.ndarray  # Nx4 booleans

    @property
    def values(self) -> np.ndarray:
        """The logit of the cross ratio AB·CD / (AC·BD), on which errors are of even size."""
        a, b, c, d = self.positions.T
        return np.log((b - a) * (d - c) / ((d - a) * (c - b)))


@dataclass(frozen=True, eq=False)
class Chains:
    """Walks along four segments that meet in three corners, turning right at the middle one."""

    members: np.ndarray  # Nx4 segments
    traits: np.ndarray  # Nx6 booleans: four polarities, and the sides to which the outer two lie


def find_crossings(segments: Segments, size: tuple[float, float] | None = None) -> Crossings:
    """Intersections that are steep enough, near an edge and, given its size, inside the picture."""
    half = segments.half
    sine = segments.normal @ segments.direction.T
    steep = np.abs(sine) >= MIN_SINE
    distance = segments.middle @ segments.normal.T + segments.lines[:, 2]
    position = distance / np.where(steep, sine, np.float32(1))
    overshoot = np.maximum(np.abs(position.T) - half, 0)
    valid = steep & (overshoot < np.minimum(NEAR, 3 + 0.4 * half))
    if size is not None:
        points = segments.middle[:, None] + position[..., None] * segments.direction[:, None]
        valid &= ((points >= 0) & (points <= size)).all(2)

    base, other = np.nonzero(valid)
    place = position[base, other]
    gap = np.abs(np.abs(place) - half[base])
    cost = gap + overshoot[base, other] - 2 * np.log(half[other])  # long partners are surer
    order = np.argsort(-cost, kind="stable")
    order = order[(gap < np.minimum(1.4 * NEAR, 3 + 0.5 * half[base]))[order]]
    corner = np.full((len(half), 2), -1)
    corner[base[order], (place[order] > 0).astype(int)] = other[order]  # the cheapest comes last
    return Crossings(position, sine, valid, corner)


def find_quadruples(segments: Segments, crossings: Crossings) -> Quadruples:
    """Every quadruple on the segments that have a corner at both ends."""
    base = np.flatnonzero((crossings.corner >= 0).all(1))
    rows, corners = np.arange(len(base))[:, None], crossings.corner[base]
    position = crossings.position[base]
    at_corners = position[rows, corners]
    spacing = np.minimum(np.abs(position - at_corners[:, :1]), np.abs(position - at_corners[:, 1:]))
    usable = crossings.valid[base] & (spacing > MIN_SPACING)
    remoteness = np.where(usable, spacing / segments.weight**2, np.inf)  # near and clean first
    nearest = np.argsort(remoteness, axis=1, kind="stable")[:, :NEIGHBOURS]
    crossers = np.column_stack([corners, nearest])
    usable = np.column_stack([corners >= 0, usable[rows, nearest]])
    choices = CHOICES[CHOICES[:, 3] < crossers.shape[1]]
    row, choice = np.nonzero(usable[:, choices[:, 3]])
    base, crossers = base[row, None], crossers[row[:, None], choices[choice]]
    order = np.argsort(crossings.position[base, crossers], axis=1)
    crossers = np.take_along_axis(crossers, order, 1)
    positions = crossings.position[base, crossers]
    layout = 4 * (order == 0).argmax(1) + (order == 1).argmax(1)
    keep = (np.diff(positions, axis=1) > MIN_SPACING).all(1)
    members, polarity = np.hstack([base, crossers]), crossings.sine[base, crossers] > 0
    return Quadruples(members[keep], positions[keep], layout[keep], polarity[keep])


def find_chains(segments: Segments, crossings: Crossings) -> Chains:
    """Every chain. Four lines fix a homography even where no four points are collinear."""
    position, sine, corner = crossings.position, crossings.sine, crossings.corner
    second, end = np.nonzero((corner >= 0) & (corner[:, ::-1] >= 0))
    first, third = corner[second, 1 - end], corner[second, end]
    # The third may be cut short by an occluder, so any long segment across its line will do.
    apart = np.abs(position[third] - position[third, second, None]) > 2 * MIN_SPACING
    lengths = segments.weight * (crossings.valid[third] & apart)
    longest = np.argsort(-lengths, axis=1, kind="stable")[:, :FOURTHS]
    row, rank = np.nonzero(np.take_along_axis(lengths, longest, 1))
    members = np.stack([first[row], second[row], third[row], longest[row, rank]], 1)
    members = members[members[:, 0] != members[:, 3]]

    def headings(members: np.ndarray) -> tuple[np.ndarray, ...]:
        """Whether the walk runs with the directions of the middle two, and the turn between."""
        first, second, third, fourth = members.T
        with_second = np.sign(position[second, third] - position[second, first])
        with_third = np.sign(position[third, fourth] - position[third, second])
        return with_second, with_third, with_second * with_third * sine[second, third]

    members = np.where(headings(members)[2][:, None] > 0, members, members[:, ::-1])
    members = members[np.unique(members @ len(corner) ** np.arange(4), return_index=True)[1]]
    (first, second, third, fourth), (with_second, with_third, _) = members.T, headings(members)
    entering, leaving = with_second * sine[second, first], with_third * sine[third, fourth]
    sides = entering * position[first, second], leaving * position[fourth, third]
    return Chains(members, np.stack([entering, with_second, with_third, leaving, *sides], 1) > 0)


def codes(traits: np.ndarray) -> np.ndarray:
    """Rows of booleans as whole numbers."""
    return traits @ BITS[: traits.shape[1]]


def possible_codes(traits: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """The codes of one row of traits, of which some may come out either way in a frame."""
    options = [(False, True) if free else (trait,) for trait, free in zip(traits, unknown)]
    return codes(np.array(list(product(*options))))
