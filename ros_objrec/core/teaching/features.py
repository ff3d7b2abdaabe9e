"""All that the search needs of a view: points, edges and lines, as far as the picture offers."""

from __future__ import annotations

from dataclasses import replace

from ..model.arrays import Arrays, packed, prefixed, section
from ..model.model import Appearance
from ..model.template import Template
from ..model.view import View
from ..propose.jets.index import Postings
from ..propose.jets.virtual_views import view_features
from ..propose.lines.canvas import Canvas
from .plain import MIN_SIDE, describe
from .symmetry import repeats, turns_of_print, turns_of_shape

TEXTURED = 32.0  # the Template.texture from which patches need no help from edges


def appearance_of(view: View) -> Appearance:
    template, edges = Template.of(view), None
    if view.shape.surface is not None:
        return Appearance(template)
    if template.texture() < TEXTURED and min(view.picture.shape[:2]) >= MIN_SIDE:
        canvas = Canvas.of(view)
        edges, lines = describe(canvas)
        plain = Appearance(template, edges, lines)
        if lines is not None:
            if (turns := turns_of_shape(plain, canvas)) is not None:
                return replace(plain, symmetries=turns)
            edges = None
    return Appearance(template, edges, None, turns_of_print(template), repeats(template))


def build_arrays(view: View) -> Arrays:
    points = Postings.of(view_features(view).selected())
    return packed(appearance_of(view)) | prefixed(points._asdict(), "points")


def methods(arrays: Arrays) -> set[str]:
    return {method for method in ("points", "lines") if section(arrays, method)}
