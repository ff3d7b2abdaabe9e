"""Objects without texture, recognised by their lines, cross ratios and flat regions."""

from .building import build_line_model
from .finding import follow, search
from .model import LineModel

__all__ = ["LineModel", "build_line_model", "follow", "search"]
