"""Yokono and Poggio's experiments, on the shipped code.

    python3 -m benchmarks.yokono_poggio FOLDER [--negatives FOLDER]

FOLDER holds pictures of objects. If they are named as in COIL-100, OBJECT__DEGREES, those at
0 degrees are taught, and those at 15 and 30 degrees to either side are recognised.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ros_objrec.core import Recognizer, Settings
from ros_objrec.core.api.records import Detection, ObjectInfo
from ros_objrec.core.imaging.pyramid import Layers, Pyramid, to_grey
from ros_objrec.core.imaging.scene import Scene
from ros_objrec.core.model.arrays import packed, prefixed
from ros_objrec.core.model.face import Face
from ros_objrec.core.model.model import Model
from ros_objrec.core.model.picture import Picture
from ros_objrec.core.model.view import View
from ros_objrec.core.pipeline import recognise
from ros_objrec.core.propose.jets.features import Extractor
from ros_objrec.core.propose.jets.filters import WIDTHS, orientations, shading
from ros_objrec.core.propose.jets.index import Postings
from ros_objrec.core.propose.jets.virtual_views import view_features
from ros_objrec.core.search import Query
from ros_objrec.core.search.catalog import Catalog
from ros_objrec.core.teaching import simulation
from ros_objrec.core.teaching.features_cache import summary_of

from . import baselines, scenes

Pictures = dict[str, np.ndarray]
# Each change is a turn in degrees, a scale, and noise as a share of the range of grey.
CHANGES = {
    "rotation": [(degrees, 1.0, 0.0) for degrees in range(10, 360, 20)],
    "scale": [(0, 2 ** (step / 8), 0.0) for step in (-4, -3, -2, -1, 1, 2, 3, 4)],
    "5 % noise": [(0, 1.0, 0.05)],
    "10 % noise": [(0, 1.0, 0.1)],
}


def by_gradient(grey: np.ndarray, corners: np.ndarray, width: int) -> np.ndarray:
    layers = Layers(Pyramid(grey), {0: len(corners)})
    return orientations(layers, corners, shading(layers, corners), width)


def by_histogram(grey: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """The peak of 36 bins of gradient directions in an 11x11 window, weighted by magnitude."""
    dx, dy = cv2.spatialGradient(grey)
    y, x = np.mgrid[-5:6, -5:6].reshape(2, -1)
    at = np.rint(corners)[:, None]
    window = (dx + 1j * dy)[at.imag.astype(int) + y, at.real.astype(int) + x]
    bins = np.rint(np.angle(window, deg=True) / 10).astype(int) % 36
    peaks = [np.bincount(b, np.abs(w), 36).argmax() for b, w in zip(bins, window)]
    return np.exp(1j * np.radians(10 * np.array(peaks)))


def orientation_table(pictures: Iterable[np.ndarray]) -> None:
    methods: dict[str, Callable] = {f"width {w}": partial(by_gradient, width=w) for w in WIDTHS}
    methods["11x11 histogram"] = by_histogram
    right: dict[tuple[str, str], list[bool]] = {}
    rng, points = np.random.default_rng(0), 0
    for picture in pictures:
        grey = to_grey(picture)
        corners = Extractor(Pyramid(grey)).up_to({0: 100}).points
        points, margin = points + len(corners), max(grey.shape) * 3 // 5
        grey, corners = np.pad(grey, margin, "edge"), corners + np.complex64(margin * (1 + 1j))
        centre = complex(*grey.shape[::-1]) / 2
        before = {name: method(grey, corners) for name, method in methods.items()}
        for kind, changes in CHANGES.items():
            for degrees, scale, noise in changes:
                matrix = cv2.getRotationMatrix2D((centre.real, centre.imag), -degrees, scale)
                changed = cv2.warpAffine(grey, matrix, grey.shape[::-1])
                changed = np.clip(rng.normal(changed + 0.5, 255 * noise), 0, 255).astype(np.uint8)
                turn = np.exp(1j * np.radians(degrees))
                moved = ((corners - centre) * turn * scale + centre).astype(np.complex64)
                for name, method in methods.items():
                    error = np.angle(method(changed, moved) / before[name] / turn, deg=True)
                    right.setdefault((name, kind), []).extend(np.abs(error) < 15)
    print(f"\nOrientations within 15 degrees, in % of {points} corners")
    print("| Method |", " | ".join(CHANGES), "|\n" + "|---" * (len(CHANGES) + 1) + "|")
    for name in methods:
        print(
            f"| {name} |", " | ".join(f"{100 * np.mean(right[name, k]):.1f}" for k in CHANGES), "|"
        )


class PointsAlone:
    """The shipped search over point features, with or without their selection."""

    def __init__(self, pictures: Pictures, select: bool) -> None:
        summaries, self.features = [], 0
        for name, picture in pictures.items():
            view = View(simulation.shape_of(picture), picture)
            info = ObjectInfo(name, None, "none", 1.0, "points", ("front",))
            arrays, features = packed(Model(info, 0, Face(Picture.of(view)))), view_features(view)
            features = features.selected() if select else features
            self.features += len(features.places)
            arrays |= prefixed(Postings.of(features)._asdict(), "points")
            summaries.append(summary_of(info, [view], [arrays], None))
        self.catalog = Catalog().changed(summaries)

    def detect(self, frame: np.ndarray, *_: object) -> list[Detection]:
        query = Query(Scene.of(frame), self.catalog, Settings())
        return query.answer([each.detection for each in recognise(query, query.scope).instances])


def selection_table(pictures: Pictures) -> None:
    systems = {"all": PointsAlone(pictures, False), "selected": PointsAlone(pictures, True)}
    tallies, rng = {name: scenes.Tally() for name in systems}, np.random.default_rng(0)
    condition, count = scenes.Condition(size=(0.35, 0.65)), 3 * len(pictures)
    for scene in scenes.scenes(
        pictures, scenes.demo_backgrounds(), condition, count, rng, (320, 240)
    ):
        for name, system in systems.items():
            tallies[name].add(system, scene)
    dropped = 100 - 100 * systems["selected"].features / systems["all"].features
    print(f"\nSelection drops {dropped:.1f} % of the features. On {count} rendered 320x240 frames:")
    for name, tally in tallies.items():
        print(f"  {name}: recall {tally.recall:.1f} %, {tally.milliseconds:.2f} ms")


def recognition_table(systems: dict, views: Pictures) -> None:
    print("\n| Turn | System | Right, % | Wrong, % |\n|---|---|---|---|")
    for degrees in (15, 30):
        ends = (f"__{degrees}", f"__{360 - degrees}")
        chosen = {name: view for name, view in views.items() if name.endswith(ends)}
        for label, system in systems.items() if chosen else ():
            answers = [
                (name.split("__")[0], system.detect(view)[:1]) for name, view in chosen.items()
            ]
            right = sum(found[0].name == name for name, found in answers if found)
            wrong = sum(bool(found) for _, found in answers) - right
            shares = (f"{100 * count / len(chosen):.1f}" for count in (right, wrong))
            print(f"| {degrees} | {label} |", " | ".join(shares), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--negatives", type=Path, help="scenes that hold none of the objects")
    arguments = parser.parse_args()
    views = scenes.read_folder(arguments.folder)
    fronts = {name[:-3]: view for name, view in views.items() if name.endswith("__0")} or views
    orientation_table(fronts.values())
    selection_table(fronts)
    recognizer = scenes.teach(Recognizer(), fronts)
    print(f"\nLearned {len(recognizer.names)} of {len(fronts)} objects.")
    recognition_table(
        {"ros_objrec": recognizer, "SIFT": scenes.teach(baselines.sift(), fronts)}, views
    )
    if arguments.negatives:
        negatives = scenes.read_folder(arguments.negatives).values()
        frames = (cv2.resize(each, (320, 240), interpolation=cv2.INTER_AREA) for each in negatives)
        alarms = sum(bool(recognizer.detect(frame)) for frame in frames)
        print(f"\nFalse alarms: {alarms} of {len(negatives)} scenes at 320x240.")


if __name__ == "__main__":
    main()
