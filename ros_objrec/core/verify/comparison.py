"""A frame laid over a taught picture, once bend, blur and light have been accounted for."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import cv2
import numpy as np

from ..geometry.homography import transform
from ..geometry.warp import Warp
from ..imaging.pyramid import resample, to_grey
from ..imaging.scene import Scene
from ..model.reference import BLURS, Print, Reference, halved, is_colourless, local_mean

NOISE = 4.0  # squared grey levels of detail, in normal light, that say nothing
MAX_CAST = 1.4  # the most by which the light may favour one channel
STIFFNESS = 1e-3  # of a face against bending, for each unit of print that asks for it
WORTH_BENDING = 1.04  # the factor by which a bend must raise the agreement
SHEEN_BREADTH = 7  # pixels of the grid
_RESTRAINT = np.diag(np.array([1e-6, 1e-4, 0.01, 0.003, 0.002, 0.002, 0.005, 0.005], np.float32))
_OPPONENTS = np.array([[0, -0.87, 0.87], [-1, 0.5, 0.5]], np.float32) / 40
_MEAN = np.full(3, 1 / 3, np.float32)


@dataclass(frozen=True, eq=False)
class Comparison:
    """All but the details is at half the grid's resolution."""

    reference: Reference
    seen: Print  # its colours under the picture's exposure and, within bounds, its white
    taught: Print  # as blurred as the frame
    relit: np.ndarray  # the taught colours under the smooth light that best explains those seen
    likeness: np.ndarray  # the local correlation of the details
    trust: np.ndarray  # near 1 where they surely show the same
    shown: np.ndarray  # 1 within the frame
    contrast: float  # of the frame's detail, over the picture's
    blur: float  # pixels of the grid, as a standard deviation along the longest axis
    breadth: float  # and of a round blur of the same area
    colourless: bool  # the picture or the frame is, so only brightness is compared

    @cached_property
    def hue_turns(self) -> np.ndarray:
        """Complex: the angle from the taught hue to the one seen, and the saturations' product."""
        seen, taught = (cv2.transform(e.colours, _OPPONENTS) for e in (self.seen, self.taught))
        return (seen.view(np.complex64) * taught.view(np.complex64).conj())[..., 0]


def compare(
    scene: Scene, reference: Reference, warp: Warp, size: float, may_bend: bool, shaded: bool
) -> Comparison:
    """`size` is the template's in the frame. A `shaded` surface catches the light as it turns."""
    octave = max(0, round(math.log2(max(size, 16) / 106)))
    pixels, sharp = warp.project(reference.points), reference.blurred(1, False)
    shown = np.ones(reference.inside.shape, np.float32)
    shown *= scene.holds(pixels[::2, ::2]) & warp.faces(reference.points[::2, ::2])
    seen = _rectified(scene, pixels, octave)
    likeness = _likeness(seen, sharp)
    if may_bend:
        bent = reference.points.copy()
        bent[..., :2] += _bend(reference, seen, sharp, shown)
        unbent = _rectified(scene, warp.project(bent), octave)
        better = _likeness(unbent, sharp)
        before, after = (np.vdot(each * each * each, reference.core) for each in (likeness, better))
        if after > WORTH_BENDING * abs(before):
            seen, likeness = unbent, better
    if shaded:
        agreeing = np.square(np.maximum(likeness, 0)) * reference.core * shown
        seen = _without_sheen(seen, sharp, agreeing)
        likeness = _likeness(seen, sharp)
    colourless = reference.colourless or is_colourless(seen.colours)
    valid = reference.core * shown
    trust = np.square(np.square(np.maximum(likeness, 0))) * valid
    blur = _blur(reference, seen, trust)
    taught = reference.blurred(blur, colourless)
    colours = seen.colours
    if colourless:
        colours = cv2.cvtColor(to_grey(colours), cv2.COLOR_GRAY2BGR)
    likeness = _likeness(seen, taught)
    trust = np.square(np.square(np.maximum(likeness, 0))) * valid
    contrast = math.sqrt((np.vdot(trust, seen.energy) + 1) / (np.vdot(trust, taught.energy) + 1))
    colours, relit = _relit(reference, taught, colours, trust + 0.01 * valid)
    seen = replace(seen, colours=colours)
    length, width, _ = BLURS[blur]
    return Comparison(
        reference,
        seen,
        taught,
        relit,
        likeness,
        trust,
        shown,
        contrast,
        length,
        math.sqrt(length * width),
        colourless,
    )


def _without_sheen(seen: Print, taught: Print, agreeing: np.ndarray) -> Print:
    """Shading and highlights move over a solid. They are colourless, and broader than letters."""
    trust = cv2.resize(np.minimum(3 * cv2.blur(agreeing, (7, 7)), 1), seen.grey.shape[::-1])
    found, own = seen.grey.astype(np.float32), taught.grey.astype(np.float32)
    gain = (float(np.vdot(trust, found)) + 1) / (float(np.vdot(trust, own)) + 1)
    excess = cv2.addWeighted(found, 1, own, -gain, 128, dtype=cv2.CV_8U)
    light = cv2.blur(cv2.medianBlur(excess, SHEEN_BREADTH), (3, 3)).astype(np.float32) - 128
    light *= np.minimum(2 * trust, 1)  # a cover keeps its own brightness
    return Print.of(found - light, np.maximum(seen.colours - halved(light)[..., None], 0))


