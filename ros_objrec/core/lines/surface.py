"""Judge the flat areas. What hides an object is foreign to it; a look-alike contradicts it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ..geometry.homography import transform
from .alignment import Fit, Frame, size_of
from .light import squared_distance
from .model import LineModel

MIN_FLAT_SHARE = 0.55
MAX_STAIN = 0.025  # share of the flat area that may disagree without an occluder to explain it
MAX_STRAY = 0.006  # share that may show one of the object's own colours where another belongs
MIN_OCCLUDER = 5  # thumbnail pixels in its core
MIN_FILL = 0.35  # of its convex hull
MAX_COLOUR_CAST = 1.9  # between the channels' brightness, as taught and as seen
SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Surface:
    """What the flat areas show."""

    score: float
    covered: np.ndarray  # for each edge point: an occluder lies on or beside it
    shadowed: np.ndarray  # or so near that it may be missed


@dataclass(frozen=True, eq=False)
class Layout:
    """What follows from a model's thumbnail."""

    grid: np.ndarray  # each pixel's face coordinates
    paint: np.ndarray  # each pixel's entry in the palette
    border: np.ndarray  # the pixels near the rim
    edge_pixels: tuple[np.ndarray, np.ndarray]  # the row and column of each edge point


@lru_cache(maxsize=64)
def _layout(model: LineModel) -> Layout:
    rows, columns = model.thumbnail_clearance.shape
    face_from_pixels = model.shape.face_from_pixels(columns, rows)
    pixels = np.indices((rows, columns), np.float32)[::-1].transpose(1, 2, 0)
    x, y = np.rint(transform(np.linalg.inv(face_from_pixels), model.edge_points)).astype(int).T
    on_object = (model.thumbnail_clearance >= 0).astype(np.uint8)
    return Layout(
        transform(face_from_pixels, pixels),
        squared_distance(model.thumbnail[:, :, None], model.palette).argmin(2),
        cv2.erode(on_object, SQUARE, iterations=5, borderValue=0) == 0,
        (y.clip(0, rows - 1), x.clip(0, columns - 1)),
    )


def inspect_surface(frame: Frame, model: LineModel, fit: Fit) -> Surface | None:
    """None if too little of the flat areas is seen, or if they are not as taught."""
    mean = frame.adopt(model.probe_colours).mean(0)
    brightness = (fit.light(mean) + 20) / (mean + 20)
    if brightness.max() >= MAX_COLOUR_CAST * brightness.min():
        return None
    layout = _layout(model)
    colours, places = frame.sample(transform(fit.ideal_from_face, layout.grid))
    expected = fit.light(frame.adopt(model.thumbnail.astype(np.float32)))
    flat = model.thumbnail_clearance > 0.008 + 2.2 / size_of(fit.ideal_from_face)
    judged, area = flat & frame.shows(places), np.count_nonzero(flat)
    colours = colours / _shading(layout.grid, colours, expected, judged, fit.tolerance)
    misfit = squared_distance(colours, expected) / fit.tolerance**2
    wrong, right = judged & (misfit > 1), judged & (misfit <= 1)
    if np.count_nonzero(right) <= MIN_FLAT_SHARE * area:
        return None

    covered = np.zeros(wrong.shape, np.uint8)
    if np.count_nonzero(wrong) > MAX_STRAY * area:
        palette = _as_seen(
            fit.light(frame.adopt(model.palette)), layout.paint[right], colours[right]
        )
        strangeness, glare = np.zeros(wrong.shape, np.float32), np.zeros_like(wrong)
        strangeness[wrong] = (
            squared_distance(colours[wrong][:, None], palette).min(1) ** 0.5 / fit.tolerance
        )
        stray = cv2.erode((wrong & (strangeness < 0.22)).astype(np.uint8), SQUARE[:2, :2])
        if np.count_nonzero(stray) > MAX_STRAY * area:
            return None
        foreign = strangeness > 0.4
        glare[foreign] = (colours[foreign] > expected[foreign]).all(1)
        _paint_occluders(covered, wrong, foreign, layout.border | glare)
    near, shadow = (cv2.dilate(covered, SQUARE, iterations=steps) > 0 for steps in (2, 5))
    share = np.count_nonzero(right & (covered == 0)) / area
    if share <= MIN_FLAT_SHARE or np.count_nonzero(wrong & ~shadow) > MAX_STAIN * area:
        return None
    likeness = (1 - 0.25 * misfit[right].mean()) * (brightness.min() / brightness.max()) ** 0.2

    return Surface(share**0.5 * likeness, near[layout.edge_pixels], shadow[layout.edge_pixels])


def _as_seen(predicted: np.ndarray, paint: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The palette as the agreeing pixels show it, which no model of the light gets as right."""
    sums = np.stack([np.bincount(paint, channel, len(predicted)) for channel in colours.T], 1)
    return (sums + predicted) / (np.bincount(paint, minlength=len(predicted))[:, None] + 1)


def _shading(
    grid: np.ndarray,
    colours: np.ndarray,
    expected: np.ndarray,
    judged: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """The slope of the light across the face, as a factor for each pixel."""
    some = (slice(None, None, 3),) * 2
    seen, taught = (image[some][judged[some]].mean(1) for image in (colours, expected))
    rows = taught[:, None] * grid[some][judged[some]]
    slope = np.zeros(2, np.float32)
    for _ in range(2):
        weighted = rows.T / (1 + ((seen - taught - rows @ slope) / tolerance) ** 2) ** 2
        slope = np.linalg.solve(
            weighted @ rows + 10 * tolerance**2 * np.eye(2), weighted @ (seen - taught)
        )
    return np.clip(1 + grid @ slope.astype(np.float32), 0.5, 1.5)[..., None]


def _paint_occluders(
    covered: np.ndarray, wrong: np.ndarray, foreign: np.ndarray, entrance: np.ndarray
) -> None:
    """An occluder has colours that the object lacks, and reaches in from the rim or is glare."""
    count, labels = cv2.connectedComponents(
        cv2.dilate(wrong.astype(np.uint8), SQUARE, iterations=2)
    )
    # A shifted edge leaves a thin line of mixed colours, which is no occluder.
    solid = (
        cv2.erode(cv2.dilate(foreign.astype(np.uint8), SQUARE), SQUARE, iterations=2, borderValue=0)
        > 0
    )
    area, strange, thick, entering = (
        np.bincount(labels[mask], minlength=count)
        for mask in (wrong, foreign, solid, wrong & entrance)
    )
    for label in np.flatnonzero((strange > 0.15 * area) & (thick > MIN_OCCLUDER) & (entering > 0)):
        patch = cv2.findNonZero((wrong & (labels == label)).astype(np.uint8))
        hull = cv2.convexHull(patch)
        # Parts of an occluder may chance to match, but not most of it.
        if len(patch) > MIN_FILL * cv2.contourArea(hull):
            cv2.fillConvexPoly(covered, hull, 1)
