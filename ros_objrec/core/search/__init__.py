"""Which hypotheses of a frame are verified, and in what order.

A find takes away the matches that it explains, and nothing else: the rest of the frame keeps its
corners, and its budget of failures.
"""

from .frame import Outcome, Scope, search
from .query import Query

__all__ = ["Outcome", "Query", "Scope", "search"]
