"""The objects that have been seen, each in its place in a fixed frame."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..api.records import Detection, Pose, Size
from .fusion import Estimate, moved
from .observation import Observation, Vantage

CAPACITY = 1000  # objects; the one that was seen longest ago makes room
ABSENCE, ABSENT_FRAMES = 1.0, 3  # seconds and frames of an empty place that drop its object
IN_TRANSIT = 10.0  # seconds after that, in which it may turn up in another place
_LONGEST_STEP = 0.5  # seconds of absence that one frame can vouch for
_VANTAGES = 8
_APART = 1e6  # the cost of a pair that cannot be


@dataclass(frozen=True, eq=False)
class WorldObject:
    """An object that is taken to be where it was last seen."""

    id: int  # from 1 upwards
    name: str
    size: Size
    centre: tuple[float, ...]  # of the box `size`, in the object frame
    estimate: Estimate
    last_seen: float
    sighting: Detection | None  # in the latest observation, if that showed it

    @cached_property
    def pose(self) -> Pose:
        """fixed_from_object, with the covariance along and about the fixed frame's axes."""
        return self.estimate.pose

    @cached_property
    def fixed_from_box(self) -> np.ndarray:
        return _box(self.estimate.fused, self.centre)


@dataclass(eq=False)
class _Entry:
    known: WorldObject
    vantages: list[Vantage]
    track_id: int = 0
    absence: float = 0.0
    absent_frames: int = 0
    dropped: float | None = None  # when; it gets its id back if it returns


