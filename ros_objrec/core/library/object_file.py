"""One object as bytes: a preamble, a JSON header, the features, the geometry, then the PNGs.

All that opening a library needs comes before the pictures. docs/library.md has the layout.
"""

from __future__ import annotations

import json
import math
import mmap
import os
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np

from ..api.errors import MachineError, ObjrecError
from ..api.names import check_name, file_stem
from ..api.records import ObjectInfo, Size
from ..geometry.mesh import Mesh
from ..io.images import decode_image
from ..model.depth_map import ALONE, DepthMap
from ..model.view import FACES, Deviations, FaceShape, View

FORMAT_VERSION = 3  # 2 is the same without a mesh and lessons, and 1 without depth maps too
SUFFIX = ".objrec"
MAX_OBJECT_BYTES = 256_000_000
MAX_VIEWS = 256
_MAX_HEADER_BYTES = 4_000_000
_MAX_OBJECT_PIXELS = 256_000_000  # of all views; a small PNG can unpack to a great many
_MAGIC = b"\x89OBJREC\n"
_VERSION = struct.Struct("<8sI")  # the part of the preamble that no later format may change
_PREAMBLE = struct.Struct("<8sIII")  # magic, version, the header's length and its CRC-32
_MAPPED = 50_000  # bytes
_ALIGNMENT = 16  # arrays are used in place, so each starts where any sample type may
_SURFACE_MATRICES = {"face_from_grid": 3, "rays_from_face": 3, "object_from_camera": 4}


class NewerFormatError(ObjrecError):
    """A file that a later release wrote, and that this one must not touch."""


@dataclass(frozen=True, eq=False)
class Entry:
    """All that is stored of an object."""

    info: ObjectInfo
    views: tuple[View, ...]
    features: dict[str, np.ndarray]  # a cache that can be rebuilt from the views
    features_version: str
    mesh: Mesh | None = None  # a solid's; None too if an earlier format did not keep it


@dataclass(frozen=True, eq=False)
class Summary:
    """An entry without its pictures."""

    info: ObjectInfo
    shapes: tuple[FaceShape, ...]
    features: dict[str, np.ndarray]
    features_version: str
    mesh: Mesh | None = None  # a solid's; None too if an earlier format did not keep it


def file_name(name: str) -> str:
    return file_stem(check_name(name)) + SUFFIX


def encode(entry: Entry) -> bytes:
    """The contents of the entry's file."""
    features, arrays = _packed(entry.features)
    surfaces = [view.shape.depth_map for view in entry.views]
    geometry = {str(number): each.depth for number, each in enumerate(surfaces) if each}
    depths, grids = _packed(geometry | (asdict(entry.mesh) if entry.mesh else {}))
    # OpenCV's default settings for PNG are its fastest.
    pictures = [cv2.imencode(".png", view.picture)[1].tobytes() for view in entry.views]
    views = [
        {
            "face": view.shape.face,
            "aspect": view.shape.aspect,
            "face_from_taught": view.shape.face_from_taught.tolist(),
            "doubt": asdict(view.shape.deviations),
            "lesson": view.shape.lesson,
            "surface": surface and _surface_record(surface, grids[str(number)]),
            **_describe(picture),
        }
        for number, (view, surface, picture) in enumerate(zip(entry.views, surfaces, pictures))
    ]
    described = {
        "info": asdict(entry.info),
        "features": {"version": entry.features_version, "arrays": arrays, **_describe(features)},
        "depths": _describe(depths),
        "mesh": entry.mesh and {field.name: grids[field.name] for field in fields(Mesh)},
        "views": views,
    }
    header = json.dumps(described, default=float).encode()
    preamble = _PREAMBLE.pack(_MAGIC, FORMAT_VERSION, len(header), zlib.crc32(header))
    data = b"".join([preamble, header, features, depths, *pictures])
    pixels = sum(math.prod(view.picture.shape[:2]) for view in entry.views)
    if len(data) > MAX_OBJECT_BYTES or len(views) > MAX_VIEWS or pixels > _MAX_OBJECT_PIXELS:
        raise ObjrecError(
            f"{entry.info.name!r} would take more than {MAX_VIEWS} views, "
            f"{MAX_OBJECT_BYTES // 10**6} MB or {_MAX_OBJECT_PIXELS // 10**6} megapixels; "
            "teach it again from fewer pictures."
        )
    return data


