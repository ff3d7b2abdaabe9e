"""Pull a model's edges onto those of a frame."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.camera import Camera
from ..geometry.homography import transform
from .light import GREY, Light, fit_light, squared_distance
from .model import LineModel
from .segments import peak_offset, perpendicular, sample

MIN_SIZE = 36.0  # pixels across the square root of the area
MAX_SQUEEZE = 4.5  # a tilt of 77 degrees
MAX_PERSPECTIVE = 0.9  # change of depth across the object, as a share of its distance
MIN_ROOM = 2.2  # pixels between two edges that a frame still shows as two
RIM_SAY = 0.1  # weight of a rim point beside an inner one, while the reach is wide
MIN_RIM_STEP = 7.0  # grey levels over two pixels


@dataclass(frozen=True, eq=False)
class Frame:
    """An image that is addressed in ideal pixels."""

    image: np.ndarray
    camera: Camera | None

    def sample(self, ideal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The AxBxC colours at AxBx2 places, and the places in the image's own pixels."""
        if self.camera is not None and self.camera.distorts:
            ideal = self.camera.distort(ideal.reshape(-1, 2)).reshape(ideal.shape)
        return sample(self.image, ideal).reshape(*ideal.shape[:2], -1)[..., :3], ideal

    def shows(self, pixels: np.ndarray) -> np.ndarray:
        x, y = pixels[..., 0], pixels[..., 1]
        return (x >= 0) & (y >= 0) & (x <= self.image.shape[1] - 1) & (y <= self.image.shape[0] - 1)

    def adopt(self, colours: np.ndarray) -> np.ndarray:
        """Taught colours in this frame's channels."""
        return colours @ GREY[:, None] if self.image.ndim == 2 else colours


@dataclass(frozen=True, eq=False)
class Fit:
    """The state after one round of alignment."""

    ideal_from_face: np.ndarray
    light: Light
    tolerance: float  # grey levels within which colours count as equal
    resolved: np.ndarray  # for each edge point: the frame is sharp enough to show it
    in_frame: np.ndarray
    residuals: np.ndarray  # pixels to the edge that was found; infinite without one
    rows: np.ndarray  # Nx8 derivatives of the residuals
    moved: float  # pixels, in this round
    slack: float  # pixels by which an edge may be off, as real objects are not quite flat

    @cached_property
    def found(self) -> np.ndarray:
        return np.abs(self.residuals) < self.slack


def size_of(homography: np.ndarray) -> float:
    """The square root of the face's area in pixels."""
    return float(np.sqrt(abs(np.linalg.det(homography) / homography[2, 2] ** 3)))


