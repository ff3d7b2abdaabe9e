"""The taught objects: their list, pictures and look-alikes, and forgetting."""

from __future__ import annotations

import asyncio
from functools import lru_cache

from aiohttp import web

from ..core.io.plain_values import alternative_records
from . import wire
from .backend import Backend

# The page puts the library's version into these addresses.
_KEEP = {"Cache-Control": "private, max-age=86400, immutable"}


class LibraryRoutes:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._look_alikes_in = lru_cache(maxsize=4096)(  # each costs a search
            lambda version, name: alternative_records(backend.look_alikes(name))
        )

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/objects", self._objects),
            web.get("/api/thumbnail", self._thumbnail),
            web.get("/api/look_alikes", self._look_alikes),
            web.post("/api/forget", self._forget),
        ]

    async def _objects(self, _: web.Request) -> web.Response:
        objects = await asyncio.to_thread(self._backend.objects)
        return web.json_response([wire.object_info(info) for info in objects])

    async def _thumbnail(self, request: web.Request) -> web.Response:
        jpeg = await asyncio.to_thread(self._backend.thumbnail, request.query.get("name", ""))
        headers = _KEEP if request.query.get("version") else None
        return web.Response(body=jpeg, content_type="image/jpeg", headers=headers)

    async def _look_alikes(self, request: web.Request) -> web.Response:
        version, name = self._backend.status().library_version, request.query.get("name", "")
        return web.json_response(await asyncio.to_thread(self._look_alikes_in, version, name))

    async def _forget(self, request: web.Request) -> web.Response:
        given = await wire.fields(request, "name", name=str)
        await asyncio.to_thread(self._backend.forget, given["name"])
        return web.json_response({})
