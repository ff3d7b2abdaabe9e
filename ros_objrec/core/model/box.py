"""Where the six faces lie on a box, and what their pictures say of its size.

The origin is the centre of the front, and the box extends towards -z. The sides and the back are
pictured upright. The top is pictured with the front below it, the bottom with the front above it.
"""

from __future__ import annotations

import math
from numbers import Real

import numpy as np

from ..api.errors import ObjrecError
from ..api.records import Size
from .view import FaceShape

# Each face's directions in the object frame: right and down in its picture, and into the box.
_AXES = {
    "front": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "back": ((-1, 0, 0), (0, -1, 0), (0, 0, 1)),
    "left": ((0, 0, 1), (0, -1, 0), (1, 0, 0)),
    "right": ((0, 0, -1), (0, -1, 0), (-1, 0, 0)),
    "top": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "bottom": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
}
FACE_AXES = {face: np.array(axes, float).T for face, axes in _AXES.items()}  # as rotations
# Each face's corners, in the order of an outline, as vertices of the cube from -1 to 1.
VERTICES = {
    face: [tuple((axes @ (x, y, -1)).tolist()) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    for face, axes in FACE_AXES.items()
}
_SPANS = {face: np.abs(axes).argmax(axis=0).tolist() for face, axes in FACE_AXES.items()}

_LENGTHS = (0.001, 20.0)  # metres: from a chip to a billboard. Beyond, the unit is wrong
_THINNEST = 1e-5
# Two figures for one edge agree within what a ruler and a crop by hand can do.
_SLACK, _SLACK_METRES = 0.06, 0.004


def face_extent(size: Size, face: str) -> tuple[float, float]:
    """The width and height, in metres, of a face as it is pictured."""
    across, down, _ = _SPANS[face]
    return size[across], size[down]


def object_from_face(size: Size, shape: FaceShape) -> np.ndarray:
    """3x3: face coordinates (x, y, 1) to points of the object frame, in metres."""
    (width, height), root = face_extent(size, shape.face), math.sqrt(shape.aspect)
    depth = size[_SPANS[shape.face][2]]
    mapping = FACE_AXES[shape.face] * (width / root, height * root, -depth / 2)
    mapping[2, 2] -= size.thickness / 2
    return mapping


def check_length(what: str, metres: float | None) -> float | None:
    """A width or thickness as a float. None and 0 mean that it was not given."""
    if metres is None:
        return None
    if (
        isinstance(metres, bool)
        or not isinstance(metres, Real)
        or not 0 <= float(metres) < math.inf
    ):
        raise ObjrecError(f"The {what} is {metres!r}. Give a positive number of metres, or none.")
    least = _THINNEST if what == "thickness" else _LENGTHS[0]
    if metres and not least <= metres <= _LENGTHS[1]:
        raise ObjrecError(
            f"The {what} is {metres:g} m, outside {least:g} to {_LENGTHS[1]:g} m. "
            "Give it in metres: 19 cm is 0.19."
        )
    return float(metres) or None


def object_size(
    existing: Size | None, shape: FaceShape, width: float | None, thickness: float | None
) -> Size | None:
    """An object's size once a picture of this shape is added to what is known of it.

    `width` is the box's. With a picture of the left or right it may also be that picture's own,
    which is the box's thickness. What is known never changes; a contradiction is refused.
    """
    width, thickness = check_length("width", width), check_length("thickness", thickness)
    face, sideways = shape.face, shape.face in ("left", "right")
    if existing is None:
        if width is None and thickness is None:
            return None
        if width is None:
            raise ObjrecError("A thickness needs a width. Give the width too, in metres.")
        if face in ("front", "back"):
            return Size(width, width / shape.aspect, thickness or 0.0)
        if sideways and thickness and not _agree(width, thickness):
            return Size(width, thickness / shape.aspect, thickness)
        raise ObjrecError(
            f"A picture of the {face} does not give the whole size of the box. "
            "Teach the front with its width first, then add this face."
        )

    pictured = existing.height * shape.aspect if sideways else existing.width / shape.aspect
    if width and not _agree(width, existing.width):
        if not (sideways and _agree(width, thickness or existing.thickness or pictured)):
            raise _contradiction("width", width, existing)
        thickness = thickness or width
    if thickness and existing.thickness and not _agree(thickness, existing.thickness):
        raise _contradiction("thickness", thickness, existing)
    shown = 0.0 if face in ("front", "back") else pictured
    size = existing._replace(thickness=existing.thickness or thickness or shown)
    across, down = face_extent(size, face)
    if not (_agree(across, down * shape.aspect) or _agree(down, across / shape.aspect)):
        raise ObjrecError(
            f"The {face} of this object is {across:.3g} x {down:.3g} m, but the picture is "
            f"{shape.aspect:.3g} times as wide as high. Mark that face alone with corners, and "
            "picture sides upright, the top with the front below it, the bottom with it above."
        )
    return size


def _agree(first: float, second: float) -> bool:
    larger = max(first, second)
    return abs(first - second) <= max(_SLACK * larger, min(_SLACK_METRES, 0.25 * larger))


def _contradiction(what: str, metres: float, size: Size) -> ObjrecError:
    return ObjrecError(
        f"A {what} of {metres:.3g} m contradicts this object, which is {size.width:.3g} m wide, "
        f"{size.height:.3g} m high and {size.thickness:.3g} m thick. Leave the {what} out, or "
        "teach the object anew with replace."
    )
