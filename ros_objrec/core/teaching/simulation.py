"""Synthetic camera frames with known truth, for the self-test, the benchmarks and the tests."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ..geometry.mesh import Mesh, PrintedMesh
from ..geometry.transforms import apply
from ..model.view import FaceShape


def face_pose(
    matrix: np.ndarray, centre: np.ndarray, size: float, tilt: float, axis: float, roll: float
) -> np.ndarray:
    """The 4x4 camera_from_face that shows a face at pixel `centre`, `size` pixels across.

    It is rolled in its plane, then tilted about the image direction `axis`; angles in radians.
    """
    pose = np.eye(4)
    pose[:3, 3] = np.linalg.solve(matrix, [*centre, 1]) * matrix[0, 0] / size
    sight = np.cross([0, 0, 1], pose[:3, 3] / np.linalg.norm(pose[:3, 3]))
    for turn in (sight, tilt * np.array([np.cos(axis), np.sin(axis), 0]), np.array([0.0, 0, roll])):
        pose[:3, :3] = pose[:3, :3] @ cv2.Rodrigues(turn)[0]
    return pose


def shape_of(picture: np.ndarray) -> FaceShape:
    """The shape of a front face that fills the picture."""
    rows, columns = picture.shape[:2]
    bare = FaceShape("front", columns / rows, np.eye(3))
    return FaceShape(bare.face, bare.aspect, bare.face_from_pixels(columns, rows))


def paste(canvas: np.ndarray, picture: np.ndarray, canvas_from_face: np.ndarray) -> np.ndarray:
    """A copy of a BGR canvas with a BGR or BGRA picture drawn into it, free of aliasing."""
    shape = shape_of(picture)
    size = np.sqrt(abs(np.linalg.det(canvas_from_face / canvas_from_face[2, 2])))
    columns, rows = shape.resolution(2 * size)
    layer = cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA) if picture.shape[2] == 3 else picture
    layer = cv2.resize(layer, (columns, rows), interpolation=cv2.INTER_AREA)
    layer = cv2.cvtColor(layer, cv2.COLOR_RGBA2mRGBA)
    double = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
    height, width = canvas.shape[:2]
    mapping = double @ canvas_from_face @ shape.face_from_pixels(columns, rows)
    layer = cv2.warpPerspective(layer, mapping, (2 * width, 2 * height))
    layer = cv2.resize(layer, (width, height), interpolation=cv2.INTER_AREA)
    behind = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2BGR)
    return cv2.add(cv2.multiply(canvas, behind, scale=1 / 255), layer[..., :3])


def carton(sides: Sequence[np.ndarray], size: Sequence[float]) -> PrintedMesh:
    """Six pictures of one size: front, right, back, left, top and bottom. It is centred."""
    square = np.array([[-1, 1, 1], [-1, -1, 1], [1, -1, 1], [1, 1, 1]]) / 2
    turns = [(0, k * np.pi / 2, 0) for k in range(4)] + [(k * np.pi / 2, 0, 0) for k in (-1, 1)]
    vertices = np.vstack([square @ cv2.Rodrigues(np.array(turn, float))[0].T for turn in turns])
    paint = np.vstack([(square[:, :2] * (0.98, -0.98) + (k + 0.5, 0.5)) / (6, 1) for k in range(6)])
    faces = (4 * np.arange(6)[:, None] + np.array([0, 1, 2, 0, 2, 3])).reshape(-1, 3)
    return PrintedMesh(Mesh.of(vertices * size, faces), paint, np.hstack(sides))


def paste_mesh(
    canvas: np.ndarray, mesh: PrintedMesh, pose: np.ndarray, matrix: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A copy of a BGR canvas with a mesh drawn into it, and the mesh's depth."""
    mesh = mesh.for_pixels_of(0.7 * apply(pose, mesh.vertices.mean(axis=0))[2] / matrix[0, 0])
    picture, depth = mesh.rendered(matrix @ pose[:3], canvas.shape[1::-1])
    return np.where(depth[..., None] > 0, picture, canvas), depth


def degrade(
    image: np.ndarray,
    rng: np.random.Generator,
    gain: float = 1.0,
    gamma: float = 1.0,
    blur: float = 0.0,
    noise: float = 2.0,
) -> np.ndarray:
    """The image under other light, with `blur` pixels of motion, a soft lens and sensor noise."""
    light = (255 * gain * (np.arange(256) / 255) ** gamma).astype(np.float32)
    reach = int(blur / 2) + 3
    path = np.linspace(-0.5, 0.5, 64) * blur * np.exp(1j * rng.uniform(0, np.pi))
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    kernel = np.exp(-(np.abs((x + 1j * y)[..., None] - path) ** 2) / 0.6).sum(axis=2)
    blurred: np.ndarray = cv2.filter2D(cv2.LUT(image, light), -1, kernel / kernel.sum())
    blurred += noise * rng.standard_normal(image.shape, np.float32)
    return np.clip(blurred + 0.5, 0, 255).astype(np.uint8)
