"""What verification keeps of a taught picture."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from ..imaging.pyramid import to_grey
from ..io.images import decode_image
from .patches import Patches, cut_patches, level_size
from .view import FaceShape, View

THUMBNAIL_SIZE = 91  # kept decoded, because most candidates fail at sizes up to this one
LEVELS = range(8, 17)  # sizes from 16 to 256 pixels
SOLID_LEVEL = 14  # no surface is known well enough for finer ones
CACHED_LEVELS = 768  # of all objects together; 100 MB or so
FULL_SIZE = 320


@dataclass(frozen=True, eq=False)
class Template:
    """Some 40 kB. Patches are cut when they are first needed."""

    shape: FaceShape
    thumbnail: np.ndarray  # grey
    jpeg: np.ndarray
    alpha: np.ndarray | None  # at the thumbnail's size; None if the object fills the picture
    top_level: int  # the finest that the picture has detail for

    @classmethod
    def of(cls, view: View) -> Template:
        native = float(np.sqrt(view.picture.shape[0] * view.picture.shape[1]))
        picture = view.shape.resize(view.picture, min(native, FULL_SIZE))
        small = view.shape.resize(picture, min(native, THUMBNAIL_SIZE))
        jpeg = cv2.imencode(".jpg", picture[..., :3], [cv2.IMWRITE_JPEG_QUALITY, 92])[1].ravel()
        alpha = small[..., 3].copy() if small.shape[2] == 4 else None
        finest = LEVELS[-1] if view.shape.surface is None else SOLID_LEVEL
        return cls(view.shape, to_grey(small), jpeg, alpha, min(finest, int(2 * np.log2(native))))

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {
            "thumbnail": self.thumbnail,
            "jpeg": self.jpeg,
            "top_level": np.array([self.top_level]),
        }
        return arrays if self.alpha is None else {**arrays, "alpha": self.alpha}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], shape: FaceShape) -> Template:
        return cls(
            shape,
            arrays["thumbnail"],
            arrays["jpeg"],
            arrays.get("alpha"),
            int(arrays["top_level"][0]),
        )

    @lru_cache(maxsize=32)  # noqa: B019  (bounded, and shared by all objects on purpose)
    def colour(self) -> np.ndarray:
        return decode_image(self.jpeg.tobytes())

    @lru_cache(maxsize=CACHED_LEVELS)  # noqa: B019
    def patches(self, level: int, smear: complex) -> Patches:
        grey = (
            self.thumbnail if level_size(level) <= THUMBNAIL_SIZE / 1.4 else to_grey(self.colour())
        )
        return cut_patches(grey, self.alpha, self.shape, level, smear)

    @cached_property
    def glimpse(self) -> np.ndarray:
        """A unit vector of 144 values, by which pictures of one layout are looked up."""
        values = cv2.resize(self.thumbnail, (12, 12), interpolation=cv2.INTER_AREA).ravel()
        centred = values - np.float32(values.mean())
        return centred / np.float32(cv2.norm(centred) + 1e-3)

    def texture(self) -> float:
        """About how many separate, distinctive patches the picture has at a middle size."""
        patches = self.patches(min(12, self.top_level), 0)
        return float(patches.worth[patches.worth > 0.5].sum()) * patches.spacing**2
