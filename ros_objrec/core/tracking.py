"""Follow instances from frame to frame. Only what this frame confirms is ever reported."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from .errors import ObjrecError
from .geometry.camera import Camera
from .geometry.homography import area, transform
from .recognizer import Recognizer
from .records import Detection, Pose
from .search import Search, Sighting, settle
from .verification.descent import Guess

SEARCH_EVERY = 5  # frames, while everything that is tracked is where it was expected
RETRIES = 3  # frames for which a lost instance is still looked for where it should be
MEMORY = 1.0  # seconds for which a hidden instance keeps its id
MEMORY_FRAMES = 5  # and at least this many frames, for slow cameras
SCORE_DROP = 0.75  # a score that falls to this share in one frame may mean another object
GATE = 1.0  # object sizes between a track's prediction and a sighting that continues it


@dataclass(frozen=True, eq=False)
class _Track:
    """One face of an instance; the faces of a box share an id."""

    track_id: int
    sighting: Sighting
    pose: Pose | None
    stamp: float
    frame_number: int
    velocity: np.ndarray | None  # the change of ideal_from_face in a second

    @property
    def drift(self) -> complex | None:
        """The speed of its centre, x + iy, in pixels a second."""
        return None if self.velocity is None else complex(*self.velocity[:2, 2])

    def predict(self, stamp: float, common_drift: complex) -> np.ndarray:
        """The ideal_from_face that is expected at this time. A new track moves with the others."""
        predicted, elapsed = self.sighting.alignment.ideal_from_face, stamp - self.stamp
        shift = common_drift * elapsed
        if self.velocity is not None:
            # A change of shape is carried on only briefly; it would soon turn the face inside out.
            brief = min(elapsed, 0.1)
            predicted = predicted + self.velocity * brief
            shift = (self.drift or 0) * (elapsed - brief)
        return np.array([[1, 0, shift.real], [0, 1, shift.imag], [0, 0, 1]]) @ predicted


class Tracker:
    """Gives the instances in one camera's stream steady ids, for less work than a search."""

    def __init__(self, recognizer: Recognizer) -> None:
        self.recognizer = recognizer
        self._ids = itertools.count(1)
        self._frame_number = 0
        self.reset()

    def reset(self) -> None:
        """Forget all tracks. Their ids are never used again."""
        self._tracks: list[_Track] = []
        self._stamp = -math.inf
        self._source: tuple[Camera | None, tuple[int, ...]] | None = None
        self._searched = -SEARCH_EVERY

    def update(
        self,
        frame: np.ndarray,
        stamp: float,
        camera: Camera | None = None,
        depth: np.ndarray | None = None,
        names: Collection[str] | None = None,
    ) -> list[Detection]:
        """As `Recognizer.detect`, with a `track_id` on each detection. `stamp` is in seconds."""
        if not math.isfinite(stamp):
            raise ObjrecError(f"The stamp is {stamp}; give the frame's time in seconds.")
        search = self.recognizer.begin(frame, camera, names)
        source = (camera, search.scene.image.shape[:2])
        if stamp < self._stamp or source != self._source:
            self.reset()
        self._stamp, self._source = stamp, source
        self._frame_number += 1
        self._tracks = [
            track
            for track in self._tracks
            if stamp - track.stamp <= MEMORY
            or self._frame_number - track.frame_number <= MEMORY_FRAMES
        ]
        drifts = [track.drift for track in self._tracks if track.drift is not None] or [0j]
        drift = complex(median(d.real for d in drifts), median(d.imag for d in drifts))
        predictions = [track.predict(stamp, drift) for track in self._tracks]

        steady = [
            _follow(search, track, predicted)
            for track, predicted in zip(self._tracks, predictions)
            if self._frame_number - track.frame_number <= RETRIES
        ]
        if not (steady and all(steady)) or self._frame_number - self._searched >= SEARCH_EVERY:
            search.everywhere(self.recognizer.settings.threads)
            self._searched = self._frame_number
        sightings, continued = _associate(
            settle(search.scene, search.found), self._tracks, predictions
        )
        priors = [track.pose if track else None for track in continued]

        detections, tracks = [], list[_Track]()
        for instance in self.recognizer.conclude(search, sightings, depth, priors):
            earlier = {track.track_id for i in instance.indices if (track := continued[i])}
            earlier -= {track.track_id for track in tracks}
            track_id = min(earlier) if earlier else next(self._ids)
            detections.append(replace(instance.detection, track_id=track_id))
            for i in instance.indices:
                velocity = _velocity(continued[i], sightings[i], stamp)
                pose = instance.detection.pose
                tracks.append(
                    _Track(track_id, sightings[i], pose, stamp, self._frame_number, velocity)
                )
        self._tracks = tracks + [track for track in self._tracks if track not in continued]
        return detections


