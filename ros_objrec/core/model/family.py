"""Pictures that one alignment serves: views of one face, and variants of one product."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache

import cv2
import numpy as np

from .face import Face
from .model import Model
from .picture import Picture
from .reference import MARGIN, Reference, grid_of, halved

RESEMBLING = 0.6  # the correlation of two glimpses from which the pictures are compared
SAME, MOSTLY = 8, 0.55  # grey levels, and the share of the print that must differ by less
CHUNK = 256  # models that are looked up together
DIFFERENT = 6  # grey levels between the members' swatches, at a place that is worth reading


def leaders_of(models: Sequence[Model], leaders: np.ndarray, count: int) -> np.ndarray:
    """For `count` index numbers, the first member of each one's family. `leaders` has the old."""
    flat = (model for model in models if isinstance(model.surface, Face) and not model.lines)
    everyone = sorted(flat, key=lambda model: model.owner)
    new = [number for number, model in enumerate(everyone) if model.owner >= len(leaders)]
    leaders = np.concatenate([leaders, np.arange(len(leaders), count)]).astype(np.int32)
    old, faces = everyone[: len(everyone) - len(new)], dict[tuple[str, str], int]()
    faces |= {(model.info.name, model.shape.face): leaders[model.owner] for model in old}
    glimpses, leading = (
        np.array([m.picture.glimpse for m in everyone]),
        np.zeros(len(everyone), bool),
    )
    leading[np.unique(leaders[[model.owner for model in old]], return_index=True)[1]] = True
    for first in range(0, len(new), CHUNK):
        numbers = new[first : first + CHUNK]
        for number, likeness in zip(numbers, glimpses[numbers] @ glimpses[: numbers[-1] + 1].T):
            model, likeness = everyone[number], likeness * leading[: len(likeness)]
            other, face = everyone[likeness.argmax()], (model.info.name, model.shape.face)
            if likeness.max() > RESEMBLING and _share_a_layout(model.picture, other.picture):
                faces.setdefault(face, leaders[other.owner])
            leaders[model.owner] = faces.setdefault(face, model.owner)
            leading[number] = leaders[model.owner] == model.owner
    return leaders


def _share_a_layout(first: Picture, second: Picture) -> bool:
    """Whether they are the same but for a word, a code or a panel."""
    own = first.thumbnail
    same_grid = len({(grid_of(each.shape), each.shape.aspect < 1) for each in (first, second)}) == 1
    if abs(first.shape.aspect / second.shape.aspect - 1) > 0.01 or not same_grid:
        return False
    printed = cv2.morphologyEx(own, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 4 * SAME
    apart = cv2.absdiff(own, cv2.resize(second.thumbnail, own.shape[::-1]))[printed]
    return bool(np.count_nonzero(apart < SAME) > MOSTLY * len(apart))


class Family:
    """Its members' colours, at the places of the comparison's grid where they differ."""

    def __init__(self, members: Sequence[Model]) -> None:
        self.members = tuple(members)
        self.has_variants = len({member.info.name for member in members}) > 1

    @cached_property
    def _swatches(self) -> np.ndarray:
        return np.array([_swatch(member.picture) for member in self.members])

    @cached_property
    def cells(self) -> np.ndarray:
        differing = np.ptp(self._swatches, axis=0).max(axis=2) > DIFFERENT
        return np.flatnonzero(cv2.dilate(differing.view(np.uint8), np.ones((3, 3), np.uint8)))

    @lru_cache(maxsize=16)  # noqa: B019  (bounded, and shared by all families on purpose)
    def colours(self, blur: float) -> np.ndarray:
        """(members, cells, 3), under so many pixels of blur."""
        blurred = [cv2.GaussianBlur(each, (0, 0), blur / 2) for each in self._swatches]
        return np.reshape(blurred, (len(blurred), -1, 3))[:, self.cells].astype(np.float32)


@lru_cache(maxsize=2048)
def _swatch(picture: Picture) -> np.ndarray:
    return halved(Reference.of(Face(picture).draw(*grid_of(picture.shape), MARGIN)).picture)
