"""From steered samples to short unit vectors, whose dot product is a normalised correlation."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import cv2
import numpy as np

LENGTH = 32
LEARNED = Path(__file__).with_name("learned.npz")


@cache
def learned() -> dict[str, np.ndarray]:
    """The constants that tools/train_descriptor.py makes."""
    with np.load(LEARNED) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays.files}


def describe(samples: np.ndarray) -> np.ndarray:
    """Descriptors (N, LENGTH) of samples (N, S).

    The first layer has the jet's matrix folded into it. No layer has a bias, so contrast only
    scales the output, and the normalisation removes it.
    """
    constants = learned()
    values = samples.astype(np.float32)
    for layer in ("layer_0", "layer_1"):
        values = values @ constants[layer]
        cv2.threshold(values, 0, 0, cv2.THRESH_TOZERO, values)
    values = values @ constants["layer_2"]
    values /= np.sqrt(np.einsum("ij,ij->i", values, values))[:, None] + 1e-9
    return values
