"""Which hypotheses of a frame are verified, and in what order.

A find takes away the matches that it explains, and nothing else: the rest of the frame keeps its
corners, and its budget of failures.
"""

from .frame import Outcome, Scope, search

__all__ = ["Outcome", "Scope", "search"]
