"""From a frame and the catalog to verified sightings, one for each place."""

from .finding import Search
from .places import settle
from .sighting import Sighting

__all__ = ["Search", "Sighting", "settle"]
