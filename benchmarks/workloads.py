"""The time of a frame as the work grows: python3 -m benchmarks.workloads [NAME...]

Each row gives milliseconds with poses, beside the same for less work or for OpenCV's ORB.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from ros_objrec.core import Recognizer, Tracker
from ros_objrec.core.teaching import simulation

from . import baselines, pictures, scenes

Row = tuple[str, float, str, float]  # the work and its time, and the same for what it is set beside
Frames = Sequence[np.ndarray]


def seconds(system: Any, frames: Frames) -> np.ndarray:
    """For each frame. A tracker gets them as a stream at 30 Hz."""
    camera, times = scenes.camera_for(frames[0]), []
    for number, frame in enumerate(frames):
        start = time.perf_counter()
        if isinstance(system, Tracker):
            system.update(frame, number / 30, camera)
        else:
            system.detect(frame, camera)
        times.append(time.perf_counter() - start)
    return np.array(times)


def detecting(system: Any, frames: Frames) -> float:
    seconds(system, frames[:3])  # lazy indexes are built now
    return 1000 * float(np.median(seconds(system, frames)))


def tracking(recognizer: Recognizer, frames: Frames) -> float:
    """The mean once the tracks have begun, so that the searches in between count."""
    return 1000 * float(seconds(Tracker(recognizer), frames)[5:].mean())


def stills(taught: dict[str, np.ndarray], size: tuple[int, int] = (640, 480)) -> Frames:
    rng, easy = np.random.default_rng(0), scenes.CONDITIONS["easy"]
    return [s.frame for s in scenes.scenes(taught, scenes.demo_backgrounds(), easy, 30, rng, size)]


def sweep(picture: np.ndarray) -> Frames:
    """Three seconds in which a picture moves and turns before a wall."""
    rng, wall = np.random.default_rng(0), cv2.resize(scenes.demo_backgrounds()[1], (640, 480))
    matrix, frames = scenes.camera_for(wall).matrix, []
    for wave in np.sin(np.linspace(0, 2 * np.pi, 90)):
        pose = simulation.face_pose(
            matrix, np.array([320 + 90 * wave, 240]), 190, wave * 0.8, 1, wave / 2
        )
        frames.append(
            simulation.degrade(simulation.paste(wall, picture, matrix @ pose[:3, [0, 1, 3]]), rng)
        )
    return frames


def shelf(items: Sequence[np.ndarray]) -> Frames:
    """A slow pan at 1080p along up to 105 items, each 90 px wide."""
    rng, wall = np.random.default_rng(0), np.full((1080, 2000, 3), 110, np.uint8)
    for number, item in enumerate(items):
        top, left = 30 + number // 15 * 148, 90 + number % 15 * 118
        wall[top : top + 120, left : left + 90] = cv2.resize(
            item, (90, 120), None, 0, 0, cv2.INTER_AREA
        )
    wall = simulation.degrade(wall, rng)
    return [wall[:, 2 * n : 2 * n + 1920].copy() for n in range(35)]


def beside_orb(
    work: str, taught: dict[str, np.ndarray], frames: Frames, tracked: bool = False
) -> Row:
    ours, orb = (scenes.teach(each, taught) for each in (Recognizer(), baselines.orb()))
    return work, (tracking if tracked else detecting)(ours, frames), "ORB", detecting(orb, frames)


def sizes() -> Iterator[Row]:
    taught = pictures.covers(10)
    for size in ((640, 480), (1280, 720), (1920, 1080), (3840, 2160)):
        yield beside_orb("One of 10 objects at {}x{}".format(*size), taught, stills(taught, size))
    yield beside_orb("The same at 640x480, tracked", taught, sweep(taught["coffee"]), True)


def variants() -> Iterator[Row]:
    first = pictures.variants(1)
    frames, clip, one = stills(first), sweep(*first.values()), scenes.teach(Recognizer(), first)
    for count in (20, 200):
        many = scenes.teach(Recognizer(), pictures.variants(count))
        work = f"One of {count} taught variants"
        yield work, detecting(many, frames), "1 taught", detecting(one, frames)
        yield f"{work}, tracked", tracking(many, clip), "1 taught", tracking(one, clip)


def views() -> Iterator[Row]:
    taught = {"coffee": scenes.demo_objects()["coffee"]}
    one, many, frames = (
        scenes.teach(Recognizer(), taught),
        scenes.teach(Recognizer(), taught),
        stills(taught),
    )
    for frame in stills(taught, (1280, 720))[:29]:
        many.learn("coffee", frame, add_view=True)
    yield "One object with 30 views", detecting(many, frames), "1 view", detecting(one, frames)


def crowds() -> Iterator[Row]:
    taught = {f"collage {number}": pictures.collage(number) for number in range(26)}
    items, recognizer = list(taught.values()), scenes.teach(Recognizer(), taught)
    few, many = (tracking(recognizer, shelf(items[:1] * count)) for count in (10, 100))
    yield "100 copies at 1080p, tracked", many, "10 copies", few
    yield beside_orb(
        "A shelf of 36, with 26 taught, tracked", taught, shelf((items * 2)[:36]), True
    )


def plain() -> Iterator[Row]:
    taught = pictures.covers(10)
    frames, taught["disk"] = stills(taught), pictures.plain_object()
    yield beside_orb("One of 10 objects, with a plain one taught too", taught, frames)


def empty() -> Iterator[Row]:
    taught, rng = pictures.covers(100), np.random.default_rng(0)
    walls = [cv2.resize(each, (640, 480)) for each in scenes.demo_backgrounds()] * 10
    ours, orb = (scenes.teach(each, taught) for each in (Recognizer(), baselines.orb()))
    frames, usual = (
        [simulation.degrade(wall, rng) for wall in walls],
        detecting(ours, stills(taught)),
    )
    yield "An empty frame, 100 objects", detecting(ours, frames), "ORB", detecting(orb, frames)
    page = pictures.hard_backgrounds(rng)["text"][100:340, 150:450]
    scenes.teach(ours, {"page": page, "chessboard": pictures.chequers(7, 9)})  # the like of them
    for name, wall in pictures.hard_backgrounds(rng).items():
        worst = 1000 * seconds(ours, [simulation.degrade(wall, rng) for _ in range(6)])[1:].max()
        yield f"The slowest frame of {name}", float(worst), "a usual one", usual


WORKLOADS: dict[str, Callable[[], Iterator[Row]]] = {
    each.__name__: each for each in (sizes, variants, views, crowds, plain, empty)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(WORKLOADS)}; default: all")
    names = parser.parse_args().names or WORKLOADS
    print("| Work | ms | Beside | ms | Ratio |\n" + "|---" * 5 + "|")
    for name in names:
        for work, own, beside, other in WORKLOADS[name]():
            print(
                f"| {work} | {own:.1f} | {beside} | {other:.1f} | {own / other:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
