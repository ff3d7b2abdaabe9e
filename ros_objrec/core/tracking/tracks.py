"""A track is a hypothesis with a strong prior, and takes the same way as any other."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from ..api.records import Pose
from ..geometry.warp import Warp
from ..imaging.pyramid import Window
from ..imaging.scene import Scene
from ..model.model import Model
from ..propose import copies
from ..refine.hypothesis import Hypothesis
from ..resolve import History
from ..search.catalog import Catalog
from ..verify.finding import Finding
from ..verify.variants import among_variants
from ..verify.verification import verify
from .motion import Motion

RETRIES = 3  # frames for which a lost instance is still looked for where it should be
SCORE_DROP = 0.75  # a score that falls to this share in one frame may mean another object
AS_EVER, LEAST_USUAL = 0.93, 0.3  # of its last score, at which one level will do; and at least
PREDICTABLE = 4  # pixels by which a prediction may be off, for the rest of the frame to be skipped
MAX_SLACK = 12.0  # pixels
JUMP = 0.1  # of the frame's longer side: how far an object of unknown speed may have gone


@dataclass(frozen=True, eq=False)
class Track:
    """One face of an instance; the faces of a box share an id."""

    track_id: int
    history: History
    motion: Motion
    surprise: float = math.inf  # pixels by which its last prediction was off
    age: int = 0  # frames since it was seen
    landmark: tuple[Pose, Pose] | None = None  # an earlier pose, and the same in today's frame


def predicted(tracks: Sequence[Track], time: float) -> list[Track]:
    """The tracks a frame later."""
    drifts = [drift for track in tracks if (drift := track.motion.drift) is not None] or [0j]
    drift = complex(median(each.real for each in drifts), median(each.imag for each in drifts))
    later = []
    for track in tracks:
        history = replace(track.history, predicted=track.motion.predict(time, drift))
        later.append(replace(track, history=history, age=track.age + 1))
    return later


def follow(
    scene: Scene, catalog: Catalog, tracks: Sequence[Track]
) -> tuple[list[Finding], list[Track]]:
    """What the recent tracks find, and those of them that are in doubt."""
    recent = [track for track in tracks if track.age <= RETRIES]
    scene, findings, troubled = scene.within(_window(scene, recent)), [], []
    for track in recent:
        last = track.history.finding
        found = [
            variant
            for each in _follow(scene, catalog, track)
            for variant in among_variants(each, *catalog.relatives(each.model))
        ]
        findings += found
        if not any(
            each.name == last.name
            and each.model.shape.face == last.model.shape.face
            and each.score > SCORE_DROP * last.score
            and (last.contradicted or not each.contradicted)
            for each in found
        ):
            troubled.append(track)
    return findings, troubled


def _follow(scene: Scene, catalog: Catalog, track: Track) -> list[Finding]:
    """Verify a track where it is expected, and its look-alikes too."""
    last, expected = track.history.finding, track.history.predicted
    slack, results = min(0.3 + track.surprise, MAX_SLACK), []
    for each in (last, *track.history.contenders):
        if model := catalog.owners.get(each.model.owner):
            warp = expected if each is last else each.warp.moved_like(last.warp, expected)
            results.append(verify(scene, model, _hypothesis(each, model, warp, slack), each))
    found = [each for each in results if isinstance(each, Finding)]
    model = catalog.owners.get(last.model.owner)
    if found or model is None:
        return found
    if track.motion.drift is not None:  # it may have stopped
        still = _hypothesis(last, model, track.motion.warp, MAX_SLACK / 3)
        return [each for each in [verify(scene, model, still, last)] if isinstance(each, Finding)]
    # Its speed is unknown. What turns up nearby is the best of many, so it needs the full proof.
    nearby = copies.propose(scene, model, expected, last.fit.support, JUMP)[:1]
    results = [verify(scene, model, hypothesis) for hypothesis in nearby]
    return [each for each in results if isinstance(each, Finding)]


def _hypothesis(last: Finding, model: Model, warp: Warp, slack: float) -> Hypothesis:
    template = last.fit.template
    usual, at_hand = (
        max(AS_EVER * last.score, LEAST_USUAL),
        last.model is model and template.suits(warp),
    )
    return Hypothesis(
        warp,
        None if template.samples else last.fit.support,
        slack,
        True,
        0.0,
        usual,
        template if at_hand else None,
    )


def _window(scene: Scene, tracks: Sequence[Track]) -> Window | None:
    """The part of the frame that following these tracks reads, if all are predictable."""
    points = []
    for track in tracks:
        warp, template = track.history.predicted, track.history.finding.fit.template
        around = template.on_plane(1.25 * template.shape.corners)  # the check reads beyond the rim
        if track.surprise > PREDICTABLE or warp.camera.distorts or not warp.faces(around).all():
            return None
        points += warp.ideal(around).clip(-1e4, 1e5).tolist()
    if not points:
        return None
    (xs, ys), margin = zip(*points), 3 * PREDICTABLE
    return (
        int(min(xs)) - margin,
        int(min(ys)) - margin,
        int(max(xs)) + margin,
        int(max(ys)) + margin,
    )
