"""From steered samples to short unit vectors, whose dot product is a normalised correlation."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

LENGTH = 32
CODE_SCALE = 200  # unit descriptors to int8; few components pass 127 / 200
LEARNED = Path(__file__).with_name("learned.npz")


@cache
def learned() -> dict[str, np.ndarray]:
    """The constants that tools/train_descriptor.py makes."""
    with np.load(LEARNED) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays.files}


def describe(samples: np.ndarray, constants: Mapping[str, np.ndarray] | None = None) -> np.ndarray:
    """Descriptors (N, LENGTH) of samples (N, S): mixtures of the sizes of filter responses.

    The filters have the jet's matrix folded into them. There is no bias, so contrast only scales
    the output, and the normalisation removes it.
    """
    constants = constants or learned()
    responses = np.asarray(samples, np.float32) @ constants["filters"]
    values = np.abs(responses, out=responses) @ constants["mixing"]
    values /= np.sqrt(np.einsum("ij,ij->i", values, values))[:, None] + 1e-9
    return values


def encode(descriptors: np.ndarray) -> np.ndarray:
    return np.clip(np.round(descriptors * CODE_SCALE), -127, 127).astype(np.int8)
