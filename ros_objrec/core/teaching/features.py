"""All that the search needs of a view: points, edges and lines, as far as the picture offers."""

from __future__ import annotations

from dataclasses import replace

from ..api.records import ObjectInfo
from ..model.arrays import Arrays, packed, prefixed, section
from ..model.face import Face
from ..model.model import Model
from ..model.picture import Picture
from ..model.view import View
from ..propose.jets.index import Postings
from ..propose.jets.virtual_views import view_features
from ..propose.lines.canvas import Canvas
from .plain import MIN_SIDE, describe
from .symmetry import repeats, turns_of_print, turns_of_shape

TEXTURED = 32.0  # distinctive patches at a middle size, from which they need no help from edges


def model_of(view: View) -> Model:
    """Of a view alone. A solid's has no more use than to hold its picture."""
    face = Face(Picture.of(view))
    model = Model(ObjectInfo("", None, "none", 0.0, "", ()), 0, face)
    if view.shape.depth_map is not None:
        return model
    patches = face.patches(min(12, face.top_level), 0)
    texture = patches.worth[patches.worth > 0.5].sum() * patches.spacing**2
    if texture < TEXTURED and min(view.picture.shape[:2]) >= MIN_SIDE:
        canvas = Canvas.of(view)
        edges, lines = describe(canvas)
        plain = replace(model, surface=Face(face.picture, edges), edges=edges, lines=lines)
        if lines is None:
            model = plain
        elif (turns := turns_of_shape(plain, canvas)) is not None:
            return replace(plain, symmetries=turns)
    return replace(model, symmetries=turns_of_print(face), repeats=repeats(face))


def build_arrays(view: View) -> Arrays:
    points = Postings.of(view_features(view).selected())
    return packed(model_of(view)) | prefixed(points._asdict(), "points")


def methods(arrays: Arrays) -> set[str]:
    return {method for method in ("points", "lines") if section(arrays, method)}
