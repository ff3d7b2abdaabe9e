"""An object's features as the library stores them, rebuilt from its pictures when stale."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from contextlib import suppress

from ..api.errors import ObjrecError
from ..api.records import ObjectInfo
from ..library import Entry, Library, Summary
from ..model.arrays import Arrays, by_view, is_well_formed, prefixed, section
from ..model.view import View
from ..propose.jets.descriptor import LEARNED
from ..propose.jets.index import Postings
from .features import build_arrays

# Names what made a stored cache. Raise the number whenever build_arrays gives other arrays.
FEATURES_VERSION = f"5-{zlib.crc32(LEARNED.read_bytes()):08x}"


def summary_of(info: ObjectInfo, views: Sequence[View], arrays: Sequence[Arrays]) -> Summary:
    features: Arrays = {}
    for number, each in enumerate(arrays):
        features |= prefixed(each, f"view{number}")
    return Summary(info, tuple(view.shape for view in views), features, FEATURES_VERSION)


def store(
    library: Library,
    info: ObjectInfo,
    views: Sequence[View],
    arrays: Sequence[Arrays],
    replace: bool,
) -> None:
    features = summary_of(info, views, arrays).features
    library.save(Entry(info, tuple(views), features, FEATURES_VERSION), replace)


def load(library: Library, name: str) -> tuple[Entry, list[Arrays]]:
    """A stored object, and today's arrays for each of its views."""
    entry = library.load(name)
    shapes = tuple(view.shape for view in entry.views)
    summary = Summary(entry.info, shapes, entry.features, entry.features_version)
    if _is_usable(summary):
        return entry, by_view(entry.features, len(shapes))
    return entry, [build_arrays(view) for view in entry.views]


def current(library: Library, summary: Summary, save: bool) -> Summary | None:
    """The object with today's features, or None if its pictures turn out to be damaged."""
    if _is_usable(summary):
        return summary
    name = summary.info.name
    # Saving only spares the next start this work, so a read-only folder is no fault.
    with suppress(ObjrecError):
        if save:
            with library.locked():
                entry, arrays = load(library, name)
                store(library, entry.info, entry.views, arrays, replace=True)
            return summary_of(entry.info, entry.views, arrays)
    with suppress(ObjrecError):  # the library lists the damage among its problems
        entry, arrays = load(library, name)
        return summary_of(entry.info, entry.views, arrays)
    return None


def _is_usable(summary: Summary) -> bool:
    fresh = summary.features_version == FEATURES_VERSION
    views = by_view(summary.features, len(summary.shapes))
    return fresh and all(is_well_formed(v) and Postings.fits(section(v, "points")) for v in views)
