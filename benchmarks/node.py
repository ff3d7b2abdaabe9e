"""Times the node from topic to topic, and its services: scripts/run python3 -m benchmarks.node

Each frame is sent once the last has been answered, at up to 30 Hz. The same frames then go to a
relay, an rclpy node that answers at once, which shows what the middleware costs any Python node;
and to the core in this process. What is left is the node's own share, decoding included.
"""

from __future__ import annotations

from ros_objrec.node.main import prepare_process

prepare_process()  # the core is timed as the node runs it

import argparse
import math
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from demo.rig import NodeProcess, Rig, SampleCamera, bayer, camera_info, compressed, isolate, raw
from demo.scene import Card, camera_matrix, photo, photo_path, render
from ros_objrec.core import Camera, Recognizer, Tracker
from ros_objrec.core.io.encodings import decode_frame
from ros_objrec.msg import DetectionArray
from ros_objrec.srv import Detect, Forget, Learn

SIZES = ((640, 480), (1920, 1080))
FORMS: dict[str, Callable[[np.ndarray], Any]] = {
    "rgb8": lambda bgr: raw(bgr[:, :, ::-1], "rgb8"),
    "Bayer": bayer,
    "JPEG": compressed,
}
TAUGHT = ("astronaut", "cat", "coffee")
PERIOD = 1 / 30
LOOP = 20  # distinct frames
WARM_UP = 10


def scene(index: int, size: tuple[int, int]) -> np.ndarray:
    phase = 2 * math.pi * index / LOOP
    position = (0.03 * math.cos(phase), 0.03 * math.sin(phase), 0.7)
    return render([Card("astronaut", 0.24, position)], size, index)[0]


def paced(jobs: list[Callable[[], Any]], count: int, rest: Callable[[float], None]) -> np.ndarray:
    """Milliseconds for each of `count` calls, in turn. A job must find what it looks for."""
    times = []
    for index in range(WARM_UP + count):
        start = time.perf_counter()
        succeeded = jobs[index % len(jobs)]()
        times.append(time.perf_counter() - start)
        if not succeeded:
            raise RuntimeError(f"call {index} found nothing, so its time means nothing")
        rest(max(0, PERIOD - times[-1]))
    return 1000 * np.array(times[WARM_UP:])


def round_trips(rig: Rig, images: list, size: tuple[int, int], count: int, check: bool) -> Any:
    camera = SampleCamera(rig)
    camera.info = camera_info(*size)

    def good(result: Any) -> bool:
        return result is not None and (not check or any(d.has_pose for d in result.detections))

    camera.stream(images[-1], until=good)
    camera.info = None  # the node keeps the last one

    def trip(image: Any) -> bool:
        return good(camera.answer(camera.send(image)))

    times = paced([partial(trip, image) for image in images], count, rig.sleep)
    camera.unplug()
    return times


def relay(kind: type) -> None:
    with Rig("/relay") as rig:
        results = rig.ros.create_publisher(DetectionArray, "objrec/detections", 10)
        rig.ros.create_subscription(
            kind, "camera/image_raw", lambda m: results.publish(DetectionArray(header=m.header)), 8
        )
        rig.sleep(600)


def through_relay(images: list, size: tuple[int, int], count: int) -> np.ndarray:
    process = multiprocessing.get_context("spawn").Process(target=relay, args=[type(images[0])])
    process.start()
    try:
        with Rig("/relay") as rig:
            return round_trips(rig, images, size, count, check=False)
    finally:
        process.terminate()
        process.join()


def in_core(library: Path, images: list, size: tuple[int, int], count: int, tracking: bool) -> Any:
    recognizer, camera = Recognizer(library), Camera(camera_matrix(*size))
    tracker = Tracker(recognizer)

    def search(frame: np.ndarray) -> list:
        if tracking:
            return tracker.update(frame, stamp=time.time(), camera=camera)
        return recognizer.detect(frame, camera)

    return paced([partial(search, decode_frame(image)) for image in images], count, time.sleep)


def time_topics(folder: Path, count: int, tracking: bool) -> None:
    print("| Frame | Topic to topic | p95 | Relay | Core | Node's share | Of that, decoding |")
    print("|---|---|---|---|---|---|---|")
    library, arguments = folder / "library", ("-p", f"tracking:={str(tracking).lower()}")
    for size in SIZES:
        frames = [scene(index, size) for index in range(LOOP)]
        for form, encode in FORMS.items():
            images = [encode(frame) for frame in frames]
            with NodeProcess("", library, folder / "log", *arguments), Rig() as rig:
                whole = round_trips(rig, images, size, count, check=True)
            wire = np.median(through_relay(images, size, count))
            core = np.median(in_core(library, images, size, count, tracking))
            decoders = [lambda image=image: decode_frame(image).size for image in images]
            decoding = np.median(paced(decoders, LOOP, time.sleep))
            total, slow = np.percentile(whole, [50, 95])
            figures = (total, slow, wire, core, total - wire - core, decoding)
            row = " | ".join(f"{each:.2f}" for each in figures)
            print(f"| {size[0]}x{size[1]} {form} | {row} |", flush=True)


def time_services(folder: Path, count: int) -> None:
    print("\n| Call | Through the node | In the core |\n|---|---|---|")
    recognizer, frame = Recognizer(folder / "library"), scene(0, SIZES[0])
    lesson = {"width": 0.3, "replace": True}
    picture, path = photo("cameraman"), str(photo_path("cameraman"))
    camera, info, image = Camera(camera_matrix(*SIZES[0])), camera_info(*SIZES[0]), raw(frame)
    with NodeProcess("", folder / "library", folder / "log"), Rig() as rig:
        calls: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
            "detect, 640x480": (
                lambda: rig.call(Detect, image=image, camera_info=info).detections,
                lambda: recognizer.detect(frame, camera),
            ),
            "learn, 512x512 JPEG file": (
                lambda: rig.call(Learn, name="man", image_path=path, **lesson).success,
                lambda: recognizer.learn("man", picture, **lesson),
            ),
        }
        for name, (served, direct) in calls.items():
            medians = [np.median(paced([job], count, rig.sleep)) for job in (served, direct)]
            print(f"| {name} | {medians[0]:.1f} | {medians[1]:.1f} |", flush=True)
        rig.call(Forget, name="man")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=150, help="frames for each row")
    parser.add_argument("--no-tracking", action="store_true", help="search every frame afresh")
    options = parser.parse_args()
    isolate()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        recognizer = Recognizer(Path(folder, "library"))
        for name in TAUGHT:
            recognizer.learn(name, photo(name), width=0.24)
        print("Medians in milliseconds.\n")
        time_topics(Path(folder), options.frames, not options.no_tracking)
        time_services(Path(folder), max(1, options.frames // 10))


if __name__ == "__main__":
    main()
