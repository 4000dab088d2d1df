"""Puts the routes together, and serves them."""

import socket
import ssl
import time
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.types import Receive, Scope, Send

from halsted.errors import InputError
from halsted.library import Library
from halsted.station.web.cache import Cache
from halsted.station.web.gate import EVERY_ROLE, Call, Gate
from halsted.station.web.library_routes import add_progress, add_rating, add_results
from halsted.station.web.login_routes import add_files, add_login

_MOST_CONNECTIONS = 200


def add_common(gate: Gate, library: Library, cache: Cache, station: str | None) -> None:
    """All that a workstation serves. A station serves more."""
    add_files(gate)
    add_login(gate)
    add_results(gate, library, cache)
    add_progress(gate, library)
    add_rating(gate, library, cache)

    @gate.get("/api/site", EVERY_ROLE)
    def site(call: Call) -> dict[str, Any]:
        tasks = {name: dict(task, is_operation=task.is_operation) for name, task in library.tasks.items()}
        return {"user": call.user, "station": station, "tasks": tasks}


class Server(uvicorn.Server):
    def __init__(self, gate: Gate) -> None:
        app = gate.around(Starlette(routes=gate.routes))
        self.visited_s = time.monotonic()

        async def noting_visits(scope: Scope, receive: Receive, send: Send) -> None:
            self.visited_s = time.monotonic()
            await app(scope, receive, send)

        tls = _tls(gate) if gate.settings.uses_tls else None
        config = uvicorn.Config(
            noting_visits,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,  # an address may hold a participant's id
            proxy_headers=False,
            server_header=False,
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_keep_alive=30,
            timeout_graceful_shutdown=1,
        )
        config.load()
        config.ssl = tls
        super().__init__(config)

    def serve_on(self, port: socket.socket) -> None:
        port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or else each answer waits 40 ms
        self.run([port])


def _tls(gate: Gate) -> ssl.SSLContext:
    settings = gate.settings
    if not (certificate := settings.certificate_file):
        from halsted.station.web.certificate import own_certificate

        certificate = own_certificate(gate.accounts.folder, settings)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, settings.key_file, password="")
    except OSError as error:
        raise InputError(
            f"{certificate.name} and its key must be readable PEM, with no password: {error.strerror}."
        ) from None
    return context
