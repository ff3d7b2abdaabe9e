"""An object's features as the library stores them, rebuilt from its pictures when stale."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..api.errors import ObjrecError
from ..api.records import ObjectInfo
from ..geometry.mesh import Mesh
from ..library import Entry, Library, Summary
from ..library.archive import Progress
from ..model.arrays import Arrays, by_view, is_well_formed, prefixed, section
from ..model.view import View
from ..propose.jets.descriptor import LEARNED
from ..propose.jets.index import Postings
from .features import build_arrays
from .solids.shapes import mesh_for

# Names what made a stored cache. Raise the number whenever build_arrays gives other arrays.
FEATURES_VERSION = f"6-{zlib.crc32(LEARNED.read_bytes()):08x}"


def summary_of(
    info: ObjectInfo, views: Sequence[View], arrays: Sequence[Arrays], mesh: Mesh | None
) -> Summary:
    features: Arrays = {}
    for number, each in enumerate(arrays):
        features |= prefixed(each, f"view{number}")
    return Summary(info, tuple(view.shape for view in views), features, FEATURES_VERSION, mesh)


def store(library: Library, summary: Summary, views: Sequence[View], replace: bool) -> None:
    entry = Entry(summary.info, tuple(views), summary.features, FEATURES_VERSION, summary.mesh)
    library.save(entry, replace)


def load(library: Library, name: str) -> tuple[Entry, list[Arrays]]:
    """A stored object with its mesh, and today's arrays for each of its views."""
    entry = library.load(name)
    shapes = tuple(view.shape for view in entry.views)
    entry = replace(entry, mesh=entry.mesh or mesh_for(entry.info, shapes, None))
    if _is_usable(Summary(entry.info, shapes, entry.features, entry.features_version)):
        return entry, by_view(entry.features, len(shapes))
    return entry, [build_arrays(view) for view in entry.views]


def current(library: Library, summary: Summary) -> Summary | None:
    """The object as it would be stored today, or None if its pictures turn out to be damaged.

    Its file stays as it is, since an earlier release may share the folder.
    """
    if _is_usable(summary):
        return replace(summary, mesh=summary.mesh or mesh_for(summary.info, summary.shapes, None))
    with suppress(ObjrecError):  # the library lists the damage among its problems
        entry, arrays = load(library, summary.info.name)
        return summary_of(entry.info, entry.views, arrays, entry.mesh)
    return None


def upgrade(library: Library, progress: Progress = iter) -> list[str]:
    """Store anew each object that has to be worked on whenever it is opened. Gives their names."""
    stale = [
        each.info.name
        for each in library.changes().loaded
        if not _is_usable(each) or (each.mesh is None and each.shapes[0].depth_map)
    ]
    for name in progress(stale):
        with library.locked():
            entry, arrays = load(library, name)
            store(
                library, summary_of(entry.info, entry.views, arrays, entry.mesh), entry.views, True
            )
    return stale


def _is_usable(summary: Summary) -> bool:
    fresh = summary.features_version == FEATURES_VERSION
    views = by_view(summary.features, len(summary.shapes))
    return fresh and all(is_well_formed(v) and Postings.fits(section(v, "points")) for v in views)