def _rectified(scene: Scene, pixels: np.ndarray, octave: int) -> Print:
    """The frame on the grid."""
    grey = resample(scene.pyramid[octave], pixels * np.float32(0.5**octave))
    colours = halved(scene.colours(pixels))
    colours = cv2.cvtColor(colours, cv2.COLOR_GRAY2BGR) if colours.ndim == 2 else colours
    # Brightness comes from the pyramid, where fine print does not alias.
    colours = colours.astype(np.float32)
    colours += cv2.cvtColor(halved(grey) - to_grey(colours), cv2.COLOR_GRAY2BGR)
    np.maximum(colours, 0, out=colours)
    return Print.of(grey, colours)


def _likeness(seen: Print, taught: Print) -> np.ndarray:
    shared = local_mean(seen.detail * taught.detail)
    return shared / np.sqrt((seen.energy + NOISE / 4) * (taught.energy + NOISE))


def _blur(reference: Reference, seen: Print, trust: np.ndarray) -> int:
    """The number of the blur under which the picture is most like the frame."""
    pixels, cells, blurred = reference.blur_samples
    weights = trust.take(cells)
    shared = (weights * seen.detail.take(pixels)) @ blurred
    return int(np.argmax(shared / np.sqrt(weights @ np.square(blurred) + 1e-3)))


@cache
def _cubics(rows: int, columns: int) -> np.ndarray:
    """The ten polynomials of up to the third degree, on a grid: (rows * columns, 10)."""
    y, x = (2 * (np.indices((rows, columns)) + 0.5).reshape(2, -1) / [[rows], [columns]]) - 1
    return np.stack([x**i * y**j for i in range(4) for j in range(4 - i)], 1).astype(np.float32)


def _bend(reference: Reference, seen: Print, taught: Print, shown: np.ndarray) -> np.ndarray:
    """The smooth shift of each pixel, on the face, that a bent page or a round label would give.

    Optical flow would fit any print to any other, so only a cubic surface through it is kept.
    """
    images = []
    for each in (taught, seen):
        spread = cv2.resize(np.sqrt(each.energy + 4 * NOISE), each.detail.shape[::-1])
        images.append(cv2.convertScaleAbs(each.detail / spread, None, 40, 128))
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    estimator.setFinestScale(1)
    flow = estimator.calc(images[0], images[1], None)  # type: ignore[call-overload]
    grid = np.ascontiguousarray(np.indices(flow.shape[1::-1], np.float32).T)
    followed = Print.of(resample(seen.detail, grid + flow), seen.colours)
    trust = halved(np.maximum(_likeness(followed, taught), 0) ** 4 * reference.core * shown)
    basis, shifts = _cubics(*trust.shape), halved(halved(flow)).reshape(-1, 2)
    weights = trust = trust.ravel()
    for tolerance in (2.0, 1.0, 0.6, 0.6):
        weighted = basis.T * weights
        restraint = np.eye(10, dtype=np.float32) * (STIFFNESS * weights.sum() + 0.01)
        terms = np.linalg.solve(weighted @ basis + restraint, weighted @ shifts)
        weights = trust / (1 + np.square(basis @ terms - shifts).sum(axis=1) / tolerance**2) ** 2
    terms = (terms @ reference.face_from_grid[:2, :2].T).astype(np.float32)
    return (_cubics(*flow.shape[:2]) @ terms).reshape(flow.shape)


@lru_cache(maxsize=32)
def _lights(reference: Reference, taught: Print) -> tuple[np.ndarray, np.ndarray]:
    """For each channel, what light can make of the taught colours (3, 8, N); and a sample of it.

    That is a gain, a tone curve, a loss of saturation and a slope across the face. Hues never
    mix, or one colour could pass for another.
    """
    tone = taught.colours.reshape(-1, 3).T / 128 - 1
    places = transform(reference.face_from_grid, 2.0 * np.indices(reference.inside.shape[::-1]).T)
    x, y = np.broadcast_to(places.reshape(-1, 2).T[:, None].astype(np.float32), (2, *tone.shape))
    terms = [np.ones_like(tone), tone, tone**2, tone - _MEAN @ tone, x, y, x * tone, y * tone]
    design = np.stack(terms, axis=1)
    return design, np.ascontiguousarray(design[..., ::5])


def _relit(
    reference: Reference, taught: Print, colours: np.ndarray, trust: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The frame's colours under the picture's exposure, and the picture's fitted to those."""
    design, some = _lights(reference, taught)
    seen, own = (each.reshape(-1, 3)[::5].T for each in (colours, taught.colours))
    weights = trust = trust.ravel()[::5] + np.float32(1e-6)
    # A channel that the picture hardly has says nothing of the light, and takes the common gain.
    shared, power = ((seen + 4) * (own + 4)) @ trust, np.square(own + 4) @ trust
    casts = (shared / shared.sum() + 0.02) / (power / power.sum() + 0.02)
    gains = power.sum() / shared.sum() / np.clip(casts, 1 / MAX_CAST, MAX_CAST)
    seen = seen * gains[:, None]
    for tolerance in (24, 12, 0):
        weighted = some * weights
        normal = weighted @ some.transpose(0, 2, 1) + _RESTRAINT * weights.sum()
        terms = np.linalg.solve(normal, weighted @ seen[..., None]).transpose(0, 2, 1)
        if tolerance:
            misfit = _MEAN @ np.square((terms @ some)[:, 0] - seen)
            weights = trust / np.square(1 + misfit / tolerance**2)
    relit = cv2.merge(list((terms @ design).reshape(3, *colours.shape[:2])))
    return cv2.transform(colours, np.diag(gains)), relit
