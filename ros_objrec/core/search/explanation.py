"""Why a frame gave what it gave, in words."""

from __future__ import annotations

from collections.abc import Sequence

from .finding import Search
from .sighting import Sighting


def explain(search: Search, sightings: Sequence[Sighting], min_score: float) -> str:
    """What a finished search found, or the last stage that its best candidate reached."""
    if not search.catalog.models:
        return "Library: no object has been learned."
    if sightings:
        best = sightings[0].placement()
        if best.alignment.score < min_score:
            return (
                f"Score: {best.info.name!r} was verified with {best.alignment.score:.2f}, "
                f"which is below min_score {min_score:g}."
            )
        return "Found " + ", ".join(repr(sighting.name) for sighting in sightings) + "."
    plain = " No group of lines fits a plain object." if search.catalog.plain_models else ""
    if search.rejections:
        model, rejection = max(search.rejections, key=lambda pair: pair[1].progress)
        name = model.info.name
        return f"Verification: the best candidate was {name!r}, but {rejection.reason}.{plain}"
    if not search.catalog.index.segments:
        return f"Lines:{plain}"
    if search.matches is None:
        return f"Corners: the frame has none; it is blank, black or far out of focus.{plain}"
    return (
        f"Voting: no group of the {len(search.matches.owners)} matches agrees on a place. "
        f"The object is absent, too small or too blurred.{plain}"
    )
