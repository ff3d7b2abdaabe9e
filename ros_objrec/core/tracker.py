"""Follow instances from frame to frame. Only what this frame confirms is ever reported."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from .api.errors import ObjrecError
from .api.records import Detection
from .geometry.camera import Camera
from .geometry.transforms import checked_pose, inverse
from .pipeline import Recognition, recognise
from .recognizer import Recognizer
from .refine.coarse_to_fine import CLEAR
from .resolve import History
from .tracking.ego_motion import carried
from .tracking.motion import Motion
from .tracking.schedule import FEW, Schedule
from .tracking.tracks import Track, follow, predicted
from .verify.finding import Finding

MEMORY = 1.0  # seconds for which a hidden instance keeps its id
MEMORY_FRAMES = 5  # and at least this many frames, for slow cameras
FLIP = 0.2  # of its size
NOMINAL_INTERVAL = 1 / 30  # seconds between frames whose stamps are equal


class Tracker:
    """Gives the instances in one camera's stream steady ids, for less work than a search."""

    def __init__(self, recognizer: Recognizer) -> None:
        self.recognizer = recognizer
        self._ids = itertools.count(1)
        self.reset()

    def reset(self) -> None:
        """Forget all tracks. Their ids are never used again."""
        self._tracks: list[Track] = []
        self._stamp, self._clock = -math.inf, 0.0
        self._source: tuple[Camera | None, tuple[int, ...]] | None = None
        self._schedule = Schedule()
        self._camera_pose: np.ndarray | None = None

    def update(
        self,
        frame: np.ndarray,
        stamp: float,
        camera: Camera | None = None,
        depth: np.ndarray | None = None,
        names: Collection[str] | None = None,
        near: bool = False,
        camera_pose: np.ndarray | None = None,
    ) -> list[Detection]:
        """As `Recognizer.detect`, with a `track_id` on each detection. `stamp` is in seconds.

        `camera_pose` is the 4x4 pose of the optical frame in any fixed frame, if that is known.
        """
        query = self.recognizer.query(frame, camera, depth, names, near)
        self._advance(stamp, (camera, query.scene.image.shape[:2]))
        self._move_camera(None if camera_pose is None else checked_pose(camera_pose), camera)
        self._tracks = predicted(self._tracks, self._clock)
        followed, troubled = follow(query.scene, query.catalog, self._tracks)
        missing = [track for track in self._tracks if track.age > 1]
        scope, self._schedule = self._schedule.plan(query, followed, troubled, missing)
        recognition = recognise(query, scope, followed, [each.history for each in self._tracks])
        if sum(each.history is None for each in recognition.resolutions) > FEW * len(followed):
            # The search's budget may have run out before all were found.
            self._schedule = replace(self._schedule, backdrop=None)
        return query.answer(self._remember(recognition))

    def _advance(self, stamp: float, source: tuple[Camera | None, tuple[int, ...]]) -> None:
        """Move the clock on, and end the tracks that are too old."""
        if not math.isfinite(stamp):
            raise ObjrecError(f"The stamp is {stamp}; give the frame's time in seconds.")
        if stamp < self._stamp or source != self._source:
            self.reset()
        else:
            self._clock += stamp - self._stamp or NOMINAL_INTERVAL
        self._stamp, self._source = stamp, source
        self._tracks = [
            track
            for track in self._tracks
            if self._clock - track.motion.stamp <= MEMORY or track.age < MEMORY_FRAMES
        ]

    def _move_camera(self, pose: np.ndarray | None, camera: Camera | None) -> None:
        before, self._camera_pose = self._camera_pose, pose
        if pose is None or before is None or camera is None:
            self._tracks = [replace(t, landmark=None) if t.landmark else t for t in self._tracks]
        else:
            motion = inverse(pose) @ before
            self._tracks = [carried(track, motion, camera) for track in self._tracks]

    def _remember(self, recognition: Recognition) -> list[Detection]:
        """Continue or begin a track for each face, and give the detections their ids."""
        waiting = {track.history: track for track in self._tracks}
        detections, tracks, given = [], list[Track](), set[int]()
        for instance in recognition.instances:
            faces = [recognition.resolutions[index] for index in instance.indices]
            lasts = [waiting.pop(face.history) if face.history else None for face in faces]
            name = instance.detection.name
            earlier = {
                last.track_id for last in lasts if last and last.history.finding.name == name
            }
            earlier -= given
            track_id = min(earlier) if earlier else next(self._ids)
            given.add(track_id)
            detections.append(replace(instance.detection, track_id=track_id))
            for face, last in zip(faces, lasts):
                warp, pose = face.finding.warp, instance.detection.pose
                history = History(face.finding, face.placement, face.contenders, pose, warp, pose)
                track = Track(track_id, history, Motion(warp, self._clock))
                if last is not None and not _has_flipped(face.finding, last.history):
                    exact = face.finding.score > CLEAR or not face.finding.fit.template.error
                    motion = last.motion.continued(warp, self._clock, exact)
                    surprise = abs(warp.centre - last.history.predicted.centre)
                    track = Track(track_id, history, motion, surprise, landmark=last.landmark)
                tracks.append(track)
        self._tracks = [*tracks, *waiting.values()]
        return detections


def _has_flipped(finding: Finding, history: History) -> bool:
    """Whether it has gone over to a twin of its pose, which is no motion."""
    expected = history.predicted
    if finding.model is not history.finding.model:
        return False
    return finding.apart(expected.shifted(finding.warp.centre - expected.centre)) > FLIP
