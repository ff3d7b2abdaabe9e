"""Poses of cans and cartons beside SIFT and ORB: python3 -m benchmarks.solids [--seed N]

The others get true poses and exact depth for teaching, and solve PnP in RANSAC. A hit lies on
average within a tenth of the object's diagonal of the truth.
"""

from __future__ import annotations

import argparse
import math
import time
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from demo.scene import camera_matrix
from ros_objrec.core import Camera, Recognizer, Tracker
from ros_objrec.core.geometry.mesh import PrintedMesh, wrapped
from ros_objrec.core.geometry.transforms import apply, inverse, looking_at, rigid
from ros_objrec.core.imaging.pyramid import to_grey
from ros_objrec.core.teaching import simulation

from . import baselines, pictures, scenes

MATRIX = camera_matrix(640, 480)
CAMERA, GREY = Camera(MATRIX), np.full((480, 640, 3), 128, np.uint8)
DIAMETER, CARTON = 0.08, (0.1, 0.13, 0.06)


def seen_from(
    mesh: PrintedMesh, turn: float, rise: float, distance: float, roll: float = 0
) -> np.ndarray:
    """The camera_from_mesh; angles are in degrees."""
    turn, rise, roll = np.radians([turn, rise, roll])
    centre = (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0)) / 2
    way = np.array([math.sin(turn), math.tan(rise), math.cos(turn)]) * math.cos(rise)
    rolled = rigid(cv2.Rodrigues(np.array([0, 0, roll]))[0], (0, 0, 0))
    return rolled @ looking_at(centre, centre + distance * way)


