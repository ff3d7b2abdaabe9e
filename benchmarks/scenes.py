"""Frames with known truth, made from any pictures, and the score of a system on them."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from demo.scene import camera_matrix, photo
from ros_objrec.core import Camera, ObjrecError
from ros_objrec.core.geometry.homography import transform
from ros_objrec.core.io.images import read_image
from ros_objrec.core.teaching import simulation

TOLERANCE = 0.05  # a hit's mean corner error, as a share of the object's diagonal
WIDTH = 0.2  # metres, so that times include the pose
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}


@dataclass(frozen=True)
class Condition:
    size: tuple[float, float] = (0.3, 0.6)  # of the frame's height
    tilt: tuple[float, float] = (0, 35)  # degrees
    hidden: float = 0.0
    gain: float = 0.9
    blur: float = 1.0  # pixels of motion


CONDITIONS = {
    "easy": Condition(),
    "tilted": Condition(tilt=(55, 70)),
    "small": Condition(size=(0.1, 0.18)),
    "hidden": Condition(hidden=0.65),
    "dark": Condition(gain=0.15),
    "blurred": Condition(blur=12),
}


class Scene(NamedTuple):
    frame: np.ndarray
    name: str
    corners: np.ndarray


def bgr(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture[..., :3]


def read_folder(folder: Path, pattern: str = "*") -> dict[str, np.ndarray]:
    paths = [path for path in sorted(folder.glob(pattern)) if path.suffix.lower() in SUFFIXES]
    if not paths:
        raise SystemExit(f"{folder} holds no pictures that match {pattern}.")
    return {path.stem: bgr(read_image(path)) for path in paths}


def demo_objects() -> dict[str, np.ndarray]:
    return {name: bgr(photo(name)) for name in ("astronaut", "cat", "coffee", "rocket")}


def demo_backgrounds() -> list[np.ndarray]:
    return [bgr(photo(name)) for name in ("brick", "cameraman", "gravel")]


def teach(system: Any, pictures: Mapping[str, np.ndarray], **options: Any) -> Any:
    for name, picture in pictures.items():
        try:
            system.learn(name, picture, WIDTH, margins="keep", **options)
        except ObjrecError as refusal:  # its frames count as misses
            print(refusal)
    return system


def camera_for(frame: np.ndarray) -> Camera:
    return Camera(camera_matrix(*frame.shape[1::-1]))


def scenes(
    pictures: Mapping[str, np.ndarray],
    backgrounds: Sequence[np.ndarray],
    condition: Condition,
    count: int,
    rng: np.random.Generator,
    size: tuple[int, int] = (640, 480),
) -> Iterator[Scene]:
    matrix, names = camera_matrix(*size), list(pictures)
    for number in range(count):
        name = names[number % len(names)]
        wall, cover = (
            cv2.resize(backgrounds[i], size) for i in rng.integers(len(backgrounds), size=2)
        )
        centre, extent = rng.uniform(0.35, 0.65, 2) * size, rng.uniform(*condition.size) * size[1]
        angles = np.radians(rng.uniform(*condition.tilt)), *rng.uniform(0, 2 * np.pi, 2)
        frame_from_face = (
            matrix @ simulation.face_pose(matrix, centre, extent, *angles)[:3, [0, 1, 3]]
        )
        frame = simulation.paste(wall, pictures[name], frame_from_face)
        corners = transform(frame_from_face, simulation.shape_of(pictures[name]).corners)
        if condition.hidden:
            mask = cv2.fillConvexPoly(np.zeros(size[::-1], np.uint8), corners.astype(np.int32), 1)
            edge = int(np.quantile(np.nonzero(mask)[1], condition.hidden))
            frame[:, :edge] = cover[::-1, :edge]
        yield Scene(
            simulation.degrade(frame, rng, condition.gain, blur=condition.blur), name, corners
        )


@dataclass
class Tally:
    hits: int = 0
    wrong: int = 0  # reports of objects that are not there
    seconds: list[float] = field(default_factory=list)

    def add(self, system: Any, scene: Scene) -> None:
        camera, start = camera_for(scene.frame), time.perf_counter()
        found = system.detect(scene.frame, camera)
        self.seconds.append(time.perf_counter() - start)
        limit = TOLERANCE * np.linalg.norm(scene.corners[0] - scene.corners[2])
        own = [each.corners for each in found if each.name == scene.name]
        self.hits += any(np.linalg.norm(c - scene.corners, axis=1).mean() < limit for c in own)
        self.wrong += len(found) - min(len(own), 1)

    @property
    def recall(self) -> float:
        return 100 * self.hits / len(self.seconds)

    @property
    def milliseconds(self) -> float:
        return 1000 * float(np.median(self.seconds))
