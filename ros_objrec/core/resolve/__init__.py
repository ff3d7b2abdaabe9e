"""One name and one pose for each place, from pixels, depth and history."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..verify.finding import Finding
from .context import in_context
from .detections import Instance, locate
from .naming import named
from .places import continued, overlapping, places_of
from .records import History, Resolution

__all__ = ["History", "Instance", "Resolution", "locate", "resolve"]


def resolve(
    findings: Sequence[Finding],
    histories: Sequence[History] = (),
    wanted: Collection[str] | None = None,
) -> list[Resolution]:
    """Of look-alikes that nothing tells apart, a `wanted` one lends its name."""
    places = places_of(findings)
    resolutions = []
    besides = overlapping([place[0] for place in places])
    for place, beside, history in zip(places, besides, continued(places, histories)):
        neighbours = [places[number][0] for number in beside]
        place = [in_context(each, neighbours, history) for each in place]
        resolutions.append(named(place, history, wanted))
    return resolutions
