"""Starts the node, teaches it through /objrec/learn, and shows it a moving sample camera."""

from __future__ import annotations

import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import Image

from ros_objrec.core.encodings import decode_frame
from ros_objrec.srv import Learn

from .rig import NodeProcess, Rig, SampleCamera, camera_info, isolate, raw
from .scene import Card, photo_path, render

SIZE = (960, 600)
FRAMES = 30
LESSONS = {"astronaut": 0.24, "cat": 0.24, "coffee": 0.3}  # metres wide


def cards(progress: float) -> list[Card]:
    """Two of them are copies, and the cameraman, whom nobody teaches, hides part of another."""
    sway = math.cos(math.pi * (1 - progress))
    return [
        Card("astronaut", 0.24, (-0.27 + 0.03 * sway, 0.0, 0.75), (0.15, 0.45 + 0.1 * sway, 0.1)),
        Card("cat", 0.24, (0.1, -0.2, 0.9 + 0.05 * sway), (0.5, -0.1, -0.1 - 0.1 * sway)),
        Card("cat", 0.24, (0.55, -0.2 + 0.02 * sway, 1.15), (-0.3, -0.4, 1.0)),
        Card("coffee", 0.3, (0.14, 0.14, 0.85), (-0.55, -0.25, 0.1 + 0.1 * sway)),
        Card("cameraman", 0.17, (0.3, 0.19, 0.74), (0.1, -0.3, -0.25)),
    ]


def describe(found: Any, truth: list[Card]) -> str:
    at = found.pose.pose.position
    error = min(
        math.dist((at.x, at.y, at.z), card.position) for card in truth if card.name == found.name
    )
    return (
        f"  {found.name:<10} track {found.track_id}  score {found.score:.2f}  "
        f"x {at.x:+.3f}  y {at.y:+.3f}  z {at.z:.3f} m  ({1000 * error:.1f} mm from the truth)"
    )


def run(rig: Rig, output: Path) -> bool:
    for name, width in LESSONS.items():
        reply = rig.call(Learn, name=name, image_path=str(photo_path(name)), width=width)
        print(f"/objrec/learn: {reply.message}")
        if not reply.success:
            return False
    camera, pictures = SampleCamera(rig), rig.listen(Image, "objrec/debug_image")
    camera.info = camera_info(*SIZE)
    for index in range(1, FRAMES + 1):
        truth = cards(index / FRAMES)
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
    expected = [card.name for card in truth if card.name in LESSONS]
    return sorted(found.name for found in result.detections) == expected


def main() -> int:
    output = Path(sys.argv[1] if len(sys.argv) > 1 else "demo.png").absolute()
    if output.suffix not in (".png", ".jpg") or not output.parent.is_dir():
        sys.exit("Usage: scripts/demo [PICTURE], a .png or .jpg file in a folder that exists")
    isolate()
    with (
        tempfile.TemporaryDirectory() as folder,
        NodeProcess("", Path(folder, "library"), Path(folder, "log")) as node,
        Rig() as rig,
    ):
        try:
            if run(rig, output):
                return 0
        except TimeoutError as error:
            print(error, file=sys.stderr)
        print(f"The demo failed. The node's log:\n{node.log}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
