"""The web server: its routes, its errors and its end."""

from __future__ import annotations

import asyncio
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from aiohttp import web

from ..core import ObjrecError
from ..core.api import ending
from .access import Access, Handler
from .backend import Backend, in_words
from .library import LibraryRoutes
from .live import Live
from .teaching import Teaching
from .walking import Walking

_STATIC = Path(__file__).with_name("static")
# By hand, since a machine's own table may call JavaScript plain text, which browsers refuse.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_GRACE = 2.0  # seconds that replies get at the end; a stalled browser would take a minute
_EVERYWHERE = ("0.0.0.0", "::", "")


def make_app(backend: Backend, access: Access) -> web.Application:
    app, walking = web.Application(middlewares=[_refusals]), Walking(backend)
    access.guard(app)
    for part in (Live(backend), LibraryRoutes(backend), Teaching(backend), walking):
        app.add_routes(part.routes())
    # Not add_static, which refuses the links that `colcon build --symlink-install` makes.
    app.add_routes(_page_file(path) for path in _STATIC.iterdir() if path.suffix in _TYPES)
    app.on_shutdown.append(walking.abandon)
    return app


async def serve(
    backend: Backend, access: Access, host: str, port: int, announce: Callable[[str], None]
) -> None:
    """Serves until SIGINT or SIGTERM. `announce` gets the page's address once it is up."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    runner = web.AppRunner(make_app(backend, access), access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise ObjrecError(
                f"The page cannot listen on {host}, port {port} ({error.strerror}); "
                "give another --host or --port."
            ) from None
        announce(_address(host, runner.addresses[0][1], access.token))
        await stop.wait()
    finally:
        with suppress(asyncio.TimeoutError):  # a lesson under way still ends, on its thread
            await asyncio.wait_for(runner.cleanup(), _GRACE)
        ending.announce()


def _address(host: str, port: int, token: str | None) -> str:
    host = socket.gethostname() if host in _EVERYWHERE else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}/" + (f"?{urlencode({'token': token})}" if token else "")


def _page_file(path: Path) -> web.RouteDef:
    async def send(_: web.Request) -> web.Response:
        kind = _TYPES[path.suffix]
        return web.Response(body=path.read_bytes(), content_type=kind, charset="utf-8")

    return web.get("/" + path.name.removesuffix("index.html"), send)


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException:
        raise
    except Exception as error:
        text = in_words(error).encode(errors="replace").decode()
        return web.Response(status=422 if isinstance(error, ObjrecError) else 500, text=text)
