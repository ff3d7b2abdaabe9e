"""The four straight edges around a pixel, by colour alone."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ...geometry.camera import Camera
from ...geometry.homography import area, outline, through, transform
from ...imaging.segments import find_segments
from .corners import upright_order
from .edges import Excerpt, edges_beside, outward
from .silhouettes import edge_pixels, islands

_SIDE = 640  # pixels at which a picture is searched
_LINES = 110  # the longest ones
_SHORTEST = 24  # pixels of a side
_SHARPEST = math.sin(math.radians(35))  # no corner of a face worth teaching looks more pointed
_SIDE_SEEN, _OUTLINE_SEEN = 0.55, 0.75  # shares that show an edge; fingers may hide the rest
_GAP_COST = 3.0  # an outline pays this for each pixel without an edge, and earns 1 with one
_BEYOND = 14  # pixels past a corner, in which a side that runs on shows that it is no corner
_WANDER = 1.5  # pixels by which an edge strays from its line as the colours beside it change
_WHOLE = 0.85  # of the picture: a larger outline is the picture's own border
_FAINT = 1.0  # levels a pixel: an edge that only a calm background lets one see
_SKEWED = 0.2  # the cosine of a corner's angle in space, beyond which it is no rectangle's
_CANNY = 20  # the upper threshold
_MOST = 500  # outlines that are considered
_COPIES = 8  # pixels
_TRIED = 20  # outlines within the best one


def quadrilateral_around(
    picture: np.ndarray, at: np.ndarray, camera: Camera | None, within: np.ndarray | None = None
) -> np.ndarray | None:
    """The corners of the face at a pixel, to a pixel or two, if it lies `within` an outline.

    It is the longest closed outline that edges support, unless that is a bare mat under the face.
    """
    bounds = outline(*picture.shape[1::-1]) if within is None else within
    if camera is not None:
        bounds = camera.undistort((bounds + np.roll(bounds, -1, axis=0)) / 2)
    excerpt = Excerpt.of(picture, camera, bounds.min(axis=0), bounds.max(axis=0), _SIDE)
    if min(excerpt.pixels.shape[:2]) < _SHORTEST:
        return None
    centre = excerpt.from_picture(at[None])[0]
    corners, runs_on = _closed_outlines(excerpt.pixels, centre)
    size = np.array(excerpt.pixels.shape[1::-1])
    largest = size.prod() * (_WHOLE if within is None else 1)
    inside = np.flatnonzero(((corners > -2) & (corners < size + 1)).all(axis=(1, 2)))
    # Lines that lie side by side give many copies of one outline.
    cells = np.sort((corners[inside] // _COPIES).reshape(-1, 4, 2) @ (1, 1000), axis=1)
    distinct = np.unique(cells, axis=0, return_index=True)[1] if len(cells) else inside
    kept = [
        index
        for index in inside[np.sort(distinct)][:_MOST]
        if area(corners[index]) < largest
        and (
            camera is None or _is_rectangle(corners[index] * excerpt.step + excerpt.origin, camera)
        )
    ]
    if not kept:
        return None
    best = kept[0]
    printed = np.argwhere(edge_pixels(excerpt.pixels))[:, ::-1].astype(float)
    smaller = [i for i in kept if area(corners[i]) < area(corners[best]) / 2]
    best = next((i for i in smaller[:_TRIED] if _lies_on(corners[i], corners[best], printed)), best)
    # An outline in line with a larger one is a panel of that face.
    for _ in range(2):
        best = next((i for i in kept if _extends(corners[i], corners[best], excerpt.pixels)), best)
    return None if runs_on[best] else upright_order(excerpt.to_picture(corners[best]))


def _is_rectangle(ideal: np.ndarray, camera: Camera) -> bool:
    across, down, _ = through(outline(1, 1), transform(camera.inverse, ideal)).T
    return bool(abs(across @ down) < _SKEWED * np.linalg.norm(across) * np.linalg.norm(down))


def _extends(outer: np.ndarray, inner: np.ndarray, pixels: np.ndarray) -> bool:
    """Whether an outline is another with sides moved well outwards, along edges all the way."""
    placed = transform(through(inner, 2 * outline(1, 1)), outer)
    parallel = np.abs(placed - np.roll(placed, -1, axis=0)).min(axis=1).max() < 0.08
    if not (parallel and np.abs(placed).min() > 0.95 and 1.08 < np.abs(placed).max() < 3):
        return False
    for side in zip(outer, np.roll(outer, -1, axis=0), strict=True):
        found, offsets = edges_beside(pixels, *side, 2, bounding=True)
        on = transform(through(inner, 2 * outline(1, 1)), np.linspace(*side, found.shape[1]))
        added = (found & (np.abs(offsets) < _WANDER)).any(axis=0)[np.abs(on).max(axis=1) > 1.04]
        if len(added) > 3 and added.mean() < _SIDE_SEEN:
            return False
    return True


def _lies_on(inner: np.ndarray, outer: np.ndarray, printed: np.ndarray) -> bool:
    """Whether an outline has bare ground around it, and is no panel in line with a larger one."""
    square = 2 * outline(1, 1)
    in_outer, in_inner = (
        np.abs(transform(through(each, square), printed)).max(axis=1) for each in (outer, inner)
    )
    around = np.count_nonzero((in_outer < 0.95) & (in_inner > 1.1) & (in_inner < 1.5))
    placed = transform(through(outer, square), inner)
    askew = np.abs(placed - np.roll(placed, -1, axis=0)).min(axis=1).max() > 0.05
    return bool(askew and around < 0.05 * area(inner))


def _segments(pixels: np.ndarray) -> np.ndarray:
    """Nx2x2: the ends of straight edges in brightness or in colour, longest first."""
    light, *colours = cv2.split(cv2.cvtColor(pixels.astype(np.uint8), cv2.COLOR_BGR2YCrCb))
    # The root lifts dark edges, and the gain faint colours.
    channels = [16 * np.sqrt(light.astype(np.float32)), *(2.0 * each - 128 for each in colours)]
    image = np.dstack(channels).clip(0, 255).astype(np.uint8)
    edges = cv2.Canny(cv2.GaussianBlur(image, (5, 5), 1), _CANNY / 2, _CANNY)
    ends = find_segments(edges, image).ends.astype(float)
    lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
    return ends[np.argsort(-lengths)[: np.count_nonzero(lengths > _SHORTEST * 0.7)]]


def _shores(pixels: np.ndarray, centre: np.ndarray) -> list[np.ndarray]:
    """The straight stretches around the island at the centre: busy print breaks up its edges."""
    shores: list[np.ndarray] = []
    for island in (*islands(pixels), *islands(pixels, _FAINT)):
        hull = cv2.convexHull(cv2.findNonZero(island.astype(np.uint8)))
        if cv2.pointPolygonTest(hull, centre.tolist(), False) > 0:
            points = cv2.approxPolyDP(hull, 3, True)[:, 0].astype(float)
            shores += list(np.stack([points, np.roll(points, -1, axis=0)], axis=1))
    return [shore for shore in shores if math.dist(*shore) > 1.5 * _SHORTEST]


def _lines(pixels: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lines that run clockwise around the centre: starts, directions, and edges at each pixel."""
    half = math.ceil(math.hypot(*pixels.shape[:2]))
    starts: list[np.ndarray] = []
    directions: list[np.ndarray] = []
    seen = []
    for ends in [*_segments(pixels)[:_LINES], *_shores(pixels, centre)]:
        if any(np.abs((ends - s) @ (d[1], -d[0])).max() < 1.2 for s, d in zip(starts, directions)):
            continue
        first, last = ends if outward(*ends) @ (ends[0] - centre) > 0 else ends[::-1]
        direction = (last - first) / math.dist(first, last)
        middle = (first + last) / 2
        start = middle - half * direction
        start, direction, on = _followed(pixels, start, direction, half, math.dist(first, last))
        starts.append(start)
        directions.append(direction)
        seen.append(on)
    return np.array(starts), np.array(directions), np.array(seen)


