"""One name for each place, from pixels, depth and history. Nothing else decides a name."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from .geometry.depth import RANGE_BIAS, in_front
from .geometry.rigid_warp import RigidWarp
from .geometry.sizing import has_another_size, size_ratio, taught_side, with_depth
from .geometry.transforms import angle_between, apply
from .geometry.warp import Warp
from .placement import Measurement, Placement
from .records import Pose
from .verify.coarse_to_fine import PARTLY
from .verify.finding import OUTCLASSED, Finding
from .verify.look_alikes import DECISIVE, preference
from .verify.scene import Scene
from .verify.solids import DISTINCT, RigidAlignment
from .verify.verdict import CERTAIN, DOUBT, Verdict

SHARED = 0.4  # of one finding's support, lying on the other's surface
AS_FULL = 0.8  # of a contradicted finding's score, for another to take its place
GATE = 1.0  # object sizes between a track's prediction and a place that continues it
HYSTERESIS = 1.5  # log odds by which a track holds on to its last verdict
IN_FRONT = 0.96  # of a surface's depth


@dataclass(frozen=True, eq=False)
class Resolution:
    """What one place is."""

    finding: Finding
    placement: Placement
    contenders: tuple[Finding, ...]  # others here that the verdict alone does not rule out
    history: History | None  # the track that it continues


@dataclass(frozen=True, eq=False)
class History:
    """What a track knows of a place."""

    finding: Finding
    placement: Placement
    contenders: tuple[Finding, ...]
    pose: Pose | None
    predicted: Warp
    prior: Pose | None  # the pose that settles a mirror ambiguity


def resolve(
    scene: Scene,
    findings: Sequence[Finding],
    histories: Sequence[History] = (),
    wanted: Collection[str] | None = None,
) -> list[Resolution]:
    """Of look-alikes that nothing tells apart, a `wanted` one lends its name."""
    places = _places(findings)
    resolutions = []
    overlapping = _overlapping([place[0] for place in places])
    for place, beside, history in zip(places, overlapping, _continued(places, histories)):
        neighbours = [places[number][0] for number in beside]
        place = [_in_context(scene, each, neighbours, history) for each in place]
        resolutions.append(_named(scene, place, history, wanted))
    return resolutions


def _places(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Findings that rest on the same pixels, the best first."""
    ranked = sorted(findings, key=lambda each: -each.score)
    places: dict[int, list[Finding]] = {}  # by the rank of the first
    for number, (finding, beside) in enumerate(zip(ranked, _overlapping(ranked))):
        same = (n for n in beside if n in places and _same_place(ranked[n], finding))
        places.setdefault(next(same, number), []).append(finding)
    return list(places.values())


def _overlapping(findings: Sequence[Finding]) -> list[list[int]]:
    """For each finding, the others whose bounds meet its own."""
    beside: list[list[int]] = [[] for _ in findings]
    if len(findings) > 1:
        bounds = np.array([each.bounds for each in findings])
        before = (bounds[:, None, :2] < bounds[:, :2] + bounds[:, 2:]).all(axis=2)
        for first, second in np.argwhere(before & before.T).tolist():
            beside[first] += [second] * (first != second)
    return beside


def _same_place(better: Finding, other: Finding) -> bool:
    if better.name == other.name and better.model.body:
        # Two sides of one solid may each pass for the whole. A copy behind shows outside it.
        pairs = (better, other), (other, better)
        if all(a.encloses(b.supporting).mean() > SHARED for a, b in pairs):
            return True
        if other.agrees_at(better.supporting).mean() > 1 - SHARED:
            return True
    # What shows of a half-hidden object lies outside the one that hides it. Inside, it is a logo.
    taken = better.encloses if other.score < PARTLY else better.explains
    if taken(other.supporting).mean() <= SHARED:
        return False
    # A blank margin may reach over a neighbour that is sound in itself.
    if other.contradicted or not better.contradicted:
        return True
    hull = cv2.convexHull(better.supporting.astype(np.float32))
    return cv2.pointPolygonTest(hull, other.supporting.mean(axis=0).tolist(), False) >= 0


