"""Steered Gaussian derivatives: the jet of Yokono and Poggio (2004), sections 2 and 3.

A jet is linear in the steered patch. So the patch is sampled on a pattern that turns with the
corner's orientation, and one matrix turns the samples into all 180 responses.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from ...imaging.pyramid import Layers

WIDTHS = (1, 2, 4)
ORDERS = (1, 2, 3)
DIRECTIONS = np.exp(1j * np.pi * np.arange(4) / 4)
SITES = np.array([0, 5, 5j, -5, -5j])
# A slope of brightness that is so many octaves coarser than a corner is, to this share, the light.
SHADING_OCTAVES, SHADING_SHARE = 4, 0.8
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


def _slopes(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The (samples, 2) matrix that turns values at these points into their slope in x and y."""
    return np.stack([weights.real, weights.imag], 1).astype(np.float32) / float(
        points.real @ weights.real
    )


_GRID = np.array([x + 1j * y for x in range(-2, 3) for y in range(-2, 3) if abs(x * y) < 4])
_GRADIENT = _GRID * _gaussian(_GRID, (1 - SAMPLE_BLUR**2) ** 0.5)
_CROSS = 1.25 * np.array([1, 1j, -1, -1j])
_SLOPES = _slopes(_GRID, _GRADIENT)
_CROSS_SLOPES = SHADING_SHARE * _slopes(_CROSS * 2**SHADING_OCTAVES, _CROSS)
_CROSS_PLACER = _placer(_CROSS * 2**SHADING_OCTAVES, 2**SHADING_OCTAVES)
_RAMPS = np.stack([np.concatenate(PATTERNS).real, np.concatenate(PATTERNS).imag]).astype(np.float32)
_GRID_PLACERS = {width: _placer(_GRID * width, width) for width in WIDTHS}
_PLACERS = [_placer(pattern, width) for pattern, width in zip(PATTERNS, WIDTHS)]


def _placed(corners: np.ndarray, headings: np.ndarray | complex, placer: np.ndarray) -> np.ndarray:
    frames = np.empty((len(corners), 2), np.complex64)
    frames[:, 0], frames[:, 1] = corners, headings
    return (frames.view(np.float32) @ placer).reshape(len(corners), -1, 2)


def shading(layers: Layers, corners: np.ndarray) -> np.ndarray:
    """The slope of the light around each corner, in grey levels a pixel, as x + iy.

    Glare and uneven light are mostly such a slope, and on a faint object it outweighs the print.
    """
    values = layers.sample(SHADING_OCTAVES, _placed(corners, 1, _CROSS_PLACER))
    return (values @ _CROSS_SLOPES).view(np.complex64)[:, 0]


def orientations(
    layers: Layers, corners: np.ndarray, slopes: np.ndarray | int = 0, width: int = 4
) -> np.ndarray:
    """The direction of each corner's Gaussian gradient, less `slopes`, as a unit complex number."""
    values = layers.sample(WIDTHS.index(width), _placed(corners, 1, _GRID_PLACERS[width]))
    gradient = (values @ _SLOPES).view(np.complex64)[:, 0] - slopes * width + np.float32(1e-4)
    return gradient / np.abs(gradient)


def steered_samples(
    layers: Layers, corners: np.ndarray, headings: np.ndarray, slopes: np.ndarray | int = 0
) -> np.ndarray:
    """The (N, samples) grey values, less `slopes`, from which `jet_from_samples` makes jets."""
    rings = [layers.sample(k, _placed(corners, headings, each)) for k, each in enumerate(_PLACERS)]
    samples = np.hstack(rings).astype(np.float32)
    samples -= (slopes * headings.conj()).view(np.float32).reshape(-1, 2) @ _RAMPS
    return samples
