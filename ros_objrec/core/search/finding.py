"""Candidates from points, from lines and from tracks all go to verification here."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from .. import lines
from ..catalog import Catalog
from ..jets.features import Region
from ..jets.matching import Matcher, Matches
from ..jets.voting import Ballot, Candidate
from ..model import Model
from ..verification.guess import Guess
from ..verification.scene import Scene
from ..verification.symmetry import verify_among_repeats
from ..verification.verdict import Rejection
from .places import PARTIAL
from .sighting import Sighting

STRONG = 3.5  # a candidate this strong is seldom chance
# A frame has time for this many failures of weak and of strong candidates. The first object that
# is found takes the time of all weak ones but one; each further one earns the search more.
PATIENCE, STRONG_PATIENCE = 4, 6
LAST_CHANCE = 2.3  # the strength that is worth the last of the patience
CROWD, CROWD_EFFORT = 4, 3.0  # so many new sightings earn a second look, with more corners
# So does a frame without a find, where the few matches of a hard view are easily passed over:
# in a crowded index, or among the corners of so many pixels.
DEEP_EFFORT, LARGE_EFFORT, LARGE_FRAME = 1.5, 2.5, 1_000_000
SPARE_EFFORT = 4.0  # the most by which a changed part may multiply its corners
RIVAL_STRENGTH = 0.2  # of a winner's strength, to contest its place under another name
REPEAT_STRENGTH = 0.5  # and under the same name, as another view or placement may fit better
CONVINCING = 0.85  # a score that leaves no room for that


class Search:
    """The work on one frame. `found` may hold several sightings of one place."""

    def __init__(
        self, catalog: Catalog, scene: Scene, names: Collection[str] | None = None
    ) -> None:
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

    def everywhere(
        self, threads: int = 1, region: Region | None = None, thorough: bool = True
    ) -> list[Sighting]:
        """Look for what has not been found yet; for textured objects, in `region` alone.

        Objects outside `names` take part too, or a look-alike would pass for a chosen one.
        """
        scene, index, plain = self.scene, self.catalog.index, self.catalog.plain_models
        tracked = len(self.found)
        large = scene.pyramid.rows * scene.pyramid.columns > LARGE_FRAME
        threads = threads if large else 1  # else they mostly wait for Python's lock
        matcher = Matcher(
            index, scene.pyramid, scene.camera, threads, region, self.catalog.patterns
        )
        # While nothing is tracked, a part that has changed gets the corners that the rest spares.
        spare = 1.0 if region is None or tracked else 1 / region.mask.mean()
        self._by_points(matcher.look(min(spare, SPARE_EFFORT)))
        if _places(self.found[tracked:]) >= CROWD:
            self._by_points(matcher.look(CROWD_EFFORT))
        if any(self.names is None or model.info.name in self.names for model in plain):
            models = [model.lines for model in plain if model.lines]
            found = lines.search(scene.image, scene.pyramid[0], models, scene.camera)
            self.found += [Sighting(plain[number], aligned) for number, aligned in found]
        if thorough and not self.found and (large or index.has_depth):
            self._by_points(matcher.look(LARGE_EFFORT if large else DEEP_EFFORT, index.has_depth))
        return self.found

    def _verify(self, model: Model, guess: Guess) -> Sighting | Rejection:
        scene = self.scene
        if model.lines is None:
            result = verify_among_repeats(scene, model.template, guess, model.repeats)
            if isinstance(result, Rejection):
                return result
            return Sighting(model, result.alignment, result.doubted)
        grey, homography = scene.pyramid[0], guess.ideal_from_face
        aligned = lines.follow(scene.image, grey, model.lines, homography, scene.camera)
        return Sighting(model, aligned) if aligned else Rejection("its edges do not agree")

    def _by_points(self, matches: Matches | None) -> None:
        self.matches = matches
        if matches is None:
            return
        ballot, points = Ballot(matches), matches.points.view(np.float32).reshape(-1, 2)
        needed = np.zeros(len(points))  # the strength that a candidate on each match must have
        patience, claims = _Patience(), 0

        def claim(sighting: Sighting, strength: float, convincing: float) -> None:
            covered = sighting.covers(points)
            own = covered & (matches.owners == sighting.model.owner)
            needed[covered] = np.maximum(needed[covered], RIVAL_STRENGTH * strength)
            if sighting.alignment.score < convincing:
                needed[own] = REPEAT_STRENGTH * strength
            else:
                ballot.withdraw(own)
            patience.reward()

        for tracked in self.found:
            claim(tracked, STRONG, 0.0)
        weakest = STRONG
        # Another round is for when strong clusters have kept others out of the last one.
        while weakest > STRONG / 2 or CROWD <= len(self.found) > claims:
            weakest, claims = 0.0, len(self.found)
            for candidate in ballot.draw():
                weakest = candidate.strength
                if not patience.allows(weakest):
                    return
                model = self.catalog.models.get(candidate.owner)
                contested = np.count_nonzero(needed[candidate.rows] > weakest)
                if model is None or 2 * contested > len(candidate.rows):
                    continue
                found = self.follow(model, _guess(candidate))
                if found:
                    claim(found, weakest, CONVINCING if weakest > STRONG else PARTIAL)
                else:
                    patience.spend(weakest)


class _Patience:
    """How many more candidates may fail before a frame's time is up."""

    def __init__(self) -> None:
        self._weak, self._strong, self._finds = PATIENCE, STRONG_PATIENCE, 0

    def allows(self, strength: float) -> bool:
        if strength > STRONG:
            return self._strong > 0
        return self._weak > (0 if strength > LAST_CHANCE else 1)

    def spend(self, strength: float) -> None:
        if strength > STRONG:
            self._strong -= 1
        else:
            self._weak -= 1

    def reward(self) -> None:
        self._weak = self._weak + 2 if self._finds else 1
        self._strong, self._finds = self._strong + 2, self._finds + 1


def _places(sightings: list[Sighting]) -> int:
    """Roughly how many separate things these are, as look-alikes share their centre."""
    return len({(each.alignment.ideal_from_face[:2, 2] // 32).tobytes() for each in sightings})


def _guess(candidate: Candidate) -> Guess:
    ideal_from_face, places = candidate.fit()
    return Guess(ideal_from_face, places, 2 * candidate.pixel_size, candidate.strength > STRONG)
