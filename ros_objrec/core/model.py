"""A view made ready for the search, and its form in the library's cache."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from .jets.index import Postings
from .jets.virtual_views import view_features
from .lines import LineModel, build_line_model
from .records import ObjectInfo
from .verification.symmetry import repeats, symmetries
from .verification.template import Template
from .view import FaceShape, View

# Template.texture above which no picture is plain, and below which points have nothing to add.
TEXTURED, BARE = 32.0, 12.0

Arrays = dict[str, np.ndarray]
_LINE_ARRAYS = {field.name for field in fields(LineModel)} - {"shape"}


@dataclass(frozen=True, eq=False)
class Model:
    info: ObjectInfo
    owner: int  # its number in the index
    template: Template
    lines: LineModel | None
    symmetries: np.ndarray  # Sx3x3 turns of the face that leave the picture as it is
    repeats: np.ndarray  # Rx3x3 moves that leave most of a textured picture as it is

    @property
    def shape(self) -> FaceShape:
        return self.template.shape


def prefixed(arrays: Mapping[str, np.ndarray], prefix: str) -> Arrays:
    return {f"{prefix}_{name}": array for name, array in arrays.items()}


def section(arrays: Mapping[str, np.ndarray], prefix: str) -> Arrays:
    """The inverse of `prefixed`; other arrays are left out."""
    start = len(prefix) + 1
    return {name[start:]: array for name, array in arrays.items() if name[:start] == f"{prefix}_"}


def build_arrays(view: View) -> Arrays:
    """All that the search needs of a view: points, lines or both, as the picture offers."""
    template = Template.of(view)
    texture = template.texture()
    lines = build_line_model(view) if texture < TEXTURED else None
    arrays = template.to_arrays()
    if lines is None or texture > BARE:
        arrays |= prefixed(Postings.of(view_features(view).selected())._asdict(), "points")
    if lines is None:
        return arrays | {"symmetries": symmetries(template), "repeats": repeats(template)}
    return arrays | prefixed(lines.to_arrays(), "lines")


def methods(arrays: Mapping[str, np.ndarray]) -> set[str]:
    return {method for method in ("points", "lines") if section(arrays, method)}


def is_well_formed(arrays: Mapping[str, np.ndarray]) -> bool:
    """Whether stored arrays have the names and shapes that `build_arrays` gives."""
    points, lines = section(arrays, "points"), section(arrays, "lines")
    return (
        {"thumbnail", "jpeg", "top_level"} <= arrays.keys()
        and arrays["thumbnail"].ndim == 2
        and (not points or Postings.fits(points))
        and (lines.keys() == _LINE_ARRAYS if lines else "symmetries" in arrays)
    )


def unpack(
    info: ObjectInfo, owner: int, shape: FaceShape, arrays: Mapping[str, np.ndarray]
) -> tuple[Model, Postings | None]:
    # Copies, so that no model holds on to the whole buffer that its file was read into.
    points = section(arrays, "points")
    kept = {name: array.copy() for name, array in arrays.items() if not name.startswith("points")}
    line_arrays = section(kept, "lines")
    lines = LineModel.from_arrays(line_arrays, shape) if line_arrays else None
    turns = lines.symmetries if lines else kept["symmetries"]
    model = Model(
        info,
        owner,
        Template.from_arrays(kept, shape),
        lines,
        turns,
        kept.get("repeats", np.empty((0, 3, 3))),
    )
    return model, Postings(**points) if points else None
