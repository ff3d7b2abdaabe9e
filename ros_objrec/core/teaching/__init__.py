"""From the picture that a user gives to a straightened view of one face."""

from ..geometry.box import object_size
from .prepare import Prepared, prepare_view
from .straighten import register_view

__all__ = ["Prepared", "object_size", "prepare_view", "register_view"]
