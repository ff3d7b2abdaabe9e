"""Places at which a model may lie, from the lines and regions of a frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...imaging.segments import Segments
from ...model.lines import LineModel
from .crossings import Chains, Quadruples, codes
from .invariants import key
from .regions import ANGLES, TURNS, Regions

# Budgets, which keep a frame's cost from growing with the library.
NEAREST_INVARIANTS = 8  # for each quadruple of the frame
MAX_PAIRS = 64
MAX_CHAIN_MATCHES = 3000
MAX_REGION_MATCHES = 600
SAME_SHAPE = 0.11  # root mean square difference of signatures, whose values are near 2

Hypotheses = tuple[np.ndarray, np.ndarray]  # N model numbers and Nx3x3 maps from their faces


@dataclass(frozen=True, eq=False)
class Index:
    """The groups of all models, each kind in one table."""

    lines: np.ndarray
    line_models: np.ndarray
    invariant_keys: np.ndarray  # sorted
    invariant_tolerances: np.ndarray
    invariant_lines: np.ndarray  # rows of `lines`
    chain_codes: np.ndarray  # sorted
    chain_bases: np.ndarray
    chain_models: np.ndarray
    region_bases: np.ndarray
    region_signatures: np.ndarray  # N x TURNS x TURNS: at every turn
    region_models: np.ndarray
    pair_regions: np.ndarray  # Nx2
    pair_offsets: np.ndarray
    pair_ratios: np.ndarray


@lru_cache(maxsize=2)
def index_of(models: tuple[LineModel, ...]) -> Index:
    """Built once for as long as the same models are searched."""

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(model, name) for model in models])

    def owners(name: str) -> np.ndarray:
        return np.repeat(np.arange(len(models)), [len(getattr(model, name)) for model in models])

    first_line = np.searchsorted(owners("lines"), owners("invariant_keys"))
    by_key, by_code = (
        np.argsort(joined(n), kind="stable") for n in ("invariant_keys", "chain_codes")
    )
    turned = (np.arange(TURNS) - np.arange(TURNS)[:, None]) % TURNS
    return Index(
        joined("lines"),
        owners("lines"),
        joined("invariant_keys")[by_key],
        joined("invariant_tolerances")[by_key],
        (joined("invariant_lines") + first_line[:, None])[by_key],
        joined("chain_codes")[by_code],
        joined("chain_bases")[by_code],
        owners("chain_codes")[by_code],
        joined("region_bases"),
        joined("region_signatures")[:, turned],
        owners("region_bases"),
        *_region_pairs(models),
    )


def from_cross_ratios(index: Index, segments: Segments, quadruples: Quadruples) -> Hypotheses:
    """Look up each cross ratio, and fit pairs of matches whose lines cross each other."""
    keys = key(quadruples.layout, codes(quadruples.polarity), quadruples.values)
    window = np.arange(NEAREST_INVARIANTS) - NEAREST_INVARIANTS // 2
    near = np.searchsorted(index.invariant_keys, keys)[:, None] + window
    near = near.clip(0, len(index.invariant_keys) - 1)
    errors = np.abs(index.invariant_keys[near] - keys[:, None]) / index.invariant_tolerances[near]
    row, column = np.nonzero(errors < 1)
    order = np.argsort(errors[row, column], kind="stable")
    row, column = row[order], column[order]
    seen, taught = quadruples.members[row], index.invariant_lines[near[row, column]]

    # Two matches agree when each names the other's base, in the frame and in the model alike.
    pairing, count = seen * len(index.lines) + taught, len(segments.half) * len(index.lines)
    offered = (pairing[:, :1] * count + pairing[:, 1:]).ravel()
    wanted = (pairing[:, 1:] * count + pairing[:, :1]).ravel()
    _, first, second = np.intersect1d(offered, wanted, return_indices=True)
    first, second = first[first < second] // 4, second[first < second] // 4
    # So do matches on two lines that end on the same two others.
    span = pairing[:, 1] * count + pairing[:, 4]
    by_span = np.argsort(span, kind="stable")
    leader = by_span[np.searchsorted(span[by_span], span)]
    led = np.flatnonzero((seen[leader, 0] != seen[:, 0]) & (taught[leader, 0] != taught[:, 0]))
    first, second = np.append(first, leader[led]), np.append(second, led)
    weight = segments.weight[seen].prod(1)
    best = np.argsort(-weight[first] * weight[second], kind="stable")[:MAX_PAIRS]
    seen, taught = (np.hstack([a[first[best]], a[second[best]]]) for a in (seen, taught))
    return index.line_models[taught[:, 0]], _fit_lines(segments, seen, index.lines[taught])


def _fit_lines(segments: Segments, seen: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """For each row of segments, the homography that lays the face's lines through their ends."""
    centre, scale = segments.middle[seen[:, 0]], 200.0  # for the conditioning
    ends = np.ones((*seen.shape, 2, 3))
    ends[..., :2] = (segments.ends[seen] - centre[:, None, None]) / scale
    rows = (lines[:, :, None, :, None] * ends[:, :, :, None]).reshape(-1, 2 * seen.shape[1], 9)
    face_from_local = np.linalg.eigh(rows.transpose(0, 2, 1) @ rows)[1][:, :, 0].reshape(-1, 3, 3)
    fitted = _adjugate(face_from_local)
    fitted[:, :2] = scale * fitted[:, :2] + centre[:, :, None] * fitted[:, 2:]
    return fitted


