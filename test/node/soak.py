"""Streams frames through the node while it learns and forgets, and checks that memory is flat.

Usage: scripts/soak [--frames N] [--minutes LIMIT]
"""

import argparse
import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from demo.rig import NodeProcess, Rig, SampleCamera, isolate, raw
from demo.scene import Card, photo_path, render
from ros_objrec.srv import Forget, Learn

ALLOWED_GROWTH = 5  # MB from the second quarter of the run to the last
CHANGES = 1000  # learns and forgets, however short the run: bounded caches must fill early in it
OUTPUTS = {
    "/tf": TFMessage,
    "objrec/detections_2d": Detection2DArray,
    "objrec/detections_3d": Detection3DArray,
    "objrec/markers": MarkerArray,
    "objrec/debug_image": Image,
}


def footage():
    """A loop in which the cat stays, and the other two come and go, which ends their tracks."""
    for index in range(40):
        sway = 0.02 * math.sin(index * math.pi / 20)
        cards = [
            Card("cat", 0.24, (0.17 + sway, -0.11, 0.7)),
            Card("astronaut" if index < 20 else "coffee", 0.24, (-0.14, sway, 0.7)),
        ]
        colour, depth = render(cards, seed=index)
        yield raw(colour), raw(np.rint(1000 * depth).astype(np.uint16), "16UC1")


def soak(rig, node, frames, deadline):
    for topic, kind in OUTPUTS.items():
        rig.ros.create_subscription(kind, topic, lambda _: None, 1)
    for name in ("cat", "coffee"):
        assert rig.call(Learn, name=name, image_path=str(photo_path(name)), width=0.24).success
    camera, loop = SampleCamera(rig), list(footage())
    camera.stream(*loop[0], until=lambda result: result.detections)
    memory, lessons, seen, answered, pending = [], 0, 0, 0, None
    for index in range(frames):
        if time.monotonic() > deadline or node.process.poll() is not None:
            sys.exit(f"Stopped at frame {index}: out of time, or the node ended.\n{node.log}")
        if index % max(1, frames // CHANGES) == 0 and (pending is None or pending.done()):
            assert pending is None or pending.result().success, pending.result().message
            name, path = f"guest {lessons // 2}", str(photo_path("astronaut"))
            if lessons % 2:
                pending = rig.request(Forget, name=name)
            else:
                pending = rig.request(Learn, name=name, image_path=path, width=0.24)
            lessons += 1
        if result := camera.answer(camera.send(*loop[index % len(loop)]), 5):
            answered += 1
            seen += any(each.name == "cat" and each.has_pose for each in result.detections)
        camera.results.clear()
        if index % 10 == 0:
            memory.append(node.status("VmRSS") / 1024)
        if (index + 1) % (frames // 10) == 0:
            print(f"{index + 1:7} frames, {lessons:5} changes, {memory[-1]:6.1f} MB", flush=True)
    quarters = [np.median(part) for part in np.array_split(memory, 4)]
    growth = quarters[3] - quarters[1]
    print(f"{answered} of {frames} frames answered, {seen} with the cat's pose.")
    print(f"Memory by quarter: {np.round(quarters, 1)} MB; growth {growth:+.1f} MB.")
    return growth < ALLOWED_GROWTH and seen == frames and "Traceback" not in node.log


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000)
    parser.add_argument("--minutes", type=float, default=60)
    options = parser.parse_args()
    if options.frames < 100:
        parser.error("give at least 100 frames")
    isolate()
    with (
        tempfile.TemporaryDirectory() as folder,
        NodeProcess("/soak", Path(folder, "library"), Path(folder, "log")) as node,
        Rig("/soak") as rig,
    ):
        passed = soak(rig, node, options.frames, time.monotonic() + 60 * options.minutes)
    print("passed" if passed else "FAILED")
    return not passed


if __name__ == "__main__":
    sys.exit(main())
