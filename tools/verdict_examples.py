"""Render the examples that train_verdict.py learns from.

    PYTHONPATH=. python3 tools/verdict_examples.py FOLDER_OF_PHOTOS FOLDER_OF_FONTS examples.npz

Each is a rendered frame that the product's own aligner and comparison have laid over the taught
picture, with the cells in which the print was changed and those in which it shows.
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from artwork import Studio
from photography import PAD, body_of, photograph, taught_picture

from ros_objrec.core.api.records import ObjectInfo
from ros_objrec.core.geometry.warp import Homography
from ros_objrec.core.imaging.pyramid import resample
from ros_objrec.core.imaging.scene import Scene
from ros_objrec.core.model.face import Face
from ros_objrec.core.model.model import Model
from ros_objrec.core.model.picture import Picture
from ros_objrec.core.model.view import View
from ros_objrec.core.refine.coarse_to_fine import CRISP, fits
from ros_objrec.core.refine.hypothesis import Hypothesis
from ros_objrec.core.teaching import simulation
from ros_objrec.core.verify import network
from ros_objrec.core.verify.comparison import compare

SHOTS = 6  # of each design, half of them of look-alikes
INPUT_SCALE = 32  # to int8


def examples(studio: Studio) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Inputs of one design, each with its cells' change in grey levels and their visible share."""
    rng, design = studio.rng, studio.design()
    front, side, silhouette = studio.draw(design), None, None
    if design.style == "package" and rng.random() < 0.45:
        side = np.ascontiguousarray(np.rot90(front, rng.integers(4))[::-1])
    elif rng.random() < (0.3 if design.style == "plate" else 0.05):
        blob = (rng.random((4, 4)) > 0.25) * np.uint8(255)
        blob[0, 0], blob[1:3, 1:3] = 0, 255
        silhouette = np.pad(cv2.resize(blob, front.shape[1::-1]) > 127, PAD)[..., None]

    def body(artwork: np.ndarray) -> np.ndarray:
        whole = body_of(artwork, side, rng)
        return whole if silhouette is None else whole * silhouette

    picture, body_from_picture = taught_picture(body(front), studio)
    shape = simulation.shape_of(picture)
    face = Face(Picture.of(View(shape, picture)))
    model = Model(ObjectInfo("", None, "none", 0.0, "", ()), 0, face)
    reference, plain = face.reference(), design.style == "plate"
    for number in range(SHOTS):
        shown = studio.look_alike(design) if number % 2 else front
        whole = body(shown)
        if number % 2 and design.style in ("cover", "package") and rng.random() < 0.22:
            whole = studio.with_logo_of(front, PAD)
            shown = whole[PAD:-PAD, PAD:-PAD, :3]
        difference = shown.astype(np.float32) - front
        if silhouette is not None:
            difference *= silhouette[PAD:-PAD, PAD:-PAD]
        shot = photograph(whole, difference, design.style, studio)
        frame, changed, visible = shot.frame, shot.changed, shot.visible
        if frame.ndim == 2 and number % 2:
            continue  # the change may be one of colour alone
        scene = Scene.of(frame)
        truth = Homography.of(
            scene.camera,
            shot.frame_from_body @ body_from_picture @ np.linalg.inv(shape.face_from_taught),
        )
        warp = truth.updated(rng.normal(0, 0.004, 8))
        fit = next(fits(scene, model, Hypothesis(warp, face.corners, 3.0, True)), None)
        if fit and fit.evidence > 5 and len(fit.support):
            slip = np.abs(fit.warp.ideal(fit.support) - truth.ideal(fit.support)).mean()
            if slip > 0.06 * face.stretch(truth).size:
                continue
            warp = fit.warp
        elif not plain or visible.sum() < 0.6 * face.stretch(truth).size ** 2:
            continue  # a plate's edges would have placed it; nothing else would be judged
        may_bend = not plain and not (fit and fit.score > CRISP)
        comparison = compare(scene, reference, warp, face.stretch(warp).size, may_bend, False)
        pixels, cells = (
            warp.project(reference.points),
            np.array(reference.picture.shape[1::-1]) // network.CELL,
        )
        changed, visible = (
            resample(each, pixels) * scene.holds(pixels) for each in (changed, visible)
        )
        changed = (
            cv2.blur(changed, (3, 3)).reshape(cells[1], network.CELL, cells[0], -1).max(axis=(1, 3))
        )
        visible = cv2.resize(visible, cells.tolist(), interpolation=cv2.INTER_AREA)
        labels = np.clip([changed, 255 * visible], 0, 255).astype(np.uint8)
        yield np.rint(INPUT_SCALE * network.inputs(comparison)).astype(np.int8), labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("fonts", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--designs", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    photos = [cv2.imread(str(path)) for path in sorted(arguments.photos.iterdir())]
    fonts = sorted(arguments.fonts.rglob("*.[ot]tf"))
    studio, by_grid = (
        Studio(photos, fonts, np.random.default_rng(arguments.seed)),
        defaultdict(list),
    )
    for _ in range(arguments.designs):
        for inputs, labels in examples(studio):
            by_grid[f"inputs{len(inputs)}"].append(inputs)
            by_grid[f"labels{len(inputs)}"].append(labels)
    np.savez(arguments.output, **by_grid)


if __name__ == "__main__":
    main()
