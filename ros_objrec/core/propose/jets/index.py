"""One inverted file over the features of all objects.

A query reads the signatures in the cells near it. Only the few features whose signature is close
to its own are compared in full.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .cells import SHAPES, Probes, codebook
from .descriptor import CODE_SCALE, LENGTH, describe, encode
from .signatures import count_bits, project, signatures
from .sparse import flat_nonzero
from .virtual_views import ViewFeatures

BLOCK = 32  # signatures that are read together
CHUNK = 1024  # blocks or features that are handled at a time, to stay in the processor's cache
RINGS = 12  # steps of distance in which a query's cells are opened
_EARLIER_RINGS = np.triu(np.ones((RINGS, RINGS)), 1)
LARGE = 200_000  # features, from which additions no longer rewrite the whole
TYPICAL_FEATURES = 3000  # of one view

# There is no ratio test, which would discard what views, copies and look-alikes share. A match is
# measured against what chance reaches, and that grows with the log of the features near the query.
CROWDING = 0.04
MIN_LEAD = -0.02


class Probing(NamedTuple):
    """Where a query looks."""

    beam: int  # coarse centres whose cells it considers
    reach: float  # by how much a cell may be less near than the nearest
    blocks: int  # it opens no further ring of cells once it has read so many
    bits: int  # the most by which a signature may differ from its own
    chance: float  # a typical best correlation of a corner that is on no object, without crowding


# How libraries of up to so many features are searched. Each tier has its own codebook.
TIERS = (
    (80_000, Probing(3, 0.06, 3, 21, 0.65)),
    (700_000, Probing(4, 0.08, 14, 22, 0.645)),
    (np.inf, Probing(4, 0.08, 24, 22, 0.655)),
)


class Postings(NamedTuple):
    """Model features as they are stored."""

    cells: np.ndarray  # uint16 (N, 3): under each codebook
    codes: np.ndarray  # int8 (N, LENGTH)
    frames: np.ndarray  # float16 (N, 6): the complex place, scale and tilt of ViewFeatures

    @classmethod
    def of(cls, features: ViewFeatures) -> Postings:
        descriptors = describe(features.samples)
        frames = np.stack([features.places, features.scales, features.tilts], axis=1)
        cells = [codebook(number).homes(descriptors) for number in range(len(SHAPES))]
        return cls(
            np.stack(cells, axis=1).astype(np.uint16),
            encode(descriptors),
            frames.astype(np.complex64).view(np.float32).astype(np.float16),
        )

    @staticmethod
    def fits(arrays: Mapping[str, np.ndarray]) -> bool:
        count = np.size(arrays.get("cells", ())) // len(SHAPES)
        return {name: (array.dtype, array.shape) for name, array in arrays.items()} == {
            "cells": (np.uint16, (count, len(SHAPES))),
            "codes": (np.int8, (count, LENGTH)),
            "frames": (np.float16, (count, 6)),
        }


class Neighbours(NamedTuple):
    queries: np.ndarray
    owners: np.ndarray
    frames: np.ndarray  # complex (N, 3)
    leads: np.ndarray  # of the correlation, over the best that chance would typically give


class _Segment:
    """Features in the order added, and their signatures by cell, padded to whole blocks."""

    def __init__(
        self, parts: list[tuple[Postings, np.ndarray]], dropped: Collection[int], tier: int | None
    ) -> None:
        """It empties `parts`, so that each is freed once it is copied."""
        count, gone = sum(len(owners) for _, owners in parts), list(dropped)
        columns = [
            np.empty((count, *each.shape[1:]), each.dtype) for each in (*parts[0][0], parts[0][1])
        ]
        self.size = 0
        parts.reverse()
        while parts:
            postings, owners = parts.pop()
            kept = np.flatnonzero(~np.isin(owners, gone)) if gone else slice(None)
            for column, part in zip(columns, (*postings, owners)):
                rows = part[kept]
                column[self.size : self.size + len(rows)] = rows
            self.size += len(rows)
        cells, codes, frames, self.owners = (column[: self.size] for column in columns)
        self.postings = Postings(cells, codes, frames)
        self.tier = sum(self.size > most for most, _ in TIERS) if tier is None else tier

        book, keys = codebook(self.tier), cells[:, self.tier].copy()
        self._by_cell = np.argsort(keys, kind="stable").astype(np.int32)
        counts = np.bincount(keys, minlength=book.size)
        self.spans, self._ends = -(-counts // BLOCK), np.cumsum(counts)
        self._first_blocks = np.cumsum(self.spans) - self.spans
        self._gaps = self._first_blocks * BLOCK - (self._ends - counts)  # the padding before a cell
        self._signatures = np.zeros((self.spans.sum(), BLOCK), np.uint64)
        for first in range(0, self.size, CHUNK):
            chunk = self._by_cell[first : first + CHUNK]
            own = keys.take(chunk)
            bits = signatures(project(codes.take(chunk, 0)), book.projections.take(own, axis=0))
            self._signatures.put(self._gaps.take(own) + np.arange(first, first + len(own)), bits)

    def sift(
        self, probes: Probes, own: np.ndarray, probing: Probing
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a query and a feature whose signature is close to the probe's `own`."""
        queries, cells = probes
        spans = np.minimum(self.spans.take(cells), 2 * probing.blocks)
        probe = np.arange(len(cells)).repeat(spans)
        blocks = (self._first_blocks.take(cells) + spans - np.cumsum(spans)).take(probe)
        blocks += np.arange(len(blocks))
        own, close = own.take(probe, axis=0), np.empty((len(blocks), BLOCK), bool)
        for first in range(0, len(blocks), CHUNK):
            part = slice(first, first + CHUNK)
            differences = self._signatures.take(blocks[part], axis=0)
            differences ^= own[part]
            np.less_equal(count_bits(differences), probing.bits, out=close[part])
        hits = flat_nonzero(close)
        read = hits // BLOCK
        probe = probe.take(read)
        features = (blocks.take(read) - read) * BLOCK + hits - self._gaps.take(cells).take(probe)
        real = np.flatnonzero(features < self._ends.take(cells).take(probe))
        return queries.take(probe.take(real)), self._by_cell.take(features.take(real))

    def neighbours(
        self, descriptors: np.ndarray, chance: np.ndarray, queries: np.ndarray, features: np.ndarray
    ) -> Neighbours:
        """The pairs that correlate about as well as `chance` says for each query, or better."""
        products = np.empty(len(queries), np.float32)
        for first in range(0, len(queries), CHUNK):
            part = slice(first, first + CHUNK)
            codes = self.postings.codes.take(features[part], axis=0).astype(np.float32)
            np.einsum("ij,ij->i", codes, descriptors.take(queries[part], 0), out=products[part])
        leads = products / CODE_SCALE - chance.take(queries)
        kept = np.flatnonzero(leads > MIN_LEAD)
        at = features.take(kept)
        frames = self.postings.frames.take(at, axis=0).astype(np.float32).view(np.complex64)
        return Neighbours(queries.take(kept), self.owners.take(at), frames, leads.take(kept))


