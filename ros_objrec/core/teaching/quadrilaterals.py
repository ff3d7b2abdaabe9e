"""The four straight edges around a pixel, by colour alone."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..geometry.homography import area, outline, through, transform
from .corners import upright_order
from .edges import Excerpt, edges_beside, outward, slopes

_SIDE = 640  # pixels at which a picture is searched
_LINES = 70  # the longest ones
_SHORTEST = 24  # pixels of a side
_SHARPEST = math.sin(math.radians(35))  # no corner of a face worth teaching looks more pointed
_SIDE_SEEN, _OUTLINE_SEEN = 0.55, 0.8  # shares that show an edge; fingers may hide the rest
_GAP_COST = 3.0  # an outline pays this for each pixel without an edge, and earns 1 with one
_BEYOND = 14  # pixels past a corner, in which a side that runs on shows that it is no corner
_PRINT = 6.0  # levels a pixel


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
    if not len(corners):
        return None
    printed = np.argwhere(slopes(excerpt.pixels) > _PRINT)[:, ::-1].astype(float)
    best = 0
    for index in range(1, len(corners)):
        if area(corners[index]) < area(corners[best]) / 2:
            if _lies_on(corners[index], corners[best], printed):
                best = index
            break
    return None if runs_on[best] else upright_order(excerpt.to_picture(corners[best]))


def _lies_on(inner: np.ndarray, outer: np.ndarray, printed: np.ndarray) -> bool:
    """Whether an outline holds all the print of a larger one, and is no panel in line with it."""
    square = 2 * outline(1, 1)
    in_outer, in_inner = (
        np.abs(transform(through(each, square), printed)).max(axis=1) for each in (outer, inner)
    )
    around = np.count_nonzero((in_outer < 0.95) & (in_inner > 1.1))
    placed = transform(through(outer, square), inner)
    askew = np.abs(placed - np.roll(placed, -1, axis=0)).min(axis=1).max() > 0.02
    return bool(askew and around < 0.02 * (area(outer) - area(inner)))


def _segments(pixels: np.ndarray) -> np.ndarray:
    """Nx2x2: the ends of straight edges in brightness or in colour, longest first."""
    light, *colours = cv2.split(cv2.cvtColor(pixels.astype(np.uint8), cv2.COLOR_BGR2YCrCb))
    # The root lifts dark edges, and the gain faint colours, over the detector's fixed threshold.
    channels = [16 * np.sqrt(light.astype(np.float32)), *(2.0 * each - 128 for each in colours)]
    detector = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, quant=1.0)
    found = [detector.detect(each.clip(0, 255).astype(np.uint8))[0] for each in channels]
    ends = np.concatenate(
        [np.empty((0, 2, 2)), *(e.reshape(-1, 2, 2) for e in found if e is not None)]
    )
    lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
    return ends[np.argsort(-lengths)[: np.count_nonzero(lengths > _SHORTEST * 0.7)]]


def _lines(pixels: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lines that run clockwise around the centre: starts, directions, and edges at each pixel."""
    half = math.ceil(math.hypot(*pixels.shape[:2]))
    starts: list[np.ndarray] = []
    directions: list[np.ndarray] = []
    seen = []
    for ends in _segments(pixels):
        if any(np.abs((ends - s) @ (d[1], -d[0])).max() < 1.2 for s, d in zip(starts, directions)):
            continue
        first, last = ends if outward(*ends) @ (ends[0] - centre) > 0 else ends[::-1]
        direction = (last - first) / math.dist(first, last)
        middle = (first + last) / 2
        start, direction, on = _followed(pixels, middle - half * direction, direction, half)
        starts.append(start)
        directions.append(direction)
        seen.append(on)
        if len(starts) == _LINES:
            break
    return np.array(starts), np.array(directions), np.array(seen)


def _followed(
    pixels: np.ndarray, start: np.ndarray, direction: np.ndarray, half: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A segment's line, fitted to all of the edge that it is a part of, and where that shows."""
    end = start + (2 * half - 1) * direction
    found, offsets = edges_beside(pixels, start, end, 3)
    places = np.arange(2 * half)
    points = start + places[:, None] * direction
    found &= ((points > 1) & (points < np.array(pixels.shape[1::-1]) - 2)).all(axis=1)
    line = np.zeros(2)
    for span in (_SHORTEST, 3 * _SHORTEST, 9 * _SHORTEST):
        on = found & (np.abs(offsets - np.polyval(line, places)) < 0.8)
        # Only long runs are the edge; a lone point is texture that happens to lie in line.
        runs = cv2.blur(on.any(axis=0).astype(np.float32)[None], (15, 1))[0] > 0.9
        rows, columns = np.nonzero(on & runs & (np.abs(places - half) < span))
        if len(set(columns.tolist())) > 8:
            line = np.polyfit(columns, offsets[rows, columns], 1)
    on = (found & (np.abs(offsets - np.polyval(line, places)) < 1.0)).any(axis=0)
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

    def shows(first: np.ndarray) -> np.ndarray:
        ends = [counts[cycles, (first + more).clip(0, last)] for more in (0, _BEYOND)]
        return ends[1] - ends[0] > 0.75 * _BEYOND

    ahead, behind = shows(place[cycles, after] + 3), shows(place[cycles, before] - 3 - _BEYOND)
    runs_on = (np.roll(ahead, 1, axis=1) & np.roll(behind, -1, axis=1)).any(axis=1)
    return starts[cycles] + meet[cycles, before][..., None] * directions[cycles], runs_on
