"""What a new model can do: find itself in virtual views, and be mistaken for known objects."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from ..api.records import Alternative
from ..geometry.camera import Camera
from ..geometry.transforms import inverse, rigid
from ..geometry.warp import Homography, Warp
from ..imaging.scene import Scene
from ..model.model import Model
from ..model.solid import Solid
from ..model.view import View
from ..refine.hypothesis import Hypothesis
from ..search import Scope, search
from ..search.catalog import Catalog
from ..verify.finding import Finding
from ..verify.look_alikes import preference
from ..verify.verification import verify
from . import simulation
from .solids.views import mesh_of

SIDE = 256
CAMERA = np.array([[600.0, 0, SIDE / 2], [0, 600, SIDE / 2], [0, 0, 1]])
# The size in pixels, tilt and roll in degrees, gain, and motion blur in pixels of each trial.
TRIALS = (
    (170, 10, 25, 1.0, 0),
    (130, 40, 140, 0.3, 0),
    (70, 20, 250, 0.9, 0),
    (170, 62, 310, 0.9, 0),
    (150, 25, 75, 0.9, 8),
)
ALIKE = 0.4  # a lower score is a shared logo, not a look-alike
TOLERANCE = 0.05  # of the size


@cache
def _clutter() -> np.ndarray:
    blotches = np.random.default_rng(0).integers(60, 170, (10, 10, 3), np.uint8)
    return cv2.resize(blotches, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _staged(
    view: View, model: Model, size: float, tilt: float, roll: float
) -> tuple[np.ndarray, Warp]:
    """A frame that shows one of the model's views, and where."""
    size, seen = min(size, 0.45 * SIDE / view.shape.half_extent.max() * 1.5), view.shape.depth_map
    if seen is not None:  # one view shows less of itself from aside than a flat face does
        tilt *= 0.7 * min(seen.reach, 1.0)
    pose = simulation.face_pose(CAMERA, CAMERA[:2, 2], size, *np.radians([tilt, 2 * roll, roll]))
    if seen is None or not isinstance(model.surface, Solid):
        frame_from_face = CAMERA @ pose[:3, [0, 1, 3]]
        frame = simulation.paste(_clutter(), view.picture, frame_from_face)
        return frame, Homography.of(Camera(CAMERA), frame_from_face)
    pose[:3, 3] *= seen.span
    pose = pose @ inverse(rigid(seen.object_from_camera[:3, :3], seen.points(np.zeros((1, 2)))[0]))
    frame = simulation.paste_mesh(_clutter(), mesh_of(view), pose, CAMERA)[0]
    return frame, model.surface.posed(Camera(CAMERA), pose)


def quality(views: Sequence[View], alone: Catalog) -> float:
    """The share of the trials in which a catalog that holds just these views finds them."""
    rng, passed = np.random.default_rng(0), 0
    for number, (size, tilt, roll, gain, blur) in enumerate(TRIALS):
        view = views[number * min(len(views), 10) // len(TRIALS)]
        frame, truth = _staged(view, alone.models[0], size, tilt, roll)
        scene = Scene.of(simulation.degrade(frame, rng, gain, blur=blur), truth.camera)
        passed += any(
            not each.contradicted and each.apart(warp) < TOLERANCE
            for each in search(scene, alone, Scope()).findings
            for warp in (truth, *map(truth.after, each.model.symmetries))
        )
    return passed / len(TRIALS)


def described(alike: Sequence[Alternative]) -> list[str]:
    return [
        f"It {'cannot be told from' if other.score == 1 else 'resembles'} {other.name!r}."
        for other in alike[:3]
    ]


def look_alikes(view: View, model: Model, known: Catalog) -> tuple[Alternative, ...]:
    """Other objects that are found in this picture, the closest first. A duplicate scores 1."""
    name = model.info.name
    if not known.infos.keys() - {name}:
        return ()
    frame, truth = _staged(view, model, 170, 0, 0)
    scene, scores = Scene.of(frame, Camera(CAMERA)), dict[str, float]()
    own = verify(scene, model, Hypothesis(truth, None, 2.0))
    for each in search(scene, known, Scope()).findings:
        if each.name != name and each.score > ALIKE:
            score = min(each.score, 0.95)
            if isinstance(own, Finding) and score > 0.7 and not each.contradicted:
                score = 1.0 if preference(own, each) is None else score
            scores[each.name] = max(score, scores.get(each.name, 0.0))
    return tuple(Alternative(*item) for item in sorted(scores.items(), key=lambda item: -item[1]))
