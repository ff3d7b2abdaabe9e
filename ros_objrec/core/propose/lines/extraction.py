"""The edges and straight lines of a picture of one object."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ...imaging.pyramid import peak_offset
from ...imaging.segments import Segments, find_segments, sample
from .canvas import Canvas

CANNY = (30, 60)
MIN_COMPONENT = 16  # edge pixels; smaller components are noise
ON_LINE, ALIGNED = 1.0, 0.96  # pixels from a segment, and the cosine with its normal
MIN_PIXELS = 14  # arcs look straight over shorter runs
MAX_TURN = 0.12  # radians from one end of a segment to the other; more is an arc


@dataclass(frozen=True, eq=False)
class EdgePixels:
    """The edges of a picture, located between pixels."""

    image: np.ndarray  # uint8 map
    points: np.ndarray  # Nx2
    normals: np.ndarray  # Nx2 unit vectors: out of the object on its rim, else to the brighter side
    on_rim: np.ndarray  # N booleans
    component: np.ndarray  # N labels of connected edges


@dataclass(frozen=True, eq=False)
class Extraction:
    """The lines of a picture."""

    segments: Segments  # directed as their pixels' normals are
    owner: np.ndarray  # for each edge pixel its segment, or -1


def find_edge_pixels(picture: np.ndarray, mask: np.ndarray) -> EdgePixels:
    """Canny's edges without the small components. The mask's outline is the object's rim."""
    interior = cv2.erode((mask > 127).astype(np.uint8), np.ones((7, 7), np.uint8))
    inner, rim = _canny(picture, interior), _canny(mask[..., None], np.ones_like(interior))
    points, normals, component = (np.concatenate(pair) for pair in zip(inner[1:], rim[1:]))
    on_rim = np.arange(len(points)) >= len(inner[1])
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    sides = sample(grey, np.stack([points - 2 * normals, points + 2 * normals]))
    backwards = np.where(on_rim, True, sides[0] > sides[1])
    normals[backwards] *= -1
    return EdgePixels(inner[0] | rim[0], points, normals, on_rim, 2 * component + on_rim)


def _canny(image: np.ndarray, allowed: np.ndarray) -> tuple[np.ndarray, ...]:
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.0).reshape(image.shape)
    slopes = [cv2.Sobel(smooth, -1, *order).reshape(image.shape) for order in ((1, 0), (0, 1))]
    strongest = np.hypot(*slopes).argmax(2)[..., None]
    dx, dy = (np.take_along_axis(slope, strongest, 2)[..., 0] for slope in slopes)
    edges = cv2.Canny(dx.astype(np.int16), dy.astype(np.int16), *CANNY, L2gradient=True) * allowed
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(edges)
    edges[statistics[labels, cv2.CC_STAT_AREA] < MIN_COMPONENT] = 0
    y, x = np.nonzero(edges)
    magnitude = np.hypot(dx, dy)
    points = np.column_stack([x, y]).astype(np.float32)
    normals = np.column_stack([dx[y, x], dy[y, x]]) / magnitude[y, x, None]
    if len(points):
        profile = sample(magnitude, np.stack([points - normals, points, points + normals]))
        points += normals * peak_offset(*profile)[:, None]
    return edges, points, normals, labels[y, x]


def extract_lines(canvas: Canvas, edges: EdgePixels) -> Extraction:
    """The segments that a frame would show, where edge pixels run straight along them."""
    # Whatever the object's colours, these stand out from them.
    backdrop, cover = (canvas.picture < 128) * np.uint8(255), canvas.mask / np.float32(255)
    found = find_segments(edges.image, cv2.blendLinear(canvas.picture, backdrop, cover, 1 - cover))
    owner, ends = np.full(len(edges.points), -1), list[np.ndarray]()
    for number in np.argsort(-found.half):
        axes = np.array([found.direction[number], found.normal[number]])
        along, aside = axes @ (edges.points - found.middle[number]).T
        leans, cosines = axes @ edges.normals.T
        near = (np.abs(aside) < ON_LINE) & (np.abs(along) < found.half[number] + 2) & (owner < 0)
        # Pieces on one line may be brighter on opposite sides.
        for sign in (1, -1):
            if np.count_nonzero(on := near & (sign * cosines > ALIGNED)) < MIN_PIXELS:
                continue
            span = np.array([along[on].min(), along[on].max()])[::sign]
            if abs(np.polyfit(along[on], leans[on], 1)[0]) * np.ptp(span) < MAX_TURN:
                offsets = np.polyval(np.polyfit(along[on], aside[on], 1), span)
                owner[on] = len(ends)
                ends.append(found.middle[number] + np.column_stack([span, offsets]) @ axes)
    return Extraction(Segments.between(np.array(ends, np.float32).reshape(-1, 2, 2)), owner)
