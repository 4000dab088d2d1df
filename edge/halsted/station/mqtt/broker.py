"""The connection to the MQTT broker."""

import logging
from collections.abc import Callable
from typing import Any

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from halsted.errors import InputError
from halsted.station.mqtt.settings import MqttSettings

log = logging.getLogger(__name__)

KEEPALIVE_S = 20


def new_client(settings: MqttSettings, client_id: str) -> mqtt.Client:
    protocol = mqtt.MQTTv5 if settings.protocol == "5" else mqtt.MQTTv311
    client = mqtt.Client(CallbackAPIVersion.VERSION2, client_id, protocol=protocol)
    # An exception in a callback would end the network thread, while the client still looked connected.
    client.suppress_exceptions = True
    client.enable_logger(log.getChild("paho"))
    client.reconnect_delay_set(1, 10)
    try:
        if settings.uses_tls:
            files = (settings.ca_file, settings.certificate_file, settings.key_file)
            client.tls_set(*(str(path) if path else None for path in files))  # type: ignore[arg-type]
        if settings.username:
            password = settings.password_file.read_text().strip() if settings.password_file else None
            client.username_pw_set(settings.username, password)
    except (OSError, ValueError) as error:
        raise InputError(f"mqtt: a certificate, key or password file cannot be used: {error}") from None
    return client


class Broker:
    """Publishes under `halsted/<station>/`, and reconnects for ever. Callbacks run on paho's thread."""

    def __init__(self, settings: MqttSettings, station: str) -> None:
        self.settings = settings
        self.problem: str | None = None
        self.on_connect: list[Callable[[], None]] = []
        self.on_acknowledged: Callable[[int, bool], None] = lambda mid, accepted: None
        self._prefix = f"halsted/{station}/"
        self._topics: list[str] = []
        self._client = new_client(settings, f"halsted-{station}")
        self._client.will_set(self._prefix + "availability", "offline", qos=1, retain=True)
        self._client.on_connect = self._connected
        self._client.on_connect_fail = lambda *_: self._fail("cannot be reached")
        self._client.on_publish = lambda _, __, mid, reason, ___: self.on_acknowledged(
            mid, not reason.is_failure
        )

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    def subscribe(self, topic: str, callback: Callable[[mqtt.MQTTMessage], None]) -> None:
        """Call it before `open`."""
        self._topics.append(self._prefix + topic)
        self._client.message_callback_add(self._prefix + topic, lambda _, __, message: callback(message))

    def open(self) -> None:
        self._client.connect_async(*self.settings.address, keepalive=KEEPALIVE_S)
        self._client.loop_start()

    def publish(self, topic: str, payload: bytes | str, *, qos: int = 1, retain: bool = False) -> int | None:
        """The message's id. While offline it gives None and sends nothing: paho's own queue has no limit."""
        if not self.connected:
            return None
        return self._client.publish(self._prefix + topic, payload, qos, retain).mid

    def close(self) -> None:
        if self.connected:
            # The broker does not send the will after a clean disconnection.
            goodbye = self._client.publish(self._prefix + "availability", "stopped", qos=1, retain=True)
            if goodbye.rc == mqtt.MQTT_ERR_SUCCESS:
                goodbye.wait_for_publish(2)
        self._client.disconnect()
        self._client.loop_stop()

    def _connected(self, client: mqtt.Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._fail(f"refused the connection: {reason}")
            return
        self.problem = None
        for topic in self._topics:
            client.subscribe(topic, qos=1)
        client.publish(self._prefix + "availability", "online", qos=1, retain=True)
        for callback in self.on_connect:
            callback()

    def _fail(self, what: str) -> None:
        host, port = self.settings.address
        problem = f"The broker at {host}:{port} {what}. Results wait in the outbox."
        if problem != self.problem:
            log.warning(problem)
        self.problem = problem