def _packed(arrays: dict[str, np.ndarray]) -> tuple[bytearray, dict[str, Any]]:
    """One block, and where each array lies in it."""
    block, places = bytearray(), {}
    for key, array in arrays.items():
        block += bytes(-len(block) % _ALIGNMENT)
        places[key] = {"dtype": array.dtype.str, "shape": array.shape, "offset": len(block)}
        block += array.tobytes()
    return block, places


def _surface_record(surface: DepthMap, depth: dict[str, Any]) -> dict[str, Any]:
    matrices = {name: getattr(surface, name).tolist() for name in _SURFACE_MATRICES}
    return {"depth": depth, "error": surface.error, "reach": surface.reach, **matrices}


def read_summary(stream: BinaryIO, source: str, *, check_pictures: bool = False) -> Summary:
    """What a file holds before its pictures. `source` names the file in refusals."""
    with _refusing_damage(source):
        summary, pictures = _read(stream, source)
        if check_pictures:
            list(pictures)
        return summary


def read_entry(stream: BinaryIO, source: str) -> Entry:
    """All that a file holds."""
    with _refusing_damage(source):
        summary, pictures = _read(stream, source)
        views, pixels = [], 0
        for shape, data in zip(summary.shapes, pictures):
            views.append(
                View(shape, decode_image(bytes(data), f"a picture in {Path(source).name}"))
            )
            pixels += math.prod(views[-1].picture.shape[:2])
            _require(pixels <= _MAX_OBJECT_PIXELS, "its pictures are too large")
        return Entry(
            summary.info, tuple(views), summary.features, summary.features_version, summary.mesh
        )


def refuse_newer(stream: BinaryIO, source: str) -> None:
    """Raise NewerFormatError if a later release wrote the file."""
    magic, version = _VERSION.unpack(stream.read(_VERSION.size).ljust(_VERSION.size, b"\0"))
    if magic == _MAGIC and version > FORMAT_VERSION:
        raise NewerFormatError(
            f"{source} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "It was left untouched; update ros_objrec to use it."
        )