def is_plausible(homographies: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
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


def derivatives(homography: np.ndarray, points: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Nx8: how the points' pixels move along given directions as H becomes H (I + D)."""
    face = np.column_stack([points, np.ones(len(points))])
    mapped = face @ homography.T
    distance = (along * mapped[:, :2]).sum(1) / mapped[:, 2]
    pulled = np.column_stack([along, -distance]) @ homography / mapped[:, 2:]
    return (pulled[:, :, None] * face[:, None]).reshape(-1, 9)[:, :8]


def is_determined(points: np.ndarray, normals: np.ndarray) -> bool:
    """Whether these edges fix a homography. Rings and stripes can slide along themselves."""
    rows = derivatives(np.eye(3), points, normals)
    return bool(np.linalg.eigvalsh(rows.T @ rows / len(rows))[0] > 4e-5)


def align(
    frame: Frame,
    model: LineModel,
    homography: np.ndarray,
    reach: float,
    trusted: np.ndarray,
    hidden: np.ndarray,
) -> Fit | None:
    """One round: look for each edge within `reach` pixels, and fit to those that agree.

    `trusted` marks the edge points that the last round found, and `hidden` those to leave out.
    """
    light, tolerance = _estimate_light(frame, model, homography, trusted)
    if light.gain.mean() < 0.04:
        return None
    tangent = 1e-3 * perpendicular(model.edge_normals)
    shifts = np.stack([0 * tangent, tangent, model.edge_clearance[:, None] * model.edge_normals])
    pixels, ahead, beside = transform(
        homography, (model.edge_points + shifts).reshape(-1, 2)
    ).reshape(3, -1, 2)
    normals = perpendicular(pixels - ahead)
    normals /= np.hypot(normals[:, :1], normals[:, 1:])
    room = np.abs(((beside - pixels) * normals).sum(1))

    stride = max(1.0, reach / 8)
    half = round(reach / stride) + 2
    steps = np.arange(-half, half + 1, dtype=np.float32) * stride
    profiles, places = frame.sample(pixels[:, None] + steps[:, None] * normals[:, None])
    colours = light(frame.adopt(model.edge_colours))
    offsets, found = _find_steps(profiles, colours, model.edge_on_rim, tolerance)
    resolved, in_frame = room > MIN_ROOM, frame.shows(places[:, half])
    found &= resolved & in_frame & ~hidden
    if found.sum() < 12:
        return None

    rows, offsets = derivatives(homography, model.edge_points, normals), offsets * stride
    damping = 2e-5 * size_of(homography) ** 2 * np.eye(8)  # what no edge fixes stays as it is
    # Any step may pass for the rim, so it has little say until the inner edges are in place.
    residuals, say = offsets, found * np.where(model.edge_on_rim, RIM_SAY if reach > 4 else 1, 1)

    for scale in (0.6 * reach, 0.3 * reach, 0.15 * reach, 0.1 * reach):
        weighted = rows.T * (say / (1 + (residuals / max(scale, 0.6)) ** 2) ** 2)
        change = np.linalg.solve(weighted @ rows + damping, weighted @ offsets)
        residuals = offsets - rows @ change
    homography = homography @ (np.eye(3) + np.append(change, 0).reshape(3, 3))
    homography = homography / homography[2, 2]
    if not is_plausible(homography, frame.image.shape)[0]:
        return None
    moved = float(np.abs(offsets - residuals).max())
    residuals = np.where(found, residuals, np.inf)
    slack = 0.7 + 0.004 * size_of(homography)
    return Fit(homography, light, tolerance, resolved, in_frame, residuals, rows, moved, slack)


def _estimate_light(
    frame: Frame, model: LineModel, homography: np.ndarray, trusted: np.ndarray
) -> tuple[Light, float]:
    """From the flat areas, and most of all from beside the edges that are known to be in view."""
    inner = trusted & ~model.edge_on_rim & (model.edge_clearance * size_of(homography) > 6)
    step = np.minimum(model.edge_clearance[inner, None] / 2, 0.03) * model.edge_normals[inner]
    middle = model.edge_points[inner]
    points = np.vstack([model.probe_points, middle - step, middle + step])
    taught = np.vstack([model.probe_colours, *model.edge_colours[:, inner]])
    weights = np.repeat([0.5, 1], [len(model.probe_points), 2 * len(step)])
    seen, places = frame.sample(transform(homography, points)[None])
    seen, taught = seen[0], frame.adopt(taught)
    weights = (weights * frame.shows(places[0])).astype(np.float32)
    palette = frame.adopt(model.palette)
    contrast = max(float(np.ptp(palette, axis=0).mean()), 0.7 * float(palette.max()), 40)
    light = fit_light(taught.T, seen.T, weights)
    for slack in (0.25, 0.15):
        misfit = (
            squared_distance(seen, light(taught))
            / (slack * abs(light.gain.mean()) * contrast + 2) ** 2
        )
        light = fit_light(taught.T, seen.T, weights / (1 + misfit) ** 2)
    return light, 0.17 * float(light.gain.mean()) * contrast + 4


def _find_steps(
    profiles: np.ndarray, colours: np.ndarray, on_rim: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """In each profile, the nearest step between the expected colours; and whether there is one.

    Beyond the rim any other colour will do.
    """
    count, length, channels = profiles.shape
    slopes, expected = profiles[:, 2:] - profiles[:, :-2], colours[1] - colours[0]
    contrast = np.sqrt(squared_distance(colours[1], colours[0]))[:, None] + 1e-3
    strength = (slopes @ expected[:, :, None])[..., 0] / (channels * contrast)
    strength[on_rim] = np.sqrt(squared_distance(slopes[on_rim], 0.0))
    behind = squared_distance(profiles[:, :-4], colours[0][:, None])
    beyond = squared_distance(profiles[:, 4:], colours[1][:, None]) * ~on_rim[:, None]
    misfit = np.maximum(behind, beyond) / (1.2 * tolerance + 0.15 * contrast) ** 2
    middle = strength[:, 1:-1]
    floor = np.where(on_rim[:, None], min(MIN_RIM_STEP, 0.5 * tolerance), 0.18 * contrast)
    peak = (
        (middle >= strength[:, :-2])
        & (middle > strength[:, 2:])
        & (middle > floor)
        & (misfit < 1.5)
    )
    distance = np.linspace(-1, 1, length - 4, dtype=np.float32) ** 2
    merit = peak * np.minimum(middle / floor, 3) / ((1 + misfit) * (1 + 2 * distance))
    row, best = np.arange(count), merit.argmax(1)
    offsets = best - (length - 5) / 2 + peak_offset(*(strength[row, best + k] for k in range(3)))
    return offsets, peak[row, best]
