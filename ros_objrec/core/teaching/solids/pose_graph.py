"""The poses of a walk's key frames that suit all that was measured between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...geometry.transforms import inverse
from ...geometry.warp import Rigid

FLOOR = 0.003  # radians and face units: what a measured surface's own errors leave of any step


class Edge(NamedTuple):
    """A key frame's view, as another one shows it. The view's object frame is its own lens's."""

    source: int
    target: int
    warp: Rigid
    information: np.ndarray  # the inverse covariance of a step of the warp


def adjusted(poses: Sequence[np.ndarray], edges: Sequence[Edge]) -> list[np.ndarray]:
    """Each key frame's pose in the first one, which stays where it is."""
    # These take longer to import than all else, and only a walk-around needs them.
    from scipy.optimize import least_squares
    from scipy.spatial.transform import Rotation

    sources, targets = np.array([edge[:2] for edge in edges]).T
    turns_back = np.array([edge.warp.pose[:3, :3].T for edge in edges])
    centres = np.array([np.append(edge.warp.middle, 1) for edge in edges])
    pivots = np.array([edge.warp.pivot for edge in edges])
    spans = np.array([[edge.warp.span] for edge in edges])
    covariances = np.linalg.inv([edge.information for edge in edges])
    weights = np.linalg.inv(np.linalg.cholesky(covariances + FLOOR**2 * np.eye(6)))
    starts = np.array([inverse(pose) for pose in poses])

    def placed(steps: np.ndarray) -> np.ndarray:
        moves = np.tile(np.eye(4), (len(starts), 1, 1))
        moves[1:, :3, :3] = Rotation.from_rotvec(steps.reshape(-1, 6)[:, :3].copy()).as_matrix()
        moves[1:, :3, 3] = steps.reshape(-1, 6)[:, 3:]
        return moves @ starts

    def misfits(steps: np.ndarray) -> np.ndarray:
        first_from = placed(steps)
        implied = np.linalg.inv(first_from)[targets] @ first_from[sources]
        turns = Rotation.from_matrix(implied[:, :3, :3] @ turns_back).as_rotvec()
        shifts = ((implied @ centres[..., None])[:, :3, 0] - pivots) / spans
        return (weights @ np.hstack([turns, shifts])[..., None]).ravel()

    steps = np.zeros(6 * (len(poses) - 1))
    # The edge that closes the loop starts far off, and must be heard before outliers are dropped.
    for loss in ("soft_l1", "cauchy"):
        steps = least_squares(misfits, steps, loss=loss, f_scale=2.0, ftol=1e-3, max_nfev=12).x
    return [inverse(pose) for pose in placed(steps)]
