"""Who may use the page: no other site, and beyond this machine only whoever has the token."""

from __future__ import annotations

import ipaddress
import secrets
import socket
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from aiohttp import web

from ..core import ObjrecError

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_SHORTEST_TOKEN = 16
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Access:
    names: frozenset[str]  # under which the page may be asked for, besides IP addresses
    token: str | None

    @classmethod
    def for_address(cls, host: str, names: Iterable[str] = (), token: str | None = None) -> Access:
        """The rules for a server that listens on `host`. A given token holds on loopback too."""
        if token is not None and len(token) < _SHORTEST_TOKEN:
            raise ObjrecError(f"The token is too short; use {_SHORTEST_TOKEN} characters or more.")
        known, address = {"localhost", *names}, _address(host)
        if host != "localhost" and not (address and address.is_loopback):
            machine = socket.gethostname()
            known |= {host, machine, f"{machine}.local"}
            token = token or secrets.token_urlsafe(18)
        return cls(frozenset(name.lower() for name in known), token)

    def guard(self, app: web.Application) -> None:
        @web.middleware
        async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
            self._check_host(request)
            _check_origin(request)
            welcome = self._check_token(request)
            return await handler(request) if welcome is None else welcome

        async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(_HEADERS)
            response.headers.setdefault("Cache-Control", "no-cache")

        app.middlewares.insert(0, check)
        app.on_response_prepare.append(add_headers)

    def _check_host(self, request: web.Request) -> None:
        """Another site can point its own name at this address, but it cannot be an address."""
        try:
            name = urlsplit("//" + request.headers.get("Host", "")).hostname or ""
        except ValueError:
            name = ""
        if name not in self.names and not _address(name):
            raise web.HTTPForbidden(
                text="This page is not served under that name. Use the IP address, or start "
                "objrec ui with --allow-host NAME."
            )

    def _check_token(self, request: web.Request) -> web.Response | None:
        """The reply that moves a token from the address bar into a cookie, if there is one."""
        if self.token is None:
            return None
        # Cookies ignore ports, and each node of a robot may have a page.
        cookie = "objrec_token_" + "".join(filter(str.isdigit, request.host.rpartition(":")[2]))
        given = request.query.get("token") or request.cookies.get(cookie, "")
        if not secrets.compare_digest(given.encode(errors="replace"), self.token.encode()):
            raise web.HTTPUnauthorized(
                text="This page needs its token. Open the address that objrec ui printed."
            )
        if request.path != "/" or "token" not in request.query:
            return None
        reply = web.Response(status=303, headers={"Location": "/"})
        reply.set_cookie(cookie, self.token, httponly=True, samesite="Lax")
        return reply


def _check_origin(request: web.Request) -> None:
    """Another site may link to the page, and do nothing else."""
    headers = request.headers
    own = [f"{scheme}://{headers['Host']}" for scheme in ("http", "https")]
    foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if headers.get("Origin", own[0]) not in own or (foreign and request.path != "/"):
        raise web.HTTPForbidden(text="Other sites may not use this page.")


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None
