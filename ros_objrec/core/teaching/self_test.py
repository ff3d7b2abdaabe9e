"""What a new model can do: find itself in virtual views, and be mistaken for known objects."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from ..api.records import Alternative
from ..geometry.camera import Camera
from ..geometry.rigid_warp import RigidWarp
from ..geometry.transforms import inverse, rigid
from ..geometry.warp import Warp
from ..imaging.scene import Scene
from ..model.model import Model
from ..model.view import View
from ..search import Scope, search
from ..search.catalog import Catalog
from ..verify.finding import Finding
from ..verify.hypothesis import Hypothesis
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
TOLERANCE = 0.05  # of the size, in the corners


@cache
def _clutter() -> np.ndarray:
    blotches = np.random.default_rng(0).integers(60, 170, (10, 10, 3), np.uint8)
    return cv2.resize(blotches, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _staged(view: View, size: float, tilt: float, roll: float) -> tuple[np.ndarray, Warp]:
    """A frame that shows the view, and where."""
    size, surface = min(size, 0.45 * SIDE / view.shape.half_extent.max() * 1.5), view.shape.surface
    if surface is not None:  # one view shows less of itself from aside than a flat face does
        tilt *= 0.7 * min(surface.reach, 1.0)
    pose = simulation.face_pose(CAMERA, CAMERA[:2, 2], size, *np.radians([tilt, 2 * roll, roll]))
    if surface is None:
        frame_from_face = CAMERA @ pose[:3, [0, 1, 3]]
        frame = simulation.paste(_clutter(), view.picture, frame_from_face)
        return frame, Warp(frame_from_face / frame_from_face[2, 2])
    pose[:3, 3] *= surface.span
    pose = pose @ inverse(rigid(surface.object_from_camera[:3, :3], surface.centre))
    frame = simulation.paste_mesh(_clutter(), mesh_of(view), pose, CAMERA).picture
    return frame, RigidWarp.of(pose, surface, Camera(CAMERA))


def quality(views: Sequence[View], alone: Catalog) -> float:
    """The share of the trials in which a catalog that holds just these views finds them."""
    rng, passed = np.random.default_rng(0), 0
    for number, (size, tilt, roll, gain, blur) in enumerate(TRIALS):
        view = views[number * min(len(views), 10) // len(TRIALS)]
        frame, truth = _staged(view, size, tilt, roll)
        scene = Scene.of(simulation.degrade(frame, rng, gain, blur=blur), Camera(CAMERA))
        passed += any(
            _is_right(each, truth, size) for each in search(scene, alone, Scope()).findings
        )
    return passed / len(TRIALS)


def _is_right(finding: Finding, truth: Warp, size: float) -> bool:
    found, places = finding.warp, finding.model.shape.corners
    if isinstance(found, RigidWarp) and isinstance(truth, RigidWarp):
        found, places = found.through(truth.surface), truth.facing
    return not finding.contradicted and any(
        np.abs(warp.ideal(places) - truth.ideal(places)).mean() < TOLERANCE * size
        for warp in (found, *map(found.after, finding.model.symmetries))
    )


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
    frame, truth = _staged(view, 170, 0, 0)
    scene, scores = Scene.of(frame, Camera(CAMERA)), dict[str, float]()
    focus = truth.facing if isinstance(truth, RigidWarp) else view.shape.corners
    own = verify(scene, model, Hypothesis(truth, focus, 2.0))
    for each in search(scene, known, Scope()).findings:
        if each.name != name and each.score > ALIKE:
            score = min(each.score, 0.95)
            if isinstance(own, Finding) and score > 0.7 and not each.contradicted:
                score = 1.0 if preference(own, each) is None else score
            scores[each.name] = max(score, scores.get(each.name, 0.0))
    return tuple(Alternative(*item) for item in sorted(scores.items(), key=lambda item: -item[1]))
