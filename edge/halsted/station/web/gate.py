"""What every request passes through. A route cannot be made without saying who may use it."""

import json
import logging
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from halsted.errors import HalstedError
from halsted.settings import explain
from halsted.station.web.accounts import SESSION_S, Accounts, Role, User
from halsted.station.web.settings import WebSettings

log = logging.getLogger(__name__)

ADMINS: tuple[Role, ...] = ("admin",)
OPERATORS: tuple[Role, ...] = ("operator", "admin")
RATERS: tuple[Role, ...] = ("rater", "admin")
EVERY_ROLE: tuple[Role, ...] = ("operator", "rater", "admin")
PUBLIC = None

_MOST_BYTES = 4096
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "media-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # tablets are shared
}

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Call:
    request: Request
    body: bytes
    token: str
    logged_in: User | None

    @property
    def user(self) -> User:
        assert self.logged_in, "only public routes have no user"
        return self.logged_in

    def __getitem__(self, name: str) -> str:
        """From the path or the query; empty if it is in neither."""
        return str(self.request.path_params.get(name) or self.request.query_params.get(name, ""))

    def query(self, model: type[M]) -> M:
        return model.model_validate(dict(self.request.query_params))

    def parse(self, model: type[M]) -> M:
        return model.model_validate_json(self.body or b"{}")


Handler = Callable[[Call], Any]


class Gate:
    def __init__(self, accounts: Accounts, settings: WebSettings) -> None:
        self.accounts = accounts
        self.settings = settings
        self.routes: list[Route] = []
        self._names = settings.all_names
        self._cookie = f"halsted-{settings.port}"  # browsers share cookies between a host's ports

    def get(self, path: str, roles: Collection[Role] | None) -> Callable[[Handler], None]:
        return lambda handler: self._add("GET", path, roles, handler, 0)

    def post(
        self, path: str, roles: Collection[Role] | None, most_bytes: int = _MOST_BYTES
    ) -> Callable[[Handler], None]:
        return lambda handler: self._add("POST", path, roles, handler, most_bytes)

    def admit(self, response: Response, token: str) -> Response:
        secure = self.settings.uses_tls
        response.set_cookie(self._cookie, token, SESSION_S, secure=secure, httponly=True, samesite="strict")
        return response

    def around(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            async def send_with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    MutableHeaders(scope=message).update(_HEADERS)
                await send(message)

            await (self._refuse_stranger(Request(scope)) or app)(scope, receive, send_with_headers)

        return guarded

    def _refuse_stranger(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if not self._answers_to(re.sub(r":\d+$", "", host)):
            return refusal(421, "The station does not know itself by this name. Add it to `names` in [web].")
        own = f"{request.scope['scheme']}://{host}"
        # Another site cannot set a header without asking first, and the answer is never yes.
        is_own = "x-halsted" in request.headers and request.headers.get("origin", own) == own
        if request.method not in ("GET", "HEAD") and not is_own:
            return refusal(403, "Only the station's own page may change anything.")
        return None

    def _answers_to(self, name: str) -> bool:
        """Any address will do: it takes a name to point another site's page at the station."""
        with suppress(ValueError):
            return bool(ip_address(name.strip("[]")))
        return name in self._names

    def _add(
        self, method: str, path: str, roles: Collection[Role] | None, handler: Handler, most_bytes: int
    ) -> None:
        async def endpoint(request: Request) -> Response:
            try:
                token = request.cookies.get(self._cookie, "")
                user = self.accounts.user_of(token)
                if roles is not PUBLIC and not user:
                    return RedirectResponse("/login", 303) if path == "/" else refusal(401, "Log in first.")
                if roles is not PUBLIC and user and user.role not in roles:
                    return refusal(403, f"This is for the role {' or '.join(roles)}.")
                call = Call(request, await _body(request, most_bytes), token, user)
                answer = await run_in_threadpool(handler, call)
                return answer if isinstance(answer, Response) else as_json(answer)
            except HTTPException as error:
                return refusal(error.status_code, error.detail)
            except ValidationError as error:
                return refusal(400, explain(error))
            except (HalstedError, ClientDisconnect) as error:
                return refusal(400, str(error))
            except OSError as error:
                return refusal(503, f"The disk refused: {error.strerror}.")
            except Exception:
                log.exception("The page failed at %s", path)
                return refusal(500, "The station failed; see its log.")

        self.routes.append(Route(path, endpoint, methods=[method]))


def as_json(answer: object) -> Response:
    return Response(to_json(answer, by_alias=True, inf_nan_mode="null"), media_type="application/json")


def refusal(status: int, reason: str) -> Response:
    return Response(json.dumps({"error": reason}), status, media_type="application/json")


async def _body(request: Request, most_bytes: int) -> bytes:
    too_large = HTTPException(413, f"That is too large. The limit is {most_bytes:,} bytes.")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_bytes:
            raise too_large
    return bytes(body)
