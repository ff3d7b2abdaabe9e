"""One camera's frames in, the places on the shelf out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..api.records import Detection
from ..geometry.homography import transform
from .keyframes import Keyframes
from .places import Place
from .registration import SIDE, Picture, resizing, shrunk
from .steps import Stepper
from .stretches import Stretch, overlap

_GUESSED_STEP = "the frames do not tell how far the camera moved along the copies"
_GUESSED_OVERLAP = "the link between frames was lost, and the shelf fits in more than one way"
_NO_OVERLAP = "the link between frames was lost, and it was counted both before and after"


@dataclass(frozen=True, order=True)
class Doubt:
    """Why an object's count may be wrong."""

    name: str
    frame: int
    cause: str


@dataclass(frozen=True, eq=False)
class Survey:
    item_of: dict[Place, Place]  # for each place, the first that is the same item
    doubts: list[Doubt]  # the first for each name and cause
    stretches: list[Stretch]  # those that add an item


class Shelf:
    """Give it every frame in turn, and then take the survey."""

    def __init__(self) -> None:
        self.has_moved_on = False  # the latest frame is a keyframe, and so worth a `review`
        self._stretches: list[Stretch] = []
        self._stepper: Stepper | None = None
        self._latest: tuple[np.ndarray, Picture] | None = None
        self._seen: list[Place] = []
        self._guesses: list[tuple[int, list[Place]]] = []

    def add(
        self, image: np.ndarray, stamp: float, detections: Sequence[Detection], frame: int
    ) -> list[Place]:
        """The place of each detection. Doubts are reported under the number `frame`."""
        picture, self.has_moved_on = Picture(shrunk(image, SIDE)), False
        if picture.blank and not detections:  # the link may resume after a blackout
            return []
        small = resizing(image.shape, picture.pixels.shape)
        outlines = [transform(small, each.outline) for each in detections]
        corners = defaultdict(list)
        for found in detections:
            if not (found.near or found.alternatives):
                corners[found.name].append(transform(small, found.corners))
        newest = self._stretches and self._stretches[-1].keyframes.all[-1]
        step = self._stepper and self._stepper.step(picture, stamp, corners)
        if self._stepper and not (step or detections):  # or after a hand over the lens
            return []
        if not step or not self._stretches[-1].keyframes.advance(
            image, picture, step.last_from_picture, step.abrupt
        ):
            self._end_stretch()
            self._stretches.append(Stretch(frame, Keyframes(image, picture)))
            self._stepper, step = Stepper(picture, stamp, corners), None
        stretch = self._stretches[-1]
        places = stretch.places.update(detections, outlines, stretch.keyframes)
        if step and step.guessed:
            self._guesses.append((frame, self._seen + places))
        self._latest, self._seen = (image, picture), places
        self.has_moved_on = stretch.keyframes.all[-1] is not newest
        return places

    def review(self, detections: Sequence[Detection]) -> list[Place]:
        """The places of what `Recognizer.detect` finds in the latest frame. It outvotes tracks."""
        assert self._latest is not None
        (image, picture), stretch = self._latest, self._stretches[-1]
        small = resizing(image.shape, picture.pixels.shape)
        outlines = [transform(small, each.outline) for each in detections]
        return stretch.places.update(detections, outlines, stretch.keyframes)

    def survey(self) -> Survey:
        """Joins the stretches that show the same places. Call it once, at the end."""
        self._end_stretch()
        item_of: dict[Place, Place] = {}
        doubts = [(frame, places, _GUESSED_STEP) for frame, places in self._guesses]
        kept: list[Stretch] = []
        linked: dict[Stretch, set[Stretch]] = {}
        for stretch in self._stretches:
            group = {stretch}
            for earlier in kept:
                if common := overlap(earlier, stretch):
                    for place, partner in common.pairs.items():
                        _unite(item_of, item_of.get(place, place), item_of[partner])
                        item_of[place] = item_of[partner]
                    group |= linked[earlier]
                    if common.guessed:
                        doubts.append((stretch.first_frame, stretch.places.all, _GUESSED_OVERLAP))
            linked.update(dict.fromkeys(group, group))
            own = {each: each for each in stretch.places.all if each not in item_of}
            if own:
                item_of |= own
                kept.append(stretch)
        first: dict[str, Stretch] = {}
        for stretch in kept:
            apart = [
                each
                for each in stretch.places.all
                if first.setdefault(item_of[each].name, stretch) not in linked[stretch]
            ]
            doubts.append((stretch.first_frame, apart, _NO_OVERLAP))
        earliest: dict[tuple[str, str], Doubt] = {}
        for frame, places, cause in doubts:
            for name in {item_of[each].name for each in places}:
                earliest.setdefault((name, cause), Doubt(name, frame, cause))
        return Survey(item_of, sorted(earliest.values()), kept)

    def _end_stretch(self) -> None:
        if self._stretches and not self._stretches[-1].places.all:
            self._stretches.pop()
        elif self._latest is not None:
            self._stretches[-1].keyframes.finish(*self._latest)


def _unite(item_of: dict[Place, Place], item: Place, same: Place) -> None:
    """Hands an item's places and votes over to another."""
    if item is not same:
        same.absorb(item)
        if item in item_of:
            item_of.update({place: same for place, owner in item_of.items() if owner is item})