def _follow(search: Search, track: _Track, predicted: np.ndarray) -> bool:
    """Verify a track where it is expected, and its look-alikes too. False if it is in doubt."""
    last = track.sighting
    alignment = last.alignment
    slack = 12.0 if track.drift is None else 4.0 + abs(track.drift) / 120
    scores = []
    for each in (last, *last.rivals, *last.beaten):
        model = search.catalog.models.get(each.model.owner)
        expected = predicted
        if each is not last:
            expected = predicted @ np.linalg.solve(
                alignment.ideal_from_face, each.alignment.ideal_from_face
            )
        guess = Guess(
            expected / expected[2, 2], each.alignment.support, slack, likely=True, tracked=True
        )
        found = search.follow(model, guess) if model else None
        scores.append(found.alignment.score if found else 0.0)
    return scores[0] > SCORE_DROP * alignment.score


def _associate(
    sightings: Sequence[Sighting], tracks: Sequence[_Track], predictions: Sequence[np.ndarray]
) -> tuple[list[Sighting], list[_Track | None]]:
    """The sightings, and the track that each continues: the nearest pairs first."""
    pairs = []
    for number, sighting in enumerate(sightings):
        found, corners = sighting.alignment.ideal_from_face, sighting.model.shape.corners
        names = {sighting.name, *(rival.name for rival in sighting.rivals)}
        size = abs(area(transform(found, corners))) ** 0.5
        for track, predicted in zip(tracks, predictions):
            if (
                track.sighting.name in names
                and track.sighting.model.shape.face == sighting.model.shape.face
            ):
                distance = math.dist(found[:2, 2] / found[2, 2], predicted[:2, 2] / predicted[2, 2])
                if distance < GATE * size:
                    pairs.append((distance, number, track, predicted))
    steadied, continued = list(sightings), list[_Track | None]([None] * len(sightings))
    for _, number, track, predicted in sorted(pairs, key=lambda pair: pair[0]):
        if continued[number] is None and track not in continued:
            continued[number] = track
            steadied[number] = _turned_like(
                _named_like(sightings[number], track.sighting.name), predicted
            )
    return steadied, continued


def _named_like(sighting: Sighting, name: str) -> Sighting:
    """While the pixels cannot decide between look-alikes, a track keeps its name."""
    for rival in sighting.rivals:
        if rival.name == name:
            others = (
                replace(sighting, rivals=(), beaten=()),
                *(r for r in sighting.rivals if r is not rival),
            )
            return replace(rival, rivals=others, beaten=sighting.beaten)
    return sighting


def _turned_like(sighting: Sighting, predicted: np.ndarray) -> Sighting:
    """Of a symmetric object's equal placements, the one nearest to the prediction."""
    if not len(sighting.model.symmetries):
        return sighting
    alignment, corners = sighting.alignment, sighting.model.shape.corners
    expected = transform(predicted, corners)
    turn = min(
        (np.eye(3), *sighting.model.symmetries),
        key=lambda turn: np.abs(
            transform(alignment.ideal_from_face @ turn, corners) - expected
        ).sum(),
    )
    back = np.linalg.inv(turn)
    turned = replace(
        alignment,
        ideal_from_face=alignment.ideal_from_face @ turn,
        anchors=transform(back, alignment.anchors),
        support=transform(back, alignment.support),
    )
    return replace(sighting, alignment=turned, doubted=transform(back, sighting.doubted))


def _velocity(track: _Track | None, sighting: Sighting, stamp: float) -> np.ndarray | None:
    if track is None or stamp <= track.stamp:
        return None
    now, before = sighting.alignment.ideal_from_face, track.sighting.alignment.ideal_from_face
    return (now / now[2, 2] - before / before[2, 2]) / (stamp - track.stamp)
