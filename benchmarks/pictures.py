"""Pictures to teach, made from the demo's photographs and from drawn shapes."""

from __future__ import annotations

import cv2
import numpy as np

from . import scenes

RED, GREEN = (40, 40, 200), (20, 130, 20)


def collage(number: int) -> np.ndarray:
    """A distinct made-up cover: coloured shapes of all sizes, and words."""
    rng = np.random.default_rng(number)
    cover = cv2.resize(rng.integers(0, 256, (8, 6, 3), np.uint8), (240, 320))
    for reach in np.geomspace(70, 5, 150):
        centre, ink = rng.uniform(0, (240, 320)), rng.integers(0, 256, 3).tolist()
        corners = centre + rng.uniform(-reach, reach, (rng.integers(3, 7), 2))
        cv2.fillPoly(cover, [corners.astype(np.int32)], ink, cv2.LINE_AA)
    for _ in range(3):
        word = "".join(map(chr, rng.integers(65, 91, 7)))
        place, ink = rng.integers(0, (120, 320)).tolist(), rng.integers(0, 256, 3).tolist()
        cv2.putText(cover, word, place, cv2.FONT_HERSHEY_DUPLEX, rng.uniform(0.6, 1.5), ink, 2)
    return cover


def covers(count: int) -> dict[str, np.ndarray]:
    """The demo's four photographs, and then collages."""
    photographs = scenes.demo_objects()
    return photographs | {f"collage {n}": collage(n) for n in range(len(photographs), count)}


def with_panel(picture: np.ndarray, word: str, ink: tuple[int, ...] = RED) -> np.ndarray:
    """A product's variants differ only in this panel."""
    picture, (rows, columns) = picture.copy(), picture.shape[:2]
    panel = np.full((100, 300, 3), ink, np.uint8)
    cv2.putText(panel, word, (15, 80), cv2.FONT_HERSHEY_DUPLEX, 2.8, (255, 255, 255), 8)
    area = picture[rows * 3 // 4 : rows * 19 // 20, columns // 4 : columns * 3 // 4]
    area[:] = cv2.resize(panel, area.shape[1::-1], interpolation=cv2.INTER_AREA)
    return picture


def variants(count: int) -> dict[str, np.ndarray]:
    rng, picture = np.random.default_rng(0), scenes.demo_objects()["astronaut"]
    words = ("".join(map(chr, rng.integers(65, 91, 4))) for _ in range(count))
    return {word: with_panel(picture, word) for word in words}


def plain_object() -> np.ndarray:
    """A floppy disk, which has edges and no print."""
    picture = np.full((400, 420, 3), (60, 40, 35), np.uint8)
    picture[:130, 110:310], picture[25:105, 150:200] = 165, (60, 40, 35)
    picture[220:, 60:370] = (220, 232, 238)
    return picture


def chequers(rows: int, columns: int) -> np.ndarray:
    y, x = np.indices((24 * rows, 24 * columns)) // 24
    return np.dstack([(x + y) % 2 * 200 + 25] * 3).astype(np.uint8)


def hard_backgrounds(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """640x480 frames that are full of corners, and hold no object."""
    squares = chequers(20, 26)
    lean = np.array([[1.1, 0.5, -120], [0.1, 1.4, -60], [0, 0.0012, 1]])
    text = np.full((480, 640, 3), 235, np.uint8)
    for row in range(18, 480, 20):
        line = "".join(map(chr, rng.integers(65, 123, 70)))
        cv2.putText(text, line, (2, row), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (20, 20, 20), 1)
    return {
        "chequered floor": cv2.warpPerspective(squares, lean, (640, 480), None, 1, cv2.BORDER_WRAP),
        "text": text,
        "noise": rng.integers(0, 256, (480, 640, 3), np.uint8),
    }
