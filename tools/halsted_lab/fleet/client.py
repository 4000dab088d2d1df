"""A login on one station's HTTPS interface. It follows no redirection, and believes no stated length."""

import http.client
import json
import select
import socket
import ssl
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel, TypeAdapter, ValidationError

from halsted import terminal
from halsted.errors import HalstedError
from halsted_lab.fleet.settings import Address

AT_ONCE = 8
CONNECT_WITHIN_S = 10
ANSWER_WITHIN_S = 600  # a Pi may have to read a long video, or finish scoring
SILENT_FOR_S = 120  # in the middle of a file, or while the first visit starts the station's server
MAX_ANSWER_BYTES = 16 << 20
_BLOCK_BYTES = 1 << 18

T = TypeVar("T")
S = TypeVar("S")


class Unreachable(HalstedError):
    pass


class _Site(BaseModel):
    station: str | None


class _Refusal(BaseModel):
    error: str


def printable(text: str) -> str:
    """A station's words, fit for a terminal."""
    return terminal.printable(text[:500])


def described(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return printable(str(error))


class Client:
    def __init__(self, address: Address) -> None:
        try:
            self._tls = ssl.create_default_context(cafile=address.certificate_file)
        except OSError as error:
            raise HalstedError(f"{address.certificate_file} cannot be used: {error.strerror}.") from None
        host = (address.url.host or "").strip("[]")
        self.connection = http.client.HTTPSConnection(host, address.url.port or 443, context=self._tls)
        self._cookie = ""

    def get(self, form: type[T], path: str, **query: str) -> T:
        return self._ask(form, "GET", f"{path}?{urlencode(query)}", None)

    def post(self, form: type[T], path: str, body: bytes | dict[str, Any], **query: str) -> T:
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self._ask(form, "POST", f"{path}?{urlencode(query)}", content)

    def blocks(self, path: str, first_byte: int, size_bytes: int, **query: str) -> Iterator[bytes]:
        """The rest of a file of that size, and never more."""
        wanted = {"Range": f"bytes={first_byte}-{size_bytes - 1}"}
        with self._answer("GET", f"{path}?{urlencode(query)}", None, wanted, SILENT_FOR_S) as answer:
            while first_byte < size_bytes:
                if not (block := answer.read1(min(_BLOCK_BYTES, size_bytes - first_byte))):
                    raise HalstedError("A file was cut short. The next run goes on from there.")
                first_byte += len(block)
                yield block
            answer.read(1)  # lets the connection be used again

    def _ask(self, form: type[T], method: str, target: str, body: bytes | None) -> T:
        with self._answer(method, target, body, {}, ANSWER_WITHIN_S) as answer:
            content = answer.read(MAX_ANSWER_BYTES + 1)
        if len(content) > MAX_ANSWER_BYTES:
            raise HalstedError(f"The station's answer is over the limit of {MAX_ANSWER_BYTES >> 20} MB.")
        try:
            return TypeAdapter(form).validate_json(content)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise HalstedError(
                printable(f"The station's answer is refused: {where:.200}: {first['msg']}.")
            ) from None

    @contextmanager
    def _answer(
        self, method: str, target: str, body: bytes | None, headers: dict[str, str], within_s: float
    ) -> Iterator[http.client.HTTPResponse]:
        answer = None
        try:
            answer = self._send(method, target, body, headers, within_s)
            self._cookie = answer.headers.get("Set-Cookie", self._cookie).partition(";")[0]
            if answer.status != (206 if "Range" in headers else 200):
                reason = f"The station answered with the status {answer.status}."
                with suppress(ValidationError):
                    reason = _Refusal.model_validate_json(answer.read(4096)).error
                raise HalstedError(printable(reason))
            yield answer
        except ssl.SSLCertVerificationError as error:
            raise HalstedError(
                f"Its certificate is not trusted ({error.verify_message}). See `url` and `certificate_file`."
            ) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Unreachable(f"It cannot be reached: {described(error)}") from None
        finally:
            if not (answer and answer.isclosed()):
                self.connection.close()

    def _send(
        self, method: str, target: str, body: bytes | None, headers: dict[str, str], within_s: float
    ) -> http.client.HTTPResponse:
        sock = self.connection.sock
        if sock is None or select.select([sock], [], [], 0)[0]:  # the station closes one that is idle
            self._connect()
        self.connection.sock.settimeout(within_s)
        self.connection.request(method, target, body, {"X-Halsted": "1", "Cookie": self._cookie} | headers)
        return self.connection.getresponse()

    def _connect(self) -> None:
        """A station that is off is given up on sooner than one whose server is starting."""
        self.connection.close()
        host, port = self.connection.host, self.connection.port
        with socket.create_connection((host, port), CONNECT_WITHIN_S) as plain:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            plain.settimeout(SILENT_FOR_S)
            self.connection.sock = self._tls.wrap_socket(plain, server_hostname=host)


@contextmanager
def logged_in(name: str, address: Address) -> Iterator[Client]:
    client = Client(address)
    try:
        password = address.password_file.read_text().strip()
    except UnicodeDecodeError:
        raise HalstedError(f"{address.password_file} is not text.") from None
    try:
        client.post(object, "/api/login", {"name": address.username, "password": password})
        if (found := client.get(_Site, "/api/site").station) != name:
            raise HalstedError(f"The station at {address.url} is {found!r:.80}, not {name}.")
        yield client
        with suppress(HalstedError):
            client.post(object, "/api/logout", {})
    finally:
        client.connection.close()


def each_station(job: Callable[[S], T], stations: Iterable[S]) -> list[T]:
    """Several at a time. These threads are daemons, so Ctrl-C does not wait for a download."""
    with ThreadPool(AT_ONCE) as pool:
        return pool.map(job, stations, chunksize=1)
