"""One pose from many sightings, whose errors are shared to an unknown degree."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from ..api.records import Pose

_WINDOW = 20  # sightings; older ones fade, since odometry drifts
_GATE = 22.5  # chi-square with 6 degrees of freedom, at 99.9 %
# TF states no error, so the camera's pose is taken to be off by this much.
_CAMERA_ERROR = np.diag([0.003] * 3 + [0.005] * 3) ** 2  # metres and radians
_RECENT = 0.3  # the weight of the latest sighting in a mean, which averages its jitter away


def moved(pose: Pose, target_from_source: np.ndarray) -> Pose:
    """The pose and its covariance in another frame."""
    turn = np.kron(np.eye(2), target_from_source[:3, :3])
    return Pose(target_from_source @ pose.matrix, turn @ pose.covariance @ turn.T, pose.ambiguous)


@dataclass(frozen=True, eq=False)
class Estimate:
    """Covariance intersection (Julier and Uhlmann): information is averaged, and never summed.

    So a thousand frames from one spot claim no more than one, and a second viewpoint adds only
    what the first could not see.
    """

    fused: Pose
    sightings: int = 1
    # How sightings differ from the estimate. It holds the jitter of the camera's own pose.
    scatter: np.ndarray = field(default_factory=lambda: np.zeros((6, 6)))
    drift: np.ndarray = field(default_factory=lambda: np.zeros(6))  # the recent mean difference

    @staticmethod
    def of(seen: Pose) -> Estimate:
        return Estimate(replace(seen, covariance=seen.covariance + _CAMERA_ERROR))

    @property
    def pose(self) -> Pose:
        return replace(self.fused, covariance=self.fused.covariance + self.scatter)

    def updated(self, seen: Pose) -> Estimate:
        """It begins anew if the object has moved."""
        anew = Estimate.of(seen)
        old, seen = self.fused, anew.fused
        turn = cv2.Rodrigues(seen.matrix[:3, :3] @ old.matrix[:3, :3].T)[0].ravel()
        change = np.concatenate([seen.matrix[:3, 3] - old.matrix[:3, 3], turn])
        spread = old.covariance + seen.covariance
        steady = spread - 1.5 * _CAMERA_ERROR  # a mean holds less of the two poses' jitter
        drift = self.drift + _RECENT * (change - self.drift)
        jumped = change @ np.linalg.solve(spread + self.scatter, change) > _GATE
        nudged = drift @ np.linalg.solve(steady, drift) > _GATE
        if jumped or nudged or old.ambiguous > seen.ambiguous:
            return anew
        if seen.ambiguous > old.ambiguous:
            return self
        known, new = np.linalg.inv(old.covariance), np.linalg.inv(seen.covariance)
        merit = (np.linalg.det(new) / np.linalg.det(known)) ** (1 / 6)
        weight = merit / (merit + self.sightings)
        covariance = np.linalg.inv((1 - weight) * known + weight * new)
        step = weight * covariance @ new @ change
        matrix = old.matrix.copy()
        matrix[:3, :3] = cv2.Rodrigues(step[3:])[0] @ matrix[:3, :3]
        matrix[:3, 3] += step[:3]
        return Estimate(
            Pose(matrix, (covariance + covariance.T) / 2, seen.ambiguous),
            min(self.sightings + 1, _WINDOW),
            (1 - weight) * (self.scatter + weight * np.outer(change, change)),
            drift - step,
        )
