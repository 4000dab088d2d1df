"""An MQTT 3.1.1 broker on a free loopback port, so that the demo needs none installed."""

import asyncio
import logging
import socket
import threading

from amqtt.broker import Broker

HOST = "127.0.0.1"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def start_broker() -> int:
    """Its port. It runs until the process ends, since amqtt's own shutdown can hang."""
    for chatty in ("amqtt", "transitions"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    port = free_port()
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    loop = asyncio.new_event_loop()
    broker = Broker(config, loop)
    loop.run_until_complete(broker.start())
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    return port
