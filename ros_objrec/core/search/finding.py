"""Candidates from points, from lines and from tracks all go to verification here."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from .. import lines
from ..catalog import Catalog
from ..jets.matching import Matches, match
from ..jets.voting import Ballot, Candidate
from ..model import Model
from ..verification.scene import Scene
from ..verification.verdict import Guess, Rejection, verify
from .sighting import Sighting

PATIENCE = 5  # weak candidates that may fail in a 640x480 frame; each object found earns one more
STRONG = 3.5  # a candidate this strong is seldom chance, so its failure costs less patience
RIVAL_STRENGTH = 0.2  # of a winner's strength, to contest its place under another name
REPEAT_STRENGTH = 0.5  # and under the same name, as a repeated pattern may fit better next door
CONVINCING = 0.85  # a score that leaves no room for that
LOG = None


class Search:
    """The work on one frame. `found` may hold several sightings of one place."""

    def __init__(self, catalog: Catalog, scene: Scene, names: Collection[str] | None = None) -> None:
        self.catalog, self.scene, self.names = catalog, scene, names
        self.found: list[Sighting] = []
        self.rejections: list[tuple[Model, Rejection]] = []
        self.matches: Matches | None = None

    def follow(self, model: Model, guess: Guess) -> Sighting | None:
        """Verify one guess, and keep the result."""
        result = self._verify(model, guess)
        if isinstance(result, Rejection):
            self.rejections.append((model, result))
            return None
        self.found.append(result)
        return result

    def everywhere(self, threads: int = 1) -> list[Sighting]:
        """Look for what has not been found yet.

        Objects outside `names` take part too, or a look-alike would pass for a chosen one.
        """
        scene, plain = self.scene, self.catalog.plain_models
        self.matches = match(self.catalog.index, scene.pyramid, scene.camera, threads)
        if self.matches is not None:
            self._by_points(self.matches)
        if any(self.names is None or model.info.name in self.names for model in plain):
            models = [model.lines for model in plain if model.lines]
            for number, aligned in lines.search(scene.image, scene.pyramid[0], models, scene.camera):
                self.found.append(Sighting(plain[number], aligned))
        return self.found

    def _verify(self, model: Model, guess: Guess) -> Sighting | Rejection:
        scene = self.scene
        if model.lines is None:
            result = verify(scene, model.template, guess)
            if isinstance(result, Rejection):
                return result
            return Sighting(model, result.alignment, result.doubted)
        grey, homography = scene.pyramid[0], guess.ideal_from_face
        aligned = lines.follow(scene.image, grey, model.lines, homography, scene.camera)
        return Sighting(model, aligned) if aligned else Rejection("its edges do not agree")

    def _by_points(self, matches: Matches) -> None:
        ballot, pyramid = Ballot(matches), self.scene.pyramid
        patience = PATIENCE * max(1.0, pyramid.rows * pyramid.columns / (640 * 480)) ** 0.5
        points = np.stack([matches.points.real, matches.points.imag], axis=1)
        needed = np.zeros(len(points))  # the strength that a candidate on each match must have

        def claim(sighting: Sighting, strength: float) -> None:
            covered = sighting.covers(points)
            own = covered & (matches.owners == sighting.model.owner)
            needed[covered] = np.maximum(needed[covered], RIVAL_STRENGTH * strength)
            needed[own] = np.inf if sighting.alignment.score > CONVINCING else REPEAT_STRENGTH * strength
            ballot.withdraw(own)

        for tracked in self.found:
            claim(tracked, 4 * STRONG)
        while patience > 0:
            candidates, before = ballot.draw(), len(self.found)
            for candidate in candidates:
                model = self.catalog.models.get(candidate.owner)
                contested = np.count_nonzero(needed[candidate.rows] > candidate.strength)
                if model is None or 2 * contested > len(candidate.rows):
                    continue
                found = self.follow(model, _guess(candidate))
                if LOG is not None: LOG.append((model.info.name, candidate, found))
                if found:
                    claim(found, candidate.strength)
                patience += 1 if found else -1 if candidate.strength < STRONG else -0.25
                if patience <= 0:
                    return
            # Another round is for crowds: when strong clusters have kept others out of this one.
            if not candidates or candidates[-1].strength < STRONG / 2 and len(self.found) - before < 2:
                return


def _guess(candidate: Candidate) -> Guess:
    ideal_from_face, places = candidate.fit()
    return Guess(ideal_from_face, places, 2 * candidate.pixel_size, candidate.strength > STRONG)
