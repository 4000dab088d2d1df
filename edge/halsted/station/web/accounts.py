"""Who may log in, and who has. It is all in one file, so that a login outlives a power cut."""

import hashlib
import secrets
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from halsted.durable import locked, make_folder, write_file
from halsted.errors import InputError
from halsted.names import checked_name

Role = Literal["operator", "rater", "admin"]

FIRST_ACCOUNT = "admin"
SESSION_S = 16 * 3600  # longer than a day in theatre
SHORTEST_PASSWORD = 10
_MOST_SESSIONS = 20
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that is mistaken for another


@dataclass(frozen=True)
class User:
    name: str
    role: Role


class _Account(BaseModel):
    role: Role
    salt: str
    digest: str
    # Each token's hash, and when it was made.
    sessions: dict[str, float] = {}
    links: dict[str, float] = {}


class _File(BaseModel):
    format: Literal[1] = 1
    accounts: dict[str, _Account] = {}


class Accounts:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "web"
        self.first_password = self.folder / "first-password"
        self._path = self.folder / "accounts.json"
        self._unsaved: dict[str, dict[str, float]] = defaultdict(dict)  # sessions, by the account's salt
        make_folder(self.folder)

    def users(self) -> list[User]:
        return [User(name, account.role) for name, account in sorted(self._read().accounts.items())]

    def set_password(self, name: str, role: Role | None = None, password: str | None = None) -> str:
        """Makes the account if it is new, and logs it out everywhere. The default password is random."""
        name = checked_name(name).lower()
        password = _random_password() if password is None else password
        if len(password) < SHORTEST_PASSWORD:
            raise InputError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
        salt = secrets.token_hex(16)
        digest = _stretch(password, salt)
        with self._changing() as accounts:
            if not (role := role or (accounts[name].role if name in accounts else None)):
                raise InputError(f"There is no account {name}. Give it a role, to make it.")
            accounts[name] = _Account(role=role, salt=salt, digest=digest)
        self._forget_first_password(name)
        return password

    def remove(self, name: str) -> None:
        with self._changing() as accounts:
            accounts.pop(name, None)
        self._forget_first_password(name)

    def log_in(self, name: str, password: str) -> str | None:
        """A session's token. An unknown name takes as long to refuse as a wrong password."""
        name = name.strip().lower()
        known = self._read().accounts.get(name)
        digest = _stretch(password, known.salt if known else "")
        if not (known and secrets.compare_digest(digest, known.digest)):
            return None
        try:
            with self._changing() as accounts:
                if name not in accounts or accounts[name].salt != known.salt:  # changed meanwhile
                    return None
                self._forget_first_password(name)
                return _new_token(accounts[name].sessions)
        except OSError:  # a full disk must not shut out the admin who has come to clear it
            return _new_token(self._unsaved[known.salt])

    def log_out(self, token: str) -> None:
        with self._changing() as accounts:
            for account in accounts.values():
                for sessions in (account.sessions, self._unsaved[account.salt]):
                    sessions.pop(_hash(token), None)

    def user_of(self, token: str) -> User | None:
        for name, account in self._read().accounts.items():
            if _holds(account.sessions | self._unsaved[account.salt], token):
                return User(name, account.role)
        return None

    def link(self, url: str, name: str, role: Role = "admin") -> str:
        """An address that logs in to a new account. For whoever started a page on their own machine."""
        self.set_password(name, role)
        with self._changing() as accounts:
            return f"{url}/enter?key={_new_token(accounts[name.lower()].links)}"

    def follow_link(self, key: str) -> str | None:
        """A session's token."""
        with self._changing() as accounts:
            return next(
                (_new_token(one.sessions) for one in accounts.values() if _holds(one.links, key)), None
            )

    def _forget_first_password(self, name: str) -> None:
        if name == FIRST_ACCOUNT:
            self.first_password.unlink(missing_ok=True)

    def _read(self) -> _File:
        try:
            return _File.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return _File()
        except ValidationError:
            raise InputError(
                "web/accounts.json is damaged. Delete it, and make the accounts again."
            ) from None

    @contextmanager
    def _changing(self) -> Iterator[dict[str, _Account]]:
        with locked(self.folder):
            file = self._read()
            before = file.model_dump_json(indent=1)
            yield file.accounts
            if (after := file.model_dump_json(indent=1)) != before:
                write_file(self._path, after.encode())


def _random_password() -> str:
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(4))


def _stretch(password: str, salt: str) -> str:
    # Of OWASP's equally strong settings, the one that takes 16 MB.
    return hashlib.scrypt(password.encode(), salt=salt.encode(), n=2**14, r=8, p=5).hex()


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _new_token(tokens: dict[str, float]) -> str:
    for oldest in list(tokens)[: 1 - _MOST_SESSIONS]:
        del tokens[oldest]
    token = secrets.token_urlsafe(32)
    tokens[_hash(token)] = time.time()
    return token


def _holds(tokens: dict[str, float], token: str) -> bool:
    made_s = tokens.get(_hash(token))
    return made_s is not None and abs(time.time() - made_s) < SESSION_S  # a Pi's clock may jump either way
