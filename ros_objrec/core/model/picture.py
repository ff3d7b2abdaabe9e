"""What recognition keeps of a view's pixels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from ..imaging.pyramid import to_grey
from ..io.images import decode_image
from .view import FaceShape, View

THUMBNAIL_SIZE = 91  # kept decoded, because most candidates fail at sizes up to this one
FULL_SIZE = 320
TEXTURE_LEVEL = 14  # coarser ones are made from this, which saves decoding


@dataclass(frozen=True, eq=False)
class Picture:
    """Some 40 kB."""

    shape: FaceShape
    thumbnail: np.ndarray  # grey
    jpeg: np.ndarray
    alpha: np.ndarray | None  # at the thumbnail's size; None if the object fills the picture
    top_level: int  # the finest that it has detail for

    @classmethod
    def of(cls, view: View) -> Picture:
        native = float(np.sqrt(view.picture.shape[0] * view.picture.shape[1]))
        picture = view.shape.resize(view.picture, min(native, FULL_SIZE))
        small = view.shape.resize(picture, min(native, THUMBNAIL_SIZE))
        jpeg = cv2.imencode(".jpg", picture[..., :3], [cv2.IMWRITE_JPEG_QUALITY, 92])[1].ravel()
        alpha = small[..., 3].copy() if small.shape[2] == 4 else None
        return cls(view.shape, to_grey(small), jpeg, alpha, int(2 * np.log2(min(native, 256))))

    def to_arrays(self) -> dict[str, np.ndarray]:
        level = np.array([self.top_level])
        arrays = {"thumbnail": self.thumbnail, "jpeg": self.jpeg, "top_level": level}
        return arrays if self.alpha is None else {**arrays, "alpha": self.alpha}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], shape: FaceShape) -> Picture:
        level = int(arrays["top_level"][0])
        return cls(shape, arrays["thumbnail"], arrays["jpeg"], arrays.get("alpha"), level)

    @lru_cache(maxsize=96)  # noqa: B019  (bounded, and shared by all objects on purpose)
    def colour(self) -> np.ndarray:
        return decode_image(self.jpeg.tobytes())

    @lru_cache(maxsize=1024)  # noqa: B019
    def texture(self, level: int) -> np.ndarray:
        """In colour, at the size of a level, and at least two pixels each way."""
        level = min(max(level, 6), self.top_level + 1)
        source = (
            self.texture(TEXTURE_LEVEL)
            if level < min(TEXTURE_LEVEL, self.top_level)
            else self.colour()
        )
        texture = self.shape.resize(source, 2 ** (level / 2))
        return texture if min(texture.shape[:2]) > 1 else np.tile(texture, (2, 2, 1))

    @cached_property
    def glimpse(self) -> np.ndarray:
        """A unit vector of 144 values, by which pictures of one layout are looked up."""
        values = cv2.resize(self.thumbnail, (12, 12), interpolation=cv2.INTER_AREA).ravel()
        centred = values - np.float32(values.mean())
        return centred / np.float32(cv2.norm(centred) + 1e-3)
