"""Why a frame gave what it gave, in words."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..api.records import Detection
from ..geometry.homography import area, outline, through, transform
from ..search import Outcome, Query
from .detections import Instance, front_of
from .placement import Placement

_PARTS = (
    ("top left", "top", "top right"),
    ("left", "middle", "right"),
    ("bottom left", "bottom", "bottom right"),
)


def explain(query: Query, instances: Sequence[Instance], searched: Outcome) -> str:
    """What was found and where near matches differ, or the last stage that a hypothesis reached."""
    catalog = query.catalog
    if not catalog.models:
        return "Library: no object has been learned."
    faces = {each.detection: each.placements for each in instances}
    answer = query.answer(list(faces))
    named = ", ".join(repr(each.name) for each in answer if not each.near)
    sentences = [f"Found {named}."] if named else []
    sentences += [_why_near(each, faces[each]) for each in answer if each.near]
    sentences += [why_bent(each.name) for each in answer if each.bent]
    if sentences:
        return " ".join(sentences)
    best = max(faces, key=lambda each: each.score, default=None)
    if best and best.score >= query.settings.min_score:
        return f"Names: the frame shows {best.name!r}, which was not asked for."
    if best:
        return (
            f"Score: {best.name!r} was verified with {best.score:.2f}, "
            f"which is below min_score {query.settings.min_score:g}."
        )
    plain = " No group of lines fits a plain object." if catalog.plain_models else ""
    if searched.rejections:
        nearest = max(searched.rejections, key=lambda each: each.evidence)
        name = nearest.model.info.name
        return f"Verification: the best candidate was {name!r}, but {nearest.reason}.{plain}"
    if not catalog.index.segments:
        return f"Lines:{plain}"
    if searched.matches is None:
        return f"Corners: the frame has none; it is blank, black or far out of focus.{plain}"
    return (
        f"Voting: no group of the {searched.matches} matches agrees on a place. "
        f"The object is absent, too small or too blurred.{plain}"
    )


def why_bent(name: str) -> str:
    return (
        f"Curved: {name!r} was taught as flat, but shows a bend here, so its pose is unsure. "
        "Teach a can or a bottle with its diameter, and any other shape with depth."
    )


def _why_near(found: Detection, faces: tuple[Placement, ...]) -> str:
    causes = []
    if found.differences:
        parts = dict.fromkeys(_part(face, each) for face in faces for each in face.differences)
        x, y = max(found.differences, key=lambda each: abs(area(each))).mean(axis=0)
        causes.append(
            f"its print differs {' and '.join(parts)}, most near pixel ({x:.0f}, {y:.0f})"
        )
    if found.size_conflict and (taught := faces[0].info.size):
        causes.append(f"depth makes it {found.size_conflict:.3f} m wide, not {taught.width:.3f} m")
    return f"Near match: this resembles {found.name!r}, but {', and '.join(causes)}."


def _part(face: Placement, polygon: np.ndarray) -> str:
    if abs(area(polygon)) > 0.5 * abs(area(face.outline)):
        return "over most of it"
    front = face.warp.ideal(front_of(face)[0])
    place = transform(through(front, 2 * outline(1, 1)), polygon).mean(axis=0)
    column, row = np.digitize(place, (-1 / 3, 1 / 3))
    side = "" if face.shape.face == "front" else f" of the {face.shape.face} face"
    return f"at the {_PARTS[row][column]}{side}"
