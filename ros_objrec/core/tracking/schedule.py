"""When and where a stream is searched for objects that no track accounts for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..search import Query, Scope
from ..verify.finding import Finding
from .change import Backdrop
from .tracks import Track

SEARCH_EVERY = 5  # frames, while everything that is tracked is where it was expected
# Frames after which even the unchanged is searched again, as a hard view may need several tries.
RENEW_TRACKING, RENEW_IDLE = 30, 15
FEW = 0.25  # of the tracks that hold
MOSTLY = 0.7  # of a frame; if more has changed, the rest is searched too
SPARE_EFFORT = 4.0  # the most by which a changed part may multiply its corners


@dataclass(frozen=True)
class Schedule:
    backdrop: Backdrop | None = None  # None makes the next search a full one
    subject: object = None  # what the last search was for
    age: int = 0  # frames since the last full search
    waited: int = 0  # and since any

    def plan(
        self,
        query: Query,
        followed: Sequence[Finding],
        troubled: Sequence[Track],
        missing: Sequence[Track],
    ) -> tuple[Scope | None, Schedule]:
        """How much of this frame needs a search, and the schedule after that.

        The `troubled` tracks are in doubt in this frame, and the `missing` were not in the last.
        """
        # On a full shelf some track is always in doubt, and that can wait its turn.
        urgent = troubled if len(troubled) > FEW * len(followed) else ()
        troubled_for = min((track.age for track in urgent), default=0)
        scope, age, region = query.scope, self.age + 1, None
        subject = (query.catalog, scope.lines)
        backdrop = None if troubled_for == 1 or subject != self.subject else self.backdrop
        if followed and not troubled_for and self.waited + 1 < SEARCH_EVERY:
            return None, Schedule(backdrop, subject, age, self.waited + 1)
        if backdrop and age < (RENEW_TRACKING if followed else RENEW_IDLE):
            region = backdrop.changed(
                query.scene,
                followed,
                [each.history for each in (*troubled, *missing)] if followed else (),
            )
            if region is None:
                return None, Schedule(backdrop, subject, age)
        if region is None or (share := float(region.mask.mean())) > MOSTLY:
            return scope, Schedule(Backdrop(query.scene), subject)
        effort = min(1 / share, SPARE_EFFORT) if not followed else 1.0
        return replace(scope, region=region, effort=effort), Schedule(backdrop, subject, age)
