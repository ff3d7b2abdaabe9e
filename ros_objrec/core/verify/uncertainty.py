"""How well a fit is known."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry.homography import jacobians
from ..model.patches import PATCH, level_size
from ..model.template import Template
from ..placement import Alignment
from .aligner import EDGE_TOLERANCES, Fit
from .bend import bend_of

# Patches err together, most of all where they correlate poorly or few agree. Set on rendered
# frames, so that a pose's 95 % region holds the truth that often.
INFLATION = 1.25  # of the variance that the residuals suggest
SHARED_ERROR, MISMATCH_ERROR = 0.012, 1.0  # pixels: always, and for each unit of lost correlation
EDGE_BIAS = 0.06  # pixels by which all points of a stroke err together, from gamma and blur
BLURRED = 1.8  # times as much, where blur has cost a level


def alignment_of(fit: Fit, template: Template) -> tuple[Alignment, float]:
    """The fit with its covariance, and the standard error of its corners in face sizes."""
    reading, support, warp = fit.patches, fit.support, fit.warp
    agreeing, patches = reading.agreeing, reading.patches
    count = int(np.count_nonzero(agreeing))
    misfit = reading.weights[agreeing] @ np.square(reading.slopes[agreeing]).sum(axis=1)
    misfit /= patches.spacing**2
    shared = SHARED_ERROR + MISMATCH_ERROR * (count - reading.correlations @ agreeing) / len(
        support
    )
    if fit.edges is not None:
        weights = fit.edges.weights(np.zeros(8), EDGE_TOLERANCES[-1])[fit.edges.agreeing]
        misfit += weights @ np.square(fit.edges.offsets[fit.edges.agreeing])
        shared += EDGE_BIAS * (1 - count / len(support))
    variance = INFLATION * misfit / max(count + len(support) - 8, 1)
    spread = cv2.invert(fit.normal, flags=cv2.DECOMP_CHOLESKY)[1] * variance

    reach, (xs, ys) = PATCH / 2 / patches.size, support.T.tolist()
    left, top, right, bottom = min(xs) - reach, min(ys) - reach, max(xs) + reach, max(ys) + reach
    anchors = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    moves = warp.jacobian(np.concatenate([anchors, template.shape.corners]))
    corner_error = float(np.vdot(moves[4:] @ spread, moves[4:]) / 4) ** 0.5
    moves = (jacobians(warp.ideal_from_face, anchors) @ moves[:4]).reshape(8, 8)
    shared *= 2**fit.octave / fit.score**0.75
    if fit.octave > 0 and patches.size < level_size(template.top_level - 1):
        shared *= BLURRED
    covariance = moves @ spread @ moves.T + np.eye(8) * shared**2
    seen = Alignment(warp.ideal_from_face, anchors, covariance, support, fit.score, bend_of(fit))
    return seen, corner_error
