"""Turns of a textured picture that verification cannot tell from the picture itself."""

from __future__ import annotations

import numpy as np

from .alignment import align
from .scene import Scene
from .template import Template

SAME = 0.6  # the score of the turned picture from which a frame might prefer it
_QUARTER = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])


def symmetries(template: Template) -> np.ndarray:
    """Quarter and half turns of the face, (S, 3, 3)."""
    shape, thumbnail = template.shape, template.thumbnail
    scene, patches = Scene.of(thumbnail), template.patches(min(12, template.top_level), 0)
    thumbnail_from_face = np.linalg.inv(shape.face_from_pixels(*thumbnail.shape[::-1]))
    quarters = (1, 2, 3) if abs(shape.aspect - 1) < 0.05 else (2,)
    turns = [np.linalg.matrix_power(_QUARTER, count) for count in quarters if len(patches)]
    same = [t for t in turns if align(scene, patches, thumbnail_from_face @ t, 0, 4).score > SAME]
    return np.reshape(same, (-1, 3, 3))
