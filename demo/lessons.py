"""What the demo teaches the node, and how."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ros_objrec.srv import Learn

from .rig import Rig, camera_info, raw
from .scene import Can, artwork, photo_path, render

DIAMETER = 0.15  # metres, of the can


def lessons() -> Iterator[dict[str, Any]]:
    """Flat things from their pictures, and the can from one colour photo and a point on it."""
    for name in ("astronaut", "cat"):
        yield {"name": name, "image_path": str(photo_path(name)), "width": 0.24}
    yield {"name": "coffee", "image": raw(artwork("coffee", "ESPRESSO")), "width": 0.27}
    snapshot = raw(render([Can("can", DIAMETER, (0.0, 0.0, 0.45), (0.0, 0.0, 0.0))])[0])
    marked = {"image": snapshot, "camera_info": camera_info(), "at": [320.0, 240.0]}
    yield {"name": "can", "diameter": DIAMETER, **marked}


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
