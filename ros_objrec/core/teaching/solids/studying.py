"""From the views of a solid to a tested object, whether it is new or gains a view."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...api.errors import ObjrecError
from ...api.records import LearnReport, ObjectInfo, Size
from ...geometry.camera import Camera
from ...geometry.homography import transform
from ...model.arrays import Arrays
from ...search.catalog import Catalog
from .. import self_test
from ..faces import WEAK
from ..features import build_arrays
from ..features_cache import summary_of
from .measuring import bounding_box
from .views import Capture

_KINDS = {"can": "a can", "measured": "the surface that depth shows", "mesh": "a scan"}


def study_solid(
    name: str,
    capture: Capture,
    camera: Camera | None,
    catalog: Catalog,
    existing: ObjectInfo | None,
) -> tuple[list[Arrays], LearnReport]:
    """Build and test the model of these views; `existing` is the object that they are added to."""
    views = capture.views
    box = bounding_box(views) if capture.box is None else capture.box
    if existing and existing.size:
        box = np.vstack([box, existing.centre + np.outer((-0.5, 0.5), existing.size)])
    low, high = box.min(axis=0), box.max(axis=0)
    source = "depth" if capture.shape == "measured" else "given"
    size, faces = Size(*np.maximum(high - low, 1e-4).tolist()), ("front",) * len(views)
    info = ObjectInfo(
        name, size, source, 0.0, "points", faces, capture.shape, tuple(((low + high) / 2).tolist())
    )
    arrays = [build_arrays(view) for view in views]
    alone = Catalog().changed([summary_of(info, views, arrays)])
    quality = self_test.quality(views, alone)
    if quality == 0 and existing is None:
        raise ObjrecError(
            f"{name!r} could never be found: it shows too little print. Teach it from nearer, in "
            "even light, or from a side with print on it."
        )
    info = replace(info, quality=quality)
    if existing:
        quality, faces = max(quality, existing.quality), existing.faces + faces
        info = replace(existing, size=size, middle=info.middle, quality=quality, faces=faces)
    alike = self_test.look_alikes(views[0], alone.models_of(name)[0], catalog)
    extent = " x ".join(f"{length:.3f}" for length in size)
    notes = [
        f"Learned {name!r} as {_KINDS[info.shape]}, quality {quality:.2f}.",
        f"Its box is {extent} m.",
        *capture.notes,
        *["It will be missed in hard views; a closer view with more print would help."]
        * (quality < WEAK),
        *self_test.described(alike),
    ]
    pose = capture.pose if camera else None
    if pose is not None and camera and camera.optical_from_lens is not None:
        pose = camera.optical_from_lens @ pose
    shape = views[0].shape
    outline = transform(np.linalg.inv(shape.face_from_taught), shape.corners)
    return arrays, LearnReport(
        info, outline, views[0].picture, alike, " ".join(notes), pose, capture.coverage
    )
