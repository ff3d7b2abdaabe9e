"""How many of each object an input shows, with crops and a stitched picture as evidence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from ..core.api.names import file_stem
from ..core.api.records import Detection
from ..core.counting import Doubt, Place, Shelf, Survey, panorama
from .frames import Frame, size_of
from .outputs import write_picture
from .tables import csv_table

_CROP_SIDE = 400  # pixels; enough to read a label
_CROP_MARGIN = 0.1  # of the outline's extent, to show what lay beside it
_WHOLE = 2  # an object that the frame does not cut off is this much better evidence
_BETTER = 1.1  # a later sighting must be this much better to be worth a new crop


@dataclass
class Evidence:
    """What is kept of one place, as the frames go by."""

    source: Path
    track_id: int  # the first
    first_stamp: float
    last_stamp: float = 0.0
    frames: int = 0
    kinds: set[bool] = field(default_factory=set)  # whether it was a near match
    merit: float = -1.0  # of the sighting that the next three describe
    best_frame: int = 0
    best: Detection | None = None
    crop: bytes = b""

    def absorb(self, later: Evidence) -> None:
        self.last_stamp, self.frames = later.last_stamp, self.frames + later.frames
        if later.merit > self.merit:
            self.merit, self.best_frame = later.merit, later.best_frame
            self.best, self.crop, self.source = later.best, later.crop, later.source


class Tally:
    """Counts places along one camera's frames; in separate pictures, every detection."""

    def __init__(self, by_place: bool, keep_crops: bool) -> None:
        self._shelf, self._keep_crops = Shelf() if by_place else None, keep_crops
        self._survey = Survey({}, [], [])
        self._items: dict[Place, Evidence] = {}

    def add(
        self,
        frame: Frame,
        detections: Sequence[Detection],
        search: Callable[..., list[Detection]] | None,
    ) -> list[Detection]:
        """Take in a frame's results, and return those that are new, as names or as near matches.

        If they come from tracks, `search` is `Recognizer.detect`, for a second opinion.
        """
        if frame.image is None:
            return []
        if self._shelf is not None:
            places = self._shelf.add(frame.image, frame.stamp, detections, frame.index)
            if search and self._shelf.has_moved_on:
                fresh = search(frame.image, frame.camera, frame.depth)
                places, detections = places + self._shelf.review(fresh), [*detections, *fresh]
        else:
            places = [Place() for _ in detections]
            for place, found in zip(places, detections):
                place.vote(found)
        new = []
        for place, found in zip(places, detections):
            item = self._items.setdefault(
                place, Evidence(frame.source, found.track_id, frame.stamp)
            )
            if found.near not in item.kinds:
                new.append(found)
            item.kinds.add(found.near)
            if self._keep_crops:
                _consider_crop(item, frame, found)
        for item in (self._items[place] for place in set(places)):
            item.frames, item.last_stamp = item.frames + 1, frame.stamp
        return new

    def finish(self) -> list[Doubt]:
        """Joins what was seen twice, and says which counts may be wrong."""
        if self._shelf is not None:
            self._survey = self._shelf.survey()
        for place, item in self._survey.item_of.items():
            if place is not item:
                self._items[item].absorb(self._items.pop(place))
        return self._survey.doubts

    def counts(self, near: bool = False) -> Counter[str]:
        return Counter(place.name for place in self._items if place.near == near)

    def write(self, folder: Path, names: Sequence[str]) -> None:
        """counts.csv has every name that was looked for; the other files are the evidence."""
        (folder / "crops").mkdir(parents=True, exist_ok=True)
        counts, near = self.counts(), self.counts(near=True)
        with csv_table(folder / "counts.csv", ("name", "count", "near")) as write_row:
            for name in names:
                write_row([name, counts[name], near[name]])
        with csv_table(folder / "doubts.csv", ("name", "frame", "cause")) as write_row:
            for doubt in self._survey.doubts:
                write_row([doubt.name, doubt.frame, doubt.cause])
        labels = self._write_items(folder / "items.csv", False)
        labels |= self._write_items(folder / "near_matches.csv", True)
        (folder / "shelf.jpg").unlink(missing_ok=True)
        if (picture := panorama(self._survey, labels)) is not None:
            write_picture(folder / "shelf.jpg", picture)

    def _write_items(self, path: Path, near: bool) -> dict[Place, str]:
        kind = "near" if near else "item"
        for stale in (path.parent / "crops").glob(f"*-{kind}[0-9]*.jpg"):
            stale.unlink()
        seen = ("frames", "first_stamp", "last_stamp", "source", "frame", "crop")
        places = [place for place in self._items if place.near == near]
        with csv_table(path, ("name", "track_id", "score", "alternatives", *seen, "number")) as row:
            for number, place in enumerate(places, 1):
                item = self._items[place]
                assert item.best is not None
                crop = f"crops/{file_stem(place.name)}-{kind}{number}.jpg"
                (path.parent / crop).write_bytes(item.crop)
                others = {*place.names, *dict(item.best.alternatives)}
                row(
                    [
                        *(place.name, item.track_id, round(float(item.best.score), 4)),
                        " | ".join(sorted(others - {place.name})),
                        *(item.frames, round(item.first_stamp, 6), round(item.last_stamp, 6)),
                        *(str(item.source), item.best_frame, crop, number),
                    ]
                )
        return {place: "near " * near + str(number) for number, place in enumerate(places, 1)}


def _consider_crop(item: Evidence, frame: Frame, found: Detection) -> None:
    """Keep the sighting that shows the most of the object, with the best score."""
    assert frame.image is not None
    size = np.array(size_of(frame.image))
    low, high = found.outline.min(axis=0), found.outline.max(axis=0)
    merit = found.score * float(np.prod(high.clip(0, size) - low.clip(0, size))) ** 0.5
    if low.min() >= -0.5 and (high < size).all():
        merit *= _WHOLE
    if merit > _BETTER * item.merit:
        margin = _CROP_MARGIN * (high - low)
        left, top = (low - margin).clip(0, size - 1).astype(int)
        right, bottom = (high + margin).clip(0, size - 1).astype(int) + 1
        crop = frame.image[top:bottom, left:right]
        scale = min(1.0, _CROP_SIDE / max(crop.shape))
        columns, rows = (max(1, round(side * scale)) for side in size_of(crop))
        crop = cv2.resize(crop, (columns, rows), interpolation=cv2.INTER_AREA)
        item.crop = cv2.imencode(".jpg", crop)[1].tobytes()
        item.merit, item.best_frame, item.best = merit, frame.index, found
        item.source = frame.source
