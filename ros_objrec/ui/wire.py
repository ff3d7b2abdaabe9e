"""The core's records as the JSON that the page draws, and the page's requests as checked values."""

from __future__ import annotations

import base64
from typing import Any

import cv2
import numpy as np
from aiohttp import web

from ..core import Camera, Detection, LearnReport, ObjectInfo, ObjrecError
from ..core.io.plain_values import alternative_records, detection_record, finite_points
from .backend import Shot

Json = dict[str, Any]

THUMBNAIL_SIDE = 480  # pixels
_AXIS = 0.4  # of the front's shorter side
_KINDS = {str: "text", bool: "true or false", float: "a number", list: "a list"}


def picture(image: np.ndarray, side: int) -> str:
    """A data URL, at most `side` pixels long."""
    if (scale := side / max(image.shape)) < 1:
        size = [max(1, round(scale * length)) for length in image.shape[1::-1]]
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    kind = "png" if image.shape[2:] == (4,) else "jpeg"
    encoded = cv2.imencode(f".{kind}", image, [cv2.IMWRITE_JPEG_QUALITY, 85] * (kind == "jpeg"))[1]
    return f"data:image/{kind};base64,{base64.b64encode(encoded.tobytes()).decode()}"


def points(pixels: Any) -> list[list[float]]:
    return np.round(finite_points(pixels), 2).tolist()


def shot(given: Shot, side: int) -> Json:
    return {
        "picture": picture(given.image, side),
        "size": given.image.shape[1::-1],
        "calibrated": given.camera is not None,
        "depth": given.depth is not None,
    }


def detection(found: Detection, camera: Camera | None) -> Json:
    return {**detection_record(found), "axes": _axes(found, camera)}


def _axes(found: Detection, camera: Camera | None) -> list[list[list[float]]]:
    """Several points an axis, since a lens bends it."""
    if camera is None or found.pose is None or found.size is None:
        return []
    origin, tips = found.pose.matrix[:3, 3], found.pose.matrix[:3, :3].T * min(found.size[:2])
    return [points(camera.project(np.linspace(origin, origin + _AXIS * tip, 4))) for tip in tips]


def object_info(info: ObjectInfo) -> Json:
    return {
        "name": info.name,
        "shape": "box"
        if info.shape == "flat" and info.size and info.size.thickness
        else info.shape,
        "size": info.size and [float(length) for length in info.size],
        "size_source": info.size_source,
        "quality": float(info.quality),
        "faces": info.faces,
    }


def report(learned: LearnReport) -> Json:
    return {
        **object_info(learned.info),
        "message": learned.message,
        "picture": picture(learned.picture, THUMBNAIL_SIDE),
        "look_alikes": alternative_records(learned.look_alikes),
        "coverage": learned.coverage and float(learned.coverage),
    }


async def fields(request: web.Request, *needed: str, **kinds: type) -> Json:
    """The request's JSON without its nulls. `kinds` names all that it may hold."""
    try:
        given = await request.json()
    except (ValueError, LookupError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise ObjrecError("The request is not a JSON object.")
    given = {key: value for key, value in given.items() if value is not None}
    for key in (*needed, *given):
        if key not in kinds:
            raise ObjrecError(f"The request has {key!r}; it takes only {', '.join(kinds)}.")
        if not _is(given.get(key), kinds[key]):
            raise ObjrecError(f"{key} must be {_KINDS[kinds[key]]}.")
    return given


def _is(value: Any, kind: type) -> bool:
    """Lists hold numbers only."""
    if kind is float:
        return type(value) in (int, float) and abs(value) < 1e15  # which NaN is not
    if kind is list:
        return isinstance(value, list) and all(_is(each, float) for each in value)
    return type(value) is kind
