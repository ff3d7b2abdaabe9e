"""What one picture, and what the user said of it, make of a flat face: a new one, or a known."""

from __future__ import annotations

import cv2
import numpy as np

from ..api.errors import ObjrecError
from ..api.records import ObjectInfo, Size
from ..geometry.camera import Camera
from ..geometry.homography import through, transform
from ..geometry.plane import plane_of_face
from ..geometry.transforms import inverse
from ..geometry.warp import Homography
from ..imaging.scene import Scene
from ..model.box import object_size
from ..model.model import Model
from ..model.view import View
from ..resolve.face_pose import estimate_pose
from ..resolve.placement import Placement
from ..search import Scope, search
from ..search.catalog import Catalog
from .capture import Capture
from .prepare import Prepared, prepare_view
from .request import LearnRequest
from .straighten import register_view

SEARCHED_SIDE = 1600  # pixels; a larger picture is shrunk while a known face is looked for in it


def captured_face(request: LearnRequest, catalog: Catalog, known: ObjectInfo | None) -> Capture:
    """`known` is the object that it is added to."""
    models = catalog.models_of(request.name) if known else []
    same = next((model for model in models if model.shape.face == request.face), None)
    prepared = _registered(request, catalog, same) if same else _prepared(request)
    view, size = prepared.view, known.size if known else None
    # A sensor's view of a face neither contradicts a box's size, nor gives it from a side alone.
    unusable = prepared.size_source == "depth" and (size or request.face not in ("front", "back"))
    size = object_size(size, view.shape, None if unusable else prepared.width, request.thickness)
    pose, source = _pose(request, size, prepared), prepared.size_source
    return Capture(
        [view], "flat", pose, size, source, outline=prepared.outline, notes=prepared.notes
    )


def _pose(request: LearnRequest, size: Size | None, prepared: Prepared) -> np.ndarray | None:
    """The object in the taught picture, as a detection of that outline would place it."""
    camera, shape, plane = request.camera, prepared.view.shape, None
    if camera is None or size is None:
        return None
    outline = camera.undistort(prepared.outline)
    warp = Homography.of(camera, through(shape.corners, outline))
    corners = np.column_stack([shape.corners, np.zeros(4)])
    moves = 2 * warp.jacobian(corners).reshape(8, 8)  # for errors of half a pixel
    info = ObjectInfo(request.name, size, "given", 0.0, "", (shape.face,))
    if request.depth is not None:
        plane = plane_of_face(request.depth, camera, warp.ideal_from_face, shape.half_extent)
    face = Placement(info, shape, warp, moves.T @ moves, corners, outline)
    pose = estimate_pose([face], size, shape.deviations.size, plane).pose
    optical = np.eye(4) if camera.optical_from_lens is None else camera.optical_from_lens
    return inverse(optical) @ pose.matrix if pose else None


def _prepared(request: LearnRequest) -> Prepared:
    return prepare_view(
        request.picture,
        request.marks,
        face=request.face,
        width=request.width,
        camera=request.camera,
        depth=request.depth,
    )


def _registered(request: LearnRequest, catalog: Catalog, first: Model) -> Prepared:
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
    if first.picture.alpha is not None:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA) if pixels.shape[2] == 3 else pixels
        outline_mask = cv2.resize(first.picture.alpha, pixels.shape[1::-1])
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
        each
        for each in search(Scene.of(picture, camera), catalog, Scope()).findings
        if (each.name, each.model.shape.face) == (first.info.name, first.shape.face)
    ]
    if not found:
        return None
    best = max(found, key=lambda each: each.score)
    return np.diag([enlarge, enlarge, 1.0]) @ best.fit.template.ideal_from_face(best.warp)
