"""How the world has moved between two pictures, by optical flow at corners."""

from __future__ import annotations

import cv2
import numpy as np

FEWEST_CORNERS = 6
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)


def followed(
    before: np.ndarray, after: np.ndarray, corners: np.ndarray, guesses: np.ndarray, levels: int = 2
) -> tuple[np.ndarray, np.ndarray]:
    """Where float32 corners (N, 2) of one grey picture are in the next, and which were found."""
    ends, status, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        corners,
        guesses.astype(np.float32),
        winSize=(11, 11),
        maxLevel=levels,
        criteria=_CRITERIA,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return ends, status.ravel() > 0


def similarity(
    starts: np.ndarray, ends: np.ndarray, tolerance: float
) -> tuple[np.ndarray | None, int]:
    """The 3x3 turn, zoom and shift that most corners have followed, and how many have."""
    if len(starts) < FEWEST_CORNERS:
        return None, 0
    mapping, inliers = cv2.estimateAffinePartial2D(
        starts, ends.astype(np.float32), ransacReprojThreshold=tolerance, maxIters=200
    )
    return (None, 0) if mapping is None else (np.vstack([mapping, (0, 0, 1)]), int(inliers.sum()))
