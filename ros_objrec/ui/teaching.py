"""Teaching from a frozen frame, an uploaded picture or scan, or a near match."""

from __future__ import annotations

import asyncio
import io
import re
import secrets
import tempfile
from pathlib import Path
from typing import IO, Any

from aiohttp import web

from ..core import ObjrecError
from ..core.io.images import MAX_FILE_BYTES, decode_image
from ..core.teaching.solids import scans
from . import wire
from .backend import Backend, Shot, Sight
from .preview import preview, white_margins

_STILLS = 4  # kept at once, for all browsers together; a photo may take 400 MB
_SIDE = 1600  # pixels
_MARKS = {"at": list, "corners": list, "margins": str}


class Teaching:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._stills: dict[str, Shot] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/freeze", self._freeze),
            web.post("/api/picture", self._upload),
            web.post("/api/stills/{still}/mark", self._mark),
            web.post("/api/stills/{still}/learn", self._learn),
            web.post("/api/scan", self._learn_scan),
            web.post("/api/accept", self._accept),
        ]

    async def _freeze(self, _: web.Request) -> web.Response:
        return web.json_response(await self._keep(self._sight().shot))

    async def _upload(self, request: web.Request) -> web.Response:
        source, data = request.query.get("file", "The picture"), io.BytesIO()
        await _receive(request, data, source, MAX_FILE_BYTES)
        image = await asyncio.to_thread(decode_image, data.getvalue(), source)
        trimmed = await asyncio.to_thread(white_margins, image)
        still = await self._keep(Shot(image, file=data.getvalue()))
        return web.json_response({**still, "trimmed": trimmed})

    async def _mark(self, request: web.Request) -> web.Response:
        shot, marks = self._still(request), await wire.fields(request, **_MARKS)
        return web.json_response(await asyncio.to_thread(preview, shot, **marks))

    async def _learn(self, request: web.Request) -> web.Response:
        options = await wire.fields(
            request,
            "name",
            **_MARKS,
            **dict.fromkeys(("name", "face"), str),
            **dict.fromkeys(("width", "thickness", "diameter"), float),
            **dict.fromkeys(("replace", "add_view"), bool),
        )
        name = options.pop("name")
        return await _reported(self._backend.learn, name, self._still(request), **options)

    async def _learn_scan(self, request: web.Request) -> web.Response:
        query = request.query
        source = query.get("file", "The scan")
        if (suffix := Path(source).suffix.lower()) not in scans.SUFFIXES:
            raise ObjrecError(f"{source} is no GLB, OBJ or PLY file; export the scan as GLB.")
        # In a folder of its own, so that the files which a scan names are not looked for among
        # other people's.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"scan{suffix}")
            with path.open("wb") as file:
                await _receive(request, file, source, scans.MAX_BYTES)
            name, unit = query.get("name", ""), query.get("unit", "m")
            try:
                return await _reported(
                    self._backend.learn_mesh, name, path, unit, query.get("replace") == "true"
                )
            except ObjrecError as error:  # it names this copy, or the node's
                words = re.sub(rf"\S*/scan\{suffix}", lambda _: source, str(error))
                raise ObjrecError(words) from None

    async def _accept(self, request: web.Request) -> web.Response:
        """Adds the print of a near match to its object."""
        given = await wire.fields(request, "name", "track", name=str, track=float)
        sight, wanted = self._sight(), (given["name"], given["track"])
        near = [each for each in sight.found if each.near and (each.name, each.track_id) == wanted]
        if not near:
            raise ObjrecError("That near match is no longer in view; show it again.")
        if near[1:]:  # without tracking, nothing tells which was meant
            raise ObjrecError(f"Several things resemble {wanted[0]!r}; show only the right one.")
        found = near[0]
        # Its corners are better than any that are snapped to edges.
        marks = {"corners": found.corners, "margins": "keep", "face": found.face}
        return await _reported(self._backend.learn, found.name, sight.shot, add_view=True, **marks)

    def _sight(self) -> Sight:
        if (sight := self._backend.latest()) is None:
            raise ObjrecError(f"The camera gives no picture. {self._backend.status().message}")
        return sight

    async def _keep(self, shot: Shot) -> wire.Json:
        key = secrets.token_hex(8)
        self._stills = dict([*self._stills.items(), (key, shot)][-_STILLS:])
        return {"id": key, **await asyncio.to_thread(wire.shot, shot, _SIDE)}

    def _still(self, request: web.Request) -> Shot:
        if (shot := self._stills.get(request.match_info["still"])) is None:
            raise ObjrecError("That picture is no longer kept; freeze it or drop it in again.")
        return shot


async def _reported(learn: Any, *arguments: Any, **options: Any) -> web.Response:
    report = await asyncio.to_thread(lambda: wire.report(learn(*arguments, **options)))
    return web.json_response(report)


async def _receive(request: web.Request, into: IO[bytes], source: str, most: int) -> None:
    """The request's body. One that says it is too long is refused before it is read."""
    too_long = ObjrecError(f"{source} is over {most // 10**6} MB; save a smaller copy.")
    if (request.content_length or 0) > most:
        raise too_long
    async for chunk in request.content.iter_any():
        into.write(chunk)
        if into.tell() > most:
            raise too_long
