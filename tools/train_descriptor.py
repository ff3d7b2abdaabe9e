"""Make ros_objrec/core/propose/jets/learned.npz again: the jet's projection and the index's cells.

    PYTHONPATH=. python3 tools/train_descriptor.py FOLDER_OF_PHOTOS

Each photo, half of them overprinted with words, is taught as an object and rendered into frames.
Corners of the frames and of the virtual views that coincide are the matching pairs. A small
network without biases learns to map their jets to unit vectors that correlate when they match.
"""

from __future__ import annotations

import argparse
import string
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import cKDTree

from ros_objrec.core.imaging.pyramid import Pyramid, to_grey
from ros_objrec.core.model.view import View
from ros_objrec.core.propose.jets import cells, descriptor, features, filters, virtual_views
from ros_objrec.core.teaching import simulation

HIDDEN = 144
BATCH, RIVALS = 1024, 4096  # frame corners in a step, and the model features that they pick from
TEMPERATURE = 0.06
FRAME = 320
CAMERA = np.array([[600.0, 0, FRAME / 2], [0, 600, FRAME / 2], [0, 0, 1]])


def overprint(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Packaging and posters are mostly print, which photographs of scenes lack."""
    photo = photo.copy()
    for _ in range(rng.integers(4, 14)):
        letters = string.ascii_uppercase if rng.random() < 0.6 else string.ascii_lowercase
        word = "".join(rng.choice(list(letters + "  "), rng.integers(4, 18)))
        scale, font = 2 ** rng.uniform(-1, 1.6), int(rng.choice([0, 2, 3, 4]))
        weight = max(1, round(scale * rng.uniform(1, 4)))
        x, y = (rng.uniform(0, (0.5, 1)) * photo.shape[1::-1]).astype(int).tolist()
        ink, paper = rng.permutation([rng.uniform(0, 100, 3), rng.uniform(150, 255, 3)]).tolist()
        if rng.random() < 0.6:
            (width, height), _ = cv2.getTextSize(word, font, scale, weight)
            cv2.rectangle(photo, (x - 30, y + height), (x + width + 30, y - 2 * height), paper, -1)
        cv2.putText(photo, word, (x, y), font, scale, ink, weight, cv2.LINE_AA)
    return photo


def render(
    picture: np.ndarray, clutter: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    size = 2 ** rng.uniform(5.6, 8.3)
    tilt = np.radians(72 * rng.random())
    pose = simulation.face_pose(CAMERA, CAMERA[:2, 2], size, tilt, *rng.uniform(0, 2 * np.pi, 2))
    frame_from_face = CAMERA @ pose[:3, [0, 1, 3]]
    frame = to_grey(simulation.paste(clutter, picture, frame_from_face))
    if rng.random() < 0.2:
        frame[:, : FRAME // 2] = clutter[::-1, : FRAME // 2, 1]
    if rng.random() < 0.4:  # glare lifts and clips a part of the frame
        spot = cv2.getGaussianKernel(2 * FRAME, size / 3)[:, 0]
        x, y = (FRAME / 2 + rng.uniform(-0.3, 0.3, 2) * size).astype(int)
        glow = np.outer(spot[y : y + FRAME], spot[x : x + FRAME]) / spot.max() ** 2
        frame = cv2.add(frame, (rng.uniform(30, 220) * glow).astype(np.uint8))
    gain = rng.uniform(0.1, 0.3) if rng.random() < 0.2 else rng.uniform(0.5, 1.3)
    blur = rng.uniform(4, 16) * size / 250 if rng.random() < 0.4 else rng.uniform(0, 2)
    return simulation.degrade(frame, rng, gain, 2 ** rng.uniform(-0.7, 0.7), blur), frame_from_face


def matching_pairs(
    model: virtual_views.ViewFeatures,
    frame: np.ndarray,
    frame_from_face: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Samples (N, 2, S) of frame corners and of a model feature that coincides with each."""

    def mapped(places: np.ndarray) -> np.ndarray:
        x, y, w = frame_from_face @ [places.real, places.imag, np.ones(len(places))]
        return (x + 1j * y) / w

    seen = features.Extractor(Pyramid(frame)).up_to({0: 260, 1: 70, 2: 25})
    expected = mapped(model.places)
    tree = cKDTree(np.c_[expected.real, expected.imag])
    distance, known = tree.query(np.c_[seen.points.real, seen.points.imag], 40)
    axes = seen.axes[:, None]
    error = (distance / np.abs(axes) / 2.5) ** 2
    for step in (1, 1j):  # compare the true and the predicted image of a small step on the face
        true = (mapped(model.places + 1e-3 * step) - expected)[known] / 1e-3
        predicted = axes * (model.scales * step + model.tilts * np.conj(step))[known]
        error += (np.abs(true - predicted) / np.abs(axes * model.scales[known]) / 0.55) ** 2
    best = (error + rng.uniform(0, 0.3, error.shape)).argmin(axis=1)
    rows = np.flatnonzero(error[np.arange(len(best)), best] < 1)
    rows = rng.permutation(rows)[:70]  # easy frames must not outweigh hard ones
    partners = model.samples[known[rows, best[rows]]]
    return np.stack([seen.samples[rows], partners], axis=1).astype(np.float16)


def gather(paths: list[Path], frames: int, rng: np.random.Generator) -> np.ndarray:
    pairs = []
    for path in paths:
        picture, clutter = cv2.imread(str(path)), cv2.imread(str(paths[rng.integers(len(paths))]))
        picture = overprint(picture, rng) if rng.random() < 0.5 else picture
        model = virtual_views.view_features(View(simulation.shape_of(picture), picture))
        clutter = cv2.resize(clutter, (FRAME, FRAME), interpolation=cv2.INTER_AREA)
        if len(model.places) > 200:
            pairs += [
                matching_pairs(model, *render(picture, clutter, rng), rng) for _ in range(frames)
            ]
    return np.concatenate(pairs)


def loss_and_gradients(
    seen: np.ndarray, known: np.ndarray, weights: list[np.ndarray]
) -> tuple[float, list[np.ndarray]]:
    """Cross entropy of picking `known[i]`, among all of `known`, as the partner of `seen[i]`."""
    inputs, own = np.concatenate([seen, known]), np.diag_indices(len(seen))
    responses = inputs @ weights[0]
    outputs = np.abs(responses) @ weights[1]
    length = np.linalg.norm(outputs, axis=1, keepdims=True) + 1e-9
    unit = outputs / length
    seen, known = np.split(unit, [len(seen)])
    odds = np.exp(seen @ (known.T / TEMPERATURE))
    total = odds.sum(axis=1, keepdims=True)
    loss = float(-np.log(odds[own] / total[:, 0]).mean())
    odds[own] -= total[:, 0]
    slope = np.concatenate([odds @ known / total, odds.T @ (seen / total)])
    slope = (slope - unit * (slope * unit).sum(axis=1, keepdims=True)) / length
    first = inputs.T @ ((slope @ weights[1].T) * np.sign(responses))
    return loss, [first, np.abs(responses).T @ slope]


def train(pairs: np.ndarray, steps: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The network's two matrices; the first takes samples, through their jets."""
    jet = filters.jet_from_samples()
    jets = pairs[:: len(pairs) // 20000 + 1, 0].astype(np.float32) @ jet
    jets /= np.linalg.norm(jets, axis=1, keepdims=True) + 1e-6
    variance, axes = np.linalg.eigh(jets.T @ jets / len(jets))
    prepare = jet @ (axes / (variance + 1e-3 * variance[-1]) ** 0.35)[:, -len(jet) :]
    sizes = (len(jet), HIDDEN, descriptor.LENGTH)
    weights = [rng.standard_normal(s, np.float32) / s[0] ** 0.5 for s in pairwise(sizes)]
    momenta = [np.zeros_like(weight) for weight in weights]
    # A mirrored pair is a matching pair too.
    starts = np.cumsum([0, *map(len, filters.PATTERNS)])
    mirror = np.concatenate(
        [np.abs(p[:, None] - p.conj()).argmin(axis=1) + s for p, s in zip(filters.PATTERNS, starts)]
    )
    for step in range(1, steps + 1):
        batch = pairs[rng.integers(len(pairs), size=RIVALS)]
        inputs = prepare[mirror] if step % 2 else prepare
        seen, known = (each.astype(np.float32) @ inputs for each in (batch[:BATCH, 0], batch[:, 1]))
        loss, gradients = loss_and_gradients(seen, known, weights)
        rate = 0.018 * min(step / 100, 1 - step / steps)
        for weight, gradient, momentum in zip(weights, gradients, momenta):
            # Muon: the step has the momentum's singular vectors, all with the same length.
            momentum += 0.1 * (gradient - momentum)
            left, _, right = np.linalg.svd(0.9 * momentum + 0.1 * gradient, full_matrices=False)
            weight -= rate * (left @ right + 0.01 * weight)
        if step % 500 == 0:
            print(f"step {step}: loss {loss:.3f}", flush=True)
    return [prepare @ weights[0], weights[1]]


def means(vectors: np.ndarray, groups: np.ndarray, before: np.ndarray) -> np.ndarray:
    """The mean of each group. An empty one keeps its row of `before`."""
    counts = np.bincount(groups, minlength=len(before))[:, None]
    sums = np.stack([np.bincount(groups, column, len(before)) for column in vectors.T], axis=1)
    return np.where(counts > 0, sums / np.maximum(counts, 1), before).astype(np.float32)


def fit_cells(vectors: np.ndarray, number: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """K-means for centres that are sums of two; the coarse ones have the first rounds alone."""
    count, split = cells.SHAPES[number]
    coarse = rng.permutation(np.unique(vectors, axis=0))[:count]
    fine = rng.normal(0, 0.01, (split, vectors.shape[1])).astype(np.float32)
    for turn in range(30):
        book = cells.Codebook(coarse, fine if turn >= 10 else 0 * fine[:1])
        homes = np.concatenate([book.homes(part) for part in np.array_split(vectors, 100)])
        first, second = np.divmod(homes, book.split)
        if turn >= 10:
            fine = means(vectors - coarse[first], second, fine)
        coarse = means(vectors - fine[second], first, coarse)
    return {f"coarse_{number}": coarse, f"fine_{number}": fine}


def fit(pairs: np.ndarray, steps: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    constants = dict(zip(("filters", "mixing"), train(pairs, steps, rng)))
    vectors = descriptor.describe(pairs[:: len(pairs) // 300_000 + 1, 1], constants)
    for number in range(len(cells.SHAPES)):
        constants |= fit_cells(vectors, number, rng)
    return constants


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of some hundred JPEG photographs")
    parser.add_argument("--pattern", default="*.jpg")
    parser.add_argument("--frames", type=int, default=60, help="rendered from each photo")
    parser.add_argument("--steps", type=int, default=12000)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    pairs = gather(sorted(arguments.photos.glob(arguments.pattern)), arguments.frames, rng)
    print(f"{len(pairs)} pairs")
    np.savez(descriptor.LEARNED, **fit(pairs, arguments.steps, rng))


if __name__ == "__main__":
    main()
