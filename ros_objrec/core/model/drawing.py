"""A surface drawn on a grid of pixels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Drawing(NamedTuple):
    """Colours and points go on beyond the rim as they are at it, so that blurs stay clean."""

    picture: np.ndarray  # uint8, BGR or grey
    printed: np.ndarray  # uint8: 255 where the print is known
    inside: np.ndarray  # uint8: 255 where the shape is known
    points: np.ndarray  # float32 (rows, columns, 3), of the model
    face_from_pixels: np.ndarray  # 3x3
