"""One inverted file over the features of all objects.

Cells come from fixed codebooks: a first stage, and a second that splits each of its cells more
finely the larger the library is. So a feature's cells are known when it is learned, and never
change. Cells that are next to each other in the file are alike, and a query may read on into them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from .descriptor import LENGTH, describe, learned
from .virtual_views import ViewFeatures

CODE_SCALE = 200  # unit descriptors to int8; few components pass 127 / 200
WINDOW = 32  # features that are read together
MAX_WINDOWS = 14  # a more crowded cell says little about any one object
CHUNK = 96  # windows compared at a time, to stay in the processor's cache
LARGE = 200_000  # features, from which additions no longer rewrite the whole
TYPICAL_FEATURES = 3000  # of one view

MIN_CORRELATION = 0.66
# There is no ratio test. Near ties all count: they are other views, copies or look-alikes.
TIE = 0.03


class Probing(NamedTuple):
    """Where a query looks."""

    split: int  # cells of the second stage in each cell of the first
    probes: tuple[int, ...]  # how many of them are read in the nearest first cell, the next, ...
    reach: float = 0.0  # by how much half the squared distance to one may exceed that to the first


# By the most features for which each is used.
PROBINGS = (
    (80_000, Probing(16, (1, 1), 0.045)),
    (700_000, Probing(64, (2, 1, 1), 0.05)),
    (np.inf, Probing(256, (2, 1, 1), 0.05)),
)
SPLITS = (16, 64, 256)


class Postings(NamedTuple):
    """Model features as they are stored."""

    cells: np.ndarray  # uint16 (N, 3): under each of the SPLITS
    codes: np.ndarray  # int8 (N, LENGTH)
    frames: np.ndarray  # float16 (N, 6): the complex place, scale and tilt of ViewFeatures

    @classmethod
    def of(cls, features: ViewFeatures) -> Postings:
        descriptors = describe(features.samples)
        frames = np.stack([features.places, features.scales, features.tilts], axis=1)
        cells = [nearest_cells(descriptors, Probing(split, (1,)))[0] for split in SPLITS]
        return cls(
            np.hstack(cells).astype(np.uint16),
            np.clip(np.round(descriptors * CODE_SCALE), -127, 127).astype(np.int8),
            frames.astype(np.complex64).view(np.float32).astype(np.float16),
        )

    @staticmethod
    def fits(arrays: Mapping[str, np.ndarray]) -> bool:
        count = np.size(arrays.get("cells", ())) // len(SPLITS)
        return {name: (array.dtype, array.shape) for name, array in arrays.items()} == {
            "cells": (np.uint16, (count, len(SPLITS))),
            "codes": (np.int8, (count, LENGTH)),
            "frames": (np.float16, (count, 6)),
        }


class Neighbours(NamedTuple):
    queries: np.ndarray
    owners: np.ndarray
    frames: np.ndarray  # complex (N, 3)
    correlations: np.ndarray


@cache
def _codebook(split: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centres as columns. A last row, and a table by first stage, turn products into distances."""
    coarse, fine = learned()["coarse"], learned()[f"fine_{split}"]
    coarse_terms, fine_terms = ((centres**2).sum(axis=1) / 2 for centres in (coarse, fine))
    return np.vstack([coarse.T, -coarse_terms]), fine.T.copy(), fine_terms + coarse @ fine.T


