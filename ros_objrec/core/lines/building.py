"""From a taught view to its line model, or to the finding that lines are not the way."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from ..view import View
from .alignment import is_determined
from .canvas import MARGIN, SIZE, Canvas
from .crossings import Crossings, find_chains, find_crossings, possible_codes
from .extraction import CANNY, EdgePixels, Extraction, extract_lines, find_edge_pixels
from .hypotheses import basis_of_lines
from .invariants import select_invariants
from .light import GREY
from .model import LineModel
from .regions import find_regions
from .segments import Segments, perpendicular, sample
from .symmetry import find_symmetries

MIN_SIDE = 16  # pixels of the picture; less holds no shapes
THUMBNAIL = 72  # pixels across, for the comparison of flat areas
MAX_COLOURS = 8
SAME_COLOUR = 22.0  # grey levels
MIN_PALETTE_SHARE = 0.9  # of the flat pixels; photographs have more colours than a palette holds
MAX_EDGE_LENGTH = 11.0  # of inner edges, in object sizes; more is texture
MAX_CROWDED_LENGTH = 1.8  # of inner edges that have another close by, as in print and foliage
CROWDED = 7.0  # pixels
MIN_CONTRAST = 14.0  # grey levels; weaker edges come and go with the light
MIN_STROKES = 6  # any four lines fit any other four, and five nearly so
MIN_MARKINGS = (
    0.75  # inner edges of a rectangle, in object sizes; with less, it is any door with a knob
)
EDGE_POINTS = 128
PROBES = 40
MAX_CHAINS = 64
MAX_REGIONS = 6


def build_line_model(view: View) -> LineModel | None:
    """None if the picture is textured, or so bare that other things would pass for it."""
    if min(view.picture.shape[:2]) < MIN_SIDE:
        return None
    canvas = Canvas.of(view)
    if not (canvas.mask > 127).any() or _is_busy(canvas):
        return None
    edges = find_edge_pixels(canvas.picture, canvas.mask)
    clearance = cv2.distanceTransform(255 - edges.image, cv2.DIST_L2, 3)
    clearance[canvas.mask <= 127] = -1
    palette = _palette(canvas.picture[::3, ::3][clearance[::3, ::3] > 2.5])
    if palette is None:
        return None
    extraction = extract_lines(edges)
    colours, room = _sides(canvas, edges)
    crowded = ~edges.on_rim & (room <= CROWDED)
    if len(palette) <= 4:  # ruled lines on a face of few colours are no texture
        crowded &= extraction.owner < 0
    if crowded.sum() > MAX_CROWDED_LENGTH * SIZE:
        return None
    clear = np.sqrt(((colours[1] - colours[0]) ** 2).mean(1)) > MIN_CONTRAST
    if (
        canvas.mask[MARGIN:-MARGIN, MARGIN:-MARGIN].all()
        and (clear & ~edges.on_rim).sum() < MIN_MARKINGS * SIZE
    ):
        return None
    chosen, strokes = _edge_points(edges, extraction, clear | edges.on_rim)
    points, normals = canvas.to_face(edges.points)[chosen], edges.normals[chosen]
    if len(set(strokes)) < MIN_STROKES or not is_determined(points, normals):
        return None

    segments, size = extraction.segments, canvas.mask.shape[::-1]
    crossings = find_crossings(segments, size)
    unsigned = unsigned_segments(canvas, edges, extraction)
    invariants = select_invariants(canvas, segments, crossings, unsigned)
    lines = segments.lines @ np.linalg.inv(canvas.face_from_canvas) / SIZE
    chain_codes, chain_lines = _chains(segments, crossings, unsigned)
    well_lined = invariants.chosen >= 8 and (extraction.owner >= 0).mean() > 0.85
    regions = find_regions(edges.image, 0 if well_lined else MAX_REGIONS)
    if not (invariants.chosen or len(chain_codes) or len(regions.from_unit)):
        return None

    probes = _probes(clearance)
    body = (slice(MARGIN, -MARGIN),) * 2
    small = np.maximum(np.rint(2 * THUMBNAIL * view.shape.half_extent), 1).astype(int).tolist()
    model = LineModel(
        shape=view.shape,
        symmetries=np.empty((0, 3, 3)),
        lines=lines,
        invariant_keys=invariants.keys,
        invariant_tolerances=invariants.tolerances,
        invariant_lines=invariants.members,
        chain_codes=chain_codes,
        chain_bases=basis_of_lines(lines[chain_lines]),
        region_bases=np.linalg.inv(canvas.face_from_canvas @ regions.from_unit),
        region_signatures=regions.signatures,
        edge_points=points,
        edge_normals=normals,
        edge_colours=colours[:, chosen],
        edge_clearance=room[chosen] / SIZE,
        edge_on_rim=edges.on_rim[chosen],
        edge_strokes=strokes,
        probe_points=canvas.to_face(probes),
        probe_colours=sample(cv2.blur(canvas.picture, (3, 3)), probes[None])[0],
        thumbnail=cv2.resize(canvas.picture[body], small, interpolation=cv2.INTER_AREA),
        thumbnail_clearance=cv2.resize(clearance[body], small) / SIZE,
        palette=palette,
    )
    symmetries = find_symmetries(model, canvas)
    return None if symmetries is None else replace(model, symmetries=symmetries)


def unsigned_segments(canvas: Canvas, edges: EdgePixels, extraction: Extraction) -> np.ndarray:
    """Which may be brighter on either side in a frame: the rim, and edges of hue alone."""
    sides = sample(canvas.picture, edges.points + np.array([[[-2]], [[2]]]) * edges.normals) @ GREY
    unsure = edges.on_rim | (sides[1] - sides[0] < 10)
    owner = extraction.owner + 1
    return np.bincount(owner, unsure)[1:] > 0.3 * np.bincount(owner)[1:]


def _is_busy(canvas: Canvas) -> bool:
    """A cheap first look, which is all that most textured pictures cost."""
    edges = cv2.Canny(cv2.GaussianBlur(canvas.picture, (5, 5), 1.0), *CANNY, L2gradient=True)
    return bool(np.count_nonzero(edges[canvas.mask == 255]) > MAX_EDGE_LENGTH * SIZE)


def _palette(pixels: np.ndarray) -> np.ndarray | None:
    """The few colours that make up these pixels, or None if a few do not."""
    left = pixels.astype(np.float32)
    palette: list[np.ndarray] = []
    while len(left) > 0.01 * len(pixels) and len(palette) < MAX_COLOURS:
        cell = (left // 24).astype(int) @ [121, 11, 1]
        palette.append(left[cell == np.bincount(cell).argmax()].mean(0))
        left = left[((left - palette[-1]) ** 2).mean(1) > SAME_COLOUR**2]
    return np.array(palette) if len(left) < (1 - MIN_PALETTE_SHARE) * len(pixels) else None


def _sides(canvas: Canvas, edges: EdgePixels) -> tuple[np.ndarray, np.ndarray]:
    """For each edge pixel, the colours on both sides and the room that it has along its normal."""
    steps = np.arange(2.5, 24, dtype=np.float32)
    both = np.concatenate([-steps, steps])
    rays = sample(edges.image, edges.points + both[:, None, None] * edges.normals) > 80
    room = np.where(rays, np.abs(both)[:, None], steps[-1]).min(0)
    reach = np.clip(room / 2, 1.5, 3)[:, None] * edges.normals
    colours = sample(canvas.picture, np.stack([edges.points - reach, edges.points + reach]))
    colours[1, edges.on_rim] = colours[0, edges.on_rim]
    return colours, room


def _edge_points(
    edges: EdgePixels, extraction: Extraction, clear: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Edge pixels spread evenly over the strokes, with each one's stroke."""
    angle = np.arctan2(edges.normals[:, 1], edges.normals[:, 0])
    quarter = np.rint(angle * 2 / np.pi).astype(int) % 4
    label = np.where(extraction.owner >= 0, -1 - extraction.owner, 4 * edges.component + quarter)
    strokes = []
    for value in np.unique(label[clear]):
        pixels = np.flatnonzero(clear & (label == value))
        along = edges.points[pixels] @ perpendicular(edges.normals[pixels].mean(0))
        # Leftovers at the corners of straight edges share a label but lie far apart.
        if len(pixels) >= 6 and len(pixels) > 0.6 * np.ptp(edges.points[pixels], axis=0).max():
            strokes.append(pixels[np.argsort(along)])
    if not strokes:
        return np.empty(0, int), np.empty(0, int)
    shares = np.sqrt([len(stroke) for stroke in strokes])  # short strokes tell objects apart
    counts = np.maximum(np.rint(EDGE_POINTS * shares / shares.sum()).astype(int), 2)
    chosen = [
        s[(np.linspace(0, 1, 2 * n + 1)[1::2] * 0.8 * len(s) + 0.1 * len(s)).astype(int)]
        for s, n in zip(strokes, counts)
    ]
    return np.concatenate(chosen), np.repeat(np.arange(len(strokes)), counts)


