"""The light on a solid. Shading and highlights go by the normal, which print does not."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np

from ..geometry.surface import Surface
from ..model.reference import Reference
from ..pyramid import to_grey

BINS = 48  # along each axis of the normals that face the taught camera
FEW = 3.0  # pixels that a bin needs before its mean is believed
OUTLYING = (30.0, 0)  # grey levels from the mean of its bin at which a pixel is taken for a cover


@lru_cache(maxsize=32)
def _bins(reference: Reference, surface: Surface) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's bin, and its taught brightness."""
    normals = surface.lookup(surface.planes()[0], reference.places)[..., :3]
    across = normals @ surface.object_from_camera[:3, :2].astype(np.float32)
    x, y = ((across + 1) * (BINS / 2)).clip(0, BINS - 1).astype(np.intp).transpose(2, 0, 1)
    grey = cv2.GaussianBlur(to_grey(reference.picture), (0, 0), 0.6).astype(np.float32)
    return (y * BINS + x).ravel(), grey.ravel()


def sheen(
    reference: Reference, surface: Surface, grey: np.ndarray, trust: np.ndarray
) -> np.ndarray:
    """How much brighter than the picture's the frame's light makes each pixel, but for a gain.

    `trust` has half the resolution, and is high where the print is the same.
    """
    bins, taught = _bins(reference, surface)
    seen = grey.ravel().astype(np.float32)
    weights = trust = cv2.resize(trust, grey.shape[::-1]).ravel()
    residuals = seen - taught * ((trust @ seen + 1) / (trust @ taught + 1))
    for tolerance in OUTLYING:
        sums = np.dstack(
            [np.bincount(bins, each, BINS**2) for each in (weights * residuals, weights)]
        )
        total, count = cv2.split(cv2.GaussianBlur(sums.reshape(BINS, BINS, 2), (3, 3), 0))
        light = (total / (count + FEW)).astype(np.float32).take(bins)
        if tolerance:
            weights = trust / (1 + np.square((residuals - light) / tolerance))
    return light.reshape(grey.shape)
