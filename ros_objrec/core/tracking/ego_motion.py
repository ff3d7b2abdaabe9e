"""What the camera's own known motion does to a track, if the object stays where it is."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..api.records import Pose
from ..geometry.camera import Camera
from ..geometry.transforms import apply, inverse, unit
from ..geometry.warp import Warp
from ..model.box import object_from_face
from .tracks import Track

# A mirror pose turns twice as fast as the line of sight, so one that has stayed put while that has
# turned this far is the true one. A landmark is renewed at twice the angle, in case it was wrong.
PARALLAX = math.radians(12)


def carried(track: Track, now_from_before: np.ndarray, camera: Camera) -> Track:
    """The track after a motion of the optical frame."""
    history, landmark = track.history, track.landmark
    motion = track.motion.carried(_warp(track, now_from_before, camera))
    if history.pose is None:
        return replace(track, motion=motion)
    pose = replace(history.pose, matrix=now_from_before @ history.pose.matrix)
    if landmark is None or _parallax(*landmark) > 2 * PARALLAX:
        landmark = history.pose, history.pose
    landmark = landmark[0], replace(landmark[1], matrix=now_from_before @ landmark[1].matrix)
    prior = pose
    if pose.ambiguous and _parallax(*landmark) > PARALLAX:
        prior = replace(landmark[1], ambiguous=False)
    history = replace(history, pose=pose, prior=prior)
    return replace(track, history=history, motion=motion, landmark=landmark)


def _parallax(then: Pose, now: Pose) -> float:
    first, second = (unit(inverse(pose.matrix)[:3, 3]) for pose in (then, now))
    return math.acos(min(float(first @ second), 1.0))


def _warp(track: Track, now_from_before: np.ndarray, camera: Camera) -> Warp:
    warp, history = track.motion.warp, track.history
    optical = np.eye(4) if camera.optical_from_lens is None else camera.optical_from_lens
    placement, pose, distance = history.placement, history.pose, None
    if pose is not None:
        size = placement.info.size
        centre = object_from_face(size, placement.shape)[:, 2] if size else np.zeros(3)
        distance = math.hypot(*apply(inverse(optical) @ pose.matrix, centre))
    return warp.carried(inverse(optical) @ now_from_before @ optical, distance)