def _adjugate(matrices: np.ndarray) -> np.ndarray:
    """The inverses up to scale, which singular matrices have too."""
    return np.cross(matrices[:, [1, 2, 0]], matrices[:, [2, 0, 1]]).transpose(0, 2, 1)


def basis_of_lines(lines: np.ndarray) -> np.ndarray:
    """For Nx4x3 lines, the maps after which they are x = 0, y = 0, w = 0 and x + y + w = 0."""
    three = lines[:, :3].astype(float)
    return (lines[:, 3:] @ _adjugate(three)).transpose(0, 2, 1) * three


def from_chains(index: Index, segments: Segments, chains: Chains) -> Hypotheses:
    """Pair the frame's chains, cleanest first, with all taught ones of the same code."""
    order = np.argsort(-segments.weight[chains.members].prod(1), kind="stable")
    code = codes(chains.traits[order])
    start, stop = np.searchsorted(index.chain_codes, [code, code + 1])
    counts = (stop - start) * (np.cumsum(stop - start) - (stop - start) < MAX_CHAIN_MATCHES)
    seen = np.repeat(np.arange(len(code)), counts)
    taught = np.arange(len(seen)) + (stop - np.cumsum(counts))[seen]
    from_basis = _adjugate(basis_of_lines(segments.lines[chains.members[order]]))
    return index.chain_models[taught], from_basis[seen] @ index.chain_bases[taught]


def from_regions(index: Index, regions: Regions) -> Hypotheses:
    """Match regions of like shape. The turn comes from a neighbour, or else from the shape."""
    taught, seen = index.region_signatures, regions.signatures
    squared = (taught**2).sum(2)[..., None] + (seen**2).sum(1) - 2 * taught @ seen.T
    errors = np.sqrt(np.maximum(squared, 0) / TURNS).transpose(2, 0, 1)  # seen, taught, turn
    alike = errors.min(2) < SAME_SHAPE

    offsets, ratios = regions.pairs()
    found, pair = np.nonzero(alike[:, index.pair_regions[:, 0]])
    turns = offsets[found] / index.pair_offsets[pair, None]
    misfit = (
        np.abs(np.abs(turns) - 1) / 0.2
        + np.abs(ratios[found] - index.pair_ratios[pair, None]) / 0.8
    )
    row, neighbour = np.nonzero((misfit < 1) & alike[:, index.pair_regions[pair, 1]].T)
    best = np.argsort(misfit[row, neighbour], kind="stable")[: MAX_REGION_MATCHES // 2]
    row, neighbour = row[best], neighbour[best]
    paired = found[row], index.pair_regions[pair[row], 0], turns[row, neighbour]

    found, region, turn = np.nonzero(
        errors < np.minimum(SAME_SHAPE, errors.min(2, keepdims=True) + 0.025)
    )
    alone = found, region, np.exp(1j * ANGLES[turn])
    found, region, turn = (np.append(*both)[:MAX_REGION_MATCHES] for both in zip(paired, alone))
    maps = np.zeros((len(turn), 9))
    maps[:, [0, 1, 3, 4]], maps[:, 8] = (
        np.stack([turn.real, -turn.imag, turn.imag, turn.real], 1),
        1,
    )
    maps = regions.from_unit[found] @ maps.reshape(-1, 3, 3) @ index.region_bases[region]
    return index.region_models[region], maps


def _region_pairs(models: tuple[LineModel, ...]) -> tuple[np.ndarray, ...]:
    rows, start = [], 0
    for model in models:
        offsets, ratios = Regions(
            np.linalg.inv(model.region_bases), model.region_signatures
        ).pairs()
        apart = np.abs(offsets) > 2  # beyond the first one's outline, so that the turn is sure
        rows.append((np.argwhere(apart) + start, offsets[apart], ratios[apart]))
        start += len(offsets)
    return tuple(np.concatenate(column) for column in zip(*rows))


def concatenate(parts: Sequence[Hypotheses]) -> Hypotheses:
    """Several sets of hypotheses as one."""
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
