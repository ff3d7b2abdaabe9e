"""The features of a taught picture, gathered over simulated distances and tilts."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import cv2
import numpy as np

from ...imaging.pyramid import Layers, Pyramid, to_grey
from ...model.view import View
from .features import Extractor, Features
from .filters import orientations, shading

# Each row is a size (the square root of the area, in pixels), a foreshortening, and in how many
# directions it is applied. With the views' octaves, sizes are √2 apart. Steep views are seldom
# large, and would be most of the work.
VIEWS = ((256, 1.0, 1), (256, 1.55, 4), (128, 2.5, 7), (181, 1.0, 1), (181, 1.55, 4), (181, 2.5, 7))
SMALLEST_SIZE = 30
CORNERS_PER_PIXEL = 0.55  # of the size
BACKDROPS = (50, 170)  # views take turns, since a rim may be darker or brighter than its backdrop
MARGIN = 12

# Turns and scales of the stability test, and the error that it lets pass: the paper's 15 degrees.
STABILITY_TRIALS = ((0.6, 2**-0.25), (2.0, 2**0.25), (4.2, 2**-0.125))
STABLE_COSINE = np.cos(np.radians(15))


class ViewFeatures(NamedTuple):
    """In a feature's axes, a step z on the face becomes `scales * z + tilts * conj(z)`."""

    places: np.ndarray  # complex face coordinates
    scales: np.ndarray
    tilts: np.ndarray
    samples: np.ndarray
    stable: np.ndarray  # the orientation held in most rotated and rescaled copies

    def selected(self) -> ViewFeatures:
        return ViewFeatures(*(column[self.stable] for column in self))


def view_features(view: View) -> ViewFeatures:
    grey = to_grey(view.picture)
    alpha = view.picture[..., 3] if view.picture.shape[2] == 4 else np.full((1, 1), 255, np.uint8)
    parts = []
    reach = view.shape.depth_map.reach if view.shape.depth_map else np.pi / 2
    for size, tilt, directions in VIEWS:
        if tilt * np.cos(reach) > 1.2:  # a neighbouring view of the solid shows that for real
            continue
        resized = view.shape.resize(grey, size * tilt**0.5)
        inside = cv2.resize(alpha, resized.shape[::-1], interpolation=cv2.INTER_NEAREST) // 128
        face_from_resized = view.shape.face_from_pixels(*resized.shape[::-1])
        between = int(size == 181)  # the two ladders of sizes interleave their directions too
        for direction in range(directions):
            angle = np.pi * (direction + between / 2) / directions if tilt > 1 else 0.0
            resized[inside == 0] = backdrop = BACKDROPS[(direction + between) % 2]
            image, image_from_resized = _foreshorten(resized, angle, tilt, backdrop)
            pyramid = Pyramid(image)
            features = _extract(pyramid, size, inside, image_from_resized)
            face_from_image = face_from_resized @ np.linalg.inv(image_from_resized)
            parts.append(_on_face(features, face_from_image, stable(pyramid, features)))
    return ViewFeatures(*(np.concatenate(column) for column in zip(*parts)))


def _turned(
    image: np.ndarray, turn: complex, margin: tuple[float, float], backdrop: int
) -> tuple[np.ndarray, np.ndarray]:
    """The image turned and scaled onto a canvas that holds it, and the 3x3 map onto that."""
    linear = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
    centre = (np.array(image.shape[::-1]) - 1) / 2
    half = np.ceil(np.abs(linear) @ centre + margin)
    mapping = np.eye(3)
    mapping[:2, :2], mapping[:2, 2] = linear, half - linear @ centre
    size = (int(2 * half[0]) + 1, int(2 * half[1]) + 1)
    return cv2.warpAffine(image, mapping[:2], size, borderValue=(backdrop,)), mapping


def _foreshorten(
    image: np.ndarray, angle: float, tilt: float, backdrop: int
) -> tuple[np.ndarray, np.ndarray]:
    """The image turned by `angle` and squeezed in y, with the map from old to new pixels."""
    turned, turn = _turned(image, np.exp(1j * angle), (MARGIN, MARGIN * tilt), backdrop)
    rows = round(len(turned) / tilt)
    squeeze = rows / len(turned)
    smooth = cv2.GaussianBlur(turned, (1, 5), 0, sigmaY=0.45 * tilt)
    squeezed = cv2.resize(smooth, (turned.shape[1], rows))
    return squeezed, np.array([[1, 0, 0], [0, squeeze, (squeeze - 1) / 2], [0, 0, 1]]) @ turn


def _extract(
    pyramid: Pyramid, size: float, inside: np.ndarray, image_from_inside: np.ndarray
) -> Features:
    def mask(octave: int) -> np.ndarray:
        mapping, canvas = image_from_inside[:2] / 2**octave, pyramid[octave].shape[::-1]
        return cv2.warpAffine(inside, mapping, canvas, flags=cv2.INTER_NEAREST)

    octaves = range(int(np.log2(size / SMALLEST_SIZE)) + 1)
    budgets = {k: round(CORNERS_PER_PIXEL * size / 2**k) for k in octaves}
    return Extractor(pyramid, mask).up_to(budgets)


def _on_face(features: Features, face_from_image: np.ndarray, kept: np.ndarray) -> ViewFeatures:
    (a, b), (c, d) = np.linalg.inv(face_from_image[:2, :2])
    right, down, origin = face_from_image[0] + 1j * face_from_image[1]
    return ViewFeatures(
        right * features.points.real + down * features.points.imag + origin,
        complex(a + d, c - b) / 2 / features.axes,
        complex(a - d, c + b) / 2 / features.axes,
        features.samples,
        kept,
    )


def stable(pyramid: Pyramid, features: Features) -> np.ndarray:
    """The paper's selection: whose orientation survives rotating and rescaling the image?"""
    pixels = 2 ** np.round(np.log2(np.abs(features.axes)))
    runs = Counter(np.log2(pixels / 2).round().astype(int).tolist())
    votes = np.zeros(len(pixels))
    for angle, scale in STABILITY_TRIALS if runs else ():
        # The widest gradient sees nothing that the half-size image lacks.
        turn = complex(scale * np.exp(1j * angle))
        image, mapping = _turned(pyramid[1], turn, (2, 2), int(pyramid[1][0, 0]))
        moved = (features.points * turn + 2 * complex(*mapping[:2, 2])) / pixels
        copy = Layers(Pyramid(image), runs)
        change = orientations(copy, moved, shading(copy, moved)) / (features.axes * turn)
        votes += change.real > STABLE_COSINE * np.abs(change)
    return votes > len(STABILITY_TRIALS) / 2
