"""How many of each object an input shows: one for each track, with a crop as evidence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from ..core.names import file_stem
from ..core.records import Detection
from .frames import Frame, size_of
from .tables import csv_table

_CROP_SIDE = 400  # pixels; enough to read a label
_CROP_MARGIN = 0.1  # of the outline's extent, to show what lay beside it
_FEW_FRAMES = 3  # a track needs two frames to have a speed, by which it is found again
_WHOLE = 2  # an object that the frame does not cut off is this much better evidence
_BETTER = 1.1  # a later sighting must be this much better to be worth a new crop


@dataclass
class Item:
    """One counted instance, as the frames go by."""

    track_id: int
    source: Path
    first_stamp: float
    last_stamp: float = 0.0
    frames: int = 0
    near_frames: int = 0  # those in which it was only a near match
    scores: dict[str, float] = field(default_factory=dict)  # summed, for each name that it had
    merit: float = -1.0  # of the sighting that the next three describe
    best_frame: int = 0
    best: Detection | None = None
    crop: bytes = b""

    @property
    def name(self) -> str:
        return max(self.scores, key=self.scores.__getitem__)

    @property
    def near(self) -> bool:
        return 2 * self.near_frames >= self.frames


class Tally:
    """Counts tracks. Without tracking, every detection is an item of its own."""

    def __init__(self, keep_crops: bool) -> None:
        self._keep_crops = keep_crops
        self.items: list[Item] = []
        self._tracks: dict[int, Item] = {}

    def add(self, frame: Frame, detections: Sequence[Detection]) -> list[Detection]:
        """Take in a frame's results, and return those that are new, as names or as near matches."""
        new = []
        for found in detections:
            if (item := self._tracks.get(found.track_id)) is None:
                item = Item(found.track_id, frame.source, frame.stamp)
                self.items.append(item)
                if found.track_id:
                    self._tracks[found.track_id] = item
            if item.near_frames == (0 if found.near else item.frames):
                new.append(found)
            item.near_frames += found.near
            item.frames, item.last_stamp = item.frames + 1, frame.stamp
            item.scores[found.name] = item.scores.get(found.name, 0.0) + found.score
            if self._keep_crops and frame.image is not None:
                _consider_crop(item, frame.image, frame.index, found)
        return new

    def counts(self, near: bool = False) -> Counter[str]:
        return Counter(item.name for item in self.items if item.near == near)

    def glimpsed(self) -> list[int]:
        """The ids of tracks so short that they may be the start of another."""
        return [number for number, item in self._tracks.items() if item.frames < _FEW_FRAMES]

    def write(self, folder: Path, names: Sequence[str]) -> None:
        """counts.csv has every name that was looked for; two tables list the items and crops."""
        (folder / "crops").mkdir(parents=True, exist_ok=True)
        counts, near = self.counts(), self.counts(near=True)
        with csv_table(folder / "counts.csv", ("name", "count", "near")) as write_row:
            for name in names:
                write_row([name, counts[name], near[name]])
        _write_items(folder / "items.csv", "item", [each for each in self.items if not each.near])
        _write_items(
            folder / "near_matches.csv", "near", [each for each in self.items if each.near]
        )


def _write_items(path: Path, kind: str, items: Sequence[Item]) -> None:
    for stale in (path.parent / "crops").glob(f"*-{kind}[0-9]*.jpg"):
        stale.unlink()
    seen = ("frames", "first_stamp", "last_stamp")
    header = ("name", "track_id", "score", "alternatives", *seen, "source", "frame", "crop")
    with csv_table(path, header) as write_row:
        for number, item in enumerate(items, 1):
            assert item.best is not None
            crop = f"crops/{file_stem(item.name)}-{kind}{number}.jpg"
            (path.parent / crop).write_bytes(item.crop)
            doubts = {*item.scores, *(name for name, _ in item.best.alternatives)} - {item.name}
            write_row(
                [
                    *(item.name, item.track_id, round(float(item.best.score), 4)),
                    " | ".join(sorted(doubts)),
                    *(item.frames, round(item.first_stamp, 6), round(item.last_stamp, 6)),
                    *(str(item.source), item.best_frame, crop),
                ]
            )


def _consider_crop(item: Item, image: np.ndarray, index: int, found: Detection) -> None:
    """Keep the sighting that shows the most of the object, with the best score."""
    size = np.array(size_of(image))
    low, high = found.corners.min(axis=0), found.corners.max(axis=0)
    merit = found.score * float(np.prod(high.clip(0, size) - low.clip(0, size))) ** 0.5
    if low.min() >= -0.5 and (high < size).all():
        merit *= _WHOLE
    if merit > _BETTER * item.merit:
        margin = _CROP_MARGIN * (high - low)
        left, top = (low - margin).clip(0, size - 1).astype(int)
        right, bottom = (high + margin).clip(0, size - 1).astype(int) + 1
        crop = image[top:bottom, left:right]
        scale = min(1.0, _CROP_SIDE / max(crop.shape))
        columns, rows = (max(1, round(side * scale)) for side in size_of(crop))
        crop = cv2.resize(crop, (columns, rows), interpolation=cv2.INTER_AREA)
        item.crop = cv2.imencode(".jpg", crop)[1].tobytes()
        item.merit, item.best_frame, item.best = merit, index, found
