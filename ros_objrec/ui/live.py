"""The live picture. A browser asks for each frame, so a slow one only sees fewer of them."""

from __future__ import annotations

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache

from aiohttp import web

from ..core import ObjrecError
from . import wire
from .backend import Backend, Sight

_SIDE = 1280  # pixels
_LONGEST_WAIT, _POLL = 0.5, 0.015  # seconds; the status goes out even without a new frame
_EXPLANATION_AGE = 3.0  # seconds; each costs a search, however many browsers ask


class Live:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._painter = ThreadPoolExecutor(1, "live")  # never behind a long lesson
        self._explaining = asyncio.Lock()
        self._explanation, self._explained = "", -_EXPLANATION_AGE

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/live", self._next), web.get("/api/why", self._why)]

    async def _next(self, request: web.Request) -> web.Response:
        """The status, and the newest frame unless the browser has that one."""
        seen, end = request.query.get("after"), time.monotonic() + _LONGEST_WAIT

        def is_new(sight: Sight | None) -> bool:
            return sight is not None and str(sight.number) != seen

        while not is_new(sight := self._backend.latest()) and time.monotonic() < end:
            await asyncio.sleep(_POLL)
        reply = {"title": self._backend.title, **asdict(self._backend.status())}
        reply["has_camera"] = sight is not None
        if is_new(sight):
            loop = asyncio.get_running_loop()
            reply["frame"] = await loop.run_in_executor(self._painter, _frame, sight)
        return web.json_response(reply)

    async def _why(self, _: web.Request) -> web.Response:
        async with self._explaining:
            if time.monotonic() - self._explained > _EXPLANATION_AGE:
                self._explanation = ""
                with suppress(ObjrecError):  # the status names what is wrong with the camera
                    self._explanation = await asyncio.to_thread(self._backend.explain)
                self._explained = time.monotonic()
        return web.json_response({"why": self._explanation})


@lru_cache(maxsize=1)  # browsers share the work
def _frame(sight: Sight) -> wire.Json:
    return {
        **wire.shot(sight.shot, _SIDE),
        "number": sight.number,
        "found": [wire.detection(each, sight.shot.camera) for each in sight.found],
    }
