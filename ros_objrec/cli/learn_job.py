"""The arguments of `objrec learn`, and what its ways of teaching share."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core import ObjrecError
from ..core.io.images import decode_pixels, read_image_bytes
from ..core.teaching import read_mask
from .outputs import write_picture


@dataclass(frozen=True, eq=False)
class LearnJob:
    """commands/learn.py describes them."""

    source: Path | None  # None for the node's camera
    library: Path | None
    node: str
    name: str | None
    width: float | None
    thickness: float | None
    diameter: float | None
    sizes: Path | None
    encoding: str
    at: list[float] | None
    corners: list[list[float]] | None
    mask: Path | None
    margins: str | None
    replace: bool
    add_view: bool
    face: str | None
    pose: np.ndarray | None
    poses: Path | None
    unit: str | None
    camera: Path | None
    rectified: bool | None
    depth: Path | None
    depth_unit: float
    topic: str | None
    camera_info_topic: str | None
    depth_topic: str | None
    depth_tolerance: float | None
    optical_frame: str
    save_picture: Path | None
    as_json: bool

    @property
    def marks(self) -> dict[str, Any]:
        """Where the object is, as arguments of the recognizer."""
        mask = None
        if self.mask:
            mask = read_mask(decode_pixels(read_image_bytes(self.mask), str(self.mask)))
        return {"at": self.at, "corners": self.corners, "mask": mask}

    @property
    def own_paths(self) -> list[Path]:
        """The command's own files and folders, which may lie among the pictures."""
        return [path for path in (self.library, self.sizes, self.camera, self.save_picture) if path]


def check_new_picture(target: Path) -> None:
    """Refuse before teaching, rather than fail to save the picture after it."""
    if target.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise ObjrecError(f"Cannot write {target}; end its name in .png or .jpg.")
    if target.exists():
        raise ObjrecError(f"{target} exists; give --save-picture a new name.")
    target.parent.mkdir(parents=True, exist_ok=True)


def save_picture(target: Path, picture: np.ndarray) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    write_picture(target, picture)
