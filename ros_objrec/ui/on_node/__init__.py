"""The backend on a running node. Without ROS, importing it is refused with the remedy."""

from ...node import client  # noqa: F401  (first, for its refusal)
from .backend import NodeBackend

__all__ = ["NodeBackend"]
