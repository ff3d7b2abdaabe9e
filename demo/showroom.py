"""`scripts/demo --ui`: the web page on the sample camera, which runs until Ctrl-C."""

from __future__ import annotations

import itertools
import math
import os
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from .lessons import DIAMETER, teach
from .rig import Rig, SampleCamera, camera_info, raw
from .scene import Can, Card, render

SIZE = (960, 600)
RATE = 12  # frames a second
SWING = 24  # frames from one end of the sway to the other


def things(sway: float) -> list[Card | Can]:
    """The coffee has another word than the taught one, and nobody has taught the cameraman."""
    return [
        Card("astronaut", 0.24, (-0.36 + 0.01 * sway, -0.13, 0.85), (0.15, 0.4 + 0.1 * sway, 0.08)),
        Card("cat", 0.24, (0.0, -0.24, 0.95 + 0.02 * sway), (0.4, -0.1, -0.08 - 0.05 * sway)),
        Card("coffee", 0.27, (-0.14, 0.18, 0.75), (-0.35, -0.2 + 0.08 * sway, 0.05), "DECAF"),
        Card("cameraman", 0.2, (0.44, -0.22, 0.94), (0.1, -0.35, -0.1)),
        Can("can", DIAMETER, (0.14, 0.08, 0.62), (0.25, -0.2, -0.1), 0.35 * sway),
    ]


@cache
def frame(index: int) -> tuple[Any, Any]:
    image, depth = render(things(math.cos(math.pi * index / SWING)), SIZE, index)
    return raw(image), raw(np.rint(1000 * depth).astype(np.uint16), "16UC1")


def run(rig: Rig, arguments: Sequence[str]) -> bool:
    """`arguments` are those of `objrec ui`."""
    if not teach(rig):
        return False
    print("Click the cameraman to teach him, or accept the decaf. Ctrl-C ends it.", flush=True)
    camera = SampleCamera(rig)
    camera.info = camera_info(*SIZE)
    has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    command = [sys.executable, "-m", "ros_objrec.cli", "ui", *arguments]
    with subprocess.Popen(command + ["--open"] * bool(has_screen)) as page:
        try:
            for index in itertools.cycle([*range(SWING), *range(SWING, 0, -1)]):
                if page.poll() is not None:
                    break
                camera.send(*frame(index))
                camera.results.clear()
                rig.sleep(1 / RATE)
        except KeyboardInterrupt:
            return True
        finally:
            page.terminate()
    return page.returncode == 0
