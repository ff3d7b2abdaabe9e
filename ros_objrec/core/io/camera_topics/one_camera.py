"""Keeps to one camera where several publish on one topic."""

from __future__ import annotations

import math

_MEMORY = 3.0  # seconds without a frame, after which a camera counts as gone


class OneCamera:
    """A topic may pass from one camera to another. Once two take turns, the first one keeps it."""

    def __init__(self) -> None:
        self.current: str | None = None
        self._previous: str | None = None
        self._seen = self._previous_seen = self._contested = -math.inf

    def admits(self, camera: str, now: float, crowded: bool = False) -> bool:
        """Whether to use a frame of this camera. `crowded` says that there are known to be two."""
        if camera != self.current:
            came_back = camera == self._previous and now - self._previous_seen < _MEMORY
            settled = now - self._contested < _MEMORY or (crowded and not came_back)
            if came_back or settled:
                self._contested = now
            if settled and now - self._seen < _MEMORY:
                return False
            self._previous, self._previous_seen = self.current, self._seen
        self.current, self._seen = camera, now
        return True

    def complaint(self, topic: str, other: str) -> str:
        return (
            f"Two cameras share {topic}: {self.current} is used, and {other} is passed over. "
            "Give each camera its own topic."
        )
