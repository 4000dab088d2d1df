"""The connection to the MQTT broker.

Each connection has a paho client of its own. One that reconnects sends again whatever was not acknowledged,
which may by then be an old status or an erased result.
"""

import logging
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from halsted.errors import InputError
from halsted.station.mqtt.settings import MqttSettings

log = logging.getLogger(__name__)
# paho logs that as an error after every orderly disconnection.
log.getChild("paho").addFilter(lambda record: "Client is not connected" not in str(record.msg))

KEEPALIVE_S = 20
FIRST_RETRY_S = 0.25
LONGEST_RETRY_S = 10.0
MAX_PACKET_BYTES = 1 << 20  # paho holds a whole packet in memory, and one may have 256 MB
MAX_QUEUED = 100  # paho's own queue has no limit

Receipt = tuple[int, int]  # the connection's number, and paho's for the message


def new_client(settings: MqttSettings, client_id: str, **options: Any) -> mqtt.Client:
    protocol = mqtt.MQTTv5 if settings.protocol == "5" else mqtt.MQTTv311
    client = mqtt.Client(
        CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False, **options
    )
    # An exception in a callback would end the network thread, while the client still looked connected.
    client.suppress_exceptions = True
    client.enable_logger(log.getChild("paho"))
    try:
        if settings.uses_tls:
            context = ssl.create_default_context(cafile=settings.ca_file)
            if settings.certificate_file:  # without a password, OpenSSL would ask for one on the terminal
                context.load_cert_chain(settings.certificate_file, settings.key_file, password="")
            client.tls_set_context(context)
        if settings.username:
            password = settings.password_file.read_text().strip() if settings.password_file else None
            client.username_pw_set(settings.username, password)
    except (OSError, ValueError) as error:
        cause = error if isinstance(error, OSError) else "it is not text"  # that error quotes the password
        raise InputError(f"mqtt: a certificate, key or password file cannot be used: {cause}") from None
    return client


def why_unreachable(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"is not trusted ({error.verify_message}). Check its certificate, and the date at both ends"
    return f"cannot be reached ({getattr(error, 'strerror', None) or error})"


class Broker:
    """Publishes under `halsted/<station>/`, and reconnects for ever. Callbacks run on paho's thread."""

    def __init__(self, settings: MqttSettings, station: str) -> None:
        self.settings = settings
        self.problem: str | None = None
        self.connections = 0
        self.on_connect: list[Callable[[], None]] = []
        self.on_acknowledged: Callable[[Receipt, bool], None] = lambda receipt, accepted: None
        self._station = station
        self._prefix = f"halsted/{station}/"
        self._callbacks: dict[str, Callable[[mqtt.MQTTMessage], None]] = {}
        self._link: tuple[int, mqtt.Client] | None = None
        self._in_flight = 20
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="broker", daemon=True)
        new_client(settings, "")  # a missing file is a mistake in the settings, and no outage

    @property
    def connected(self) -> bool:
        return self._link is not None

    def subscribe(self, topic: str, callback: Callable[[mqtt.MQTTMessage], None]) -> None:
        """Call it before `open`."""
        self._callbacks[self._prefix + topic] = callback

    def open(self) -> None:
        self._thread.start()

    def publish(
        self,
        topic: str,
        payload: bytes,
        *,
        qos: int = 1,
        retain: bool = False,
        properties: Properties | None = None,
    ) -> Receipt | None:
        """None if it was not sent, as while offline. Nothing is kept for a later connection."""
        if not (link := self._link):
            return None
        sent = link[1].publish(self._prefix + topic, payload, qos, retain, properties)
        return (link[0], sent.mid) if sent.rc == mqtt.MQTT_ERR_SUCCESS else None

    def close(self) -> None:
        self._closing.set()
        if link := self._link:
            # The broker does not send the will after a clean disconnection.
            goodbye = link[1].publish(self._prefix + "availability", "stopped", qos=1, retain=True)
            with suppress(RuntimeError, ValueError):  # it could not be sent
                goodbye.wait_for_publish(2)
            link[1].disconnect()
            self._thread.join(2)

    def _run(self) -> None:
        wait_s = 0.0
        while not self._closing.wait(wait_s):
            began_s = time.monotonic()
            try:
                self._stay_connected()
            except (OSError, ValueError) as error:
                self._fail(why_unreachable(error))
            # Two stations of one name evict each other, so only a connection that lasted resets the wait.
            lasted = time.monotonic() - began_s > LONGEST_RETRY_S
            wait_s = FIRST_RETRY_S if lasted or not wait_s else min(2 * wait_s, LONGEST_RETRY_S)

    def _stay_connected(self) -> None:
        client, ended = self._new_client(), threading.Event()
        client.on_disconnect = lambda *_: ended.set()
        options: dict[str, Any] = {}
        if self.settings.protocol == "5":  # as in 3.1.1, no session: the broker must queue no request for us
            options = {"clean_start": True, "properties": Properties(PacketTypes.CONNECT)}  # type: ignore[no-untyped-call]
            options["properties"].MaximumPacketSize = MAX_PACKET_BYTES
        client.connect(*self.settings.address, keepalive=KEEPALIVE_S, **options)
        client.loop_start()  # its thread ends with the connection
        while not ended.wait(KEEPALIVE_S) and client.is_connected():
            pass
        self._link = None
        client.disconnect()
        if not (self._closing.is_set() or self.problem):
            self._fail(
                "ended the connection. If that repeats, check `tls`, and that no other station has our name"
            )

    def _new_client(self) -> mqtt.Client:
        client, number = new_client(self.settings, f"halsted-{self._station}"), self.connections + 1
        client.max_inflight_messages_set(self._in_flight)
        client.max_queued_messages_set(MAX_QUEUED)
        client.will_set(self._prefix + "availability", "offline", qos=1, retain=True)
        client.on_connect = partial(self._connected, number)
        client.on_publish = lambda _, __, mid, reason, ___: self.on_acknowledged(
            (number, mid), not reason.is_failure
        )
        for topic in self._callbacks:
            client.message_callback_add(topic, lambda _, __, message, t=topic: self._callbacks[t](message))  # type: ignore[misc]
        return client

    def _connected(
        self, number: int, client: mqtt.Client, _: Any, __: Any, reason: ReasonCode, properties: Any
    ) -> None:
        if reason.is_failure:
            self._fail(f"refused the connection: {reason}")
            return
        allowed = getattr(properties, "ReceiveMaximum", self._in_flight)
        # paho does not apply the broker's limit, and takes one only before it connects.
        if allowed < self._in_flight or self._closing.is_set():
            self._in_flight, self.problem = allowed, "Connecting to the broker."
            client.disconnect()
            return
        for topic in self._callbacks:
            if self.settings.protocol == "5":
                client.subscribe(topic, options=SubscribeOptions(qos=1, retainAsPublished=True))
            else:
                client.subscribe(topic, qos=1)
        client.publish(self._prefix + "availability", "online", qos=1, retain=True)
        self.problem, self._link, self.connections = None, (number, client), number
        for callback in self.on_connect:
            callback()

    def _fail(self, what: str) -> None:
        host, port = self.settings.address
        problem = f"The broker at {host}:{port} {what}. Results wait in the outbox."
        if problem != self.problem:
            log.warning(problem)
        self.problem = problem
