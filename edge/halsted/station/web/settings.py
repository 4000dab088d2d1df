"""The `[web]` table of the station file."""

import socket
from ipaddress import IPv4Address
from typing import Self

from pydantic import Field, IPvAnyAddress, model_validator

from halsted.settings import LocalPath, Settings


class WebSettings(Settings):
    host: IPvAnyAddress = IPv4Address("127.0.0.1")
    port: int = Field(default=8800, ge=1, le=65535)
    names: tuple[str, ...] = ()  # by which browsers reach it, besides its addresses and its host name
    certificate_file: LocalPath | None = None
    key_file: LocalPath | None = None  # unless the key is in the certificate's file

    @model_validator(mode="after")
    def _key_has_a_certificate(self) -> Self:
        if self.key_file and not self.certificate_file:
            raise ValueError("add the key 'certificate_file', to go with 'key_file'")
        return self

    @property
    def uses_tls(self) -> bool:
        return bool(self.certificate_file) or not self.host.is_loopback

    @property
    def all_names(self) -> list[str]:
        own = [] if self.host.is_loopback else [_mdns_name(), socket.gethostname()]
        return list(dict.fromkeys(name.lower() for name in (*self.names, *own, "localhost")))

    @property
    def url(self) -> str:
        address = f"[{self.host}]" if self.host.version == 6 else self.host
        host = self.all_names[0] if self.host.is_unspecified else address
        return f"{'https' if self.uses_tls else 'http'}://{host}:{self.port}"

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if self.host.version == 6 else socket.AF_INET
        both = self.host.version == 6 and self.host.is_unspecified
        return socket.create_server((str(self.host), self.port), family=family, dualstack_ipv6=both)


def on_a_free_port() -> WebSettings:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return WebSettings(port=probe.getsockname()[1])


def _mdns_name() -> str:
    return f"{socket.gethostname().partition('.')[0]}.local"
