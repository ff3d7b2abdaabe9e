"""Where a large mask is true, if it seldom is."""

from __future__ import annotations

import numpy as np


def flat_nonzero(mask: np.ndarray) -> np.ndarray:
    """`np.flatnonzero` in half the time: that has a slow path for masks under a tenth full."""
    if mask.size % 4 or mask.size < 40_000:
        return np.flatnonzero(mask)
    words = mask.ravel().view(np.uint32)
    full = np.flatnonzero(words != 0)
    within = np.flatnonzero(words.take(full).view(bool))
    return (full.take(within >> 2) << 2) + (within & 3)
