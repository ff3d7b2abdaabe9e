"""A camera host for scripts/hosts: remote_camera.py left|right READY_FILE"""

import math
import sys
from pathlib import Path

from demo.rig import Rig, SampleCamera, compressed, raw
from demo.scene import Card, render

side, ready = sys.argv[1:]
card = Card("astronaut", 0.24, (0.1 if side == "left" else -0.1, 0.0, 0.7))
image = (raw if side == "left" else compressed)(render([card])[0])
with Rig(f"/{side}") as rig:
    camera = SampleCamera(rig)
    assert not camera.stream(image, until=lambda _: True).detections
    print(f"{side} camera: its node answers {type(image).__name__} frames, and knows nothing yet")
    Path(ready).touch()
    (found,) = camera.stream(
        image, until=lambda r: any(d.has_pose for d in r.detections)
    ).detections
    at = found.pose.pose.position
    error = math.dist((at.x, at.y, at.z), card.position)
    print(f"{side} camera: {found.tf_frame} is {1000 * error:.1f} mm from the truth")
    assert error < 0.007
