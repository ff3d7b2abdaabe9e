"""A view's features as the library caches them: named arrays, in sections."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from itertools import groupby
from typing import Any

import numpy as np

from ..api.records import ObjectInfo
from ..geometry.mesh import Mesh
from .edges import Edges
from .face import Face
from .lines import LineModel
from .model import Model
from .picture import Picture
from .solid import Solid
from .view import FaceShape

Arrays = dict[str, np.ndarray]
_RECORDS: dict[str, Any] = {"edges": Edges, "lines": LineModel}


def prefixed(arrays: Mapping[str, np.ndarray], prefix: str) -> Arrays:
    return {f"{prefix}_{name}": array for name, array in arrays.items()}


def section(arrays: Mapping[str, np.ndarray], prefix: str) -> Arrays:
    """The inverse of `prefixed`; other arrays are left out."""
    start = len(prefix) + 1
    return {name[start:]: array for name, array in arrays.items() if name[:start] == f"{prefix}_"}


def packed(model: Model) -> Arrays:
    arrays = model.picture.to_arrays() | {"symmetries": model.symmetries, "repeats": model.repeats}
    for name in _RECORDS:
        if record := getattr(model, name):
            arrays |= prefixed({f.name: getattr(record, f.name) for f in fields(record)}, name)
    return arrays


def is_well_formed(arrays: Mapping[str, np.ndarray]) -> bool:
    """Whether stored arrays have the names that `packed` gives."""
    names = {name: section(arrays, name).keys() for name in _RECORDS}
    return (
        {"thumbnail", "jpeg", "top_level", "symmetries", "repeats"} <= arrays.keys()
        and arrays["thumbnail"].ndim == 2
        and all(names[n] in (set(), {f.name for f in fields(kind)}) for n, kind in _RECORDS.items())
    )


def models_of(
    info: ObjectInfo,
    mesh: Mesh | None,
    known: Sequence[Model],
    first: int,
    shapes: Sequence[FaceShape],
    views: Sequence[Arrays],
) -> list[Model]:
    """An object's surfaces: one for each flat view, or the mesh once for each lesson's print.

    These views join its `known` models, and have the index numbers from `first` on.
    """
    # Copies, so that no model holds on to the whole buffer that its file was read into.
    views = [{k: a.copy() for k, a in each.items() if not k.startswith("points")} for each in views]
    pictures = list(map(Picture.from_arrays, views, shapes))
    if mesh is not None:
        lessons = {model.owner: model.surface.pictures for model in known}
        for _, lesson in groupby(pictures, lambda each: each.shape.lesson):
            own = tuple(lesson)
            lessons[first + pictures.index(own[0])] = own
        every = [picture for own in lessons.values() for picture in own]
        return [
            Model(info, number, Solid(mesh, own, [each for each in every if each not in own]))
            for number, own in lessons.items()
        ]
    models = [replace(model, info=info) for model in known]
    for number, (picture, view) in enumerate(zip(pictures, views), first):
        edges, lines = (
            kind(**part) if (part := section(view, n)) else None for n, kind in _RECORDS.items()
        )
        moves = view["symmetries"], view["repeats"]
        models.append(Model(info, number, Face(picture, edges), edges, lines, *moves))
    return models


def by_view(features: Arrays, count: int) -> list[Arrays]:
    return [section(features, f"view{number}") for number in range(count)]
