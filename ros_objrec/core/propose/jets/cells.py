"""The cells of the index, from fixed codebooks.

A cell's centre is a coarse centre plus a fine one. Larger libraries use larger codebooks, and a
feature's cell under each is known when it is learned.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from .descriptor import encode, learned
from .signatures import project
from .sparse import flat_nonzero

SHAPES = ((64, 16), (128, 64), (256, 256))  # the coarse and the fine centres of each codebook
HOME_BEAM = 3  # coarse centres that are tried for a stored feature
UNIT = 2048  # nearness is counted in these parts, as int16 is twice as fast as float


class Probes(NamedTuple):
    """Pairs of a descriptor and a cell in which it looks."""

    queries: np.ndarray
    cells: np.ndarray


class Codebook:
    """A descriptor's nearness to a centre is their product, less half the centre's square."""

    def __init__(self, coarse: np.ndarray, fine: np.ndarray) -> None:
        self.split, self.size = len(fine), len(coarse) * len(fine)
        self._coarse, self._fine = coarse.T * UNIT, fine.T * UNIT
        self._coarse_terms = (coarse**2).sum(axis=1) * (UNIT / 2)
        fine_terms = (fine**2).sum(axis=1) * (UNIT / 2) + coarse @ self._fine
        self._fine_terms = fine_terms.astype(np.int16)
        self.projections = project(encode((coarse[:, None] + fine).reshape(self.size, -1)))

    def homes(self, descriptors: np.ndarray) -> np.ndarray:
        """The cell in which each descriptor is stored."""
        firsts, nearness = self._nearness(descriptors, HOME_BEAM)
        best = nearness.max(axis=2).argmax(axis=0), np.arange(len(descriptors))
        return firsts[best] * self.split + nearness[best].argmax(axis=1)

    def near(self, descriptors: np.ndarray, beam: int, reach: float) -> tuple[Probes, np.ndarray]:
        """The cells within `reach` of each descriptor's nearest, and by what share of it."""
        firsts, nearness = self._nearness(descriptors, beam)
        best, span = nearness.max(axis=0).max(axis=1), round(reach * UNIT)
        at = flat_nonzero(nearness > (best - span)[:, None])
        rows = at // self.split
        queries = np.tile(np.arange(len(best)), beam).take(rows)
        cells = (firsts.take(rows) - rows) * self.split + at
        return Probes(queries, cells), (best.take(queries) - nearness.take(at)) / np.float32(span)

    def _nearness(self, descriptors: np.ndarray, beam: int) -> tuple[np.ndarray, np.ndarray]:
        """The nearest coarse centres (beam, N), and their cells' nearness (beam, N, split)."""
        scores = descriptors @ self._coarse
        scores -= self._coarse_terms
        flat, rows = scores.ravel(), np.arange(0, scores.size, scores.shape[1])
        firsts, gains = np.empty((beam, len(rows)), np.intp), np.empty((beam, len(rows)), np.int16)
        for rank in range(beam):
            at = rows + scores.argmax(axis=1, out=firsts[rank])
            gains[rank], flat[at] = flat.take(at), -np.inf
        nearness = self._fine_terms.take(firsts, axis=0)
        np.subtract((descriptors @ self._fine).astype(np.int16), nearness, out=nearness)
        nearness += gains[..., None]
        return firsts, nearness


@cache
def codebook(number: int) -> Codebook:
    return Codebook(learned()[f"coarse_{number}"], learned()[f"fine_{number}"])
