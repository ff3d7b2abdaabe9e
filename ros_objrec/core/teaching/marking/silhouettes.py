"""Outlines of any shape, by colour. Masks are boolean, and pictures BGR at a working size."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ...geometry.homography import area
from .corners import is_convex, upright_order
from .edges import meeting_points, outward, shrunk, slopes

_CUT_SIDE = 320  # pixels at which the graph is cut
_EDGE = 3.0  # levels a pixel; and this many times the picture's usual slope
_SPECK = 30  # pixels
_FOUR_SIDED = 0.94  # the overlap of a mask with the quadrilateral that stands for it


def grown(mask: np.ndarray, radius: float) -> np.ndarray:
    """The mask with all pixels within `radius` of it; a negative radius shrinks it."""
    if radius < 0:
        return ~grown(~mask, -radius)
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5) <= radius


def filled(mask: np.ndarray) -> np.ndarray:
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), contours[0], -1, (1,), cv2.FILLED) > 0


def polygon_mask(corners: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres lie within a convex, clockwise outline."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    inside = np.ones(shape[:2], bool)
    for (left, top), (across, down) in zip(corners, np.roll(corners, -1, axis=0) - corners):
        inside &= across * (y - top) >= down * (x - left)
    return inside


def seed_at(at: np.ndarray, shape: tuple[int, ...], working: tuple[int, ...]) -> np.ndarray:
    """A mask of the working size, with the few pixels around one of a picture of this shape."""
    seed = np.zeros(working[:2], bool)
    x, y = ((at + 0.5) * working[1] / shape[1]).astype(int)
    seed[max(0, y - 2) : y + 3, max(0, x - 2) : x + 3] = True
    return seed


def parts(mask: np.ndarray) -> list[np.ndarray]:
    """The largest connected parts of a mask, largest first."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)
    return [labels == 1 + index for index in np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:12]]


def without_specks(mask: np.ndarray) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return mask & (stats[:, cv2.CC_STAT_AREA] > _SPECK).take(labels.astype(int))


def part_under(mask: np.ndarray, seed: np.ndarray) -> np.ndarray:
    """The connected part of a mask that holds most of the seed; empty if none holds any."""
    labels = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)[1]
    held = labels[seed & mask]
    return labels == (np.bincount(held).argmax() if len(held) else -1)


def innermost(mask: np.ndarray) -> np.ndarray:
    """The (x, y) that lies deepest within a mask."""
    depths = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 5)
    return np.array(cv2.minMaxLoc(depths)[3], float) - 1


def rim_contact(mask: np.ndarray) -> float:
    """How much of the picture's rim a mask touches, in units of the root of its area."""
    touching = sum(np.count_nonzero(rim) for rim in (mask[1], mask[-2], mask[:, 1], mask[:, -2]))
    return touching / math.sqrt(np.count_nonzero(mask) or 1)


def edge_pixels(pixels: np.ndarray, least: float = _EDGE) -> np.ndarray:
    slope = slopes(pixels)
    ridge = slope - cv2.erode(slope, np.ones((7, 7), np.uint8))  # shading is steep, but no ridge
    return ridge > least * max(1.0, float(np.quantile(ridge, 0.25)))


def share_on_edges(mask: np.ndarray, pixels: np.ndarray) -> float:
    """How much of a mask's boundary runs along edges of the picture."""
    boundary = mask & ~grown(mask, -1)
    return float(grown(edge_pixels(pixels), 1)[boundary].mean()) if boundary.any() else 0.0


def islands(pixels: np.ndarray, least: float = _EDGE) -> list[np.ndarray]:
    """The things that edges enclose, and that a calm background parts from the picture's rim."""
    edges = edge_pixels(pixels, least)
    # Specks of noise are dropped before gaps are closed, or they would bridge to the rim.
    closed = grown(without_specks(edges), 2)
    # Lines that lead away from a thing, such as the table's edge behind it, are too thin to stay.
    solid = grown(grown(filled(closed), -9), 5)
    large = [part for part in parts(solid) if np.count_nonzero(part) > 0.003 * part.size]
    return [part for part in large if not rim_contact(grown(part, 5))]


def cut_out(
    pixels: np.ndarray, sure: np.ndarray, likely: np.ndarray, possible: np.ndarray
) -> np.ndarray:
    """The object by GrabCut (Rother et al., 2004): it holds `sure`, and lies within `possible`."""
    if not possible.any():
        return possible
    left, top, columns, rows = cv2.boundingRect(grown(possible, 24).astype(np.uint8))
    window = np.s_[top : top + rows, left : left + columns]
    labels = np.select(
        [sure, likely, possible], [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD], cv2.GC_BGD
    )
    small = shrunk(pixels[window], _CUT_SIDE)
    labels = resized(labels[window].astype(np.uint8), small.shape)
    if min(np.count_nonzero(labels & 1), np.count_nonzero(~labels & 1)) < 20:
        return likely | sure
    cv2.setRNGSeed(0)  # its colour models start from k-means
    cv2.grabCut(
        small, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 3, cv2.GC_INIT_WITH_MASK
    )
    result = np.zeros_like(possible)
    result[window] = resized(labels & 1 > 0, (rows, columns))
    return result


def resized(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A mask with a smooth boundary, or other values as they are, at another resolution."""
    if values.dtype == bool:
        return cv2.resize(values.astype(np.uint8) * 255, shape[1::-1]) > 127
    return cv2.resize(values, shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _fitted(corners: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The outline along the middles of a mask's sides, since its corners may be rounded."""
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    boundary, sides = np.vstack(contours)[:, 0].astype(np.float32), []
    ends = list(zip(corners, np.roll(corners, -1, axis=0), strict=True))
    nearest = np.argmin([np.abs((boundary - a) @ outward(a, b)) for a, b in ends], axis=0)
    for index, (start, end) in enumerate(ends):
        if np.count_nonzero(nearest == index) < 3:
            return corners
        line = cv2.fitLine(boundary[nearest == index], cv2.DIST_WELSCH, 1, 0.01, 0.01)
        direction, point = line.reshape(2, 2) + np.outer([0, 0.5], outward(start, end))
        sides.append([point, point + direction])
    fitted = meeting_points(np.array(sides))
    return fitted if is_convex(fitted) else corners


def four_corners(mask: np.ndarray) -> np.ndarray | None:
    """The corners of a mask, if it is a quadrilateral."""
    hull = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8)))
    around = cv2.arcLength(hull, True)
    for share in (0.01, 0.02, 0.04):
        if len(points := cv2.approxPolyDP(hull, share * around, True)) == 4:
            corners = upright_order(points[:, 0].astype(float))
            if not is_convex(corners) or area(corners) < 64:
                return None
            corners = _fitted(corners, mask)
            inside = polygon_mask(corners, mask.shape)
            overlap = np.count_nonzero(inside & mask) / np.count_nonzero(inside | mask)
            return corners if overlap > _FOUR_SIDED else None
    return None
