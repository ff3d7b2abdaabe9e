"""Recall and time beside OpenCV's SIFT and ORB, on the same rendered frames and one thread.

python3 -m benchmarks.compare [--objects FOLDER] [--backgrounds FOLDER] [--plot FILE.png]
"""

from __future__ import annotations

import argparse
from pathlib import Path

import cv2
import numpy as np

from ros_objrec.core import Recognizer

from . import baselines, scenes
from .pictures import covers

COLOURS = {"ros_objrec": (60, 140, 20), "SIFT": (180, 100, 30), "ORB": (30, 110, 220)}


def plot(tallies: dict[str, dict[str, scenes.Tally]], path: Path) -> None:
    """Recall against time on a log axis: a dot for each condition, a disc for all together."""
    canvas = np.full((440, 720, 3), 255, np.uint8)

    def at(milliseconds: float, recall: float) -> tuple[int, int]:
        return round(70 + 260 * np.log10(milliseconds)), round(380 - 3.3 * recall)

    def write(text: str, x: int, y: int, colour: tuple[int, ...] = (70, 70, 70)) -> None:
        cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)

    for recall in range(0, 101, 25):
        cv2.line(canvas, at(1, recall), at(250, recall), (225, 225, 225))
        write(f"{recall} %", 15, at(1, recall)[1] + 5)
    for tick in (1, 2, 5, 10, 20, 50, 100, 200):
        cv2.line(canvas, at(tick, 0), at(tick, 100), (225, 225, 225))
        write(str(tick), at(tick, 0)[0] - 8, 400)
    write("Median milliseconds a frame", 260, 427)
    write("Recall: a dot for each condition, a disc for all of them", 70, 22)
    for name, groups in tallies.items():
        for group, tally in groups.items():
            centre = at(tally.milliseconds, tally.recall)
            cv2.circle(canvas, centre, 9 if group == "all" else 3, COLOURS[name], -1, cv2.LINE_AA)
        write(name, centre[0] - 16 - 9 * len(name), centre[1] + 18, COLOURS[name])
    cv2.imwrite(str(path), canvas)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--objects", type=Path, help="pictures to teach; default: the demo's, and drawn ones"
    )
    parser.add_argument("--backgrounds", type=Path, help="photographs that hold none of them")
    parser.add_argument("--frames", type=int, default=40, help="for each condition")
    parser.add_argument("--size", type=int, nargs=2, default=(640, 480), metavar=("W", "H"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, help="save recall against time as a picture")
    arguments = parser.parse_args()
    pictures = scenes.read_folder(arguments.objects) if arguments.objects else covers(10)
    backgrounds = scenes.demo_backgrounds()
    if arguments.backgrounds:
        backgrounds = list(scenes.read_folder(arguments.backgrounds).values())
    systems = {"ros_objrec": Recognizer(), "SIFT": baselines.sift(), "ORB": baselines.orb()}
    for system in systems.values():
        scenes.teach(system, pictures).detect(backgrounds[0])  # lazy indexes are built now

    rng, size = np.random.default_rng(arguments.seed), tuple(arguments.size)
    tallies = {name: {group: scenes.Tally() for group in scenes.CONDITIONS} for name in systems}
    for group, condition in scenes.CONDITIONS.items():
        for scene in scenes.scenes(pictures, backgrounds, condition, arguments.frames, rng, size):
            for name, system in systems.items():  # in turn, so that a busy machine slows all alike
                tallies[name][group].add(system, scene)
    print("| System |", " | ".join(scenes.CONDITIONS), "| all | wrong | ms |")
    print("|---" * (len(scenes.CONDITIONS) + 4) + "|")
    for name, groups in tallies.items():
        parts = list(groups.values())
        seconds = [second for part in parts for second in part.seconds]
        total = scenes.Tally(sum(p.hits for p in parts), sum(p.wrong for p in parts), seconds)
        groups["all"] = total
        recalls = " | ".join(f"{tally.recall:.0f}" for tally in groups.values())
        print(f"| {name} | {recalls} | {total.wrong} | {total.milliseconds:.1f} |")
    if arguments.plot:
        plot(tallies, arguments.plot)


if __name__ == "__main__":
    main()
