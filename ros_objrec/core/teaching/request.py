"""What a user asks to have learned from one picture, whichever interface it came by."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from ..geometry.camera import Camera
from .marking.marks import Marks, mark


@dataclass(frozen=True, eq=False)
class LearnOptions:
    """All that is said of a picture. Lengths are in metres."""

    width: float | None = None
    thickness: float | None = None
    diameter: float | None = None  # which makes it a can
    # The object, if it does not fill the picture. Alpha marks it too.
    at: Any = None  # one pixel
    corners: Any = None
    mask: Any = None  # as `read_mask` takes it
    margins: str | None = None  # "trim" or "keep"
    replace: bool = False
    add_view: bool = False
    face: str = "front"
    pose: Any = None  # a known solid's, in a further picture
    # With any of these it shows a scene, whose one evident object is taken if nothing is marked.
    camera: Camera | None = None
    depth: np.ndarray | None = None
    from_camera: bool = False

    def given(self) -> dict[str, Any]:
        """Those that are not at their defaults, by name."""
        values = ((each, getattr(self, each.name)) for each in fields(LearnOptions))
        return {
            each.name: value
            for each, value in values
            if (value is not None if each.default is None else value != each.default)
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class LearnRequest(LearnOptions):
    name: str
    picture: np.ndarray

    @property
    def is_marked(self) -> bool:
        return any(each is not None for each in (self.at, self.corners, self.mask))

    @cached_property
    def marks(self) -> Marks:
        return mark(
            self.picture,
            at=self.at,
            corners=self.corners,
            mask=self.mask,
            margins=self.margins,
            camera=self.camera,
            depth=self.depth,
            from_camera=self.from_camera,
        )
