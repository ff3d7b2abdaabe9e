"""Starts the node, teaches it through /objrec/learn, and shows it a moving sample camera."""

from __future__ import annotations

import math
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import Image

from ros_objrec.core.io.encodings import decode_frame

from . import showroom
from .lessons import DIAMETER, teach
from .rig import NodeProcess, Rig, SampleCamera, camera_info, isolate, raw
from .scene import Can, Card, render

SIZE = (960, 600)
FRAMES = 30


def things(progress: float) -> list[Card | Can]:
    """Two of them are copies, and the cameraman, whom nobody teaches, hides part of another."""
    sway = math.cos(math.pi * (1 - progress))
    return [
        Card("astronaut", 0.24, (-0.38 + 0.02 * sway, -0.1, 0.8), (0.15, 0.45 + 0.1 * sway, 0.1)),
        Can("can", DIAMETER, (-0.06, 0.07, 0.6), (0.3, 0.0, 0.12 * sway), 0.4 * sway),
        Card("cat", 0.24, (0.15, -0.25, 0.9 + 0.05 * sway), (0.5, -0.1, -0.1 - 0.1 * sway)),
        Card("cat", 0.24, (0.56, -0.2 + 0.02 * sway, 1.15), (-0.3, -0.4, 1.0)),
        Card("coffee", 0.27, (0.26, 0.14, 0.85), (-0.55, -0.25, 0.1 + 0.1 * sway), "ESPRESSO"),
        Card("cameraman", 0.15, (0.39, 0.2, 0.74), (0.1, -0.3, -0.25)),
    ]


def describe(found: Any, truth: list[Card | Can]) -> str:
    at = found.pose.pose.position
    error = min(
        math.dist((at.x, at.y, at.z), each.position) for each in truth if each.name == found.name
    )
    return (
        f"  {found.name:<10} track {found.track_id}  score {found.score:.2f}  "
        f"x {at.x:+.3f}  y {at.y:+.3f}  z {at.z:.3f} m  ({1000 * error:.1f} mm from the truth)"
    )


def run(rig: Rig, output: Path) -> bool:
    if not (names := teach(rig)):
        return False
    camera, pictures = SampleCamera(rig), rig.listen(Image, "objrec/debug_image")
    camera.info = camera_info(*SIZE)
    for index in range(1, FRAMES + 1):
        truth = things(index / FRAMES)
        result = camera.stream(
            raw(render(truth, SIZE, index)[0]),
            until=lambda result: all(each.has_pose for each in result.detections),
        )
        if index % 10 == 0:
            print(f"/objrec/detections, frame {index}:")
            for found in sorted(result.detections, key=lambda found: found.track_id):
                print(describe(found, truth))
    rig.wait(lambda: pictures and pictures[-1].header == result.header)
    encoded = cv2.imencode(output.suffix, decode_frame(pictures[-1]))[1]
    output.write_bytes(np.asarray(encoded).tobytes())
    print(f"Saved /objrec/debug_image as {output}")
    expected = [each.name for each in truth if each.name in names]
    return sorted(found.name for found in result.detections) == expected


def main() -> int:
    first, *rest = sys.argv[1:] or ["demo.png"]
    output = Path(first).absolute()
    if first != "--ui" and (output.suffix not in (".png", ".jpg") or not output.parent.is_dir()):
        sys.exit(
            "Usage: scripts/demo [PICTURE], a .png or .jpg file in a folder that exists\n"
            "   or: scripts/demo --ui [OPTION...], with the options of objrec ui"
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the node is ended too
    isolate()
    with (
        tempfile.TemporaryDirectory() as folder,
        NodeProcess("", Path(folder, "library"), Path(folder, "log")) as node,
        Rig() as rig,
    ):
        try:
            if showroom.run(rig, rest) if first == "--ui" else run(rig, output):
                return 0
        except TimeoutError as error:
            print(error, file=sys.stderr)
        print(f"The demo failed. The node's log:\n{node.log}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
