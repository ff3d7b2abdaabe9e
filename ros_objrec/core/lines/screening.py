"""A first, cheap look at all hypotheses at once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .alignment import Frame, is_plausible
from .hypotheses import Hypotheses
from .light import GREY, fit_light, squared_distance
from .model import LineModel

GLANCE, LOOK = 8, 32  # pairs of samples astride an edge, in the first pass and in the second
MAX_GLANCED_AT, MAX_LOOKED_AT = 1500, 160
UNQUESTIONED = 32  # the first hypotheses come from cross ratios, which are seldom wrong
REACH = 0.035  # from the edge to each sample, in object sizes: the error that a hypothesis may have
MIN_CONTRAST = 10.0  # grey levels


@dataclass(frozen=True, eq=False)
class Sketches:
    """The same number of samples from every model: behind edges, ahead of them, and in flats."""

    points: np.ndarray  # Mx3xN homogeneous
    levels: np.ndarray  # MxN grey levels
    inside: np.ndarray  # MxN: 0 beyond the rim, where the level must differ instead
    contrast: np.ndarray  # Mx1


@lru_cache(maxsize=4)
def _sketches(models: tuple[LineModel, ...], pairs: int) -> Sketches:
    rows = []
    for model in models:
        roomy = np.flatnonzero(model.edge_clearance >= min(REACH, np.median(model.edge_clearance)))
        edge = roomy[np.linspace(0, len(roomy) - 1, pairs).astype(int)]
        step = np.minimum(model.edge_clearance[edge, None] / 2, REACH) * model.edge_normals[edge]
        middle = model.edge_points[edge]
        points = np.vstack([middle - step, middle + step, model.probe_points[: pairs // 2]])
        levels = np.vstack([*model.edge_colours[:, edge], model.probe_colours[: pairs // 2]]) @ GREY
        inside = np.concatenate([np.ones(pairs), ~model.edge_on_rim[edge], np.ones(pairs // 2)])
        contrast = max(np.ptp(levels), 0.5 * levels.max(), 30)
        rows.append((np.vstack([points.T, np.ones(len(points))]), levels, inside, [contrast]))
    return Sketches(*(np.array(column, np.float32) for column in zip(*rows)))


def screen(
    frame: Frame, grey: Frame, models: tuple[LineModel, ...], hypotheses: Hypotheses
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The plausible hypotheses' models, homographies and scores from 0 to 1, best first."""
    numbers, homographies = hypotheses
    with np.errstate(all="ignore"):
        homographies = homographies / homographies[:, 2:, 2:]
        keep = np.flatnonzero(is_plausible(homographies, grey.image.shape))
    if len(keep) > MAX_LOOKED_AT:
        rest = keep[UNQUESTIONED:MAX_GLANCED_AT]
        glance = _scores(grey, _sketches(models, GLANCE), numbers[rest], homographies[rest])
        keep = np.append(keep[:UNQUESTIONED], rest[np.argsort(-glance, kind="stable")])[
            :MAX_LOOKED_AT
        ]
    numbers, homographies = numbers[keep], homographies[keep]
    scores = (
        _scores(frame, _sketches(models, LOOK), numbers, homographies) if len(keep) else np.empty(0)
    )
    order = np.argsort(-scores, kind="stable")
    return numbers[order], homographies[order], scores[order]


def _scores(
    frame: Frame, sketches: Sketches, numbers: np.ndarray, homographies: np.ndarray
) -> np.ndarray:
    x, y, w = (homographies.astype(np.float32) @ sketches.points[numbers]).transpose(1, 0, 2)
    colours = frame.sample(np.stack([x / w, y / w], 2))[0]
    seen = colours @ GREY if colours.shape[2] == 3 else colours[..., 0]
    levels, inside = sketches.levels[numbers], sketches.inside[numbers]
    weights, pairs = inside, levels.shape[1] * 2 // 5
    for _ in range(2 if pairs == GLANCE else 4):
        light = fit_light(levels, seen, weights)
        contrast = light.gain * sketches.contrast[numbers]
        tolerance = 0.15 * np.maximum(contrast, 20)
        alike = 1 / (1 + ((seen - light.gain * levels - light.offset) / tolerance) ** 2)
        weights = inside * alike * alike
    behind, ahead, flats = np.s_[:, :pairs], np.s_[:, pairs : 2 * pairs], np.s_[:, 2 * pairs :]
    step = squared_distance(colours[behind], colours[ahead])
    edges = alike[behind] * np.where(inside[ahead], alike[ahead], step / (step + tolerance**2))
    return (0.75 * edges.mean(1) + 0.25 * alike[flats].mean(1)) * (contrast[:, 0] > MIN_CONTRAST)
