"""Counts along rendered shelves of 100 items, and along pans cut from photographs of real ones.

python3 -m benchmarks.counting [--out DIR]
python3 -m benchmarks.counting --products DIR --photos shelf1.jpg ... [--out DIR]
"""

from __future__ import annotations

import argparse
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.distance import pdist

from demo.scene import photo
from ros_objrec.core import Recognizer, Tracker
from ros_objrec.core.counting import Shelf, Survey, panorama
from ros_objrec.core.geometry.homography import transform
from ros_objrec.core.io.images import read_image

from .scenes import bgr, read_folder

SIZE, ITEM, PITCH = (640, 480), (120, 160), 132  # pixels
SPEED = 360.0  # pixels a second
MARGIN = 200  # pixels of blank wall at each end


class Stock(NamedTuple):
    wall: np.ndarray
    items: list[tuple[str, np.ndarray]]  # each name, and its corners on the wall

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.items]


class Shot(NamedTuple):
    image: np.ndarray
    stamp: float
    frame_from_wall: np.ndarray


def titles() -> dict[str, np.ndarray]:
    """Eight covers: four photographs, as they are and mirrored."""
    photos = {name: bgr(photo(name)) for name in ("astronaut", "cat", "coffee", "cameraman")}
    photos |= {f"{name} mirrored": cv2.flip(each, 1) for name, each in photos.items()}
    return {name: cv2.resize(p, (240, 320), interpolation=3) for name, p in photos.items()}


def runs(count: int, longest: int, seed: int) -> list[str]:
    """Names in runs of identical copies."""
    random, names, row = np.random.default_rng(seed), list(titles()), list[str]()
    while len(row) < count:
        name = random.choice([each for each in names if [each] != row[-1:]])
        row += [str(name)] * random.integers(1, longest + 1)
    return row[:count]


def stocked(rows: Sequence[Sequence[str]]) -> Stock:
    """Rows of covers at an even pitch on a blank wall, where only they tell the camera's motion."""
    covers = {name: cv2.resize(each, ITEM, interpolation=3) for name, each in titles().items()}
    wall = np.full((SIZE[1], 2 * MARGIN + PITCH * max(map(len, rows)), 3), 150, np.uint8)
    items = []
    for number, row in enumerate(rows):
        top = SIZE[1] * (2 * number + 1) // (2 * len(rows)) - ITEM[1] // 2
        for place, name in enumerate(row):
            left = MARGIN + PITCH * place
            wall[top : top + ITEM[1], left : left + ITEM[0]] = covers[name]
            corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * ITEM + (left - 0.5, top - 0.5)
            items.append((name, corners))
    return Stock(wall, items)


def route(kind: str, length: float, rate: float, speed: float = SPEED) -> np.ndarray:
    """The left edge of each frame."""
    step = speed / rate
    forth = np.append(np.arange(0, length, step), length)
    middle = len(forth) // 2
    back = forth[middle] - np.linspace(0, 150, max(1, round(rate / 3)) + 1)[1:]
    frozen = forth.copy()
    frozen[middle : middle + max(2, round(rate / 2))] = forth[middle]
    return {
        "once": forth,
        "step back": np.r_[forth[: middle + 1], back, np.arange(back[-1], length, step), length],
        "frozen": frozen,
        "there and back": np.r_[forth, forth[::-1]],
        "twice": np.r_[forth, forth],
    }[kind]


def filmed(
    wall: np.ndarray,
    lefts: Iterable[float],
    rate: float,
    shake: float = 1.0,
) -> Iterator[Shot]:
    """By a camera that sways, rolls and zooms a little. A repeated place is a frozen frame."""
    last, shot = None, None
    for index, left in enumerate(lefts):
        stamp = index / rate
        if shot is None or left != last:
            roll, zoom, sway = shake * np.sin(stamp * np.array([1.7, 1.1, 2.3]))
            centre = (left + SIZE[0] / 2, wall.shape[0] / 2)
            matrix = cv2.getRotationMatrix2D(centre, 1.5 * roll, 1 + 0.03 * zoom)
            matrix[:, 2] += (-left, (SIZE[1] - wall.shape[0]) / 2 + 8 * sway)
            image = cv2.warpAffine(wall, matrix, SIZE, borderMode=cv2.BORDER_REPLICATE)
            noise = np.random.default_rng(index).integers(0, 7, image.shape, np.uint8)
            image = cv2.addWeighted(image, 1 + 0.1 * sway, noise, 1, -3)
            shot = Shot(image, stamp, np.vstack([matrix, (0, 0, 1)]))
        last = left
        yield shot._replace(stamp=stamp)


