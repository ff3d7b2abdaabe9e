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

STRONG = 3.5  # a candidate this strong is seldom chance
# A frame has time for this many failures of weak and of strong candidates. The first object that
# is found takes the time of several weak ones; each further one earns the search more.
PATIENCE, STRONG_PATIENCE, FIRST_FIND = 4, 6, 3
LAST_CHANCE = 2.0  # the strength that is worth the last of the patience
CROWD, CROWD_EFFORT = 4, 3.0  # so many new sightings earn a second look, with this many times the corners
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
        tracked = len(self.found)
        for effort in (1.0, CROWD_EFFORT):
            self.matches = match(self.catalog.index, scene.pyramid, scene.camera, threads, effort)
            if self.matches is not None:
                self._by_points(self.matches)
            if _places(self.found[tracked:]) < CROWD:
                break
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
        ballot, patience = Ballot(matches), PATIENCE + (2 * len(self.found) - 2 - FIRST_FIND if self.found else 0)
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
        strong_patience = STRONG_PATIENCE
        while candidates := ballot.draw():
            for candidate in candidates:
                strong = candidate.strength > STRONG
                if (strong_patience if strong else patience) <= 0:
                    return
                if patience == 1 and candidate.strength < LAST_CHANCE:
                    return
                model = self.catalog.models.get(candidate.owner)
                contested = np.count_nonzero(needed[candidate.rows] > candidate.strength)
                if model is None or 2 * contested > len(candidate.rows):
                    continue
                found = self.follow(model, _guess(candidate))
                if LOG is not None: LOG.append((model.info.name, candidate, found))
                if found:
                    claim(found, candidate.strength)
                    patience += 2 if len(self.found) > 1 else -min(FIRST_FIND, patience - 1)
                    strong_patience += 2
                elif strong:
                    strong_patience -= 1
                else:
                    patience -= 1
            # Another round is for when strong clusters have kept others out of this one.
            if candidates[-1].strength < STRONG / 2 and len(self.found) < CROWD:
                return


def _places(sightings: list[Sighting]) -> int:
    """Roughly how many separate things these are, as look-alikes share their centre."""
    return len({(each.alignment.ideal_from_face[:2, 2] // 32).tobytes() for each in sightings})


def _guess(candidate: Candidate) -> Guess:
    ideal_from_face, places = candidate.fit()
    return Guess(ideal_from_face, places, 2 * candidate.pixel_size, candidate.strength > STRONG)
