"""Let the pixels decide. What hides an object is foreign to it; a look-alike contradicts it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ..geometry.homography import transform
from ..placement import Alignment
from .alignment import Fit, Frame, align, derivatives, size_of
from .light import squared_distance
from .model import LineModel

FINE_REACH = 3.0  # pixels
MAX_ROUNDS = 6
MIN_EDGE_SHARE = 0.35
MIN_FLAT_SHARE = 0.55
ENOUGH_STROKES = 8  # twice what a homography can fit to anything; simpler models must show all
MAX_STAIN = 0.025  # share of the flat area that may disagree without an occluder to explain it
MAX_MISSING = 0.2  # share of the bold edges in plain view
MAX_COLOUR_CAST = 1.9  # between the channels' brightness, as taught and as seen
MAX_CORNER_ERROR = 0.012  # standard deviation, in object sizes
EDGE_BIAS = 0.12  # pixels by which all points of a stroke err together, from gamma and blur
DISC = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Surface:
    """What the flat areas show."""

    score: float
    covered: np.ndarray  # for each edge point: an occluder lies on it
    shadowed: np.ndarray  # or so near that it may be missed


def verify(
    frame: Frame, model: LineModel, homography: np.ndarray, reach: float
) -> Alignment | None:
    """Align from a place up to `reach` pixels off, and accept only what the frame confirms."""
    close = np.ones(len(model.edge_points), bool)
    for round_number in range(MAX_ROUNDS):
        fit = align(frame, model, homography, reach, close)
        if fit is None:
            return None
        homography, size = fit.ideal_from_face, size_of(fit.ideal_from_face)
        slack = 0.7 + 0.004 * size  # real objects are not quite flat
        close = np.abs(fit.residuals) < max(slack, 0.15 * reach)
        if close.sum() < MIN_EDGE_SHARE * min(0.7 + 0.15 * round_number, 1) * fit.resolved.sum():
            return None
        fine = max(FINE_REACH, 2 * slack)
        if round_number and reach <= fine and fit.moved < 1:
            break
        reach = max(fine, min(reach, fit.moved))
    surface = _inspect_surface(frame, model, fit)
    if surface is not None and (surface.covered & np.isfinite(fit.residuals)).any():
        fit = align(
            frame, model, homography, fine, close, surface.covered
        )  # without the occluder's edges
    if surface is None or fit is None:
        return None
    homography, found = fit.ideal_from_face, np.abs(fit.residuals) < slack
    if not _edges_agree(frame, model, fit, found, surface.shadowed):
        return None
    score = float(np.sqrt(found.sum() / fit.resolved.sum()) * surface.score)
    low, high = model.edge_points[found].min(0), model.edge_points[found].max(0)
    anchors = np.array([low, [high[0], low[1]], high, [low[0], high[1]]])
    covariance = _covariance(model, fit, found)
    at_anchors, at_corners = (
        derivatives(homography, np.repeat(points, 2, axis=0), np.tile(np.eye(2), (4, 1)))
        for points in (anchors, model.shape.corners)
    )
    if np.diag(at_corners @ covariance @ at_corners.T).max() > (MAX_CORNER_ERROR * size + 1) ** 2:
        return None
    covariance = at_anchors @ covariance @ at_anchors.T
    return Alignment(homography, anchors, covariance, model.edge_points[found], score)


def _covariance(model: LineModel, fit: Fit, found: np.ndarray) -> np.ndarray:
    """Of the homography's eight parameters: each point errs alone, and each stroke as a whole."""
    rows, strokes = fit.rows[found], model.edge_strokes[found]
    variance = (fit.residuals[found] ** 2).sum() / max(len(rows) - 8, 1)
    by_stroke = (strokes == np.unique(strokes)[:, None]) @ rows
    information = rows.T @ rows
    inverse = np.linalg.inv(information + 1e-6 * np.eye(8))
    shared = (EDGE_BIAS**2 + 0.5 * variance) * by_stroke.T @ by_stroke
    return inverse @ ((variance + 0.05**2) * information + shared + 1e-6 * np.eye(8)) @ inverse


@lru_cache(maxsize=64)
def _thumbnail_places(model: LineModel) -> tuple[np.ndarray, tuple[np.ndarray, ...], np.ndarray]:
    """The face coordinates of the thumbnail, each edge point's pixel, and the pixels by the rim."""
    rows, columns = model.thumbnail_clearance.shape
    face_from_pixels = model.shape.face_from_pixels(columns, rows)
    grid = np.indices((rows, columns), np.float32)[::-1].transpose(1, 2, 0)
    x, y = np.rint(transform(np.linalg.inv(face_from_pixels), model.edge_points)).astype(int).T
    on_object = (model.thumbnail_clearance >= 0).astype(np.uint8)
    border = cv2.erode(on_object, DISC, iterations=5, borderValue=0) == 0
    return transform(face_from_pixels, grid), (y.clip(0, rows - 1), x.clip(0, columns - 1)), border


