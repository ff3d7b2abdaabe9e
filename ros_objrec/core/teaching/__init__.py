"""From the picture that a user gives to a straightened view of one face."""

from ..geometry.box import object_size
from .prepare import Prepared, prepare_view
from .straighten import register_view
from .taught import is_taught

__all__ = ["Prepared", "is_taught", "object_size", "prepare_view", "register_view"]