def _take_best(scores: np.ndarray, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The column of each row's highest score and that score, then the next. Spoils the scores."""
    flat, rows = scores.ravel(), np.arange(0, scores.size, scores.shape[1])
    for _ in range(count):
        best = scores.argmax(axis=1)
        yield best, flat.take(at := rows + best)
        flat[at] = -np.inf


def nearest_cells(descriptors: np.ndarray, probing: Probing) -> tuple[np.ndarray, np.ndarray]:
    """(N, probes) numbers of cells, and how much further each is than the first."""
    coarse, fine, fine_terms = _codebook(probing.split)
    coarse_scores = np.concatenate([descriptors, np.ones_like(descriptors[:, :1])], axis=1) @ coarse
    fine_products = descriptors @ fine
    cells, nearness = [], []
    for (first, score), count in zip(
        _take_best(coarse_scores, len(probing.probes)), probing.probes
    ):
        scores = fine_terms.take(first, axis=0)
        for second, gain in _take_best(np.subtract(fine_products, scores, out=scores), count):
            cells.append(first * fine.shape[1] + second)
            nearness.append(score + gain)
    return np.array(cells).T, (nearness[0] - np.array(nearness)).T


class _Segment:
    """Features sorted by cell."""

    def __init__(
        self,
        parts: Sequence[tuple[Postings, np.ndarray]],
        dropped: Collection[int],
        probing: Probing | None,
    ) -> None:
        cells = np.concatenate([postings.cells for postings, _ in parts])
        owners = np.concatenate([owners for _, owners in parts])
        self.probing = probing or next(each for most, each in PROBINGS if len(cells) <= most)
        keys = cells[:, SPLITS.index(self.probing.split)].copy()
        order = np.argsort(keys, kind="stable")
        if dropped:
            order = order[~np.isin(owners, list(dropped))[order]]
        self.size, self.owners = len(order), owners[order]
        codes = np.zeros((self.size + WINDOW * MAX_WINDOWS, LENGTH), np.int8)  # zeros match nothing
        np.concatenate([p.codes for p, _ in parts]).take(order, 0, codes[: self.size], "clip")
        frames = np.concatenate([p.frames for p, _ in parts]).take(order, axis=0)
        self.postings = Postings(cells.take(order, axis=0), codes[: self.size], frames)
        # Element i is the window that starts at feature i.
        shape, window = (len(codes) - WINDOW + 1,), np.dtype((np.void, WINDOW * LENGTH))
        self._windows: np.ndarray = np.ndarray(shape, window, codes, strides=(LENGTH,))

        counts = np.bincount(keys[order], minlength=_codebook(self.probing.split)[2].size)
        self._spans = np.clip((counts + WINDOW * 3 // 4) // WINDOW, 1, MAX_WINDOWS)
        self._firsts = np.maximum(np.cumsum(counts) - (counts + self._spans * WINDOW) // 2, 0)

    def search(
        self, descriptors: np.ndarray, cells: np.ndarray, wanted: np.ndarray, floor: np.ndarray
    ) -> Neighbours:
        """Matches in the wanted cells that reach the floor, which the best of them raises."""
        spans = (self._spans.take(cells) * wanted).ravel()
        offsets = np.cumsum(spans) - spans
        starts = np.repeat(self._firsts.take(cells).ravel() - offsets * WINDOW, spans)
        starts += np.arange(0, len(starts) * WINDOW, WINDOW)
        queries = np.repeat(np.arange(cells.size) // cells.shape[1], spans)
        scaled = (descriptors * np.float32(1 / CODE_SCALE))[:, :, None]
        correlations = np.empty((len(starts), WINDOW, 1), np.float32)
        for first in range(0, len(starts), CHUNK):
            part = slice(first, first + CHUNK)
            codes = self._windows[starts[part]].view(np.int8).reshape(-1, WINDOW, LENGTH)
            np.matmul(codes.astype(np.float32), scaled.take(queries[part], 0), correlations[part])

        flat = correlations.ravel()
        best = np.maximum.reduceat(flat, offsets[:: cells.shape[1]] * WINDOW)
        np.maximum(best - TIE, floor, out=floor)
        hits = np.flatnonzero(correlations[..., 0] >= floor.take(queries)[:, None])
        window = hits // WINDOW
        at = starts[window] + (hits & (WINDOW - 1))
        frames = self.postings.frames.take(at, axis=0).astype(np.float32).view(np.complex64)
        return Neighbours(queries[window], self.owners[at], frames, flat[hits])


@dataclass(frozen=True, eq=False)
class Index:
    """Immutable, so a search never waits for a change; changes share what they leave alone."""

    segments: tuple[_Segment, ...] = ()  # the bulk, then the recent additions to a large bulk
    dropped: frozenset[int] = frozenset()  # forgotten owners whose features are still in the bulk

    def changed(self, added: Mapping[int, Postings], removed: Collection[int]) -> Index:
        parts = [(p, np.full(len(p.cells), owner, np.int32)) for owner, p in added.items()]
        dropped = self.dropped | set(removed)
        kept, merged = self.segments[:1], self.segments[1:]
        churn = sum(len(owners) for _, owners in parts) + sum(segment.size for segment in merged)
        churn += len(dropped) * TYPICAL_FEATURES
        if not kept or kept[0].size < max(LARGE, 8 * churn):
            kept, merged = (), self.segments
        parts = [(segment.postings, segment.owners) for segment in merged] + parts
        probing = kept[0].probing if kept else None  # so that a search finds its cells once
        segments = (*kept, _Segment(parts, dropped, probing)) if parts else kept
        return Index(tuple(s for s in segments if s.size), dropped if kept else frozenset())

    def search(self, descriptors: np.ndarray) -> Neighbours:
        """Each descriptor's best match and the near ties. Needs a descriptor and a feature."""
        probing = self.segments[0].probing
        cells, further = nearest_cells(descriptors, probing)
        wanted, floor = further <= probing.reach, np.full(len(cells), MIN_CORRELATION, np.float32)
        found = [segment.search(descriptors, cells, wanted, floor) for segment in self.segments]
        return found[0] if len(found) == 1 else Neighbours(*map(np.concatenate, zip(*found)))
