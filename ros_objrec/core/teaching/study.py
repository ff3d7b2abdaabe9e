"""From a capture to a tested object, whether that is new or gains a view."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..api.errors import ObjrecError
from ..api.records import LearnReport, ObjectInfo, Size
from ..geometry.camera import Camera
from ..geometry.homography import transform
from ..geometry.mesh import Mesh
from ..model.arrays import Arrays
from ..model.view import FaceShape, View
from ..search.catalog import Catalog
from . import self_test
from .capture import Capture
from .features import build_arrays, methods
from .features_cache import summary_of
from .solids.shapes import mesh_for

WEAK = 0.7  # a quality below this earns advice
_SHAPES = {"can": "a can", "measured": "the surface that depth shows", "mesh": "a scan"}


class Lesson(NamedTuple):
    views: list[View]
    arrays: list[Arrays]
    mesh: Mesh | None  # of the whole object
    report: LearnReport


def study(
    name: str, capture: Capture, camera: Camera | None, catalog: Catalog, known: ObjectInfo | None
) -> Lesson:
    """Build and test the model of these views; `known` is the object that they are added to."""
    models = catalog.models_of(name) if known else []
    lesson = max((model.shape.lesson + 1 for model in models), default=0)
    views = [View(replace(view.shape, lesson=lesson), view.picture) for view in capture.views]
    arrays = [build_arrays(view) for view in views]
    info = _described(name, capture, known, set.union(*map(methods, arrays)))
    shapes: list[FaceShape] = [each.shape for model in models for each in model.surface.pictures]
    given = capture.mesh or next((model.surface.mesh for model in models), None)
    mesh = mesh_for(info, [*shapes, *(view.shape for view in views)], given)
    alone = Catalog().changed([summary_of(info, views, arrays, mesh)])
    model, quality = alone.models[0], self_test.quality(views, alone)
    if quality == 0 and not (known and mesh):  # a solid's blank side is worth its shape
        raise ObjrecError(
            f"{name!r} could never be found: it shows too little print and too few distinct edges. "
            "Take a sharp, evenly lit picture from nearer, or of a side with print or panels on it."
        )
    info = replace(info, quality=max(quality, known.quality if known else 0.0))
    alike, outline = self_test.look_alikes(views[0], model, catalog), capture.outline
    if outline is None:
        outline = transform(np.linalg.inv(model.shape.face_from_taught), model.shape.corners)
    notes = [_headline(info, quality, outline), *capture.notes]
    if len(model.symmetries):
        notes.append("It looks the same when turned, so its pose is flagged as ambiguous.")
    if quality < WEAK:
        notes.append("It will be missed in hard views; a sharper or closer picture would help.")
    pose = capture.pose if camera else None
    if pose is not None and camera and camera.optical_from_lens is not None:
        pose = camera.optical_from_lens @ pose
    message = " ".join([*notes, *self_test.described(alike)])
    report = LearnReport(info, outline, views[0].picture, alike, message, pose, capture.coverage)
    return Lesson(views, arrays, mesh, report)


def _described(name: str, capture: Capture, known: ObjectInfo | None, used: set[str]) -> ObjectInfo:
    size, middle, box = capture.size, None, capture.box
    if box is not None:
        if known and known.size:
            box = np.vstack([box, known.centre + np.outer((-0.5, 0.5), known.size)])
        low, high = box.min(axis=0), box.max(axis=0)
        size, middle = (
            Size(*np.maximum(high - low, 1e-4).tolist()),
            tuple(((low + high) / 2).tolist()),
        )
    source = known.size_source if known and known.size else capture.size_source
    return ObjectInfo(
        name,
        size,
        source if size else "none",
        0.0,
        "+".join(sorted(used | set(known.method.split("+") if known else ()), reverse=True)),
        (*(known.faces if known else ()), *(view.shape.face for view in capture.views)),
        known.shape if known else capture.shape,
        middle,
    )


def _headline(info: ObjectInfo, quality: float, outline: np.ndarray) -> str:
    extent = " x ".join(f"{length:.3f}" for length in info.size or () if length)
    if shape := _SHAPES.get(info.shape):
        return f"Learned {info.name!r} as {shape}, quality {quality:.2f}. Its box is {extent} m."
    method = info.method.replace("+", " and ")
    learned = f"Learned {info.name!r} by {method}, quality {quality:.2f}."
    if info.size is None:
        return f"{learned} It has no width, so it gets a pose only where there is depth."
    origin = "measured by depth" if info.size_source == "depth" else "given"
    corners = " ".join(f"({x + 0.5:.0f}, {y + 0.5:.0f})" for x, y in outline.tolist())
    return f"{learned} Its size of {extent} m ({origin}) applies to the outline {corners}."
