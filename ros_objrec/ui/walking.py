"""One walk-around at a time, for as long as a browser keeps asking how it stands."""

from __future__ import annotations

import asyncio
import time
from threading import Event

from aiohttp import web

from ..core import ObjrecError
from ..core.api.records import Progress
from . import wire
from .backend import Backend, WalkOrder

_UNWATCHED = 15.0  # seconds after which a closed or sleeping browser's walk is given up


class Walking:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._order: WalkOrder | None = None
        self._step: wire.Json = {}
        self._watched = 0.0

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/walk", self._walk),
            web.get("/api/walk", self._progress),
            web.post("/api/walk/end", self._end),
        ]

    async def abandon(self, _: web.Application) -> None:
        if self._order:
            self._order.abandoned.set()

    async def _walk(self, request: web.Request) -> web.Response:
        """Replies when the walk has ended."""
        given = await wire.fields(request, "name", "at", name=str, at=list, replace=bool)
        if len(given["at"]) != 2:
            raise ObjrecError("at must be one point on the object: x and y in pixels.")
        if self._order:
            raise ObjrecError(f"A walk round {self._order.name!r} is under way; finish that first.")
        replace, (x, y) = given.get("replace", False), given["at"]
        order = WalkOrder(given["name"], (x, y), replace, self._note, Event(), Event())
        self._order, self._step, self._watched = order, {}, time.monotonic()
        return web.json_response(await asyncio.to_thread(self._run, order))

    def _run(self, order: WalkOrder) -> wire.Json:
        try:
            return wire.report(self._backend.learn_around(order))
        finally:
            self._order = None

    def _note(self, step: Progress) -> None:
        self._step = {
            "coverage": float(step.coverage),
            "lost": bool(step.lost),
            "outline": wire.points(step.outline),
            "message": step.message,
        }
        if (order := self._order) and time.monotonic() - self._watched > _UNWATCHED:
            order.abandoned.set()

    async def _progress(self, _: web.Request) -> web.Response:
        self._watched = time.monotonic()
        return web.json_response(self._step)

    async def _end(self, request: web.Request) -> web.Response:
        keep = (await wire.fields(request, "keep", keep=bool))["keep"]
        if order := self._order:
            (order.finished if keep else order.abandoned).set()
        return web.json_response({})
