"""What the finds so far have taken of a frame's matches, and what may still contest that."""

from __future__ import annotations

import numpy as np

from ..propose.jets.matching import Matches
from ..propose.jets.voting import Cluster
from ..verify.finding import Finding

RIVAL_STRENGTH = 0.2  # of a find's strength, to contest its place under another name
REPEAT_STRENGTH = 0.5  # and under the same name, as another placement may fit better
# The contests that may fail before a place is closed: that of a sound find, and of a near match.
CONTESTS, CONTESTS_IN_DOUBT = 3, 12


class Claims:
    def __init__(self, matches: Matches, leaders: np.ndarray) -> None:
        self._matches, self._leaders = matches, leaders
        self._points = matches.points.view(np.float32).reshape(-1, 2)
        self._x, self._y = np.ascontiguousarray(self._points.T)
        # The strength and the score that a cluster on each match must have, and whose it is.
        self._needed, self._floors = np.zeros((2, len(self._points)))
        self._holders = np.full(len(self._points), -1)
        self.findings, self._contests_left = list[Finding](), list[int]()

    def add(self, finding: Finding, strength: float) -> np.ndarray:
        """Returns the rows of the matches that say what it says."""
        (left, top, width, height), m, model = finding.bounds, self._matches, finding.model
        rows = np.flatnonzero(np.abs(self._x - (left + width / 2)) < 0.6 * width)
        rows = rows[np.abs(self._y[rows] - (top + height / 2)) < 0.6 * height]
        rows = rows[finding.explains(self._points[rows])]
        self._needed[rows] = np.maximum(self._needed[rows], RIVAL_STRENGTH * strength)
        self._floors[rows] = np.maximum(self._floors[rows], finding.floor)
        self._holders[rows] = len(self.findings)
        self.findings.append(finding)
        self._contests_left.append(CONTESTS_IN_DOUBT if finding.contradicted else CONTESTS)
        views = m.families[rows] - self._leaders[model.owner]
        own = rows[(views >= 0) & (views < len(model.owners))]
        self._needed[own] = REPEAT_STRENGTH * strength
        return own

    def floor(self, cluster: Cluster) -> float | None:
        """The score that it would need, which is 0 in a free place. None if it has no chance."""
        rows = cluster.rows
        if 2 * np.count_nonzero(self._needed[rows] > cluster.strength) > len(rows):
            return None
        floor = float(np.sort(self._floors[rows])[(len(rows) - 1) // 2])
        return None if floor and self._contests_left[self._holders[rows].max()] <= 0 else floor

    def defended(self, cluster: Cluster) -> None:
        """It has contested a place, and failed."""
        self._contests_left[self._holders[cluster.rows].max()] -= 1
