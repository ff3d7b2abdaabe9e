"""A textured scan, as phones make them."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...api.errors import ObjrecError, decoding
from ...api.extras import how_to_install
from ...geometry.mesh import Mesh, PrintedMesh
from ..capture import Capture
from .views import views_around

SUFFIXES = (".glb", ".obj", ".ply")
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
MAX_BYTES = 200_000_000
MAX_FACES = 2_000_000
PLAUSIBLE = (0.01, 3.0)  # metres along the diagonal: from a die to a cupboard
ERROR = 0.002  # of the diagonal, by which a scan's shape is off


def scanned(path: str | os.PathLike[str], unit: str) -> Capture:
    if unit not in UNITS:
        raise ObjrecError(f"The unit is {unit!r}. Give one of {', '.join(UNITS)}.")
    mesh = _read(Path(path).expanduser(), UNITS[unit])
    box = np.array([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)], float)
    diagonal = math.dist(*box)
    if not PLAUSIBLE[0] <= diagonal <= PLAUSIBLE[1]:
        raise ObjrecError(
            f"{path} is {diagonal:.3g} m across, outside {PLAUSIBLE[0]:g} to {PLAUSIBLE[1]:g} m. "
            f"Name its unit ({', '.join(UNITS)}), or crop the scan to the object."
        )
    if not (views := views_around(mesh, ERROR * diagonal)):
        raise ObjrecError(f"{path} has no surface that shows from outside. Export it again.")
    return Capture(views, "mesh", box=box, mesh=mesh.mesh)


def _read(path: Path, metres: float) -> PrintedMesh:
    if path.suffix.lower() not in SUFFIXES:
        raise ObjrecError(f"{path} is no scan that can be read. Export it as GLB, OBJ or PLY.")
    if not path.is_file():
        raise ObjrecError(f"There is no file {path}.")
    too_large = ObjrecError(
        f"{path} has more than {MAX_BYTES // 10**6} MB or {MAX_FACES:,} triangles. "
        "Export it with less detail; 50,000 triangles are plenty."
    )
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    try:
        import trimesh
    except (ImportError, TypeError):  # the second is from a new trimesh on Humble's NumPy
        package = "trimesh==4.6.13" if np.__version__.startswith("1.21.") else "trimesh"
        raise ObjrecError(f"{path} is a scan. {how_to_install(package)}") from None

    class Beside(trimesh.resolvers.FilePathResolver):
        """A scan may come from anyone, and trimesh 4 would read whatever file it names."""

        def get(self, name: str) -> bytes:
            inside = (path.parent / name.strip()).resolve().is_relative_to(path.parent.resolve())
            return super().get(name if inside else Path(name).name)

    with decoding(str(path), lambda error: f"{path} is damaged ({error}). Export it again."):
        loaded: Any = trimesh.load(path, force="mesh", process=False, resolver=Beside(str(path)))
        vertices, faces = np.array(loaded.vertices, float) * metres, np.array(loaded.faces, int)
        paint, texture = _print_of(loaded.visual) if len(faces) else (None, None)
    if len(faces) > MAX_FACES:
        raise too_large
    if not len(faces):
        raise ObjrecError(f"{path} has no triangles. Export a mesh, not a point cloud.")
    if paint is None:
        raise ObjrecError(
            f"{path} has no print, and objects are found by that. Export it with its texture; an "
            "OBJ needs its .mtl file and the picture beside it."
        )
    finite = np.isfinite(vertices).all() and np.isfinite(paint).all()
    if not finite or len(paint) != len(vertices) or faces.min() < 0 or faces.max() >= len(paint):
        raise ObjrecError(f"{path} is damaged (its numbers do not fit together). Export it again.")
    used, faces = np.unique(faces, return_inverse=True)
    vertices, faces = vertices[used], faces.reshape(-1, 3)
    inside_out = np.linalg.det((vertices - vertices.mean(axis=0))[faces]).sum() < 0
    mesh = Mesh.of(vertices, faces[:, ::-1] if inside_out else faces)
    return PrintedMesh(mesh, paint[used], texture)


def _print_of(visual: Any) -> tuple[np.ndarray | None, np.ndarray | None]:
    """A mesh's paint and texture; no paint if it is all of one colour."""
    if visual.kind == "texture":
        material = visual.material
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        if image is None or visual.uv is None or not np.ptp(image.convert("L")):
            return None, None
        texture = cv2.cvtColor(np.array(image.convert("RGB")), cv2.COLOR_RGB2BGR)
        return np.array(visual.uv, float) * (1, -1) + (0, 1), texture
    colours = np.array(visual.vertex_colors, float)[:, 2::-1]
    return colours if np.ptp(colours, axis=0).any() else None, None
