"""What the finds so far have taken of a frame's matches, and what may still contest that."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry.rigid_warp import RigidWarp
from ..propose.jets.matching import Matches
from ..propose.jets.voting import Cluster
from ..verify.coarse_to_fine import PARTLY
from ..verify.finding import Finding

RIVAL_STRENGTH = 0.2  # of a find's strength, to contest its place under another name
REPEAT_STRENGTH = 0.5  # and under the same name, as another placement may fit better
NEARBY = 0.12  # of a solid's length, between a match and where the find puts it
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
        self._findings, self._contests_left = list[Finding](), list[int]()

    def add(self, finding: Finding, strength: float) -> np.ndarray:
        """Returns the rows of the matches that say what it says."""
        (left, top, width, height), m, model = finding.bounds, self._matches, finding.model
        rows = np.flatnonzero(np.abs(self._x - (left + width / 2)) < 0.6 * width)
        rows = rows[np.abs(self._y[rows] - (top + height / 2)) < 0.6 * height]
        explained = rows[finding.explains(self._points[rows])]
        self._needed[explained] = np.maximum(self._needed[explained], RIVAL_STRENGTH * strength)
        self._floors[explained] = np.maximum(self._floors[explained], finding.floor)
        self._holders[explained] = len(self._findings)
        self._findings.append(finding)
        self._contests_left.append(CONTESTS_IN_DOUBT if finding.contradicted else CONTESTS)
        if model.body is None:
            own = explained[m.families[explained] == self._leaders[model.owner]]
        else:
            own = rows[np.isin(m.owners[rows], model.body.owners)]
            own = own[finding.encloses(self._points[own])]
            self._holders[own] = len(self._findings) - 1
            self._floors[own] = min(finding.floor, PARTLY / 2)  # a fuller view may well score less
        self._needed[own] = REPEAT_STRENGTH * strength
        return own if model.body is None else self._consistent(own, finding)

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

    def repeats(self, warp: RigidWarp, owner: int) -> bool:
        """Whether this pose of a solid's view only says again what another view has found."""
        return any(
            each.score > PARTLY and owner in _spoken_for(each) and warp.is_near(each.warp)
            for each in self._findings
        )

    def _consistent(self, own: np.ndarray, finding: Finding) -> np.ndarray:
        """The matches that fit a solid's pose. Its others may be of print that repeats."""
        warp, body, m, kept = finding.warp, finding.model.body, self._matches, [own[:0]]
        assert isinstance(warp, RigidWarp) and body is not None
        owners, spoken_for = m.owners[own], _spoken_for(finding)
        for owner, surface in zip(body.owners.tolist(), body.surfaces):
            if owner in spoken_for and len(rows := own[owners == owner]) > 2:
                points = surface.points(m.places[rows].view(np.float32).reshape(-1, 2))
                pixels = cv2.perspectiveTransform(points[None], warp.ideal_from_object)
                apart = np.abs(pixels.view(np.complex64).ravel() - m.points[rows])
                kept.append(rows[apart < NEARBY * max(finding.bounds[2:])])
        return np.concatenate(kept)


def _spoken_for(finding: Finding) -> list[int]:
    """The views of a found solid that have nothing to add to it."""
    if (body := finding.model.body) is None:
        return []
    return list(body.owners[body.siblings(finding.model) if finding.contradicted else ...].tolist())
