"""From a request to a capture, from that to an object, and the object's test of itself."""

from .marking.marks import Marks, mark, read_mask
from .request import LearnOptions, LearnRequest
from .taught import is_taught

__all__ = ["LearnOptions", "LearnRequest", "Marks", "is_taught", "mark", "read_mask"]
