"""A template on the grid on which a frame is compared with it.

The grid has a margin, since what lies beyond the rim tells a hand from another product's print.
Brightness has the grid's resolution and colour half of it, as in most cameras.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import cv2
import numpy as np

from ..geometry.homography import transform
from ..imaging.pyramid import to_grey
from .drawing import Drawing
from .view import FaceShape

# Columns and rows across a face that lies on its long side; each has about 96² pixels.
GRIDS = ((96, 96), (112, 80), (144, 64), (176, 48), (272, 32))
MARGIN = 8
# What distance, tilt, focus and motion do: a length, a breadth, and sixths of a half turn.
BLURS = [(width, width, 0) for width in (0.3, 0.6, 0.9, 1.3, 1.9, 2.8)]
BLURS += [(*size, turn) for size in ((1.1, 0.5), (1.9, 0.7), (3.0, 1.0)) for turn in range(6)]
BLUR_SAMPLES = 400
_WHITE = 242.0
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_BLUR_REACH = 6
_WINDOW = (7, 7)  # pixels over which brightness and contrast count as local


@cache
def blurs() -> np.ndarray:
    """The kernels (K, 13, 13) of BLURS."""
    steps = np.arange(-_BLUR_REACH, _BLUR_REACH + 1)
    offsets = steps + 1j * steps[:, None]
    kernels = []
    for length, breadth, sixths in BLURS:
        turned = offsets * np.exp(1j * np.pi * sixths / 6)
        kernel = np.exp(-((turned.real / length) ** 2 + (turned.imag / breadth) ** 2) / 2)
        kernels.append(kernel / kernel.sum())
    return np.array(kernels, np.float32)


def halved(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), None, 0, 0, cv2.INTER_AREA)


def local_mean(image: np.ndarray) -> np.ndarray:
    """Of an image on the grid, at half its resolution."""
    return cv2.blur(halved(image), (5, 5))


def detail_of(grey: np.ndarray) -> np.ndarray:
    """The image without its local brightness, as float32."""
    grey = grey.astype(np.float32, copy=False)
    return grey - cv2.blur(grey, _WINDOW)


def is_colourless(bgr: np.ndarray) -> bool:
    """Whether a picture has come from a monochrome camera, whatever its channels."""
    return cv2.norm(bgr[::2, ::2, 0], bgr[::2, ::2, -1], cv2.NORM_INF) <= 2


@dataclass(frozen=True, eq=False)
class Print:
    """An image on the grid, in the forms that are compared."""

    grey: np.ndarray
    detail: np.ndarray
    energy: np.ndarray  # of the detail, at half the resolution
    colours: np.ndarray  # float32 BGR, at half the resolution

    @classmethod
    def of(cls, grey: np.ndarray, colours: np.ndarray) -> Print:
        detail = detail_of(grey)
        return cls(grey, detail, local_mean(detail * detail), colours)

    def levelled(self, floor: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The detail at unit contrast, and its least and greatest values within a pixel."""
        detail = self.detail * cv2.resize(1 / np.sqrt(self.energy + floor), self.detail.shape[::-1])
        return detail, cv2.erode(detail, _NEIGHBOURS), cv2.dilate(detail, _NEIGHBOURS)


@dataclass(frozen=True, eq=False)
class Reference:
    picture: np.ndarray  # uint8 BGR
    mask: np.ndarray  # uint8: 255 on the object
    inside: np.ndarray  # float32 at half the resolution: 1 where its print is known
    points: np.ndarray  # of the model
    face_from_grid: np.ndarray

    @classmethod
    def of(cls, drawing: Drawing) -> Reference:
        *arrays, face_from_grid = drawing
        if len(drawing.picture) > drawing.picture.shape[1]:
            arrays = [cv2.transpose(each) for each in arrays]
            face_from_grid = face_from_grid[:, [1, 0, 2]]
        picture, printed, inside, points = arrays
        return cls(picture, inside, halved(printed) / np.float32(255), points, face_from_grid)

    def pixels_of(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns, at half the resolution, that hold these face points (N, 2)."""
        x, y = ((transform(np.linalg.inv(self.face_from_grid), places) + 0.5) // 2).astype(int).T
        return y, x

    @cached_property
    def core(self) -> np.ndarray:
        """`inside` without the rim, which mixes with whatever lies behind the object."""
        return cv2.erode((self.inside > 0.9).astype(np.float32), np.ones((3, 3), np.uint8))

    @cached_property
    def body(self) -> np.ndarray:
        """`inside`, halved on white that reaches the rim: that may be a product shot's backdrop."""
        white = (cv2.inRange(self.picture, np.full(3, _WHITE), np.full(3, 255.0)) > 0).view(
            np.uint8
        )
        labels = cv2.connectedComponents(white, connectivity=4)[1]
        backdrop = (
            np.isin(labels, np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]]) * white
        )
        return self.inside * (1 - halved(backdrop.astype(np.float32)) / 2)

    @cached_property
    def colourless(self) -> bool:
        return is_colourless(self.picture)

    @cached_property
    def blur_samples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pixels on strong detail, the same at half the resolution, and that under each blur."""
        detail = detail_of(to_grey(self.picture))
        strength = np.abs(detail) * cv2.resize(self.core, detail.shape[::-1])
        strong = np.sort(np.argsort(-strength, axis=None)[: 5 * BLUR_SAMPLES])[::5]
        y, x = np.divmod(strong, detail.shape[1])
        padded = np.pad(detail, _BLUR_REACH)
        around = np.lib.stride_tricks.sliding_window_view(padded, blurs().shape[1:])[y, x]
        blurred = around.reshape(len(strong), -1) @ blurs().reshape(len(blurs()), -1).T
        return strong, y // 2 * self.core.shape[1] + x // 2, blurred

    @lru_cache(maxsize=256)  # noqa: B019  (bounded, and shared by all objects on purpose)
    def blurred(self, number: int, colourless: bool) -> Print:
        picture = cv2.filter2D(self.picture, -1, _trimmed(number), borderType=cv2.BORDER_REPLICATE)
        grey = to_grey(picture)
        picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR) if colourless else picture
        return Print.of(grey, halved(picture).astype(np.float32))


@cache
def _trimmed(number: int) -> np.ndarray:
    kernel = blurs()[number]
    spare = int(np.argmax(np.maximum(kernel.max(axis=0), kernel.max(axis=1)) > 0.03 * kernel.max()))
    kernel = kernel[spare : len(kernel) - spare, spare : len(kernel) - spare]
    return kernel / kernel.sum()


def grid_of(shape: FaceShape) -> tuple[int, int]:
    """The columns and rows across a face."""
    columns, rows = min(GRIDS, key=lambda g: abs(np.log(g[0] / g[1]) - abs(np.log(shape.aspect))))
    return (columns, rows) if shape.aspect >= 1 else (rows, columns)
