"""Let the pixels decide whether a model lies at a place, and say exactly where."""

from __future__ import annotations

import numpy as np

from ..placement import Alignment
from .alignment import Fit, Frame, align, derivatives, size_of
from .light import squared_distance
from .model import LineModel
from .surface import inspect_surface

FINE_REACH = 3.0  # pixels
MAX_ROUNDS = 6
MIN_EDGE_SHARE = 0.35
ENOUGH_STROKES = 8  # twice what a homography can fit to anything; simpler models must show all
MIN_SIMPLE_SHARE = 0.85  # of their edges, since rooms hold rough copies of any simple shape
MAX_MISSING = 0.2  # share of the edges in plain view
BENT = 0.25  # root mean square residual, as a share of the slack
MAX_CORNER_ERROR = 0.012  # standard deviation, in object sizes
EDGE_BIAS = 0.035  # pixels by which all points of a stroke err together, from gamma and blur


def verify(
    frame: Frame, model: LineModel, homography: np.ndarray, reach: float
) -> Alignment | None:
    """Align from a place up to `reach` pixels off, and accept only what the frame confirms."""
    fit = _converge(frame, model, homography, reach, np.zeros(len(model.edge_points), bool))
    surface = fit and inspect_surface(frame, model, fit)
    if fit and surface and (surface.covered & fit.found).any():  # an occluder's edges had a say
        fit = _converge(frame, model, fit.ideal_from_face, reach, surface.covered)
        surface = fit and inspect_surface(frame, model, fit)
    if not (fit and surface and _edges_agree(frame, model, fit, surface.shadowed)):
        return None

    homography, support = fit.ideal_from_face, model.edge_points[fit.found]
    low, high = support.min(0), support.max(0)
    anchors = np.array([low, [high[0], low[1]], high, [low[0], high[1]]])
    rows = derivatives(
        homography,
        np.repeat(np.vstack([anchors, model.shape.corners]), 2, axis=0),
        np.tile(np.eye(2), (8, 1)),
    )
    covariance = rows @ _covariance(model, fit) @ rows.T
    if np.diag(covariance)[8:].max() > (MAX_CORNER_ERROR * size_of(homography)) ** 2:
        return None
    score = float(np.sqrt(fit.found.sum() / fit.resolved.sum()) * surface.score)
    return Alignment(homography, anchors, covariance[:8, :8], support, score)


def _converge(
    frame: Frame, model: LineModel, homography: np.ndarray, reach: float, hidden: np.ndarray
) -> Fit | None:
    """Align with a shrinking reach, and give up as soon as too few edges follow."""
    trusted = ~hidden
    for round_number in range(MAX_ROUNDS):
        fit = align(frame, model, homography, reach, trusted, hidden)
        if fit is None:
            return None
        trusted = np.abs(fit.residuals) < max(fit.slack, 0.15 * reach)
        if trusted.sum() < MIN_EDGE_SHARE * min(0.7 + 0.15 * round_number, 1) * fit.resolved.sum():
            return None
        fine = max(FINE_REACH, 2 * fit.slack)
        if reach <= 2 * fine and fit.moved < 1:
            break
        homography, reach = fit.ideal_from_face, max(fine, min(reach, fit.moved))
    return fit


def _edges_agree(frame: Frame, model: LineModel, fit: Fit, shadowed: np.ndarray) -> bool:
    """Whether enough edges are seen, and none is missing where it should be in plain view."""
    strokes, inner, found = model.edge_strokes, ~model.edge_on_rim, fit.found
    lengths, is_inner = np.bincount(strokes, fit.resolved), np.bincount(strokes, inner) > 0
    seen = np.bincount(strokes, found) >= np.maximum(0.2 * lengths, 2)
    simple = len(lengths) <= ENOUGH_STROKES
    if simple and shadowed.any():
        return False
    share = MIN_SIMPLE_SHARE if simple else MIN_EDGE_SHARE
    if found.sum() < share * lengths.sum() or seen.sum() < min(ENOUGH_STROKES, len(lengths)):
        return False
    # With a part excused, few edges must fit closely, or a look-alike could be bent into place.
    known = (seen & is_inner).sum()
    bent = np.mean(fit.residuals[found] ** 2) > (BENT * fit.slack) ** 2
    if bent and shadowed.any() and known < 1.5 * ENOUGH_STROKES:
        return False
    bold = squared_distance(*fit.light(frame.adopt(model.edge_colours))) > fit.tolerance**2
    needed = (bold | ~inner) & fit.resolved & fit.in_frame & ~shadowed
    missing = np.bincount(strokes, needed & ~found)
    gone = missing >= np.maximum(np.where(is_inner, 0.6, 0.75) * lengths, 3)
    if not gone.any() and missing.sum() <= MAX_MISSING * needed.sum():
        return True
    # A rim may fade into the background, or be a margin of the picture and no edge at all. That is
    # believed only if the inner edges leave no doubt, and less readily beside an occluder.
    return bool(
        known >= ENOUGH_STROKES + (2 if shadowed.any() else -2)
        and (missing < np.maximum(0.4 * lengths, 3))[is_inner].all()
        and missing[is_inner].sum() <= MAX_MISSING / 2 * (needed & inner).sum()
    )


def _covariance(model: LineModel, fit: Fit) -> np.ndarray:
    """Of the homography's eight parameters: each point errs alone, and each stroke as a whole."""
    rows, strokes = fit.rows[fit.found], model.edge_strokes[fit.found]
    variance = (fit.residuals[fit.found] ** 2).sum() / max(len(rows) - 8, 1)
    by_stroke = (strokes == np.unique(strokes)[:, None]) @ rows
    information = rows.T @ rows + 1e-6 * np.eye(8)
    inverse = np.linalg.inv(information)
    shared = (EDGE_BIAS**2 + 0.1 * variance) * by_stroke.T @ by_stroke
    return inverse @ ((variance + 0.05**2) * information + shared) @ inverse
