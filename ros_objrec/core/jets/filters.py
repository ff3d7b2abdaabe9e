"""Steered Gaussian derivatives: the jet of Yokono and Poggio (2004), sections 2 and 3.

A jet is linear in the steered patch. So the patch is sampled on a pattern that turns with the
corner's orientation, and one matrix turns the samples into all 180 responses.
"""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

from ..pyramid import Pyramid

WIDTHS = (1, 2, 4)
ORDERS = (1, 2, 3)
DIRECTIONS = np.exp(1j * np.pi * np.arange(4) / 4)
SITES = np.array([0, 5, 5j, -5, -5j])
SAMPLE_BLUR = 0.75  # the Gaussian width of an interpolated pyramid sample, in its octave's pixels


def _lattice(spacing: float, reach: float) -> np.ndarray:
    """The points of a square lattice that lie within `reach` of a site."""
    steps = np.arange(-8, 9) * spacing
    points = (steps + 1j * steps[:, None]).ravel()
    return points[np.abs(points[:, None] - SITES).min(axis=1) <= reach]


# Each width reads the octave whose blur it needs, so wide filters take few samples.
PATTERNS = (_lattice(1.25, 2.6), _lattice(2.5, 5.0), _lattice(5.0, 10.0))


def _gaussian(points: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-(np.abs(points) ** 2) / (2 * width**2)) / (2 * np.pi * width**2)


def derivative(points: np.ndarray, width: float, order: int, direction: complex) -> np.ndarray:
    """The scale-normalised filter that gives a Gaussian derivative along `direction`."""
    along = (points * np.conj(direction)).real / width
    return np.polynomial.HermiteE.basis(order)(along) * _gaussian(points, width)


@cache
def jet_from_samples() -> np.ndarray:
    """The (samples, 180) matrix; responses are ordered by site, width, order and direction."""
    steps = np.arange(-24, 24.5, 0.5)
    plane = (steps + 1j * steps[:, None]).reshape(-1, 1)
    footprints = np.hstack(
        [_gaussian(plane - p, SAMPLE_BLUR * w) for p, w in zip(PATTERNS, WIDTHS)]
    )
    filters = np.hstack(
        [
            derivative(plane - site, width, order, direction)
            for site in SITES
            for width in WIDTHS
            for order in ORDERS
            for direction in DIRECTIONS
        ]
    )
    weights = np.linalg.lstsq(footprints, filters, rcond=1e-2)[0]
    return (weights - weights.mean(axis=0)).astype(np.float32)  # blind to brightness


def _placer(pattern: np.ndarray, width: int) -> np.ndarray:
    """The matrix that maps rows of (x, y, cos, sin) to the steered pattern's x0, y0, x1, ...

    The result is in the pixels of the octave that the width reads.
    """
    ones = np.ones_like(pattern)
    rows = np.array([ones, 1j * ones, pattern, 1j * pattern]) / width
    return rows.astype(np.complex64).view(np.float32)


_GRID = np.array([x + 1j * y for x in range(-2, 3) for y in range(-2, 3) if abs(x * y) < 4])
_GRADIENT = _GRID * _gaussian(_GRID, (1 - SAMPLE_BLUR**2) ** 0.5)
_SLOPES = np.stack([_GRADIENT.real, _GRADIENT.imag], axis=1).astype(np.float32)
_GRID_PLACERS = {width: _placer(_GRID * width, width) for width in WIDTHS}
_PLACERS = [_placer(pattern, width) for pattern, width in zip(PATTERNS, WIDTHS)]


def _frames(corners: np.ndarray, headings: np.ndarray | complex) -> np.ndarray:
    frames = np.empty((len(corners), 2), np.complex64)
    frames[:, 0], frames[:, 1] = corners, headings
    return frames.view(np.float32)


def orientations(pyramid: Pyramid, octave: int, corners: np.ndarray, width: int = 4) -> np.ndarray:
    """The direction of the Gaussian gradient at each corner, as a unit complex number."""
    points = (_frames(corners, 1) @ _GRID_PLACERS[width]).reshape(len(corners), -1, 2)
    values = pyramid.sample(octave + WIDTHS.index(width), points).astype(np.float32)
    gradient = (values @ _SLOPES).view(np.complex64)[:, 0] + np.float32(1e-3)
    return gradient / np.abs(gradient)


def steered_samples(
    pyramid: Pyramid, octave: int, corners: np.ndarray, headings: np.ndarray
) -> np.ndarray:
    """The (N, samples) grey values from which `jet_from_samples` makes jets."""
    frames = _frames(corners, headings)
    return cv2.hconcat(
        [
            pyramid.sample(octave + step, (frames @ placer).reshape(len(frames), -1, 2))
            for step, placer in enumerate(_PLACERS)
        ]
    )