@contextmanager
def _refusing_damage(source: str) -> Iterator[None]:
    try:
        yield
    except (NewerFormatError, MachineError):
        raise
    except (
        ObjrecError,
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        reason = error if isinstance(error, ObjrecError) else "its header makes no sense"
        raise ObjrecError(
            f"{source} is damaged ({reason}) and was left alone. "
            "Restore it from a copy, or teach the object again with replace."
        ) from error


def _read(stream: BinaryIO, source: str) -> tuple[Summary, Iterator[memoryview]]:
    """The summary, and the pictures' bytes, which are read only when asked for."""
    refuse_newer(stream, source)
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    _require(size >= _PREAMBLE.size, "it is cut short")
    magic, version, length, checksum = _PREAMBLE.unpack(stream.read(_PREAMBLE.size))
    _require(magic == _MAGIC and version >= 1, "it is no object file")
    _require(size <= MAX_OBJECT_BYTES and length <= _MAX_HEADER_BYTES, "it is too large")
    header = json.loads(bytes(_read_block(stream, {"length": length, "crc32": checksum})))
    _require(("mesh" in header) == (version > 2), "its header is of another format")
    features, views = header["features"], header["views"]
    depths = header["depths"] if version > 1 else _describe(b"")
    lengths = [block["length"] for block in (features, depths, *views)]
    _require(min(lengths) >= 0 and stream.tell() + sum(lengths) == size, "its length is wrong")
    _require(1 <= len(views) <= MAX_VIEWS, "it has no views, or too many")
    block, grids = _read_block(stream, features), _read_block(stream, depths)
    summary = Summary(
        _info(header["info"]),
        tuple(_shape(view, lesson, grids) for view, lesson in zip(views, _lessons(views))),
        {key: _array(block, **array) for key, array in features["arrays"].items()},
        str(features["version"]),
        header.get("mesh") and _mesh(header["mesh"], grids),
    )
    flat = summary.info.shape == "flat"
    whole = all((shape.depth_map is None) == flat for shape in summary.shapes)
    whole &= summary.mesh is None if flat else summary.info.size is not None
    _require(whole, "its views do not fit its shape")
    return summary, (_read_block(stream, view) for view in views)


def _describe(block: bytes | bytearray) -> dict[str, int]:
    return {"length": len(block), "crc32": zlib.crc32(block)}


def _read_block(stream: BinaryIO, described: dict[str, int]) -> memoryview:
    # Unlike the heap, mapped memory goes back to the system as soon as it is freed.
    length = described["length"]
    block = memoryview(
        mmap.mmap(-1, length, mmap.MAP_PRIVATE) if length > _MAPPED else bytearray(length)
    )
    stream.readinto(block)  # type: ignore[attr-defined]
    _require(zlib.crc32(block) == described["crc32"], "a checksum fails")
    return block


def _array(block: memoryview, dtype: str, shape: list[int], offset: int) -> np.ndarray:
    _require(bool(re.fullmatch(r"[<>|][biufc]\d+", dtype)), "its features are not numbers")
    return np.frombuffer(block, dtype, math.prod(map(int, shape)), offset).reshape(shape)


def _info(stored: dict[str, Any]) -> ObjectInfo:
    size = None if stored["size"] is None else Size(*map(float, stored["size"]))
    info = ObjectInfo(
        name=check_name(stored["name"]),
        size=size,
        size_source=str(stored["size_source"]),
        quality=float(stored["quality"]),
        method=str(stored["method"]),
        faces=tuple(stored["faces"]),
        shape=str(stored.get("shape", "flat")),
        middle=stored.get("middle")
        and tuple(np.array(stored["middle"], float).reshape(3).tolist()),
    )
    _require(
        size is None or (min(size[:2]) > 0 and size.thickness >= 0 and math.isfinite(sum(size))),
        "its size is impossible",
    )
    _require(0 <= info.quality <= 1 and set(info.faces) <= set(FACES), "its record is impossible")
    return info


def _lessons(views: list[dict[str, Any]]) -> list[int]:
    """Format 2 has no lessons, but gave the views that were taught together one reach."""
    reaches = [(view.get("surface") or {}).get("reach", ALONE) for view in views]
    begins = (now != before or now >= ALONE for before, now in pairwise(reaches))
    return [int(view.get("lesson", n)) for view, n in zip(views, accumulate(begins, initial=0))]


def _mesh(stored: dict[str, Any], grids: memoryview) -> Mesh:
    vertices, faces, seen = (_array(grids, **stored[field.name]) for field in fields(Mesh))
    sound = vertices.shape[1:] == faces.shape[1:] == (3,) and seen.shape == faces.shape[:1]
    sound = sound and seen.any() and 0 <= faces.min() <= faces.max() < len(vertices)
    _require(bool(sound and np.isfinite(vertices).all()), "its mesh is impossible")
    return Mesh.of(vertices, faces, seen)


def _shape(stored: dict[str, Any], lesson: int, grids: memoryview) -> FaceShape:
    matrix = np.array(stored["face_from_taught"], float).reshape(3, 3)
    deviations = {name: float(value) for name, value in stored.get("doubt", {}).items()}
    _require(
        all(0 <= value < math.inf for value in deviations.values()), "a deviation is impossible"
    )
    surface = stored.get("surface") and _surface(stored["surface"], grids)
    shape = FaceShape(
        stored["face"], float(stored["aspect"]), matrix, Deviations(**deviations), surface, lesson
    )
    possible = shape.face in FACES and 0 < shape.aspect < math.inf and np.isfinite(matrix).all()
    _require(bool(possible), "a view is impossible")
    return shape


def _surface(stored: dict[str, Any], grids: memoryview) -> DepthMap:
    depth = _array(grids, **stored["depth"]).astype(np.float32)
    matrices = [
        np.array(stored[name], float).reshape(n, n) for name, n in _SURFACE_MATRICES.items()
    ]
    error, reach = float(stored["error"]), float(stored["reach"])
    finite = all(np.isfinite(each).all() for each in (depth, *matrices, np.array([error, reach])))
    regular = finite and all(np.linalg.det(each) > 0 for each in matrices)
    sound = regular and depth.ndim == 2 and min(depth.shape) > 1 and depth.all() and depth.max() > 0
    _require(bool(sound), "a surface is impossible")
    return DepthMap(depth, matrices[0], matrices[1], matrices[2], error, reach)


def _require(condition: bool, reason: str) -> None:
    if not condition:
        raise ObjrecError(reason)
