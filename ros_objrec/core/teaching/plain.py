"""The edges of a picture with little print and, if it is plain, its groups of lines."""

from __future__ import annotations

import cv2
import numpy as np

from ..imaging.light import GREY
from ..imaging.segments import Segments, perpendicular, sample
from ..model.edges import Edges
from ..model.lines import LineModel
from ..propose.lines.canvas import MARGIN, SIZE, Canvas
from ..propose.lines.crossings import Crossings, find_chains, find_crossings, possible_codes
from ..propose.lines.extraction import EdgePixels, Extraction, extract_lines, find_edge_pixels
from ..propose.lines.hypotheses import basis_of_lines
from ..propose.lines.invariants import select_invariants
from ..propose.lines.regions import find_regions

MIN_SIDE = 16  # pixels of the picture; less holds no shapes
MAX_COLOURS = 8
SAME_COLOUR = 22.0  # grey levels
MIN_PALETTE_SHARE = 0.9  # of the flat pixels; photographs have more colours than a palette holds
MAX_EDGE_LENGTH = 11.0  # of inner edges, in object sizes; more is texture
MAX_CROWDED_LENGTH = 1.8  # of inner edges that have another close by, as in print and foliage
CROWDED = 7.0  # pixels
MIN_CONTRAST = 14.0  # grey levels; weaker edges come and go with the light
MIN_STROKES = 6  # any four lines fit any other four, and five nearly so
MIN_MARKINGS = 0.75  # sizes of inner edge on a rectangle; with less, it is any door with a knob
EDGE_POINTS, RIM_POINTS = 128, 48
PROBES = 40
MAX_CHAINS = 64
MAX_REGIONS = 6


def describe(canvas: Canvas) -> tuple[Edges | None, LineModel | None]:
    """A plain picture has edges and lines. Print among flat colours has only its rim."""
    if not (canvas.mask > 127).any():
        return None, None
    pixels = find_edge_pixels(canvas.picture, canvas.mask)
    clearance = cv2.distanceTransform(255 - pixels.image, cv2.DIST_L2, 3)
    clearance[canvas.mask <= 127] = -1
    if not pixels.on_rim.any() or not (clearance[::3, ::3] > 2.5).any():
        return None, None
    extraction, (colours, room) = extract_lines(canvas, pixels), _sides(canvas, pixels)
    clear = np.sqrt(((colours[1] - colours[0]) ** 2).mean(1)) > MIN_CONTRAST
    probes = _probes(clearance)

    def edges_on(among: np.ndarray, count: int) -> Edges:
        chosen, strokes = _edge_points(pixels, extraction, among, count)
        return Edges(
            canvas.to_face(pixels.points)[chosen],
            pixels.normals[chosen],
            colours[:, chosen],
            room[chosen] / SIZE,
            pixels.on_rim[chosen],
            strokes,
            canvas.to_face(probes),
            sample(cv2.blur(canvas.picture, (3, 3)), probes[None])[0],
        )

    colour_count = _count_colours(canvas.picture[::3, ::3][clearance[::3, ::3] > 2.5])
    crowded = ~pixels.on_rim & (room <= CROWDED)
    if colour_count <= 4:  # ruled lines on a face of few colours are no texture
        crowded &= extraction.owner < 0
    rectangle, markings = canvas.mask[MARGIN:-MARGIN, MARGIN:-MARGIN].all(), clear & ~pixels.on_rim
    edges = edges_on(clear | pixels.on_rim, EDGE_POINTS)
    if (
        colour_count <= MAX_COLOURS
        and crowded.sum() <= MAX_CROWDED_LENGTH * SIZE
        and rectangle * MIN_MARKINGS <= markings.sum() / SIZE < MAX_EDGE_LENGTH
        and len(set(edges.strokes)) >= MIN_STROKES
        and edges.fix_a_homography
        and (lines := _lines(canvas, pixels, extraction))
    ):
        return edges, lines
    rim = edges_on(pixels.on_rim, RIM_POINTS)
    return rim if len(rim.points) else None, None


def _lines(canvas: Canvas, edges: EdgePixels, extraction: Extraction) -> LineModel | None:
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
    return LineModel(
        lines=lines,
        invariant_keys=invariants.keys,
        invariant_tolerances=invariants.tolerances,
        invariant_lines=invariants.members,
        chain_codes=chain_codes,
        chain_bases=basis_of_lines(lines[chain_lines]),
        region_bases=np.linalg.inv(canvas.face_from_canvas @ regions.from_unit),
        region_signatures=regions.signatures,
    )


def unsigned_segments(canvas: Canvas, edges: EdgePixels, extraction: Extraction) -> np.ndarray:
    """Which may be brighter on either side in a frame: the rim, and edges of hue alone."""
    sides = sample(canvas.picture, edges.points + np.array([[[-2]], [[2]]]) * edges.normals) @ GREY
    unsure = edges.on_rim | (sides[1] - sides[0] < 10)
    owner = extraction.owner + 1
    return np.bincount(owner, unsure)[1:] > 0.3 * np.bincount(owner)[1:]


def _count_colours(pixels: np.ndarray) -> int:
    """How many colours make up these pixels; over MAX_COLOURS if a few do not."""
    left, count = pixels.astype(np.float32), 0
    while len(left) > 0.01 * len(pixels) and count < MAX_COLOURS:
        cell = (left // 24).astype(int) @ [121, 11, 1]
        commonest = left[cell == np.bincount(cell).argmax()].mean(0)
        left, count = left[((left - commonest) ** 2).mean(1) > SAME_COLOUR**2], count + 1
    return count if len(left) < (1 - MIN_PALETTE_SHARE) * len(pixels) else MAX_COLOURS + 1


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
    edges: EdgePixels, extraction: Extraction, clear: np.ndarray, count: int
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
    counts = np.maximum(np.rint(count * shares / shares.sum()).astype(int), 2)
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
