"""A first, cheap look at all hypotheses at once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...imaging.light import GREY, fit_light, squared_distance
from ...imaging.scene import Scene
from ...model.edges import Edges
from .hypotheses import Hypotheses

MIN_SIZE = 36.0  # pixels across the square root of the area
MAX_SQUEEZE = 4.5  # a tilt of 77 degrees
MAX_PERSPECTIVE = 0.9  # change of depth across the object, as a share of its distance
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
def _sketches(models: tuple[Edges, ...], pairs: int) -> Sketches:
    rows = []
    for model in models:
        roomy = np.flatnonzero(model.clearance >= min(REACH, np.median(model.clearance)))
        edge = roomy[np.linspace(0, len(roomy) - 1, pairs).astype(int)]
        step = np.minimum(model.clearance[edge, None] / 2, REACH) * model.normals[edge]
        middle = model.points[edge]
        points = np.vstack([middle - step, middle + step, model.probe_points[: pairs // 2]])
        levels = np.vstack([*model.colours[:, edge], model.probe_colours[: pairs // 2]]) @ GREY
        inside = np.concatenate([np.ones(pairs), ~model.on_rim[edge], np.ones(pairs // 2)])
        contrast = max(np.ptp(levels), 0.5 * levels.max(), 30)
        rows.append((np.vstack([points.T, np.ones(len(points))]), levels, inside, [contrast]))
    return Sketches(*(np.array(column, np.float32) for column in zip(*rows)))


def screen(
    scene: Scene, models: tuple[Edges, ...], hypotheses: Hypotheses
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The plausible hypotheses' models, homographies and scores from 0 to 1, best first."""
    numbers, homographies = hypotheses
    with np.errstate(all="ignore"):
        homographies = homographies / homographies[:, 2:, 2:]
        keep = np.flatnonzero(_is_plausible(homographies, scene.image.shape))
    if len(keep) > MAX_LOOKED_AT:
        rest = keep[UNQUESTIONED:MAX_GLANCED_AT]
        glance = _scores(
            Scene(scene.pyramid[0], scene.pyramid, scene.camera, scene.calibrated, None),
            _sketches(models, GLANCE),
            numbers[rest],
            homographies[rest],
        )
        keep = np.append(keep[:UNQUESTIONED], rest[np.argsort(-glance, kind="stable")])[
            :MAX_LOOKED_AT
        ]
    numbers, homographies = numbers[keep], homographies[keep]
    scores = (
        _scores(scene, _sketches(models, LOOK), numbers, homographies) if len(keep) else np.empty(0)
    )
    order = np.argsort(-scores, kind="stable")
    return numbers[order], homographies[order], scores[order]


def _is_plausible(homographies: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which maps, scaled to end in 1, show the front of a face as a camera could."""
    a, b, x, c, d, y, g, h, _ = homographies.reshape(-1, 9).T
    a, b, c, d = a - x * g, b - x * h, c - y * g, d - y * h
    area, side = a * d - b * c, max(shape[:2])
    return (
        (area > MIN_SIZE**2)
        & (area < (1.5 * side) ** 2)
        & (a * a + b * b + c * c + d * d < (MAX_SQUEEZE + 1 / MAX_SQUEEZE) * area)
        & (np.hypot(g, h) < np.minimum(MAX_PERSPECTIVE, 0.1 + 3 * np.sqrt(np.abs(area)) / side))
    )


def _scores(
    scene: Scene, sketches: Sketches, numbers: np.ndarray, homographies: np.ndarray
) -> np.ndarray:
    x, y, w = (homographies.astype(np.float32) @ sketches.points[numbers]).transpose(1, 0, 2)
    ideal = np.stack([x / w, y / w], 2)
    colours = scene.colours(scene.camera.distort(ideal)).astype(np.float32)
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