@dataclass(frozen=True, eq=False)
class Index:
    """Immutable, so a search never waits for a change; changes share what they leave alone."""

    segments: tuple[_Segment, ...] = ()  # the bulk, then the recent additions to a large bulk
    dropped: frozenset[int] = frozenset()  # forgotten owners whose features are still in the bulk

    def changed(self, added: dict[int, Postings], removed: Collection[int]) -> Index:
        """It empties `added`."""
        parts = [(p, np.broadcast_to(np.int32(owner), len(p.cells))) for owner, p in added.items()]
        added.clear()
        dropped = self.dropped | set(removed)
        kept, merged = self.segments[:1], self.segments[1:]
        churn = sum(len(owners) for _, owners in parts) + sum(segment.size for segment in merged)
        churn += len(dropped) * TYPICAL_FEATURES
        if not kept or kept[0].size < max(LARGE, 8 * churn):
            kept, merged = (), self.segments
        parts = [(segment.postings, segment.owners) for segment in merged] + parts
        tier = kept[0].tier if kept else None  # so that a search finds its cells once
        segments = (*kept, _Segment(parts, dropped, tier)) if parts else kept
        return Index(tuple(s for s in segments if s.size), dropped if kept else frozenset())

    def search(self, descriptors: np.ndarray) -> Neighbours:
        """The features that correlate well with each descriptor. Needs one of each."""
        bulk = self.segments[0]
        probing, book = TIERS[bulk.tier][1], codebook(bulk.tier)
        probes, distances = book.near(descriptors, probing.beam, probing.reach)
        probes = _affordable(probes, distances, bulk.spans.take(probes.cells), probing.blocks)
        projections = project(encode(descriptors)).take(probes.queries, axis=0)
        own = signatures(projections, book.projections.take(probes.cells, axis=0))
        pairs = [segment.sift(probes, own, probing) for segment in self.segments]
        crowds = sum(np.bincount(queries, minlength=len(descriptors)) for queries, _ in pairs)
        chance = (probing.chance + CROWDING * np.log(crowds + 2)).astype(np.float32)
        found = [s.neighbours(descriptors, chance, *pair) for s, pair in zip(self.segments, pairs)]
        return found[0] if len(found) == 1 else Neighbours(*map(np.concatenate, zip(*found)))


def _affordable(probes: Probes, distances: np.ndarray, costs: np.ndarray, budget: int) -> Probes:
    """Each query's nearest rings of cells. One in a crowded region gets no more than another."""
    rings = probes.queries * RINGS + (distances * RINGS).astype(np.intp)
    spent = np.bincount(rings, costs, (probes.queries.max() + 1) * RINGS).reshape(-1, RINGS)
    kept = np.flatnonzero((spent @ _EARLIER_RINGS).take(rings) < budget)
    return Probes(probes.queries.take(kept), probes.cells.take(kept))
