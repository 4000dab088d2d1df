"""The page's own files, logging in and out, and accounts."""

import math
import threading
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, RedirectResponse, Response

from halsted.errors import InputError
from halsted.settings import Name, Settings
from halsted.station.web import STATIC
from halsted.station.web.accounts import Role, User
from halsted.station.web.attempts import Attempts
from halsted.station.web.gate import ADMINS, EVERY_ROLE, PUBLIC, Call, Gate, as_json

_FOR_LOGIN = {"login.js", "style.css", "icon.svg"}


class _Login(Settings):
    name: str
    password: str


class _NewPassword(Settings):
    old: str
    new: str


class _Account(Settings):
    name: Name
    role: Role | None = None


def add_files(gate: Gate) -> None:
    def serve(path: str, file: Path, *, public: bool) -> None:
        gate.get(path, PUBLIC if public else EVERY_ROLE)(lambda call: FileResponse(file))

    serve("/", STATIC / "index.html", public=False)
    serve("/login", STATIC / "login.html", public=True)
    for file in sorted(STATIC.iterdir()):
        if file.suffix != ".html":
            serve(f"/static/{file.name}", file, public=file.name in _FOR_LOGIN)


def add_login(gate: Gate) -> None:
    accounts, attempts = gate.accounts, Attempts()
    one_at_a_time = threading.Lock()  # each check takes 16 MB and a core

    def checked(call: Call, name: str, password: str) -> str:
        who = call.request.client.host if call.request.client else "", name.strip().lower()
        with one_at_a_time:
            if wait_s := attempts.begin(*who):
                raise HTTPException(429, f"Too many attempts. Try again in {math.ceil(wait_s / 60)} min.")
            if not (token := accounts.log_in(name, password)):
                raise HTTPException(403, "The name or the password is wrong.")
            attempts.succeed(*who)
        return token

    @gate.post("/api/login", PUBLIC)
    def log_in(call: Call) -> Response:
        login = call.parse(_Login)
        return gate.admit(as_json({}), checked(call, login.name, login.password))

    @gate.get("/enter", PUBLIC)
    def follow_link(call: Call) -> Response:
        token = accounts.follow_link(call["key"]) if gate.settings.host.is_loopback else None
        return gate.admit(RedirectResponse("/", 303), token) if token else RedirectResponse("/login", 303)

    @gate.post("/api/logout", EVERY_ROLE)
    def log_out(call: Call) -> None:
        accounts.log_out(call.token)

    @gate.post("/api/password", EVERY_ROLE)
    def change_password(call: Call) -> Response:
        change = call.parse(_NewPassword)
        checked(call, call.user.name, change.old)
        accounts.set_password(call.user.name, password=change.new)
        return gate.admit(as_json({}), checked(call, call.user.name, change.new))

    @gate.get("/api/accounts", ADMINS)
    def users(call: Call) -> list[User]:
        return accounts.users()

    @gate.post("/api/accounts", ADMINS)
    def give_password(call: Call) -> dict[str, str]:
        account = _someone_else(call)
        if account.role and any(user.name == account.name.lower() for user in accounts.users()):
            raise InputError(f"There is an account {account.name} already.")
        return {"password": accounts.set_password(account.name, account.role)}

    @gate.post("/api/accounts/remove", ADMINS)
    def remove(call: Call) -> None:
        accounts.remove(_someone_else(call).name.lower())


def _someone_else(call: Call) -> _Account:
    """So that one admin always remains."""
    account = call.parse(_Account)
    if account.name.lower() == call.user.name:
        raise InputError("That is your own account. Ask another admin.")
    return account
