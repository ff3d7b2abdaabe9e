"""64 bits that say in which direction a descriptor lies from the centre of a cell.

Two descriptors that correlate well differ in few of them, and others of that cell in about half.
"""

from __future__ import annotations

from functools import reduce

import numpy as np

from .descriptor import LENGTH

# A descriptor's own axes, and as many that are equally far from all of those.
_HADAMARD = reduce(np.kron, [np.array([[1, 1], [1, -1]]) / 2**0.5] * (LENGTH.bit_length() - 1))
_AXES = np.hstack([np.eye(LENGTH), _HADAMARD]).astype(np.float32)


def project(codes: np.ndarray) -> np.ndarray:
    """Codes (N, LENGTH) on the 64 axes."""
    return (codes.astype(np.float32) @ _AXES).astype(np.int16)


def signatures(projections: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(N, 1) uint64, from the projections of N codes and of their centres."""
    return np.packbits(projections > centres).view(np.uint64)[:, None]


def _count_by_halves(words: np.ndarray) -> np.ndarray:
    """NumPy 2's `bitwise_count`, for NumPy 1. It spoils the words."""
    every = np.uint64(0x0101010101010101)
    words -= (words >> 1) & (every * np.uint64(0x55))
    pairs = every * np.uint64(0x33)
    words = (words & pairs) + ((words >> 2) & pairs)
    words += words >> 4
    words &= every * np.uint64(0x0F)
    words *= every
    return (words >> 56).astype(np.uint8)


count_bits = getattr(np, "bitwise_count", _count_by_halves)
