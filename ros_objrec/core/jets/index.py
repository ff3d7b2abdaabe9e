"""One inverted file over the features of all objects.

Cells come from a fixed two-stage codebook, so a feature's cell is known when it is learned and
never changes. Features lie sorted by cell, and cells that are next to each other are alike: in a
small library, where most cells are empty, a query simply reads on into the neighbouring ones.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from .descriptor import describe, learned
from .virtual_views import ViewFeatures

CODE_SCALE = 200  # unit descriptors to int8; few components pass 127 / 200
BLOCK = 16  # features that are read together
MIN_BLOCKS = 2
MAX_BLOCKS = 16  # a cell this crowded says little about any one object
CHUNK = 512  # blocks compared at a time, to stay in the processor's cache
PA = 2
PB = 2
LARGE = 200_000  # features, from which cells are full enough to probe several

MIN_CORRELATION = 0.62
# There is no ratio test. Near ties all count: they are other views, copies or look-alikes.
TIE = 0.04


class Postings(NamedTuple):
    """Model features as they are stored."""

    cells: np.ndarray  # uint16
    codes: np.ndarray  # int8 (N, 32)
    frames: np.ndarray  # float16 (N, 6): the complex place, scale and tilt of ViewFeatures

    @classmethod
    def of(cls, features: ViewFeatures) -> Postings:
        descriptors = describe(features.samples)
        frames = np.stack([features.places, features.scales, features.tilts], axis=1)
        return cls(
            nearest_cells(descriptors, 1, 1)[:, 0].astype(np.uint16),
            np.clip(np.round(descriptors * CODE_SCALE), -127, 127).astype(np.int8),
            frames.astype(np.complex64).view(np.float32).astype(np.float16),
        )

    @staticmethod
    def fits(arrays: Mapping[str, np.ndarray]) -> bool:
        count = arrays["cells"].size if "cells" in arrays else 0
        layout = {name: (array.dtype.name, array.shape) for name, array in arrays.items()}
        return layout == {
            "cells": ("uint16", (count,)),
            "codes": ("int8", (count, 32)),
            "frames": ("float16", (count, 6)),
        }


class Neighbours(NamedTuple):
    queries: np.ndarray
    owners: np.ndarray
    frames: np.ndarray  # complex (N, 3)
    correlations: np.ndarray


@cache
def _codebook() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Centres as columns, each stage with the terms that turn products into distances."""
    coarse, fine = learned()["coarse"], learned()["fine"]
    coarse_terms, fine_terms = ((centres**2).sum(axis=1) / 2 for centres in (coarse, fine))
    return coarse.T.copy(), coarse_terms, fine.T.copy(), fine_terms + coarse @ fine.T


def _take_best(scores: np.ndarray, count: int) -> list[np.ndarray]:
    """The columns of each row's highest scores, which it overwrites."""
    best = [scores.argmax(axis=1)]
    while len(best) < count:
        scores[np.arange(len(scores)), best[-1]] = -np.inf
        best.append(scores.argmax(axis=1))
    return best


def nearest_cells(descriptors: np.ndarray, coarse_probes: int, fine_probes: int) -> np.ndarray:
    coarse, coarse_terms, fine, fine_terms = _codebook()
    coarse_scores, fine_products = descriptors @ coarse, descriptors @ fine
    coarse_scores -= coarse_terms
    cells = []
    for first in _take_best(coarse_scores, coarse_probes):
        scores = fine_terms.take(first, axis=0)
        np.subtract(fine_products, scores, out=scores)
        cells += [first * fine.shape[1] + second for second in _take_best(scores, fine_probes)]
    return np.stack(cells, axis=1)