class World:
    """Give it each observation in the order of their stamps."""

    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self.reset()

    def reset(self) -> None:
        self._entries: list[_Entry] = []
        self._stamp = -math.inf

    @property
    def objects(self) -> list[WorldObject]:
        return [each.known for each in self._entries if each.dropped is None]

    def retain(self, names: Collection[str]) -> None:
        """Forget the objects of all other names."""
        self._entries = [each for each in self._entries if each.known.name in names]

    def update(self, observation: Observation, fixed_from_camera: np.ndarray) -> None:
        if observation.stamp < self._stamp:  # a bag or a simulation has started again
            self.reset()
        step, self._stamp = min(observation.stamp - self._stamp, _LONGEST_STEP), observation.stamp
        poses = {
            found: moved(found.pose, fixed_from_camera)
            for found in observation.detections
            if found.pose is not None and found.size is not None
        }
        pairs = self._associate(poses)
        unseen = [each for each in self._entries if each.dropped is None]
        unseen = [each for each in unseen if each not in pairs.values()]
        missed = self._note_absence(unseen, observation, np.linalg.inv(fixed_from_camera), step)
        for found, pose in poses.items():
            entry = pairs.get(found)
            if found.near or found.alternatives:
                # It is no proof of a name, but the place is not empty.
                if entry is not None:
                    entry.absence, entry.absent_frames = 0.0, 0
                    entry.known = replace(entry.known, sighting=None)
                continue
            entry = entry or self._in_transit(found.name)
            # While another of its name is missing, this may be that one or a further copy.
            if entry is not None or found.name not in missed:
                self._see(entry, found, pose, observation.brightness)
        if len(self._entries) > CAPACITY:
            self._entries.sort(key=lambda each: (each.dropped is None, each.known.last_seen))
            self._entries = sorted(self._entries[-CAPACITY:], key=lambda each: each.known.id)

    def _associate(self, poses: dict[Detection, Pose]) -> dict[Detection, _Entry]:
        """By place; and then by track, for what is being carried."""
        names = {found: {found.name, *dict(found.alternatives)} for found in poses}
        sought = set().union(*names.values())
        entries = [each for each in self._entries if each.known.name in sought]
        if not entries:
            return {}
        places = np.array([each.known.fixed_from_box[:3, 3] for each in entries])
        spreads = np.array([each.known.pose.covariance[:3, :3] for each in entries])
        costs = np.empty((len(poses), len(entries)))
        for row, (found, pose) in zip(costs, poses.items()):
            assert found.size is not None
            # Two copies cannot stand closer than their width, so half of that is always allowed.
            reach = spreads + pose.covariance[:3, :3] + (min(found.size[:2]) / 6) ** 2 * np.eye(3)
            offsets = (places - _box(pose, found.centre)[:3, 3])[..., None]
            apart = (offsets * np.linalg.solve(reach, offsets)).sum(axis=(1, 2)) / 3**2
            named = [each.known.name in names[found] for each in entries]
            gone = [each.dropped is not None for each in entries]
            row[:] = np.where(named & (apart < 1), apart + gone, _APART)
        detections = list(poses)
        pairs = {
            detections[row]: entries[column]
            for row, column in zip(*linear_sum_assignment(costs))
            if costs[row, column] < _APART
        }
        taken = set(pairs.values())
        tracked = {each.track_id: each for each in entries if each.track_id and each not in taken}
        for found in detections:
            entry = tracked.get(found.track_id)
            if found not in pairs and entry and _carried(entry.known, found, poses[found]):
                pairs[found] = entry
        return pairs

    def _note_absence(
        self,
        unseen: Sequence[_Entry],
        observation: Observation,
        camera_from_fixed: np.ndarray,
        step: float,
    ) -> set[str]:
        """Drops what has been missing for long enough. Returns the names of those not yet so."""
        missed = set()
        places = np.reshape([each.known.fixed_from_box[:, 3] for each in unseen], (-1, 4))
        for entry, framed in zip(unseen, observation.frames(places @ camera_from_fixed[:3].T)):
            known = entry.known
            if known.sighting is not None:
                entry.known = replace(known, sighting=None)
            if not framed or not (observation.names is None or known.name in observation.names):
                continue
            camera_from_box = camera_from_fixed @ known.fixed_from_box
            if observation.would_show(camera_from_box, known.size, entry.vantages):
                entry.absence, entry.absent_frames = entry.absence + step, entry.absent_frames + 1
                if entry.absence >= ABSENCE and entry.absent_frames >= ABSENT_FRAMES:
                    entry.dropped = self._stamp
                else:
                    missed.add(known.name)
        return missed

    def _in_transit(self, name: str) -> _Entry | None:
        for entry in self._entries:
            recent = entry.dropped is not None and self._stamp - entry.dropped < IN_TRANSIT
            if recent and entry.known.name == name:
                return entry
        return None

    def _see(self, entry: _Entry | None, found: Detection, pose: Pose, brightness: float) -> None:
        assert found.pose is not None and found.size is not None
        estimate = entry.known.estimate.updated(pose) if entry else Estimate.of(pose)
        number = entry.known.id if entry else next(self._ids)
        known = WorldObject(
            number, found.name, found.size, found.centre, estimate, self._stamp, found
        )
        if entry is None:
            self._entries.append(entry := _Entry(known, []))
        entry.known, entry.track_id = known, found.track_id
        entry.absence, entry.absent_frames, entry.dropped = 0.0, 0, None
        position = np.linalg.inv(_box(found.pose, found.centre))[:3, 3]
        apart = 0.2 * np.linalg.norm(position)
        others = [each for each in entry.vantages if math.dist(each.position, position) > apart]
        entry.vantages = [Vantage(position, brightness), *others][:_VANTAGES]


def _box(pose: Pose, centre: tuple[float, ...]) -> np.ndarray:
    matrix = pose.matrix.copy()
    matrix[:3, 3] += matrix[:3, :3] @ centre
    return matrix


def _carried(known: WorldObject, found: Detection, pose: Pose) -> bool:
    """A track that leaps by a whole width may have changed over to the next copy."""
    distance = math.dist(known.fixed_from_box[:3, 3], _box(pose, found.centre)[:3, 3])
    return known.name == found.name and distance < 0.9 * min(known.size[:2])