def _continued(places: list[list[Finding]], histories: Sequence[History]) -> list[History | None]:
    """The track that each place continues: the nearest pairs first."""
    pairs, continued = [], list[History | None]([None] * len(places))
    centres = np.array([history.predicted.centre for history in histories])
    for number, place in enumerate(places if histories else ()):
        faces = {(each.name, each.model.shape.face) for each in place}
        distances = np.abs(centres - place[0].warp.centre)
        size = place[0].warp.stretch(place[0].alignment.anchors).size or min(place[0].bounds[2:])
        for index in np.flatnonzero(distances < GATE * size).tolist():
            last = histories[index].finding
            pairs += [(distances[index], number, index)] * (
                (last.name, last.model.shape.face) in faces
            )
    taken = set[int]()
    for _, number, index in sorted(pairs):
        if continued[number] is None and index not in taken:
            continued[number] = histories[index]
            taken.add(index)
    return continued


def _in_context(
    scene: Scene, finding: Finding, neighbours: Sequence[Finding], history: History | None
) -> Finding:
    """The finding, with a verdict that knows what lies in front and what was seen before."""
    own_history = history if history and history.finding.model is finding.model else None
    if own_history and len(finding.model.symmetries):
        finding = _turned_like(finding, own_history.predicted)
    verdict = finding.verdict
    if finding.contradicted:
        verdict = verdict.with_odds(_hidden(scene, finding, neighbours), -CERTAIN)
    if own_history and own_history.placement.differences:
        verdict = _remembering(verdict, own_history.finding.verdict)
    elif own_history and DOUBT < verdict.doubt < DOUBT + HYSTERESIS:
        verdict = replace(verdict, contradicting=verdict.contradicting - HYSTERESIS)
    return finding if verdict is finding.verdict else replace(finding, verdict=verdict)


def _turned_like(finding: Finding, predicted: Warp) -> Finding:
    """Of a symmetric object's equal placements, the one nearest to the prediction."""
    corners, turns = finding.model.shape.corners, finding.model.symmetries
    warps = [finding.warp, *map(finding.warp.after, turns)]
    nearest = np.argmin([np.abs(w.ideal(corners) - predicted.ideal(corners)).sum() for w in warps])
    return finding.turned(turns[nearest - 1]) if nearest else finding


def _hidden(scene: Scene, finding: Finding, neighbours: Sequence[Finding]) -> np.ndarray:
    """The cells that show another found object, or something that depth puts in front."""
    places = finding.verdict.places
    ideal = finding.warp.ideal(places).reshape(-1, 2)
    hidden = np.zeros(len(ideal), bool)
    for other in neighbours:
        hidden |= other.agrees_at(ideal)
    if scene.depth is not None and isinstance(finding.warp, RigidWarp):
        ratios = _depth_ratios(scene, finding.warp, places.reshape(-1, 2))
        hidden |= (ratios > 0) & (ratios < IN_FRONT)
    elif scene.depth is not None and scene.camera and (plane := _placed(scene, finding).plane):
        hidden |= in_front(scene.depth, scene.camera, plane, ideal)
    return cv2.dilate(
        hidden.reshape(places.shape[:2]).view(np.uint8), np.ones((3, 3), np.uint8)
    ).view(bool)


def _remembering(verdict: Verdict, last: Verdict) -> Verdict:
    """A contradiction stands until the frame shows the taught print there. A hand ends none."""
    worst = last.places[last.contradicting > last.contradicting.max() - HYSTERESIS]
    cells = verdict.cells_of(worst)
    refuted = (verdict.agreeing[cells] > HYSTERESIS).all() and verdict.doubt < DOUBT - HYSTERESIS
    return verdict if refuted or verdict.doubt > DOUBT else verdict.with_odds(cells, HYSTERESIS)


def _placed(scene: Scene, finding: Finding) -> Placement:
    model = finding.model
    placement = Placement(model.info, model.shape, finding.alignment, len(model.symmetries) > 0)
    if not isinstance(finding.warp, RigidWarp):
        return with_depth(placement, scene.camera, scene.depth)
    ratios, side = (
        _depth_ratios(scene, finding.warp, finding.alignment.support),
        taught_side(placement),
    )
    if side is None or np.count_nonzero(ratios) < 5:
        return placement
    warp, covariance = finding.warp, finding.alignment.covariance
    error = math.hypot(RANGE_BIAS, math.sqrt(covariance[5, 5]) * warp.surface.span / warp.pivot[2])
    return replace(
        placement, measured=Measurement(side.side * np.median(ratios[ratios > 0]), error)
    )


