"""Let the pixels decide. What hides an object is foreign to it; a look-alike contradicts it."""

from __future__ import annotations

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
MIN_EDGE_SHARE = 0.45
MIN_FLAT_SHARE = 0.55
ENOUGH_STROKES = 8  # twice what a homography can fit to anything; simpler models must show all
MAX_STAIN = 0.025  # share of the flat area that may disagree without an occluder to explain it
MAX_COLOUR_CAST = 1.9  # between the channels' brightness, as taught and as seen
MAX_CORNER_ERROR = 0.012  # standard deviation, in object sizes
EDGE_BIAS = 0.12  # pixels by which all points of a stroke err together, from gamma and blur
DISC = np.ones((3, 3), np.uint8)


def verify(
    frame: Frame, model: LineModel, homography: np.ndarray, reach: float
) -> Alignment | None:
    """Align from a place up to `reach` pixels off, and accept only what the frame confirms."""
    for round_number in range(MAX_ROUNDS):
        fit = align(frame, model, homography, reach)
        if fit is None:
            return None
        homography, size = fit.ideal_from_face, size_of(fit.ideal_from_face)
        slack = 0.7 + 0.004 * size  # real objects are not quite flat
        close = np.abs(fit.residuals) < max(slack, 0.15 * reach)
        if close.sum() < MIN_EDGE_SHARE * min(0.7 + 0.15 * round_number, 1) * fit.resolved.sum():
            return None
        fine = max(FINE_REACH, 2 * slack)
        if reach <= fine and fit.moved < 1:
            break
        reach = max(fine, min(reach, fit.moved))
    found = np.abs(fit.residuals) < slack
    score = _judge(frame, model, fit, found)
    if score is None:
        return None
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
def _thumbnail_places(model: LineModel) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """The face coordinates of the thumbnail's pixels, and the pixel of each edge point."""
    rows, columns = model.thumbnail_clearance.shape
    face_from_pixels = model.shape.face_from_pixels(columns, rows)
    grid = np.indices((rows, columns), np.float32)[::-1].reshape(2, -1).T
    x, y = np.rint(transform(np.linalg.inv(face_from_pixels), model.edge_points)).astype(int).T
    return transform(face_from_pixels, grid), (y.clip(0, rows - 1), x.clip(0, columns - 1))


def _judge(frame: Frame, model: LineModel, fit: Fit, found: np.ndarray) -> float | None:
    """The score, or None if too little is seen or something in plain view is not as taught."""
    strokes, inner = model.edge_strokes, ~model.edge_on_rim
    lengths = np.bincount(strokes, fit.resolved)
    seen = np.bincount(strokes, found) >= np.maximum(0.35 * lengths, 2)
    edge_share = found.sum() / fit.resolved.sum()
    if edge_share < MIN_EDGE_SHARE or seen.sum() < min(ENOUGH_STROKES, len(lengths)):
        return None
    mean = frame.adopt(model.probe_colours).mean(0)
    cast = (fit.light(mean) + 20) / (mean + 20)
    if cast.max() > MAX_COLOUR_CAST * cast.min():
        return None

    grid, edge_pixels = _thumbnail_places(model)
    shape = model.thumbnail_clearance.shape
    colours, places = frame.sample(transform(fit.ideal_from_face, grid).reshape(*shape, 2))
    expected = fit.light(frame.adopt(model.thumbnail.astype(np.float32)))
    flat = model.thumbnail_clearance > 0.008 + 2.2 / size_of(fit.ideal_from_face)
    misfit = squared_distance(colours, expected) / fit.tolerance**2
    shown = frame.shows(places)
    wrong = flat & shown & (misfit > 1)
    flat_share = (flat & shown & ~wrong).sum() / max(flat.sum(), 1)
    if flat_share < MIN_FLAT_SHARE:
        return None

    hidden = _occluders(wrong, colours, fit.light(frame.adopt(model.palette)), fit.tolerance)
    if (wrong & ~hidden).sum() > MAX_STAIN * flat.sum():
        return None
    missing = fit.resolved & fit.in_frame & ~found & ~hidden[edge_pixels]
    if (np.bincount(strokes, missing & inner) >= np.maximum(0.6 * lengths, 3)).any():
        return None
    # The rim may fade into the background, so it is missed only where little else is known.
    if (seen & (np.bincount(strokes, inner) > 0)).sum() < ENOUGH_STROKES - 2 and (
        missing.sum() > 0.25 * fit.resolved.sum()
    ):
        return None
    likeness = 1 - 0.25 * float(misfit[flat & shown & ~wrong].mean())
    return float(np.sqrt(edge_share * flat_share) * likeness / (cast.max() / cast.min()) ** 0.2)


def _occluders(
    wrong: np.ndarray, colours: np.ndarray, palette: np.ndarray, tolerance: float
) -> np.ndarray:
    """Where something covers the face: around patches in colours that the object does not have."""
    hidden = np.zeros(wrong.shape, np.uint8)
    if wrong.sum() < 9:
        return hidden > 0
    foreign = np.zeros_like(wrong)
    foreign[wrong] = (
        squared_distance(colours[wrong][:, None], palette).min(1) > (0.6 * tolerance) ** 2
    )
    count, labels = cv2.connectedComponents(cv2.dilate(wrong.astype(np.uint8), DISC, iterations=2))
    area, strange = (np.bincount(labels[mask], minlength=count) for mask in (wrong, foreign))
    # A shifted edge leaves a thin line of mixed colours, which is no occluder.
    thick = np.bincount(labels[cv2.erode(foreign.astype(np.uint8), DISC) > 0], minlength=count)
    for label in np.flatnonzero((strange > 0.2 * area) & (thick > 0)):
        patch = cv2.findNonZero((wrong & (labels == label)).astype(np.uint8))
        cv2.fillConvexPoly(hidden, cv2.convexHull(patch), 1)
    return cv2.dilate(hidden, DISC, iterations=4) > 0
