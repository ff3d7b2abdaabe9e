"""The paper's open problem: which few of a picture's cross ratios to rely on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry.homography import transform
from ...imaging.segments import Segments, find_edges, find_segments
from .canvas import Canvas
from .crossings import Crossings, Quadruples, find_crossings, find_quadruples, possible_codes

# Virtual views: scale, squeeze and its direction in degrees, and the grey of the background.
VIEWS = (
    (1.0, 1.0, 20, 120),
    (0.7, 0.9, 65, 250),
    (0.9, 0.6, 0, 0),
    (0.9, 0.6, 90, 110),
    (1.0, 0.7, 45, 255),
    (0.8, 0.7, 135, 10),
)
SAME_POINT = 4.0  # pixels of the picture
MIN_SIGHTINGS = 3
MAX_INVARIANTS = 24
MAX_PER_LINE = 3  # spread over the lines, so that some survive any occlusion
MIN_TOLERANCE = 0.05  # real frames are rougher than virtual views
KEY_SPACING = 32.0  # wider than the range of the values, so that codes never mix


@dataclass(frozen=True, eq=False)
class Invariants:
    """The chosen quadruples, once for each way in which a frame may show them."""

    chosen: int
    keys: np.ndarray
    tolerances: np.ndarray
    members: np.ndarray  # Nx5 segments


def key(layout: np.ndarray, code: np.ndarray, value: np.ndarray) -> np.ndarray:
    """One number for the look-up: what must be equal, then what must be close."""
    return (16 * layout + code) * KEY_SPACING + value.astype(float)


def select_invariants(
    canvas: Canvas,
    segments: Segments,
    crossings: Crossings,
    unsigned: np.ndarray,
) -> Invariants:
    """Keep what virtual views find again and clutter seldom imitates.

    `unsigned` marks the segments whose brighter side a frame may show either way.
    """
    candidates = find_quadruples(segments, crossings)
    errors = _errors_in_virtual_views(canvas, segments, candidates)
    sightings = np.isfinite(errors).sum(0)
    spread = np.sqrt(np.nansum(errors**2, axis=0) / np.maximum(sightings, 1))
    tolerances, values = MIN_TOLERANCE + 2.5 * spread, candidates.values
    # The values of random points are spread roughly as a logistic distribution.
    chance = tolerances / np.cosh(values / 2) ** 2 * 2.0 ** unsigned[candidates.members].sum(1)
    merit = sightings * np.log(32 / chance)

    used = np.zeros(len(unsigned), int)
    rows: list[tuple[float, float, np.ndarray]] = []
    for index in np.argsort(-merit, kind="stable"):
        base, *crossers = members = candidates.members[index]
        if sightings[index] < MIN_SIGHTINGS or used[base] == MAX_PER_LINE:
            continue
        used[base] += 1
        layout, polarity = candidates.layout[index], candidates.polarity[index]
        ways = [(layout, polarity, members)]
        if unsigned[base]:  # the frame may walk along it from the other end
            mirrored = 4 * (3 - layout % 4) + 3 - layout // 4
            ways.append((mirrored, ~polarity[::-1], np.array([base, *crossers[::-1]])))
        for layout, polarity, members in ways:
            keys = key(layout, possible_codes(polarity, unsigned[members[1:]]), values[index])
            rows += [(number, tolerances[index], members) for number in keys]
        if used.sum() == MAX_INVARIANTS:
            break
    return Invariants(
        int(used.sum()),
        np.array([row[0] for row in rows]),
        np.array([row[1] for row in rows]),
        np.array([row[2] for row in rows], int).reshape(-1, 5),
    )


def _points(segments: Segments, quadruples: Quadruples) -> np.ndarray:
    base = quadruples.members[:, :1]
    return segments.middle[base] + quadruples.positions[..., None] * segments.direction[base]


def _errors_in_virtual_views(
    canvas: Canvas, segments: Segments, candidates: Quadruples
) -> np.ndarray:
    """For each view and candidate, the error of the value as a frame measures it, or NaN."""
    errors = np.full((len(VIEWS), len(candidates.layout)), np.nan)
    if not errors.size:
        return errors
    wanted = _points(segments, candidates).reshape(-1, 8)
    for row, (view, view_from_picture) in zip(errors, _virtual_views(canvas)):
        seen = find_segments(find_edges(view), view)
        found = find_quadruples(seen, find_crossings(seen))
        if len(found.layout):
            back = transform(np.linalg.inv(view_from_picture), _points(seen, found).reshape(-1, 2))
            back = back.reshape(-1, 4, 2)
            both_ways = np.concatenate([back, back[:, ::-1]]).reshape(-1, 8)
            squared = (wanted**2).sum(1)[:, None] + (both_ways**2).sum(1) - 2 * wanted @ both_ways.T
            measured = found.values[squared.argmin(1) % len(back)]
            row[:] = np.where(squared.min(1) < SAME_POINT**2, measured - candidates.values, np.nan)
    return errors


def _virtual_views(canvas: Canvas) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    rows, columns = canvas.mask.shape
    corners = np.array([[0, 0], [columns, 0], [columns, rows], [0, rows]], float)
    for scale, squeeze, degrees, grey in VIEWS:
        turn = np.vstack([cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1), [0, 0, 1]])
        slant = np.array([[scale, 0, 0], [0, scale * squeeze, 0], [0, (1 - squeeze) / 1500, 1]])
        view_from_picture = np.linalg.inv(turn) @ slant @ turn
        left, top, *size = cv2.boundingRect(
            transform(view_from_picture, corners).astype(np.float32)
        )
        view_from_picture = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ view_from_picture
        view = cv2.warpPerspective(
            canvas.against(grey), view_from_picture, size, borderValue=(grey,) * 3
        )
        yield view, view_from_picture
