"""A frame's way, for `Recognizer.detect` and the tracker alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .resolve import History, Instance, Resolution, locate, resolve
from .search import Outcome, Query, Scope, search
from .verify.finding import Finding


class Recognition(NamedTuple):
    instances: list[Instance]
    resolutions: list[Resolution]  # of each face, as the instances number them
    searched: Outcome


def recognise(
    query: Query,
    scope: Scope | None,
    followed: Sequence[Finding] = (),
    histories: Sequence[History] = (),
) -> Recognition:
    """Propose and verify within `scope`, name each place, and find its pose.

    A tracker adds what its own hypotheses have found, and what it remembers.
    """
    scene = query.scene
    searched = search(scene, query.catalog, scope, followed) if scope else Outcome([], [])
    resolutions = resolve([*followed, *searched.findings], histories, query.names)
    priors = [each.history.prior if each.history else None for each in resolutions]
    instances = locate([each.placement for each in resolutions], scene.calibrated, priors)
    return Recognition(instances, resolutions, searched)
