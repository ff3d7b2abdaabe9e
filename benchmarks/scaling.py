"""Time and memory as a stored library grows: python3 -m benchmarks.scaling [COUNT...]

The library holds the demo's objects and drawn covers. Each size is opened and
measured in a fresh process. 10,000 objects take about 6 minutes on two cores, and 4 GB of disk.
"""

from __future__ import annotations

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np

from ros_objrec.core import ObjectInfo, Recognizer
from ros_objrec.core.library import Library
from ros_objrec.core.model.view import View
from ros_objrec.core.teaching import features_cache
from ros_objrec.core.teaching.features import build_arrays
from ros_objrec.core.teaching.simulation import shape_of

from . import scenes
from .pictures import collage


def store_collages(folder: Path, numbers: range) -> None:
    """As `learn` stores them, but without its self-test, which would be half of the waiting."""
    library = Library(folder)
    for number in numbers:
        picture = collage(number)
        view = View(shape_of(picture), picture)
        info = ObjectInfo(f"collage {number}", None, "none", 1.0, "points", ("front",))
        summary = features_cache.summary_of(info, [view], [build_arrays(view)], None)
        features_cache.store(library, summary, [view], replace=False)


def measure(folder: Path) -> str:
    start = time.perf_counter()
    recognizer = Recognizer(folder)
    opening, tally = time.perf_counter() - start, scenes.Tally()
    rng, easy = np.random.default_rng(0), scenes.CONDITIONS["easy"]
    for scene in scenes.scenes(scenes.demo_objects(), scenes.demo_backgrounds(), easy, 60, rng):
        tally.add(recognizer, scene)
    count, learning = len(recognizer.names), []
    for number in range(5):
        picture, start = collage(10**6 + number), time.perf_counter()
        recognizer.learn(f"extra {number}", picture)
        learning.append(time.perf_counter() - start)
    for number in range(5):
        recognizer.forget(f"extra {number}")
    status = Path("/proc/self/status").read_text()
    peak = int(status.split("VmHWM:")[1].split()[0]) / 1000
    cells = (opening, tally.milliseconds, 1000 * np.median(learning), peak, tally.recall)
    return "| {} | {:.2f} | {:.1f} | {:.0f} | {:.0f} | {:.0f} |".format(count, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*", default=[10, 100, 1000])
    counts = sorted(parser.parse_args().counts)
    print("| Objects | Open, s | Frame, ms | Learn one more, ms | Peak MB | Recall, % |")
    print("|---" * 6 + "|")
    processes = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        have = len(scenes.teach(Recognizer(folder), scenes.demo_objects()).names)
        for count in counts:
            batches = [(folder, range(n, min(n + 10, count))) for n in range(have, count, 10)]
            with processes.Pool() as pool:
                pool.starmap(store_collages, batches)
            with processes.Pool(1) as fresh:
                print(fresh.apply(measure, [folder]), flush=True)
            have = count


if __name__ == "__main__":
    main()