def _depth_ratios(scene: Scene, warp: RigidWarp, places: np.ndarray) -> np.ndarray:
    """The measured depth over that of the placed surface, or 0 without a reading."""
    if scene.depth is None:
        return np.zeros(len(places))
    return scene.depths(warp.project(places)) / apply(warp.pose, warp.surface.points(places))[:, 2]


def _named(
    scene: Scene, place: list[Finding], history: History | None, wanted: Collection[str] | None
) -> Resolution:
    # A placement that leaves much covered cannot overrule a fuller one that is contradicted.
    least = place[0].score * (AS_FULL if place[0].contradicted else OUTCLASSED)
    sound = [each for each in place if not each.contradicted and each.score > least]
    closest = max(place, key=lambda each: each.score - each.verdict.doubt / 100)
    tied = _undecided(sound) if sound else [closest]
    tied = [_best_pose(each, [f for f in place if not (sound and f.contradicted)]) for each in tied]
    placed = {each: _placed(scene, each) for each in tied}
    if history is not None:
        before = history.placement.measured
        placed = {f: p if p.measured else replace(p, measured=before) for f, p in placed.items()}
    fitting = [each for each in tied if not has_another_size(placed[each])]

    def rank(finding: Finding) -> tuple[bool, bool, float]:
        unwanted = wanted is not None and finding.name not in wanted
        new = history is None or finding.name != history.finding.name
        return unwanted, new, round(abs(math.log(size_ratio(placed[finding]) or 9)), 3)

    best, *rivals = sorted(fitting or tied, key=rank)
    placement = placed[best]
    if rivals and fitting:
        placement = replace(placement, rivals=tuple(placed[each] for each in rivals))
    if best.contradicted:
        placement = replace(placement, differences=best.verdict.differences())
    contenders = {
        each.model: each
        for each in sound[::-1]
        if not _alike(each, best) and each.verdict.comparison is not best.verdict.comparison
    }
    return Resolution(best, placement, tuple(contenders.values()), history)


def _alike(first: Finding, second: Finding) -> bool:
    """Whether two findings of one place say the same."""
    one, other = first.warp, second.warp
    if first.name == second.name and isinstance(one, RigidWarp) and isinstance(other, RigidWarp):
        return angle_between(one.pose, other.pose) < DISTINCT
    return first.model is second.model


def _best_pose(finding: Finding, place: Sequence[Finding]) -> Finding:
    """Print that repeats on a solid gives it several poses. The one that explains most wins."""
    if finding.model.body is None:
        return finding
    twins = [each for each in place if each.name == finding.name]
    finding, others = max(twins, key=lambda each: each.extent), list[np.ndarray]()
    for twin in twins:
        if twin.extent > AS_FULL * finding.extent and not _alike(twin, finding):
            margin = preference(finding, twin) or 0.0
            if margin < -DECISIVE:
                finding, others = twin, []
            elif margin < DECISIVE and isinstance(twin.warp, RigidWarp):
                others.append(twin.warp.pose)
    if not others or not isinstance(seen := finding.alignment, RigidAlignment):
        return finding
    return replace(finding, alignment=replace(seen, others=(*seen.others, *others)))


def _explains_more(first: Finding, second: Finding) -> int:
    """1 or -1 if one is a solid that shows well beyond the other, which is then a part of it."""
    for sign, whole, part in ((1, first, second), (-1, second, first)):
        if (
            whole.model.body
            and whole.score > AS_FULL * part.score
            and AS_FULL * whole.extent > part.extent
        ):
            return sign
    return 0


def _undecided(findings: list[Finding]) -> list[Finding]:
    """The finding that the pixels prefer, then those of other names that they do not rule out."""
    best, undecided = findings[0], list[Finding]()
    for challenger in findings[1:]:
        if challenger.name in (each.name for each in (best, *undecided)):
            continue
        margin = _explains_more(best, challenger) or preference(best, challenger) or 0.0
        if margin < 0:
            best, challenger = challenger, best
            undecided = [each for each in undecided if (preference(best, each) or 0) < DECISIVE]
        if abs(margin) < DECISIVE:
            undecided.append(challenger)
    return [best, *undecided]
