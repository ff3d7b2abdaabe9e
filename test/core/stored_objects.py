"""Small entries for the tests of the library."""

import numpy as np

from ros_objrec.core.api.records import ObjectInfo, Size
from ros_objrec.core.library import Entry
from ros_objrec.core.model.view import FaceShape, View


def entry(name="cereal", width=0.2, side=16):
    rng = np.random.default_rng(round(width * 1000))
    views = tuple(
        View(
            FaceShape(face, 1.5, rng.normal(size=(3, 3))),
            rng.integers(0, 256, (side, side * 3 // 2, channels), np.uint8),
        )
        for face, channels in (("front", 3), ("top", 4))
    )
    features = {
        "odd": rng.integers(0, 256, 7, np.uint8),
        "transposed": rng.normal(size=(3, 5)).astype(np.float32).T,
        "none": np.empty((0, 4)),
        "scalar": np.array(True),
    }
    info = ObjectInfo(name, Size(width, 0.3, 0.05), "given", 0.875, "points", ("front", "top"))
    return Entry(info, views, features, "test 1")


def contents(folder):
    return {p.name: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.name != ".lock"}
