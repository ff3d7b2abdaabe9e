"""What the camera's own known motion does to a track, if the object stays where it is."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..api.records import Pose
from ..geometry.box import FACE_AXES, object_from_face
from ..geometry.camera import Camera
from ..geometry.rigid_warp import RigidWarp
from ..geometry.transforms import apply, inverse, unit
from ..geometry.warp import Warp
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
    move = inverse(optical) @ now_from_before @ optical
    if isinstance(warp, RigidWarp):
        return warp.at(move @ warp.pose)
    rays, shape, size = move[:3, :3], history.placement.shape, history.placement.info.size
    if history.pose is not None:  # without a distance, only the turn can be followed
        pose = inverse(optical) @ history.pose.matrix
        normal = pose[:3, :3] @ FACE_AXES[shape.face][:, 2]
        centre = apply(pose, object_from_face(size, shape)[:, 2] if size else np.zeros(3))
        rays = rays + np.outer(move[:3, 3], normal) / (normal @ centre)
    moved = camera.matrix @ rays @ camera.inverse @ warp.ideal_from_face
    return Warp(moved / moved[2, 2], warp.lens)