def _edges_agree(
    frame: Frame, model: LineModel, fit: Fit, found: np.ndarray, shadowed: np.ndarray
) -> bool:
    """Whether enough edges are seen, and none is missing where it should be in plain view."""
    strokes, inner = model.edge_strokes, ~model.edge_on_rim
    lengths = np.bincount(strokes, fit.resolved)
    seen = np.bincount(strokes, found) >= np.maximum(0.2 * lengths, 2)
    if found.sum() < MIN_EDGE_SHARE * lengths.sum() or seen.sum() < min(
        ENOUGH_STROKES, len(lengths)
    ):
        return False
    in_view = fit.resolved & fit.in_frame & ~shadowed
    bold = squared_distance(*fit.light(frame.adopt(model.edge_colours))) > fit.tolerance**2
    # The rim may fade into the background, so it is missed only where little else is known.
    well_known = (seen & (np.bincount(strokes, inner) > 0)).sum() >= ENOUGH_STROKES - 2
    needed = in_view & (bold if well_known else bold | ~inner)
    missing = np.bincount(strokes, needed & ~found)
    gone = missing >= np.maximum(np.where(np.bincount(strokes, inner), 0.6, 0.75) * lengths, 3)
    return not gone.any() and missing.sum() <= MAX_MISSING * needed.sum()


def _inspect_surface(frame: Frame, model: LineModel, fit: Fit) -> Surface | None:
    """None if too little of the flat areas is seen, or if they are stained in plain view."""
    mean = frame.adopt(model.probe_colours).mean(0)
    brightness = (fit.light(mean) + 20) / (mean + 20)
    cast = brightness.max() / brightness.min()
    if not 0 < cast < MAX_COLOUR_CAST:
        return None
    grid, edge_pixels, border = _thumbnail_places(model)
    colours, places = frame.sample(transform(fit.ideal_from_face, grid))
    expected = fit.light(frame.adopt(model.thumbnail.astype(np.float32)))
    flat = model.thumbnail_clearance > 0.008 + 2.2 / size_of(fit.ideal_from_face)
    misfit = squared_distance(colours, expected) / fit.tolerance**2
    judged = flat & frame.shows(places)
    wrong = judged & (misfit > 1)

    covered = np.zeros(wrong.shape, np.uint8)
    if wrong.sum() >= 9:
        foreign, palette = np.zeros_like(wrong), fit.light(frame.adopt(model.palette))
        nearest = squared_distance(colours[wrong][:, None], palette).min(1)
        foreign[wrong] = nearest > (0.6 * fit.tolerance) ** 2
        glare = np.zeros_like(wrong)
        glare[wrong] = (colours[wrong] > expected[wrong]).all(1)
        _paint_occluders(covered, wrong, foreign, border | (glare & foreign))
    near, shadow = (cv2.dilate(covered, DISC, iterations=steps) > 0 for steps in (3, 5))
    right = judged & ~wrong & (covered == 0)
    if (
        right.sum() <= MIN_FLAT_SHARE * flat.sum()
        or (wrong & ~shadow).sum() > MAX_STAIN * flat.sum()
    ):
        return None
    score = (right.sum() / flat.sum()) ** 0.5 * (1 - 0.25 * misfit[right].mean()) / cast**0.2
    on_occluder = np.where(model.edge_on_rim, near[edge_pixels], covered[edge_pixels] > 0)
    return Surface(score, on_occluder, shadow[edge_pixels])


def _paint_occluders(
    covered: np.ndarray, wrong: np.ndarray, foreign: np.ndarray, entrance: np.ndarray
) -> None:
    """An occluder has colours that the object lacks, and reaches in from the rim or is glare."""
    count, labels = cv2.connectedComponents(cv2.dilate(wrong.astype(np.uint8), DISC, iterations=2))
    # A shifted edge leaves a thin line of mixed colours, which is no occluder.
    solid = cv2.erode(cv2.dilate(foreign.astype(np.uint8), DISC), DISC, iterations=2) > 0
    area, strange, thick, entering = (
        np.bincount(labels[mask], minlength=count)
        for mask in (wrong, foreign, solid, wrong & entrance)
    )
    for label in np.flatnonzero((strange > 0.15 * area) & (thick > 0) & (entering > 0)):
        patch = cv2.findNonZero((wrong & (labels == label)).astype(np.uint8))
        cv2.fillConvexPoly(covered, cv2.convexHull(patch), 1)
