"""What recognition asks of a surface with print on it, whatever its shape."""

from __future__ import annotations

from typing import Protocol

from ..geometry.mesh import Mesh
from ..geometry.warp import Warp
from .picture import Picture
from .template import Template


class Surface(Protocol):
    """Its own points are what a warp maps into a frame."""

    @property
    def mesh(self) -> Mesh | None:
        """None for a plane."""

    @property
    def pictures(self) -> tuple[Picture, ...]:
        """The views whose features lead to it."""

    def template(self, warp: Warp) -> Template:
        """How it looks to the camera of this warp."""

    def view(self, number: int) -> Template:
        """One of its pictures."""

    def prepare(self) -> None:
        """Do now what the first frames would otherwise have to."""