def cropped(wall: np.ndarray, lefts: Iterable[float], rate: float) -> Iterator[Shot]:
    """Halves of a photograph, pixel for pixel."""
    for index, left in enumerate(map(round, lefts)):
        image = wall[:, left : left + wall.shape[1] // 2].copy()
        yield Shot(image, index / rate, np.array([[1.0, 0, -left], [0, 1, 0], [0, 0, 1]]))


def surveyed(recognizer: Recognizer, shots: Iterable[Shot]) -> tuple[Survey, np.ndarray]:
    """And where on the wall each item was last seen."""
    tracker, shelf, centres = Tracker(recognizer), Shelf(), {}
    for index, (image, stamp, frame_from_wall) in enumerate(shots):
        detections = tracker.update(image, stamp, near=True)
        places = shelf.add(image, stamp, detections, index)
        if shelf.has_moved_on:
            fresh = recognizer.detect(image, near=True)
            places, detections = places + shelf.review(fresh), detections + fresh
        for place, found in zip(places, detections):
            centres[place] = transform(np.linalg.inv(frame_from_wall), found.outline).mean(axis=0)
    survey = shelf.survey()
    return survey, np.array([centres[item] for item in set(survey.item_of.values())])


def counts(survey: Survey) -> Counter[str]:
    return Counter(item.name for item in set(survey.item_of.values()) if not item.near)


def report(
    title: str, survey: Survey, centres: np.ndarray, truth: Counter[str], out: Path | None
) -> None:
    found, twice = counts(survey), np.count_nonzero(pdist(centres) < 20)
    print(
        f"{title:32} {found.total():3} of {truth.total():3}; {(found - truth).total()} extra, "
        f"{(truth - found).total()} missing, {twice} places counted twice, "
        f"{len({each.name for each in survey.doubts})} names in doubt",
        flush=True,
    )
    items = dict.fromkeys(survey.item_of.values())
    labels = {item: str(number) for number, item in enumerate(items, 1)}
    if out and (picture := panorama(survey, labels)) is not None:
        cv2.imwrite(str(out / f"{title}.jpg"), picture)


def taught(pictures: Mapping[str, np.ndarray]) -> Recognizer:
    recognizer = Recognizer()
    for name, picture in pictures.items():
        recognizer.learn(name, picture, margins="keep")
    return recognizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=Path, help="a folder of the photographs' products")
    parser.add_argument("--photos", type=Path, nargs="+", default=[])
    parser.add_argument("--rates", type=float, nargs="+", default=[3, 5, 10, 30])
    parser.add_argument(
        "--routes", nargs="+", default=["step back", "frozen", "there and back", "twice"]
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, help="a folder for the stitched pictures")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    recognizer = taught(read_folder(given.products) if given.photos else titles())
    scenes = {path.stem: read_image(path) for path in given.photos}
    stock = stocked([runs(50, 8, 2 * given.seed + row) for row in range(2)])
    for name, wall in (scenes or {"rendered": stock.wall}).items():
        names = [each.name for each in recognizer.detect(wall)] if scenes else stock.names
        length = wall.shape[1] - (wall.shape[1] // 2 if scenes else SIZE[0])
        for rate, kind in itertools.product(given.rates, given.routes):
            shots = (cropped if scenes else filmed)(wall, route(kind, length, rate), rate)
            title = f"{name}, {rate:g} Hz, {kind}"
            report(title, *surveyed(recognizer, shots), Counter(names), given.out)


if __name__ == "__main__":
    main()
