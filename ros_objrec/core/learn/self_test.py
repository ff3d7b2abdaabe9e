"""What a new model can do: find itself in virtual views, and be mistaken for known objects."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

from .. import simulation
from ..catalog import Catalog
from ..geometry.homography import transform
from ..model.model import Model
from ..records import Alternative
from ..search import Scope, search
from ..verify.finding import Finding
from ..verify.hypothesis import Hypothesis
from ..verify.look_alikes import preference
from ..verify.scene import Scene
from ..verify.verification import verify
from ..view import View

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


def _staged(view: View, size: float, tilt: float, roll: float) -> tuple[np.ndarray, np.ndarray]:
    """A frame that shows the view, and its frame_from_face."""
    size = min(size, 0.45 * SIDE / view.shape.half_extent.max() * 1.5)
    pose = simulation.face_pose(CAMERA, CAMERA[:2, 2], size, *np.radians([tilt, 2 * roll, roll]))
    frame_from_face = CAMERA @ pose[:3, [0, 1, 3]]
    return simulation.paste(_clutter(), view.picture, frame_from_face), frame_from_face


def quality(view: View, alone: Catalog) -> float:
    """The share of the trials in which a catalog that holds just this view finds it."""
    rng, passed = np.random.default_rng(0), 0
    for size, tilt, roll, gain, blur in TRIALS:
        frame, truth = _staged(view, size, tilt, roll)
        scene = Scene.of(simulation.degrade(frame, rng, gain, blur=blur))
        passed += any(
            _is_right(each, truth, size) for each in search(scene, alone, Scope()).findings
        )
    return passed / len(TRIALS)


def _is_right(finding: Finding, truth: np.ndarray, size: float) -> bool:
    corners, found = finding.model.shape.corners, finding.alignment.ideal_from_face
    return not finding.contradicted and any(
        np.abs(transform(found @ turn, corners) - transform(truth, corners)).mean()
        < TOLERANCE * size
        for turn in (np.eye(3), *finding.model.symmetries)
    )


def look_alikes(view: View, model: Model, known: Catalog) -> tuple[Alternative, ...]:
    """Other objects that are found in this picture, the closest first. A duplicate scores 1."""
    name = model.info.name
    if not known.infos.keys() - {name}:
        return ()
    frame, truth = _staged(view, 170, 0, 0)
    scene, scores = Scene.of(frame), dict[str, float]()
    own = verify(scene, model, Hypothesis(scene.warp(truth), view.shape.corners, 2.0))
    for each in search(scene, known, Scope()).findings:
        if each.name != name and each.score > ALIKE:
            score = min(each.score, 0.95)
            if isinstance(own, Finding) and score > 0.7 and not each.contradicted:
                score = 1.0 if preference(own, each) is None else score
            scores[each.name] = max(score, scores.get(each.name, 0.0))
    return tuple(Alternative(*item) for item in sorted(scores.items(), key=lambda item: -item[1]))