def _probes(clearance: np.ndarray) -> np.ndarray:
    """Places in flat areas, each as far as can be from the edges and from the others."""
    y, x = np.nonzero(clearance[::3, ::3] > 2.5)
    places = 3 * np.column_stack([x, y]).astype(np.float32)
    merit, apart, chosen = np.minimum(clearance[3 * y, 3 * x], 9), np.full(len(x), SIZE, float), []
    for _ in range(PROBES):
        chosen.append((merit * apart).argmax())
        apart = np.minimum(apart, np.hypot(*(places - places[chosen[-1]]).T))
    return places[chosen]


def _chains(
    segments: Segments, crossings: Crossings, unsigned: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The codes under which a frame may show the longest chains, and their segments."""
    chains = find_chains(segments, crossings)
    codes, members = [], []
    for index in np.argsort(-segments.half[chains.members].prod(1), kind="stable")[:MAX_CHAINS]:
        first, second, third, fourth = four = chains.members[index]
        # A segment that runs on past the corner may be found on either side of it.
        passing = [second not in crossings.corner[first], third not in crossings.corner[fourth]]
        possible = possible_codes(chains.traits[index], np.append(unsigned[four], passing))
        codes += list(possible)
        members += [four] * len(possible)
    return np.array(codes, int), np.array(members, int).reshape(-1, 4)
