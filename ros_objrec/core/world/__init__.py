"""Objects that stay put: where they are in a fixed frame, and which one is which."""

from .fusion import moved
from .memory import World, WorldObject
from .numbering import Numbering
from .observation import Observation

__all__ = ["Numbering", "Observation", "World", "WorldObject", "moved"]