def _followed(
    pixels: np.ndarray, start: np.ndarray, direction: np.ndarray, half: int, length: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A segment's line, fitted to all of the edge that it is a part of, and where that shows."""
    end = start + (2 * half - 1) * direction
    found, offsets = edges_beside(pixels, start, end, 4, bounding=True)
    places = np.arange(2 * half)
    points = start + places[:, None] * direction
    found &= ((points > 1) & (points < np.array(pixels.shape[1::-1]) - 2)).all(axis=1)
    # The segment may lie beside its edge, so the nearest one along it gives the start.
    own = found & (np.abs(places - half) < length / 2)
    votes = np.convolve(own.sum(axis=1), [1, 2, 1], "same") * (1 - 0.05 * np.abs(np.arange(-4, 5)))
    line = np.array([0.0, votes.argmax() - 4.0])
    for span in (length / 2, length + _SHORTEST, 3 * (length + _SHORTEST)):
        on = found & (np.abs(offsets - np.polyval(line, places)) < _WANDER)
        # Only long runs are the edge; a lone point is texture that happens to lie in line.
        runs = cv2.blur(on.any(axis=0).astype(np.float32)[None], (15, 1))[0] > 0.9
        rows, columns = np.nonzero(on & runs & (np.abs(places - half) < span))
        if len(set(columns.tolist())) > 8:
            line = np.polyfit(columns, offsets[rows, columns], 1)
    on = (found & (np.abs(offsets - np.polyval(line, places)) < _WANDER)).any(axis=0)
    normal = outward(start, end)
    direction = direction + line[0] * normal
    return start + line[1] * normal, direction / np.linalg.norm(direction), on


def _closed_outlines(pixels: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nx4x2 outlines around the centre, best first, and whether each is but a part of a face."""
    starts, directions, seen = _lines(pixels, centre)
    if len(starts) < 4:
        return np.empty((0, 4, 2)), np.empty(0, bool)
    normals = directions[:, ::-1] * (1, -1)
    turns = directions @ normals.T  # [i, j]: the sine of the clockwise turn from line i to line j
    meet = ((starts * normals).sum(axis=1) - starts @ normals.T) / np.where(turns, turns, 1e-9)
    last = seen.shape[1] - 1
    place = np.rint(meet.clip(0, last)).astype(int)  # [i, j]: where on line i it meets line j
    counts = np.cumsum(seen, axis=1)
    upto = np.take_along_axis(counts, place, axis=1)
    # [before, side, after]
    lengths = place[None] - place.T[:, :, None]
    shown = upto[None] - upto.T[:, :, None]
    corner = turns > _SHARPEST
    good = (
        corner[:, :, None] & corner[None] & (lengths > _SHORTEST) & (shown > _SIDE_SEEN * lengths)
    )
    a, b, c = np.nonzero(good)
    index, d = np.nonzero(good[b, c] & good[c, :, a] & good[:, a, b].T)
    cycles = np.column_stack([a[index], b[index], c[index], d])
    cycles = cycles[cycles.argmin(axis=1) == 0]
    before, after = np.roll(cycles, 1, axis=1), np.roll(cycles, -1, axis=1)
    length, edge = (each[before, cycles, after].sum(axis=1) for each in (lengths, shown))
    order = np.argsort(_GAP_COST * (length - edge) - edge)
    order = order[(edge > _OUTLINE_SEEN * length)[order]]
    cycles, before, after = cycles[order], before[order], after[order]

    def share(first: np.ndarray) -> np.ndarray:
        ends = [counts[cycles, (first + more).clip(0, last)] for more in (0, _BEYOND)]
        return (ends[1] - ends[0]) / _BEYOND

    ahead = share(place[cycles, after] + 3) > 0.75
    behind = share(place[cycles, before] - 3 - _BEYOND) > 0.75
    runs_on = (np.roll(ahead, 1, axis=1) & np.roll(behind, -1, axis=1)).any(axis=1)
    # A line that passes by, and that the sides stop short of, is the background's.
    short_ahead = share(place[cycles, after] - 3 - _BEYOND) < 0.3
    short_behind = share(place[cycles, before] + 3) < 0.3
    passes = (behind | ahead) & np.roll(short_ahead, 1, axis=1) & np.roll(short_behind, -1, axis=1)
    own = ~passes.any(axis=1)
    corners = starts[cycles] + meet[cycles, before][..., None] * directions[cycles]
    return corners[own], np.asarray(runs_on)[own]
