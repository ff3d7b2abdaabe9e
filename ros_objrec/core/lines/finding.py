"""Find plain objects in a frame, and follow them into the next."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..geometry.homography import transform
from ..placement import Alignment
from . import hypotheses
from .alignment import MIN_SIZE, Frame, size_of
from .crossings import find_chains, find_crossings, find_quadruples
from .model import LineModel
from .regions import find_regions
from .screening import screen
from .segments import find_edges, find_segments
from .verification import verify

MAX_PIXELS = 560_000  # larger frames are halved for the search, though not for the verification
MAX_REGIONS = 40
MIN_PROMISE = 0.3  # the screening score below which a hypothesis is not worth aligning
MAX_FAILURES = 6  # verifications that a frame may waste; those that succeed are not counted
DISCOURAGEMENT = 0.04  # by which each failure raises that score
RIVAL = 0.9  # another model contests a place if its screening score is this close
NEAR_REACH = 6.0  # pixels; tried first, as a wide look can confuse edges that lie close together
FAR_REACH = 18.0


def search(
    frame: np.ndarray, grey: np.ndarray, models: Sequence[LineModel], camera: Camera | None
) -> list[tuple[int, Alignment]]:
    """Every verified instance with the number of its model. Look-alikes may share a place."""
    if not models or min(grey.shape) < MIN_SIZE:
        return []
    library, pixels = tuple(models), Frame(frame, camera)
    proposed = _propose(frame, library, camera)
    numbers, homographies, promise = screen(pixels, Frame(grey, camera), library, proposed)
    waiting, failures = promise > MIN_PROMISE, 0
    centres = homographies[:, :2, 2]
    found: list[tuple[int, Alignment]] = []
    while waiting.any():
        best = int(waiting.argmax())
        if promise[best] < MIN_PROMISE + failures * DISCOURAGEMENT or failures == MAX_FAILURES:
            break
        number, start = int(numbers[best]), homographies[best]
        model, size = models[number], size_of(start)
        alignment = verify(pixels, model, start, max(NEAR_REACH, 0.07 * size))
        if alignment is None:
            failures += 1
            # The same model would fail again from nearly the same place, or from one of its turns.
            corners = np.column_stack([model.shape.corners, np.ones(4)]).T
            ends = np.concatenate([start @ model.symmetries, homographies[best:]]) @ corners
            ends = ends[:, :2] / ends[:, 2:]
            turns = len(model.symmetries)
            apart = np.abs(ends[turns:, None] - ends[: turns + 1]).mean((2, 3)).min(1)
            waiting[best:] &= (numbers[best:] != number) | (apart > 0.015 * size)
        else:
            found.append((number, alignment))
            failures = max(failures, 2)  # parts of what was found make many weak hypotheses
            here = _covers(model, alignment, centres)
            waiting &= ~here | ((numbers != number) & (promise > RIVAL * promise[best]))
        waiting[best] = False
    return found


def follow(
    frame: np.ndarray,
    grey: np.ndarray,
    model: LineModel,
    ideal_from_face: np.ndarray,
    camera: Camera | None,
) -> Alignment | None:
    """The verified place of an object that is expected near this one."""
    pixels, start = Frame(frame, camera), ideal_from_face / ideal_from_face[2, 2]
    return verify(pixels, model, start, NEAR_REACH) or verify(pixels, model, start, FAR_REACH)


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


def _covers(model: LineModel, alignment: Alignment, pixels: np.ndarray) -> np.ndarray:
    """Which of these ideal pixels lie in the middle part of an instance."""
    on_face = transform(np.linalg.inv(alignment.ideal_from_face), pixels)
    return (np.abs(on_face) < 0.7 * model.shape.half_extent).all(1)
