"""From named views to detections: one for each instance, with its outline, size and pose."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..api.records import Alternative, Detection, Pose
from ..geometry.camera import Camera
from ..placement import Placement
from ..verify.solids import RigidAlignment
from .faces import box_detection, boxes
from .solids import solid_detection


@dataclass(frozen=True, eq=False)
class Instance:
    """A detection and the faces that it was made from, the one that it describes first."""

    detection: Detection
    placements: tuple[Placement, ...]
    indices: tuple[int, ...] = ()  # where each of them stood in the list given to `locate`


def locate(
    placements: Sequence[Placement],
    camera: Camera | None,
    priors: Sequence[Pose | None] | None = None,
) -> list[Instance]:
    """Join the faces of each instance and find its pose.

    `priors[i]` is the last pose of the track that placement i continues, or None.
    """
    instances = []
    for group in boxes(placements):
        faces = tuple(placements[index] for index in group)
        prior = next((priors[i] for i in group if priors[i]), None) if priors else None
        if isinstance(alignment := faces[0].alignment, RigidAlignment):
            detection = solid_detection(faces[0], alignment, camera)
        else:
            detection = box_detection(faces, camera, prior)
        if alternatives := _alternatives(faces):
            score = detection.score / (1 + len(alternatives))
            detection = replace(detection, score=score, alternatives=alternatives)
        instances.append(Instance(detection, faces, tuple(group)))
    return instances


def _alternatives(faces: Sequence[Placement]) -> tuple[Alternative, ...]:
    """The other objects that no face has ruled out. They share the score."""
    scores = [{rival.info.name: rival.alignment.score for rival in face.rivals} for face in faces]
    left = [item for item in scores[0].items() if all(item[0] in each for each in scores)]
    return tuple(Alternative(name, score / (1 + len(left))) for name, score in left)