class Lifted:
    """A baseline whose features have places on the mesh."""

    def __init__(self, flat: baselines.Baseline) -> None:
        self._flat, self._views = flat, list[tuple[str, np.ndarray]]()

    def learn(self, name: str, picture: np.ndarray, depth: np.ndarray, pose: np.ndarray) -> None:
        mask = (depth > 0).view(np.uint8)
        keypoints, descriptors = self._flat.extractor.detectAndCompute(to_grey(picture), mask)
        if len(keypoints) >= baselines.MIN_INLIERS:
            x, y = cv2.KeyPoint_convert(keypoints).T
            depths = depth[y.round().astype(int), x.round().astype(int), None]
            points = np.column_stack([x, y, np.ones(len(x))]) @ CAMERA.inverse.T * depths
            self._views.append((name, apply(inverse(pose), points)))
            self._flat.matcher.add([descriptors])

    def poses(self, frame: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        views, known, pixels = self._flat.matches(frame)
        names = np.array([self._views[view][0] for view in views])
        points = np.array([self._views[view][1][row] for view, row in zip(views, known)])
        for name in np.unique(names).tolist():
            if np.count_nonzero(own := names == name) >= baselines.MIN_INLIERS:
                solved, turn, shift, inliers = cv2.solvePnPRansac(
                    points[own], pixels[own], MATRIX, None, reprojectionError=3
                )
                if solved and len(inliers) >= baselines.MIN_INLIERS:
                    yield name, rigid(cv2.Rodrigues(turn)[0], shift.ravel())


class Ours:
    def __init__(self) -> None:
        self.recognizer, self.object_from_mesh = Recognizer(), dict[str, np.ndarray]()

    def poses(self, frame: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        for found in self.recognizer.detect(frame, CAMERA):
            if found.pose is not None:
                yield found.name, found.pose.matrix @ self.object_from_mesh[found.name]


def teach(way: str, name: str, mesh: PrintedMesh, ours: Ours) -> list[np.ndarray]:
    """Returns the poses from which the baselines are taught."""
    pose, recognizer = seen_from(mesh, 0, 0, 0.3), ours.recognizer
    ours.object_from_mesh[name] = np.eye(4)
    if way == "label":
        recognizer.learn(name, mesh.texture, math.pi * DIAMETER, diameter=DIAMETER, margins="keep")
        return [seen_from(mesh, turn, 0, 0.3) for turn in range(0, 360, 45)]
    if way == "photo":
        picture, depth = simulation.paste_mesh(GREY, mesh, pose, MATRIX)
        left, top, width, height = cv2.boundingRect((depth > 0).view(np.uint8))
        recognizer.learn(name, picture[top : top + height, left : left + width], diameter=DIAMETER)
        return [pose]
    poses = [
        seen_from(mesh, 25 + turn, 25, 0.35) for turn in range(0, 360 if way == "walk" else 1, 6)
    ]
    shots = [simulation.paste_mesh(GREY, mesh, pose, MATRIX) for pose in poses]
    frames = [(picture, np.where(depth > 0, depth, 0.9).round(3)) for picture, depth in shots]
    options: dict[str, Any] = {"camera": CAMERA, "mask": shots[0][1] > 0}
    start = time.perf_counter()
    if way == "walk":
        report = recognizer.learn_around(name, frames, **options)
    else:
        report = recognizer.learn(name, frames[0][0], depth=frames[0][1], **options)
    print(f"({way}: {len(frames)} frames learned in {time.perf_counter() - start:.2f} s)")
    ours.object_from_mesh[name] = inverse(report.pose) @ poses[0]
    return poses[::5]


def measure(way: str, reach: float, rng: np.random.Generator) -> str:
    """Four objects that are taught this way, and seen from up to `reach` degrees aside."""
    covers, walls = list(pictures.covers(24).values()), scenes.demo_backgrounds()
    meshes = {}
    for number in range(4):
        sides = [
            cv2.resize(each, (300, 380), None, 0, 0, cv2.INTER_AREA) for each in covers[number::4]
        ]
        can = wrapped(np.hstack(sides[:3]), DIAMETER, math.pi * DIAMETER)
        meshes[str(number)] = can if way in ("label", "photo") else simulation.carton(sides, CARTON)
    ours, others = Ours(), [Lifted(baselines.sift()), Lifted(baselines.orb())]
    for name, mesh in meshes.items():
        for pose in teach(way, name, mesh, ours):
            for other in others:
                other.learn(name, *simulation.paste_mesh(GREY, mesh, pose, MATRIX), pose)
    results = []
    for name, mesh in list(meshes.items()) * 15:
        truth = seen_from(mesh, *rng.uniform((-reach, 0, 0.3, 0), (reach, 45, 0.7, 360)))
        wall = cv2.resize(walls[rng.integers(len(walls))], (640, 480))
        frame = simulation.degrade(simulation.paste_mesh(wall, mesh, truth, MATRIX)[0], rng)
        limit = 0.1 * np.linalg.norm(np.ptp(mesh.vertices, axis=0))
        for system in (ours, *others):
            start, found = time.perf_counter(), list(system.poses(frame))
            seconds = time.perf_counter() - start
            errors = [
                np.linalg.norm(apply(p - truth, mesh.vertices), axis=1).mean()
                for n, p in found
                if n == name
            ]
            hit = min(errors, default=np.inf) < limit
            results.append((hit, len(found) - hit, seconds))
    return " | ".join(
        f"{100 * hits.mean():.0f} %, {wrong.sum():.0f} wrong, {1000 * np.median(seconds):.0f} ms"
        for hits, wrong, seconds in np.reshape(results, (-1, 3, 3)).transpose(1, 2, 0)
    )


def tracked() -> float:
    """The mean milliseconds of a frame in which a can makes half a turn in three seconds."""
    ours, rng = Ours(), np.random.default_rng(0)
    label = np.hstack([cv2.resize(each, (300, 380)) for each in pictures.covers(4).values()][:3])
    mesh, wall = (
        wrapped(label, DIAMETER, math.pi * DIAMETER),
        cv2.resize(scenes.demo_backgrounds()[1], (640, 480)),
    )
    teach("label", "can", mesh, ours)
    poses = [seen_from(mesh, 2 * number, 20, 0.4) for number in range(90)]
    frames = [
        simulation.degrade(simulation.paste_mesh(wall, mesh, p, MATRIX)[0], rng) for p in poses
    ]
    tracker, start = Tracker(ours.recognizer), time.perf_counter()
    for number, frame in enumerate(frames):
        tracker.update(frame, number / 30, CAMERA)
    return 1000 * (time.perf_counter() - start) / len(frames)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    rng = np.random.default_rng(parser.parse_args().seed)
    ways = {"label": 180, "photo": 60, "depth": 60, "walk": 180}
    rows = [f"| {way} | {measure(way, reach, rng)} |" for way, reach in ways.items()]
    print("| Taught by | ros_objrec | SIFT | ORB |", "|---" * 4 + "|", *rows, sep="\n")
    print(f"A tracked can takes {tracked():.1f} ms.")


if __name__ == "__main__":
    main()
