"""Where plain objects may lie in a frame."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ...geometry.camera import Camera
from ...geometry.warp import Warp
from ...imaging.scene import Scene
from ...imaging.segments import find_edges, find_segments
from ...model.lines import LineModel
from ...model.model import Model
from . import hypotheses
from .crossings import find_chains, find_crossings, find_quadruples
from .regions import find_regions
from .screening import MIN_SIZE, screen

MAX_PIXELS = 560_000  # larger frames are halved for the search, though not for the verification
MAX_REGIONS = 40
ALIKE = 0.02  # object sizes between the corners of hypotheses that would end in the same fit


def propose(scene: Scene, models: Sequence[Model]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Indices into `models`, homographies, and their promise from 0 to 1, the best first."""
    if min(scene.image.shape[:2]) < MIN_SIZE:
        return np.empty(0, int), np.empty((0, 3, 3)), np.empty(0)
    lines = tuple(model.lines for model in models if model.lines)
    edges = tuple(model.edges for model in models if model.edges)
    return screen(scene, edges, _propose(scene.image, lines, scene.camera))


def alike(homographies: np.ndarray, model: Model, warp: Warp) -> np.ndarray:
    """Which homographies put the model where this warp does, or one of its turns."""
    template = model.surface.template(warp)
    corners = np.column_stack([model.shape.corners, np.ones(4)]).T
    turns = template.ideal_from_face(warp) @ np.concatenate([np.eye(3)[None], model.symmetries])
    ends = np.concatenate([turns, homographies]) @ corners
    ends = ends[:, :2] / ends[:, 2:]
    apart = np.abs(ends[len(turns) :, None] - ends[: len(turns)]).mean((2, 3)).min(1)
    return apart <= ALIKE * template.stretch(warp).size


def _propose(
    frame: np.ndarray, models: tuple[LineModel, ...], camera: Camera | None
) -> hypotheses.Hypotheses:
    index, shrink = hypotheses.index_of(models), 1
    if frame.ndim == 3 and frame.shape[2] == 4:
        frame = cv2.cvtColor(frame, cv2.COLOR_BGRA2BGR)
    while frame.shape[0] * frame.shape[1] > MAX_PIXELS:
        frame, shrink = cv2.pyrDown(frame), 2 * shrink
    edges = find_edges(frame)
    segments = find_segments(edges, frame, shrink, camera)
    crossings = find_crossings(segments)
    parts = []
    if len(index.invariant_keys):
        parts.append(
            hypotheses.from_cross_ratios(index, segments, find_quadruples(segments, crossings))
        )
    if len(index.region_models):
        regions = find_regions(edges, MAX_REGIONS)
        parts.append(hypotheses.from_regions(index, regions.undistorted(camera, shrink)))
    parts.append(hypotheses.from_chains(index, segments, find_chains(segments, crossings)))
    numbers, homographies = hypotheses.concatenate(parts)
    homographies[:, :2] *= shrink
    return numbers, homographies
