"""Whether a face that was taught as flat is curved: a homography then leaves a pattern behind."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..refine.alignment import Fit

# Set on rendered sheets and cans, against flat covers in rendered frames and in real photos.
EVIDENT = 7.0  # the F statistic of the curved terms; noise, blur and glare seldom reach it
TILT_BY_MISFIT = 9.0  # radians, for each face size that the patches lie off the plane's places
OFF_CENTRE = 15.0  # and this share more, for each face size that they lie from the face's centre
MOST = 1.0  # radians
_FLAT, _CURVED = 8, 6  # parameters


def bend_of(fit: Fit) -> float:
    """The standard deviation in radians that a bend adds to the face's tilt; 0 if none shows.

    A score test asks whether the squares and cubes that a homography lacks would suit the patches.
    Those on a strong bend drop out, so a low score makes the same misfit count for more.
    """
    term, patches = fit.patches, fit.level.patches
    agreeing = np.flatnonzero(term.agreeing)
    if len(agreeing) < _FLAT + _CURVED:
        return 0.0
    centres = patches.centres[term.chosen[agreeing], :2]
    system = term.linearise(fit.warp).reshape(-1, 2, _FLAT + 1)[agreeing]
    squares, by_shift = np.square(centres), system[:, :, 2:6:3]
    curved = (by_shift[..., None] * squares[:, None, None]).reshape(-1, 2, 4)
    cubic = by_shift * (squares * centres)[:, None]
    rows = np.concatenate([system[..., :-1], curved, cubic, system[..., -1:]], 2)
    rows = rows.reshape(-1, _FLAT + _CURVED + 1)
    sums = (rows.T * term.weights[agreeing].repeat(2)) @ rows
    flat, bent = (_explained(sums, count) for count in (_FLAT, _FLAT + _CURVED))
    noise = (sums[-1, -1] - bent) / (len(rows) - _FLAT - _CURVED)
    if (bent - flat) * patches.spacing**2 <= EVIDENT * _CURVED * max(noise, 0.0):
        return 0.0
    misfit = math.sqrt(2 * (bent - flat) / (sums[2, 2] + sums[5, 5]))
    lever = 1 + OFF_CENTRE * math.hypot(*centres.mean(axis=0))
    return min(MOST, TILT_BY_MISFIT * misfit * lever / fit.score**2)


def _explained(sums: np.ndarray, count: int) -> float:
    """The sum of squares that the first so many parameters take out of the last column."""
    gradient = sums[:count, -1:]
    return float(
        np.vdot(gradient, cv2.solve(sums[:count, :count], gradient, flags=cv2.DECOMP_CHOLESKY)[1])
    )
