"""Walker and Okuma's experiment: lines and invariants in three views of a floppy disk.

    python3 -m benchmarks.walker_okuma [FOLDER]

Without a folder the views are drawn. A folder holds pictures of one plain object each.
"""

import argparse
from math import comb
from pathlib import Path

import cv2
import numpy as np

from ros_objrec.core.io.images import read_image
from ros_objrec.core.model.view import FaceShape, View
from ros_objrec.core.propose.lines.canvas import Canvas
from ros_objrec.core.propose.lines.crossings import find_crossings, find_quadruples
from ros_objrec.core.propose.lines.extraction import find_edge_pixels
from ros_objrec.core.propose.lines.invariants import select_invariants
from ros_objrec.core.teaching.plain import unsigned_segments

from .hough import hough_lines

COLUMNS = ("Hough peaks", "lines", "points", "invariants", "with two corners", "selected")
VIEWS = {
    "head-on": [(60, 50), (420, 50), (420, 426), (60, 426)],
    "turned": [(150, 30), (455, 140), (340, 455), (30, 345)],
    "slanted": [(125, 110), (385, 85), (455, 365), (40, 410)],
}


def drawn_views() -> dict[str, np.ndarray]:
    """The back of a 3.5 inch disk on a table: shutter, window, hub, label and a notch."""
    disk = np.full((940, 900, 3), 45, np.uint8)
    disk[:310, 230:700] = 175
    disk[40:270, 520:640] = 45
    disk[720:, 110:790] = 235
    disk[820:880, 25:75] = 130
    cv2.circle(disk, (450, 500), 130, (165,) * 3, -1, cv2.LINE_AA)
    corners = np.float32([(0, 0), (900, 0), (900, 940), (0, 940)])
    rng, views = np.random.default_rng(0), {}
    for name, target in VIEWS.items():
        homography = cv2.getPerspectiveTransform(corners, 2 * np.float32(target))
        large = cv2.warpPerspective(disk, homography, (960, 960), borderValue=(115,) * 3)
        view = cv2.resize(large, (480, 480), interpolation=cv2.INTER_AREA)
        views[name] = (view + rng.normal(0, 3, view.shape)).clip(0, 255).astype(np.uint8)
    return views


def count(picture: np.ndarray) -> tuple[int, ...]:
    """The size of each stage's result, in the order of COLUMNS."""
    if picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    rows, columns = picture.shape[:2]
    canvas = Canvas.of(View(FaceShape("front", columns / rows, np.eye(3)), picture))
    edges = find_edge_pixels(canvas.picture, canvas.mask)
    peaks, lines, extraction = hough_lines(edges)
    segments = extraction.segments
    crossings = find_crossings(segments, canvas.mask.shape[::-1])
    unsigned = unsigned_segments(canvas, edges, extraction)
    return (
        peaks,
        lines,
        np.triu(crossings.valid | crossings.valid.T).sum(),
        sum(comb(points, 4) for points in crossings.valid.sum(1)),
        len(find_quadruples(segments, crossings).layout),
        select_invariants(canvas, segments, crossings, unsigned).chosen,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="pictures of one plain object each")
    folder = parser.parse_args().folder
    pictures = (
        {p.name: read_image(p) for p in sorted(folder.iterdir())} if folder else drawn_views()
    )
    print("| View | " + " | ".join(COLUMNS) + " |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for name, picture in pictures.items():
        print(f"| {name} | " + " | ".join(map(str, count(picture))) + " |")


if __name__ == "__main__":
    main()
