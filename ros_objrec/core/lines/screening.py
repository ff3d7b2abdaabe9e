"""A first, cheap look at all hypotheses at once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .alignment import Frame, is_plausible
from .hypotheses import Hypotheses
from .light import fit_light
from .model import LineModel

PAIRS = 28  # of samples astride an edge
FLATS = 16
REACH = 0.035  # from the edge to each sample, in object sizes: the error that a hypothesis may have
MAX_SCREENED = 700
MIN_CONTRAST = 10.0  # grey levels
GREY = np.array([0.114, 0.587, 0.299], np.float32)


@dataclass(frozen=True, eq=False)
class Sketches:
    """The same number of samples from every model: behind edges, ahead of them, and in flats."""

    points: np.ndarray  # Mx3xN homogeneous
    levels: np.ndarray  # MxN grey levels
    inside: np.ndarray  # MxN: 0 beyond the rim, where the level must differ instead
    contrast: np.ndarray  # Mx1


@lru_cache(maxsize=2)
def _sketches(models: tuple[LineModel, ...]) -> Sketches:
    rows = []
    for model in models:
        roomy = np.flatnonzero(model.edge_clearance >= min(REACH, np.median(model.edge_clearance)))
        edge = roomy[np.linspace(0, len(roomy) - 1, PAIRS).astype(int)]
        step = np.minimum(model.edge_clearance[edge, None] / 2, REACH) * model.edge_normals[edge]
        middle = model.edge_points[edge]
        points = np.vstack([middle - step, middle + step, model.probe_points[:FLATS]])
        levels = np.vstack([*model.edge_colours[:, edge], model.probe_colours[:FLATS]]) @ GREY
        inside = np.concatenate([np.ones(PAIRS), ~model.edge_on_rim[edge], np.ones(FLATS)])
        contrast = max(np.ptp(levels), 0.5 * levels.max(), 30)
        rows.append((np.vstack([points.T, np.ones(len(points))]), levels, inside, [contrast]))
    return Sketches(*(np.array(column, np.float32) for column in zip(*rows)))


def screen(
    grey: Frame, models: tuple[LineModel, ...], hypotheses: Hypotheses
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The plausible hypotheses' models, homographies and scores from 0 to 1, best first."""
    numbers, homographies = hypotheses
    with np.errstate(all="ignore"):
        homographies = homographies / homographies[:, 2:, 2:]
        keep = np.flatnonzero(is_plausible(homographies, grey.image.shape))[:MAX_SCREENED]
    numbers, homographies = numbers[keep], homographies[keep]
    if not len(keep):
        return numbers, homographies, np.empty(0)
    sketches = _sketches(models)
    x, y, w = (homographies.astype(np.float32) @ sketches.points[numbers]).transpose(1, 0, 2)
    seen = grey.sample(np.stack([x / w, y / w], 2))[0][..., 0]
    levels, inside = sketches.levels[numbers], sketches.inside[numbers]

    weights = inside
    for _ in range(2):
        light = fit_light(levels, seen, weights)
        contrast = light.gain * sketches.contrast[numbers]
        misfit = (seen - light.gain * levels - light.offset) / (0.15 * np.maximum(contrast, 20))
        alike = 1 / (1 + misfit * misfit)
        weights = inside * alike * alike
    agreeing = np.where(inside > 0, alike, 1 - alike)
    edges = (agreeing[:, :PAIRS] * agreeing[:, PAIRS : 2 * PAIRS]).mean(1)
    scores = (0.75 * edges + 0.25 * agreeing[:, 2 * PAIRS :].mean(1)) * (
        contrast[:, 0] > MIN_CONTRAST
    )
    order = np.argsort(-scores, kind="stable")
    return numbers[order], homographies[order], scores[order]
