"""A view's features as the library caches them: named arrays, in sections."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from ..api.records import ObjectInfo
from .edges import Edges
from .lines import LineModel
from .model import Appearance, Model
from .template import Template
from .view import FaceShape

Arrays = dict[str, np.ndarray]
_RECORDS: dict[str, Any] = {"edges": Edges, "lines": LineModel}


def prefixed(arrays: Mapping[str, np.ndarray], prefix: str) -> Arrays:
    return {f"{prefix}_{name}": array for name, array in arrays.items()}


def section(arrays: Mapping[str, np.ndarray], prefix: str) -> Arrays:
    """The inverse of `prefixed`; other arrays are left out."""
    start = len(prefix) + 1
    return {name[start:]: array for name, array in arrays.items() if name[:start] == f"{prefix}_"}


def packed(model: Appearance) -> Arrays:
    arrays = model.template.to_arrays() | {"symmetries": model.symmetries, "repeats": model.repeats}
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


def unpacked(info: ObjectInfo, owner: int, shape: FaceShape, arrays: Arrays) -> Model:
    # Copies, so that no model holds on to the whole buffer that its file was read into.
    kept = {name: array.copy() for name, array in arrays.items() if not name.startswith("points")}
    edges, lines = (
        kind(**part) if (part := section(kept, n)) else None for n, kind in _RECORDS.items()
    )
    template, moves = Template.from_arrays(kept, shape), (kept["symmetries"], kept["repeats"])
    return Model(template, edges, lines, *moves, info=info, owner=owner)


def by_view(features: Arrays, count: int) -> list[Arrays]:
    return [section(features, f"view{number}") for number in range(count)]
