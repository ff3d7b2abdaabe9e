"""From the picture that a user gives to a straightened view of one face."""

from ..geometry.box import object_size
from .marking.marks import Marks, mark, read_mask
from .marking.standing import standing_at
from .prepare import Prepared, prepare_view
from .straighten import register_view
from .taught import is_taught

__all__ = [
    "Marks",
    "Prepared",
    "is_taught",
    "mark",
    "object_size",
    "prepare_view",
    "read_mask",
    "register_view",
    "standing_at",
]
