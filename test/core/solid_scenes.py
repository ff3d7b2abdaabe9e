"""Printed cans and cartons in frames with depth, and their true poses."""

from dataclasses import replace

import cv2
import numpy as np
from staging import MATRIX, colour, shot, wall

from ros_objrec.core.geometry import mesh as meshes
from ros_objrec.core.geometry.transforms import apply, looking_at, rigid
from ros_objrec.core.teaching import simulation

DIAMETER, WAY_ROUND = 0.08, 0.08 * np.pi
CARTON = np.array([0.1, 0.12, 0.07])
RAYS = np.dstack([*np.indices((480, 640))[::-1], np.ones((480, 640))]) @ np.linalg.inv(MATRIX).T


def label(names=("cat", "astronaut", "coffee")):
    return np.hstack([cv2.resize(colour(name), (300, 380), interpolation=3) for name in names])


def can(picture=None):
    return meshes.wrapped(label() if picture is None else picture, DIAMETER, WAY_ROUND)


def carton(sides=("astronaut", "coffee", "cat", "cameraman", "rocket", "gravel")):
    """Front, right, back, left, top and bottom; None is blank. The origin is at its centre."""
    tiles = [
        cv2.resize(colour(name), (256, 256), interpolation=3)
        if name
        else np.full((256, 256, 3), (60, 170, 220), np.uint8)
        for name in sides
    ]
    return simulation.carton(tiles, CARTON)


def inside_out(printed):
    return replace(printed, mesh=meshes.Mesh.of(printed.vertices, printed.mesh.faces[:, ::-1]))


def seen_from(mesh, turn, rise, distance=0.4, roll=0, shift=(0, 0)):
    """The camera_from_mesh; angles are in degrees."""
    turn, rise = np.radians([turn, rise])
    centre = (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0)) / 2
    way = np.array([np.sin(turn), np.tan(rise), np.cos(turn)]) * np.cos(rise)
    rolled = rigid(cv2.Rodrigues(np.radians([0, 0, roll]))[0], (*shift, 0))
    return rolled @ looking_at(centre, centre + distance * way)


def frame(mesh, pose, canvas=None, seed=0):
    """The image, its depth and the mesh's mask, before a wall."""
    picture, depth = simulation.paste_mesh(
        wall(name="brick") if canvas is None else canvas, mesh, pose, MATRIX
    )
    return (
        shot(picture, seed),
        np.where(depth > 0, depth, 0.9).round(3).astype(np.float32),
        depth > 0,
    )


def on_table(mesh, pose, table_pose):
    """The image and depth of the mesh on a printed cloth, which has a pose of its own."""
    bottom = mesh.vertices[:, 1].min()
    cloth = np.array([[1.5e-3, 0, -0.4], [0, 0, bottom], [0, 1.5e-3, -0.4], [0, 0, 1]])
    canvas = cv2.warpPerspective(
        wall((540, 540), "gravel"),
        MATRIX @ table_pose[:3] @ cloth,
        (640, 480),
        borderMode=cv2.BORDER_REFLECT,
    )
    table = (table_pose[:3, 1] @ table_pose[:3, 3] + bottom) / (RAYS @ table_pose[:3, 1])
    picture, depth = simulation.paste_mesh(canvas, mesh, pose, MATRIX)
    return cv2.GaussianBlur(picture, (3, 3), 0.6), np.where(depth > 0, depth, table).round(
        3
    ).astype(np.float32)


def error(mesh, found, truth):
    """The mean distance in metres between the mesh's corners under two poses."""
    return np.linalg.norm(apply(found, mesh.vertices) - apply(truth, mesh.vertices), axis=1).mean()


def overlap(outline, mask):
    drawn = cv2.fillPoly(np.zeros(mask.shape, np.uint8), [outline.round().astype(np.int32)], 1) > 0
    return (drawn & mask).sum() / (drawn | mask).sum()


def write_scan(mesh, path, scale=1.0):
    import trimesh
    from PIL import Image

    texture = Image.fromarray(mesh.texture[..., ::-1].copy())
    visual = trimesh.visual.TextureVisuals(mesh.paint * (1, -1) + np.array([0, 1]), image=texture)
    trimesh.Trimesh(mesh.vertices * scale, mesh.mesh.faces, visual=visual, process=False).export(
        path
    )
    return path
