"""What the demo teaches the node, and how."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import cv2

from ros_objrec.srv import Learn

from .rig import Rig, raw
from .scene import Can, artwork, photo_path, render

DIAMETER = 0.15  # metres, of the can


def lessons() -> Iterator[dict[str, Any]]:
    """Flat things from their pictures, and the can from one photo that is cropped to it."""
    for name in ("astronaut", "cat"):
        yield {"name": name, "image_path": str(photo_path(name)), "width": 0.24}
    yield {"name": "coffee", "image": raw(artwork("coffee", "ESPRESSO")), "width": 0.27}
    snapshot, depth = render([Can("can", DIAMETER, (0.0, 0.0, 0.45), (0.0, 0.0, 0.0))])
    left, top, columns, rows = cv2.boundingRect((depth < 1).astype("uint8"))
    cropped = snapshot[top : top + rows, left : left + columns]
    yield {"name": "can", "image": raw(cropped), "diameter": DIAMETER}


def teach(rig: Rig) -> list[str]:
    """The names; none if a lesson was refused."""
    names = []
    for lesson in lessons():
        reply = rig.call(Learn, **lesson)
        print(f"/objrec/learn: {reply.message}", flush=True)
        if not reply.success:
            return []
        names.append(lesson["name"])
    return names
