"""A sample camera: photographs held in front of a wall, drawn with their true poses and depth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from ros_objrec.core.images import read_image

_WALL = 2.5  # metres from the camera
_FACING_CAMERA = np.diag([1.0, -1.0, -1.0])


def photo_path(name: str) -> Path:
    return Path(__file__).resolve().with_name(f"{name}.jpg")


@cache
def photo(name: str) -> np.ndarray:
    return read_image(photo_path(name))


def camera_matrix(columns: int, rows: int) -> np.ndarray:
    focal = 1.2 * rows
    return np.array([[focal, 0, (columns - 1) / 2], [0, focal, (rows - 1) / 2], [0, 0, 1]])


@dataclass(frozen=True)
class Card:
    """A printed photograph in the camera's optical frame."""

    name: str
    width: float  # metres
    position: tuple[float, float, float]
    turn: tuple[float, float, float] = (0.3, 0.4, 0.1)  # a rotation vector about its own axes

    @property
    def camera_from_object(self) -> np.ndarray:
        matrix = np.eye(4)
        matrix[:3, :3] = _FACING_CAMERA @ cv2.Rodrigues(np.array(self.turn, float))[0]
        matrix[:3, 3] = self.position
        return matrix

    def frame_from_pixels(self, matrix: np.ndarray, columns: int, rows: int) -> np.ndarray:
        """The homography from a rendering of the photograph to the frame; its scale is depth."""
        full_rows, full_columns = photo(self.name).shape[:2]
        x, y = self.width / columns, -self.width * full_rows / full_columns / rows
        plane = np.array([[x, 0, -x * (columns - 1) / 2], [0, y, -y * (rows - 1) / 2], [0, 0, 1]])
        return matrix @ self.camera_from_object[:3, [0, 1, 3]] @ plane

    def corners(self, size: tuple[int, int] = (640, 480)) -> np.ndarray:
        outline = np.array([[[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]]])
        homography = self.frame_from_pixels(camera_matrix(*size), 1, 1)
        return cv2.perspectiveTransform(outline, homography)[0]


def render(
    cards: Sequence[Card], size: tuple[int, int] = (640, 480), seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """A BGR frame of (columns, rows) with sensor noise, and its depth in metres."""
    matrix = camera_matrix(*size)
    wall = cv2.resize(cv2.rotate(photo("brick"), cv2.ROTATE_90_CLOCKWISE), size)
    frame: np.ndarray = wall * np.array([0.62, 0.68, 0.8], np.float32)
    depth = np.full(frame.shape[:2], _WALL, np.float32)
    y, x = np.ogrid[: size[1], : size[0]]
    for card in sorted(cards, key=lambda card: -card.position[2]):
        picture = photo(card.name)
        scale = min(1, 1.2 * matrix[0, 0] * card.width / card.position[2] / picture.shape[1])
        shrunk = np.rint(np.multiply(picture.shape[1::-1], scale)).astype(int).tolist()
        picture = cv2.resize(picture, shrunk, interpolation=cv2.INTER_AREA)
        homography = card.frame_from_pixels(matrix, *shrunk)
        drawn = cv2.warpPerspective(cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA), homography, size)
        cover = drawn[:, :, 3:] / np.float32(255)
        frame = frame * (1 - cover) + drawn[:, :, :3]
        a, b, c = np.linalg.inv(homography)[2]
        inside = cover[:, :, 0] > 0.5
        depth[inside] = 1 / (a * x + b * y + c)[inside]
    frame += 2 * np.random.default_rng(seed).standard_normal(frame.shape, np.float32)
    return np.rint(frame).clip(0, 255).astype(np.uint8), depth
