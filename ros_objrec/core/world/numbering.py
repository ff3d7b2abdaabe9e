"""Few and steady numbers for the copies of each object, since TF never frees a frame."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from ..api.records import Detection

_BLACKOUT = 5.0  # seconds for which a number waits in its place


class Numbering:
    """A copy keeps its number by its track, or else by its place; a new one gets the lowest."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, int], tuple[float, Detection]] = {}

    def numbers(self, detections: Sequence[Detection], stamp: float) -> list[int]:
        self._last = {
            key: last for key, last in self._last.items() if abs(stamp - last[0]) < _BLACKOUT
        }
        tracks = {(last.name, last.track_id): key for key, (_, last) in self._last.items()}
        keys = {
            found: key
            for found in detections
            if found.track_id and (key := tracks.get((found.name, found.track_id)))
        }
        taken = set(keys.values())
        for found in detections:
            if found not in keys and (key := self._in_place(found, taken)):
                keys[found] = key
                taken.add(key)
        for found in detections:
            if found not in keys:
                candidates = zip(itertools.repeat(found.name), itertools.count(1))
                keys[found] = next(key for key in candidates if key not in taken)
                taken.add(keys[found])
        self._last.update({key: (stamp, found) for found, key in keys.items()})
        return [keys[found][1] for found in detections]

    def _in_place(self, found: Detection, taken: set[tuple[str, int]]) -> tuple[str, int] | None:
        middle = found.outline.mean(axis=0)
        reach = (found.outline.max(axis=0) - found.outline.min(axis=0)).min() / 2
        free = [
            (math.dist(last.outline.mean(axis=0), middle), key)
            for key, (_, last) in self._last.items()
            if key[0] == found.name and key not in taken
        ]
        return min(free)[1] if free and min(free)[0] < reach else None