class _Segment:
    """Features sorted by cell."""

    def __init__(self, parts: Sequence[tuple[Postings, np.ndarray]], dropped: Collection[int] = ()) -> None:
        cells = np.concatenate([postings.cells for postings, _ in parts])
        owners = np.concatenate([owners for _, owners in parts])
        order = np.argsort(cells, kind="stable")
        if dropped:
            order = order[~np.isin(owners, list(dropped))[order]]
        self.size = len(order)
        self.owners = owners[order]
        cells = cells[order]
        codes = np.zeros((-(-self.size // BLOCK) * BLOCK + BLOCK * MIN_BLOCKS, parts[0][0].codes.shape[1]), np.int8)
        np.concatenate([p.codes for p, _ in parts]).take(order, 0, codes[: self.size], "clip")
        frames = np.concatenate([p.frames for p, _ in parts]).take(order, axis=0)
        self.postings = Postings(cells, codes[: self.size], frames)
        self.blocks = codes.reshape(-1, BLOCK, codes.shape[1])

        counts = np.bincount(cells, minlength=_codebook()[3].size)
        ends = np.cumsum(counts)
        spans = np.clip((counts + BLOCK + BLOCK // 2) // BLOCK, MIN_BLOCKS, MAX_BLOCKS)
        firsts = (2 * ends - counts - (spans - 1) * BLOCK) // (2 * BLOCK)
        self.spans = spans.astype(np.int32)
        self.firsts = np.clip(firsts, 0, len(self.blocks) - spans).astype(np.int32)

    def compare(self, descriptors: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, ...]:
        """The query, block and correlations (BLOCK wide) of each block that is read, and each query's best."""
        spans = self.spans[cells].ravel()
        starts = np.cumsum(spans) - spans
        blocks = np.repeat(self.firsts[cells].ravel() - starts, spans)
        blocks += np.arange(len(blocks))
        queries = np.repeat(np.arange(cells.size) // cells.shape[1], spans)
        scaled = (descriptors / CODE_SCALE)[:, :, None]
        correlations = np.empty((len(blocks), BLOCK, 1), np.float32)
        for start in range(0, len(blocks), CHUNK):
            part = slice(start, start + CHUNK)
            codes = self.blocks.take(blocks[part], axis=0).astype(np.float32)
            np.matmul(codes, scaled.take(queries[part], axis=0), out=correlations[part])
        best = np.maximum.reduceat(correlations.ravel(), starts[:: cells.shape[1]] * BLOCK)
        return queries, blocks, correlations[..., 0], best


@dataclass(frozen=True, eq=False)
class Index:
    """Immutable, so a search never waits for a change; changes share what they leave alone."""

    segments: tuple[_Segment, ...] = ()  # the bulk, then the recent additions to a large bulk
    dropped: frozenset[int] = frozenset()  # forgotten owners whose features are still in the bulk

    def changed(self, added: Mapping[int, Postings], removed: Collection[int]) -> Index:
        parts = [(p, np.full(len(p.cells), owner, np.int32)) for owner, p in added.items()]
        dropped = self.dropped | set(removed)
        kept, merged = self.segments[:1], self.segments[1:]
        fresh = sum(len(owners) for _, owners in parts) + sum(s.size for s in merged)
        stale = len(dropped) * 3000
        if not kept or kept[0].size < max(LARGE, 8 * (fresh + stale)):
            kept, merged = (), self.segments
        parts = [(segment.postings, segment.owners) for segment in merged] + parts
        segments = (*kept, _Segment(parts, dropped)) if parts else kept
        return Index(tuple(s for s in segments if s.size), dropped if kept else frozenset())

    def search(self, descriptors: np.ndarray) -> Neighbours:
        """Each descriptor's best match and the near ties. Needs a descriptor and a feature."""
        fine_probes = PB if self.segments[0].size > 4 * LARGE else 1
        cells = nearest_cells(descriptors, PA, fine_probes)
        compared = [
            segment.compare(descriptors, cells if segment.size > 4 * LARGE else cells[:, ::fine_probes])
            for segment in self.segments
        ]
        floor = np.maximum(np.max([best for *_, best in compared], axis=0) - TIE, MIN_CORRELATION)
        found = []
        for segment, (queries, blocks, correlations, _) in zip(self.segments, compared):
            hits = np.flatnonzero(correlations >= floor[queries, None])
            row, column = np.divmod(hits, BLOCK)
            at = blocks[row] * BLOCK + column
            frames = segment.postings.frames.take(at, axis=0).astype(np.float32).view(np.complex64)
            found.append((queries[row], segment.owners[at], frames, correlations.ravel()[hits]))
        return Neighbours(*(np.concatenate(column) for column in zip(*found)))
