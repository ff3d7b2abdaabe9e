"""The features of a taught picture, gathered over simulated distances and tilts."""

from __future__ import annotations

import os
from typing import NamedTuple

import cv2
import numpy as np

from ..pyramid import Pyramid, to_grey
from ..view import View
from .features import Features, extract
from .filters import orientations

# Sizes are the square root of the area in pixels. Their octaves give scales a factor √2 apart.
TOP_SIZES = eval(os.environ.get("TOP", "(256, 181)"))
SMALLEST_SIZE = 30
TILTS = eval(os.environ.get("TILTS", "((1.0, 1), (1.55, 4), (2.5, 7))"))  # foreshortening, and in how many directions
BACKDROP = 110  # the likeliest grey behind an object
MARGIN = 16
CPV = float(os.environ.get("CPV", 0.55))

# Turns and scales of the stability test, and the error that it lets pass: the paper's 15 degrees.
STABILITY_TRIALS = ((0.6, 2**-0.25), (2.0, 2**0.25), (4.2, 2**-0.125))
STABLE_COSINE = np.cos(np.radians(15))


class ViewFeatures(NamedTuple):
    """Model features. A face offset z lies at `scales * z + tilts * conj(z)` in a feature's axes."""

    places: np.ndarray  # complex face coordinates
    scales: np.ndarray
    tilts: np.ndarray
    samples: np.ndarray
    stable: np.ndarray  # the orientation held in most rotated and rescaled copies


def view_features(view: View) -> ViewFeatures:
    grey = to_grey(view.picture)
    alpha = view.picture[..., 3] if view.picture.shape[2] == 4 else np.full_like(grey, 255)
    grey = np.where(alpha > 127, grey, np.uint8(BACKDROP))
    parts = []
    for top in TOP_SIZES:
        for tilt, directions in TILTS:
            # Steep views are seldom large, and would be most of the work.
            size = top / 2 if tilt > 2 and top == TOP_SIZES[0] else top
            extent = np.maximum(np.round(2 * view.shape.half_extent * size * tilt**0.5), 2)
            columns, rows = int(extent[0]), int(extent[1])
            resized = cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA)
            face_from_resized = view.shape.face_from_pixels(columns, rows)
            for direction in range(directions):
                angle = np.pi * (direction + (top != TOP_SIZES[0]) / 2 * (tilt > 1)) / directions
                image, image_from_resized = _foreshorten(resized, angle, tilt)
                face_from_image = face_from_resized @ np.linalg.inv(image_from_resized)
                mask_from_image = np.linalg.inv(view.shape.face_from_pixels(*alpha.shape[::-1])) @ face_from_image
                parts.append(_describe(image, face_from_image, size, alpha, mask_from_image))
    return ViewFeatures(*(np.concatenate(column) for column in zip(*parts)))


def _fitted(linear: np.ndarray, image: np.ndarray, margin: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    """The 3x3 map with this linear part that puts the image on a canvas, and the canvas's size."""
    centre = (np.array(image.shape[::-1]) - 1) / 2
    half = np.ceil(np.abs(linear) @ centre + margin)
    mapping = np.eye(3)
    mapping[:2, :2], mapping[:2, 2] = linear, half - linear @ centre
    return mapping, (int(2 * half[0]), int(2 * half[1]))


def _rotation(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _foreshorten(image: np.ndarray, angle: float, tilt: float) -> tuple[np.ndarray, np.ndarray]:
    """The image turned by `angle` and squeezed in y, with the map from old to new pixels."""
    turn, (columns, rows) = _fitted(_rotation(angle), image, MARGIN * np.array([1, tilt]))
    turned = cv2.warpAffine(image, turn[:2], (columns, rows), borderValue=(BACKDROP,))
    squeezed_rows = round(rows / tilt)
    squeeze = squeezed_rows / rows
    smooth = cv2.GaussianBlur(turned, (1, 5), 0, sigmaY=0.45 * tilt)
    squeezed = cv2.resize(smooth, (columns, squeezed_rows))
    return squeezed, np.array([[1, 0, 0], [0, squeeze, (squeeze - 1) / 2], [0, 0, 1]]) @ turn


def _describe(
    image: np.ndarray, face_from_image: np.ndarray, size: float, alpha: np.ndarray, alpha_from_image: np.ndarray
) -> ViewFeatures:
    pyramid, parts = Pyramid(image), []
    for octave in range(int(np.log2(size / SMALLEST_SIZE)) + 1):
        half = 2 ** (octave + 1)
        mask = cv2.warpAffine(
            alpha,
            (alpha_from_image * [half, half, 1])[:2],
            pyramid[octave + 1].shape[::-1],
            flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
        )
        parts.append(extract(pyramid, octave, round(CPV * size / 2**octave), mask))
    features = Features.join(parts)
    (a, b), (c, d) = np.linalg.inv(face_from_image[:2, :2])
    x, y = face_from_image[:2] @ [features.points.real, features.points.imag, np.ones(len(features.points))]
    return ViewFeatures(
        x + 1j * y,
        complex(a + d, c - b) / 2 / features.axes,
        complex(a - d, c + b) / 2 / features.axes,
        features.samples,
        _stable(pyramid, parts),
    )


def _stable(pyramid: Pyramid, octaves: list[Features]) -> np.ndarray:
    """The paper's selection: whose orientation survives rotating and rescaling the view?"""
    votes = []
    for angle, scale in STABILITY_TRIALS:
        # The widest gradient sees nothing that the half-size image lacks.
        mapping, size = _fitted(scale * _rotation(angle), pyramid[1], np.zeros(2))
        copy = Pyramid(cv2.warpAffine(pyramid[1], mapping[:2], size, borderValue=(BACKDROP,)))
        turn, shift = scale * np.exp(1j * angle), 2 * complex(*mapping[:2, 2])
        agreement = [np.empty(0)]
        for octave, features in enumerate(octaves):
            if len(features.points):
                moved = ((features.points * turn + shift) / 2**octave).astype(np.complex64)
                change = orientations(copy, octave - 1, moved) / (features.axes * turn)
                agreement.append(change.real / np.abs(change))
        votes.append(np.concatenate(agreement) > STABLE_COSINE)
    return np.mean(votes, axis=0) > 0.5
