"""A sample camera: photographs and a can before a wall, with their true poses and depth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from ros_objrec.core.geometry import mesh
from ros_objrec.core.io.images import read_image

_WALL = 2.5  # metres from the camera
_FACING_CAMERA = np.diag([1.0, -1.0, -1.0])


def photo_path(name: str) -> Path:
    return Path(__file__).resolve().with_name(f"{name}.jpg")


@cache
def photo(name: str) -> np.ndarray:
    return read_image(photo_path(name))


@cache
def artwork(name: str, caption: str = "") -> np.ndarray:
    """A photograph as a product's print, with a band of lettering along its foot."""
    picture = photo(name).copy()
    if caption:
        rows, columns = picture.shape[:2]
        picture[rows * 3 // 4 :] = (30, 42, 70)
        _letter(picture, caption, (columns // 2, rows * 7 // 8), rows / 190)
    return picture


@cache
def can_label() -> np.ndarray:
    """What goes round the can: the rocket at the front, and gravel at the back."""
    rocket = cv2.convertScaleAbs(photo("rocket"), alpha=1.35)
    rows = len(rocket)
    gravel = cv2.resize(photo("gravel"), (rows, rows)).reshape(rows, rows, -1)
    back = (gravel * np.array([0.55, 0.8, 1.1])).clip(0, 255).astype(np.uint8)
    label = np.hstack([back[:, :190], rocket[:, 60:580], back[:, -190:]])
    label[:70], label[-85:] = (40, 45, 200), (40, 45, 200)
    words = {150: ("No. 9", "2 kg"), 450: ("ROCKET", "FUEL"), 750: ("SHAKE", "WELL")}
    for x, (above, below) in words.items():
        _letter(label, above, (x, 37), 1.5)
        _letter(label, below, (x, rows - 43), 2.0)
    return label


def _letter(picture: np.ndarray, text: str, centre: tuple[int, int], scale: float) -> None:
    font, weight = cv2.FONT_HERSHEY_DUPLEX, round(2.4 * scale)
    (width, height), _ = cv2.getTextSize(text, font, scale, weight)
    start = centre[0] - width // 2, centre[1] + height // 2
    cv2.putText(picture, text, start, font, scale, (215, 235, 250), weight, cv2.LINE_AA)


def camera_matrix(columns: int, rows: int) -> np.ndarray:
    focal = 1.2 * rows
    return np.array([[focal, 0, (columns - 1) / 2], [0, focal, (rows - 1) / 2], [0, 0, 1]])


def _placed(position: Sequence[float], turn: Sequence[float]) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3] = _FACING_CAMERA @ cv2.Rodrigues(np.array(turn, float))[0]
    matrix[:3, 3] = position
    return matrix


@dataclass(frozen=True)
class Card:
    """A printed photograph in the camera's optical frame."""

    name: str
    width: float  # metres
    position: tuple[float, float, float]
    turn: tuple[float, float, float] = (0.3, 0.4, 0.1)  # a rotation vector about its own axes
    caption: str = ""

    @property
    def camera_from_object(self) -> np.ndarray:
        return _placed(self.position, self.turn)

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

    def draw(self, matrix: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """Its BGRA picture, with the colours multiplied by alpha, and its depth."""
        picture = artwork(self.name, self.caption)
        scale = min(1, 1.2 * matrix[0, 0] * self.width / self.position[2] / picture.shape[1])
        shrunk = np.rint(np.multiply(picture.shape[1::-1], scale)).astype(int).tolist()
        picture = cv2.resize(picture, shrunk, interpolation=cv2.INTER_AREA)
        homography = self.frame_from_pixels(matrix, *shrunk)
        drawn = cv2.warpPerspective(cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA), homography, size)
        (a, b, c), (y, x) = np.linalg.inv(homography)[2], np.ogrid[: size[1], : size[0]]
        with np.errstate(divide="ignore"):  # at the plane's horizon
            return drawn, 1 / (a * x + b * y + c)


@dataclass(frozen=True)
class Can:
    """A tin with `can_label` all the way round."""

    name: str
    diameter: float  # metres
    centre: tuple[float, float, float]  # in the camera's optical frame
    turn: tuple[float, float, float] = (0.3, 0.0, 0.1)
    spin: float = 0.0  # radians about its axis

    @property
    def camera_from_object(self) -> np.ndarray:
        """The origin lies on its surface, at the centre of the label."""
        spun = np.eye(4)
        spun[:3, :3] = cv2.Rodrigues(np.array([0, self.spin, 0], float))[0]
        spun[:3, 3] = spun[:3, 2] * self.diameter / 2
        return _placed(self.centre, self.turn) @ spun

    @property
    def position(self) -> tuple[float, ...]:
        return tuple(self.camera_from_object[:3, 3])

    @property
    def side(self) -> mesh.PrintedMesh:
        return mesh.wrapped(can_label(), self.diameter, np.pi * self.diameter)

    def draw(self, matrix: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """As `Card.draw`. It is rendered twice as fine, for smooth edges."""
        rays = (self.side.vertices @ self.camera_from_object[:3, :3].T + self.position) @ matrix.T
        pixels = (rays[:, :2] / rays[:, 2:]).astype(np.float32)
        left, top, columns, rows = cv2.boundingRect(np.vstack([pixels - 1, pixels + 1]))
        fine = np.array([[2, 0, 0.5 - 2 * left], [0, 2, 0.5 - 2 * top], [0, 0, 1]]) @ matrix
        view = (fine @ self.camera_from_object[:3], (2 * columns, 2 * rows))
        around = np.linspace(-np.pi, np.pi, can_label().shape[1]) + self.spin
        light = 0.7 + 0.3 * np.cos(around + 0.4)[:, None]  # from the front left
        side = replace(self.side, texture=(can_label() * light).astype(np.uint8))
        side = side.for_pixels_of(self.centre[2] / fine[0, 0])
        (picture, depth), (metal, ends) = side.rendered(*view), _ends(side).rendered(*view)
        picture[ends > 0], depth = metal[ends > 0], np.maximum(depth, ends)
        drawn = cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA) * (depth > 0)[..., None]
        shrink = np.array([[0.5, 0, left - 0.25], [0, 0.5, top - 0.25]])  # the mean of four pixels
        drawn, depth = cv2.warpAffine(drawn, shrink, size), cv2.warpAffine(depth, shrink, size)
        return drawn, depth * 255 / np.maximum(drawn[..., 3], 1)


def _ends(side: mesh.PrintedMesh) -> mesh.PrintedMesh:
    """The bare lid and base of a can, lit from one side."""
    count = len(side.vertices) // 2
    fan = np.array([(0, index, index + 1) for index in range(1, count - 1)])
    shade = 175 - 45 * side.vertices[:, :1] / side.vertices[:, 0].max() + np.array([8, 3, 0])
    faces = np.vstack([fan, count + fan[:, ::-1]])
    return mesh.PrintedMesh(mesh.Mesh.of(side.vertices, faces), shade, None)


def render(
    things: Sequence[Card | Can], size: tuple[int, int] = (640, 480), seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """A BGR frame of (columns, rows) with sensor noise, and its depth in metres."""
    matrix = camera_matrix(*size)
    wall = cv2.resize(cv2.rotate(photo("brick"), cv2.ROTATE_90_CLOCKWISE), size)
    frame: np.ndarray = wall * np.array([0.62, 0.68, 0.8], np.float32)
    depth = np.full(frame.shape[:2], _WALL, np.float32)
    for thing in sorted(things, key=lambda thing: -thing.position[2]):
        drawn, distance = thing.draw(matrix, size)
        cover = drawn[:, :, 3:] / np.float32(255)
        frame = frame * (1 - cover) + drawn[:, :, :3]
        inside = cover[:, :, 0] > 0.5
        depth[inside] = distance[inside]
    frame += 2 * np.random.default_rng(seed).standard_normal(frame.shape, np.float32)
    return np.rint(frame).clip(0, 255).astype(np.uint8), depth
