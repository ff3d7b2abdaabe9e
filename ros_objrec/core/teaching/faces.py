"""From a user's picture to a tested object, whether it is new or gains a view."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ..api.errors import ObjrecError
from ..api.records import LearnReport, ObjectInfo
from ..geometry.camera import Camera
from ..geometry.homography import through, transform
from ..geometry.sizing import with_depth
from ..imaging.scene import Scene
from ..locate import locate
from ..model.arrays import Arrays
from ..model.model import Model
from ..model.view import View
from ..placement import Alignment, Placement
from ..search import Scope, search
from ..search.catalog import Catalog
from . import Marks, Prepared, mark, object_size, prepare_view, register_view, self_test
from .features import build_arrays, methods
from .features_cache import summary_of

WEAK = 0.7  # a quality below this earns advice
SEARCHED_SIDE = 1600  # pixels; a larger picture is shrunk while a known face is looked for in it


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of `Recognizer.learn` that describe the picture."""

    name: str
    picture: np.ndarray
    width: float | None
    thickness: float | None
    corners: Any
    margins: str | None
    face: str
    camera: Camera | None
    depth: np.ndarray | None
    at: Any = None
    mask: Any = None
    from_camera: bool = False

    @property
    def is_marked(self) -> bool:
        return any(each is not None for each in (self.at, self.corners, self.mask))

    @cached_property
    def marks(self) -> Marks:
        return mark(
            self.picture,
            at=self.at,
            corners=self.corners,
            mask=self.mask,
            margins=self.margins,
            camera=self.camera,
            depth=self.depth,
            from_camera=self.from_camera,
        )


@dataclass(frozen=True, eq=False)
class Lesson:
    view: View
    arrays: Arrays
    report: LearnReport


def study(request: Request, catalog: Catalog, existing: ObjectInfo | None) -> Lesson:
    """Build and test the model of one picture; `existing` is the object that it is added to."""
    same_face = [
        model
        for model in (catalog.models_of(request.name) if existing else ())
        if model.shape.face == request.face
    ]
    prepared = _registered(request, catalog, same_face[0]) if same_face else _prepared(request)
    view, known_size = prepared.view, existing.size if existing else None
    measured = prepared.size_source == "depth"
    # A sensor's view of a face neither contradicts a box's size, nor gives it from a side alone.
    unusable = known_size or request.face not in ("front", "back")
    width = None if measured and unusable else prepared.width
    size = object_size(known_size, view.shape, width, request.thickness)
    source = existing.size_source if existing and known_size else prepared.size_source
    source = source if size else "none"

    arrays = build_arrays(view)
    info = ObjectInfo(request.name, size, source, 0.0, "", (request.face,))
    alone = Catalog().changed([summary_of(info, [view], [arrays])])
    quality = self_test.quality([view], alone)
    if quality == 0:
        raise ObjrecError(
            f"{request.name!r} could never be found: the picture has too little texture and too "
            "few distinct edges. Take a sharp, evenly lit picture that the object fills, or teach "
            "a face with print or panels on it."
        )
    used = methods(arrays) | set(existing.method.split("+") if existing else ())
    info = replace(
        info,
        quality=max(quality, existing.quality if existing else 0.0),
        method="+".join(sorted(used, reverse=True)),
        faces=(*(existing.faces if existing else ()), request.face),
    )
    model = alone.models_of(request.name)[0]
    alike = self_test.look_alikes(view, model, catalog)
    notes = [*prepared.notes]
    if len(model.symmetries):
        notes.append("It looks the same when turned, so its pose is flagged as ambiguous.")
    if quality < WEAK:
        notes.append("It will be missed in hard views; a sharper or closer picture would help.")
    notes += self_test.described(alike)
    message = " ".join([_headline(info, quality, prepared), *notes])
    pose = _pose(request, info, prepared)
    report = LearnReport(info, prepared.outline, view.picture, alike, message, pose)
    return Lesson(view, arrays, report)


def _pose(request: Request, info: ObjectInfo, prepared: Prepared) -> np.ndarray | None:
    """The object in the taught picture, as a detection of that outline would place it."""
    camera, shape = request.camera, prepared.view.shape
    if camera is None or info.size is None:
        return None
    ideal_from_face = through(shape.corners, camera.undistort(prepared.outline))
    seen = Alignment(ideal_from_face, shape.corners, np.eye(8) / 4, np.empty((0, 2)), 1.0)
    placement = with_depth(Placement(info, shape, seen), camera, request.depth)
    pose = locate([placement], camera)[0].detection.pose
    return pose.matrix if pose else None


def _headline(info: ObjectInfo, quality: float, prepared: Prepared) -> str:
    learned = (
        f"Learned {info.name!r} by {info.method.replace('+', ' and ')}, quality {quality:.2f}."
    )
    if info.size is None:
        return f"{learned} It has no width, so it gets a pose only where there is depth."
    extent = " x ".join(f"{length:.3f}" for length in info.size if length)
    origin = "measured by depth" if info.size_source == "depth" else "given"
    outline = " ".join(f"({x + 0.5:.0f}, {y + 0.5:.0f})" for x, y in prepared.outline.tolist())
    return f"{learned} Its size of {extent} m ({origin}) applies to the outline {outline}."


def _prepared(request: Request) -> Prepared:
    return prepare_view(
        request.picture,
        request.marks,
        face=request.face,
        width=request.width,
        camera=request.camera,
        depth=request.depth,
    )


def _registered(request: Request, catalog: Catalog, first: Model) -> Prepared:
    """A further picture of a known face, brought into the first one's coordinates."""
    shape, camera = first.shape, request.camera
    if not request.is_marked:
        picture, ideal_from_face = request.picture, _locate(request.picture, camera, catalog, first)
        if ideal_from_face is None:
            raise ObjrecError(
                f"The {shape.face} of {request.name!r} was not found in this picture. Mark it with "
                "corners, or name the face that the picture shows."
            )
        outline = transform(ideal_from_face, shape.corners)
        outline = camera.distort(outline) if camera else outline
    else:
        marked = _prepared(request)
        picture, outline, camera = marked.view.picture, marked.outline, None
        # Pixels know better than clicks, where they can tell.
        ideal_from_face = _locate(picture, None, catalog, first)
        if ideal_from_face is None:
            ideal_from_face = np.linalg.inv(shape.face_from_pixels(*picture.shape[1::-1]))
    pixels = register_view(picture, ideal_from_face, shape, camera).picture
    if first.template.alpha is not None:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA) if pixels.shape[2] == 3 else pixels
        outline_mask = cv2.resize(first.template.alpha, pixels.shape[1::-1])
        pixels[..., 3] = np.minimum(pixels[..., 3], outline_mask)
    return Prepared(
        View(shape, pixels), outline, request.width, "given" if request.width else "none", ()
    )


def _locate(
    picture: np.ndarray, camera: Camera | None, catalog: Catalog, first: Model
) -> np.ndarray | None:
    """The ideal_from_face of a model's face in a picture."""
    enlarge = 1
    while max(picture.shape) > SEARCHED_SIDE and not (camera and camera.distorts):
        picture, enlarge = cv2.pyrDown(picture), 2 * enlarge
    found = [
        each.alignment
        for each in search(Scene.of(picture, camera), catalog, Scope()).findings
        if (each.name, each.model.shape.face) == (first.info.name, first.shape.face)
    ]
    if not found:
        return None
    return (
        np.diag([enlarge, enlarge, 1.0]) @ max(found, key=lambda each: each.score).ideal_from_face
    )
