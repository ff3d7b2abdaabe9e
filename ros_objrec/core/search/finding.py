"""Candidates from points, from lines and from tracks all go to verification here."""

from __future__ import annotations

import os
from collections.abc import Collection

import numpy as np

from .. import lines
from ..catalog import Catalog
from ..jets.matching import Matches, match
from ..jets.voting import Ballot, Candidate
from ..model import Model
from ..verification.scene import Scene
from ..verification.verdict import Rejection, verify
from .sighting import Sighting

P = lambda n, d: float(os.environ.get(n, d))
PATIENCE = P("PAT", 5)  # weak candidates that may fail; each object found earns one more
STRONG = 4.0  # a candidate this strong is seldom chance, so its failure costs less patience
RIVAL_STRENGTH = P("RIV", 0.2)  # of a winner's, to contest its place
LOG = None


class Search:
    """The work on one frame. `found` may hold several sightings of one place."""

    def __init__(self, catalog: Catalog, scene: Scene, names: Collection[str] | None = None) -> None:
        self.catalog, self.scene, self.names = catalog, scene, names
        self.found: list[Sighting] = []
        self.rejections: list[tuple[Model, Rejection]] = []
        self.matches: Matches | None = None

    def follow(
        self, model: Model, ideal_from_face: np.ndarray, focus: np.ndarray, slack: float
    ) -> Sighting | None:
        """Verify a guess that is about `slack` pixels off near the face points `focus`."""
        scene = self.scene
        if model.lines is None:
            result = verify(scene, model.template, ideal_from_face, focus, slack)
            if not isinstance(result, Rejection):
                self.found.append(Sighting(model, result.alignment, result.doubted))
                return self.found[-1]
        elif aligned := lines.follow(scene.image, scene.pyramid[0], model.lines, ideal_from_face, scene.camera):
            self.found.append(Sighting(model, aligned))
            return self.found[-1]
        else:
            result = Rejection("its edges and flat areas do not agree with the frame")
        self.rejections.append((model, result))
        return None

    def everywhere(self, threads: int = 1) -> list[Sighting]:
        """Look for what has not been found yet."""
        scene = self.scene
        self.matches = match(self.catalog.index, scene.pyramid, scene.camera, threads)
        if self.matches is not None:
            self._by_points(self.matches)
        plain = self.catalog.plain_models
        if self.names is None and plain or any(model.info.name in (self.names or ()) for model in plain):
            line_models = [model.lines for model in plain if model.lines]
            for number, aligned in lines.search(scene.image, scene.pyramid[0], line_models, scene.camera):
                self.found.append(Sighting(plain[number], aligned))
        return self.found

    def _by_points(self, matches: Matches) -> None:
        ballot, patience = Ballot(matches), PATIENCE
        points = np.stack([matches.points.real, matches.points.imag], axis=1)
        needed = np.zeros(len(points))  # the strength that a candidate on each match must have

        def claim(sighting: Sighting, strength: float) -> None:
            covered = sighting.covers(points)
            needed[covered] = np.maximum(needed[covered], RIVAL_STRENGTH * strength)
            own = covered & (matches.owners == sighting.model.owner)
            ballot.open[own] = False
            if sighting.alignment.score > 0.5:  # else a repeated pattern may fit better nearby
                needed[own] = 1e6

        for sighting in self.found:
            claim(sighting, 3 * STRONG)
        while patience > 0:
            candidates, before = ballot.candidates(), len(self.found)
            for candidate in candidates:
                if patience <= 0 or candidate.strength < np.median(needed[candidate.rows]):
                    continue
                model = self.catalog.models.get(candidate.owner)
                if model is None:
                    continue
                found = self.follow(model, *candidate.guess())
                if LOG is not None: LOG.append((model.info.name, candidate, found))
                if found:
                    claim(found, candidate.strength)
                    patience += 1
                else:
                    patience -= 1 if candidate.strength < STRONG else 0.25
            if len(self.found) == before and (not candidates or candidates[-1].strength < 2.5):
                break
