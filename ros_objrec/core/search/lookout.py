"""When and where a stream is searched for objects that no track accounts for."""

from __future__ import annotations

from collections.abc import Collection

from ..catalog import Catalog
from .change import Backdrop
from .finding import Search

SEARCH_EVERY = 5  # frames, while everything that is tracked is where it was expected
# Frames after which even the unchanged is searched again, as a hard view may need several tries.
RENEW_TRACKING, RENEW_IDLE = 30, 15
MOSTLY = 0.7  # of a frame; if more has changed, the rest is searched too


class Lookout:
    def __init__(self) -> None:
        self._backdrop: Backdrop | None = None
        self._wanted: tuple[Catalog, Collection[str] | None] | None = None
        self._age = self._waited = 0  # frames since the last full search, and since any
        self._hurried = SEARCH_EVERY  # and since a thorough one

    def watch(self, search: Search, troubled_for: int, threads: int) -> None:
        """Search this frame as far as it needs, after the tracks have been followed.

        `troubled_for` counts the frames since a track last held, if one is in doubt.
        """
        self._age, self._waited, self._hurried = self._age + 1, self._waited + 1, self._hurried + 1
        wanted = (search.catalog, None if search.names is None else set(search.names))
        if troubled_for == 1 or wanted != self._wanted:
            self._backdrop = None
        if search.found and not troubled_for and self._waited < SEARCH_EVERY:
            return
        search.scene.pyramid.limit(None)
        self._waited, self._wanted, known, region = 0, wanted, len(search.found), None
        if self._backdrop and self._age < (RENEW_TRACKING if known else RENEW_IDLE):
            region = self._backdrop.changed(search.scene, search.found)
            if region is None:
                return
        if region is None or region.mask.mean() > MOSTLY:
            region, self._backdrop, self._age = None, Backdrop(search.scene), 0
        # A second look can take several frames' time, so not every frame gets it.
        thorough = self._hurried >= SEARCH_EVERY
        self._hurried = 0 if thorough else self._hurried
        search.everywhere(threads, region, thorough)
        if len(search.found) > known:  # the time may have run out before all were found
            self._backdrop = None
