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
from .motion import Motion, centres_apart
from .recognizer import Recognizer
from .records import Detection, Pose
from .search import Search, Sighting, settle
from .search.expectation import nearby
from .search.lookout import Lookout
from .verification.guess import Guess, Past
from .verification.scene import Scene

RETRIES = 3  # frames for which a lost instance is still looked for where it should be
MEMORY = 1.0  # seconds for which a hidden instance keeps its id
MEMORY_FRAMES = 5  # and at least this many frames, for slow cameras
SCORE_DROP = 0.75  # a score that falls to this share in one frame may mean another object
GATE = 1.0  # object sizes between a track's prediction and a sighting that continues it
PREDICTABLE = 4  # pixels by which a prediction may be off, for the rest of the frame to be skipped


@dataclass(frozen=True, eq=False)
class _Track:
    """One face of an instance; the faces of a box share an id."""

    track_id: int
    sighting: Sighting
    pose: Pose | None
    frame_number: int
    motion: Motion
    surprise: float = math.inf  # pixels by which its last prediction was off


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
        self._lookout = Lookout()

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
            if stamp - track.motion.stamp <= MEMORY
            or self._frame_number - track.frame_number <= MEMORY_FRAMES
        ]
        drifts = [d for track in self._tracks if (d := track.motion.drift) is not None] or [0j]
        drift = complex(median(d.real for d in drifts), median(d.imag for d in drifts))
        predictions = [track.motion.predict(stamp, drift) for track in self._tracks]

        recent = [
            (track, predicted)
            for track, predicted in zip(self._tracks, predictions)
            if self._frame_number - track.frame_number <= RETRIES
        ]
        search.scene.pyramid.limit(_window(search.scene, recent))
        troubled = [
            self._frame_number - track.frame_number
            for track, predicted in recent
            if not _follow(search, track, predicted)
        ]
        self._lookout.watch(search, min(troubled, default=0), self.recognizer.settings.threads)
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
                found, last = sightings[i].alignment.ideal_from_face, continued[i]
                motion, surprise = Motion(found, stamp), math.inf
                if last is not None:
                    motion = last.motion.continued(found, stamp)
                    surprise = centres_apart(found, predictions[self._tracks.index(last)])
                pose, number = instance.detection.pose, self._frame_number
                tracks.append(_Track(track_id, sightings[i], pose, number, motion, surprise))
        self._tracks = tracks + [track for track in self._tracks if track not in continued]
        return detections


def _window(
    scene: Scene, expected: Sequence[tuple[_Track, np.ndarray]]
) -> tuple[int, int, int, int] | None:
    """The part of the frame that following these tracks reads, if all are predictable and in it."""
    points = []
    for track, predicted in expected:
        if track.surprise > PREDICTABLE or track.sighting.model.lines is not None:
            return None
        corners = track.sighting.model.shape.corners
        if not scene.shows_all(predicted, corners):
            return None
        points += scene.project(predicted, corners).tolist()
    if not points:
        return None
    xs, ys = zip(*points)
    margin = 4 * PREDICTABLE + int(max(xs) - min(xs)) // 20  # coarse levels read further
    return (
        int(min(xs)) - margin,
        int(min(ys)) - margin,
        int(max(xs)) + margin,
        int(max(ys)) + margin,
    )


def _follow(search: Search, track: _Track, predicted: np.ndarray) -> bool:
    """Verify a track where it is expected, and its look-alikes too. False if it is in doubt."""
    last = track.sighting
    alignment = last.alignment
    drift = track.motion.drift
    slack = 12.0 if drift is None else 4.0 + abs(drift) / 120
    scores = []
    for each in (last, *last.rivals, *last.beaten):
        model = search.catalog.models.get(each.model.owner)
        expected = predicted
        if each is not last:
            expected = predicted @ np.linalg.solve(
                alignment.ideal_from_face, each.alignment.ideal_from_face
            )
        past = Past(each.alignment, track.surprise)
        guess = Guess(expected / expected[2, 2], each.alignment.support, slack, True, past)
        found = search.follow(model, guess) if model else None
        scores.append(found.alignment.score if found else 0.0)
    if not any(scores) and drift is None:
        _catch_up(search, last, predicted)
    return scores[0] > SCORE_DROP * alignment.score


def _catch_up(search: Search, last: Sighting, predicted: np.ndarray) -> None:
    """Look around for a track whose speed is unknown.

    What turns up is the best place of many, so it needs the full proof.
    """
    model, support = search.catalog.models.get(last.model.owner), last.alignment.support
    if model is None or model.lines is not None:
        return
    search.scene.pyramid.limit(None)
    shifted = nearby(search.scene, (model.template, predicted / predicted[2, 2]), support)
    if shifted is not None:
        search.follow(model, Guess(shifted, support, 4.0, likely=True))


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
                distance = centres_apart(found, predicted)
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
