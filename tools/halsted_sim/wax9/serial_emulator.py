"""An emulated WAX9 on a pseudo-terminal, as if bound with rfcomm."""

import threading
import time
from pathlib import Path
from typing import Any, Self

from halsted.trial import AccelStream
from halsted_sim.terminal import Terminal
from halsted_sim.timing import Delivery
from halsted_sim.wax9.console import Console
from halsted_sim.wax9.device import Device


class Wax9Emulator:
    """Plays `motion` in a loop. Further options are those of Device.

    Change `conditions` to cause faults. `clocks` holds the true sample times of each stream so far.
    """

    def __init__(
        self,
        path: Path,
        motion: AccelStream,
        *,
        drift_ppm: float = 0,
        delivery: Delivery | None = None,
        **options: Any,
    ) -> None:
        self.path = path
        self.device = Device(motion, drift_ppm=drift_ppm, delivery=delivery, **options)
        self.conditions = self.device.conditions
        self.clocks = self.device.clocks
        self._closing = threading.Event()
        self._ready = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"wax9 {path.name}", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        self._ready.wait()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            while not self._closing.is_set():
                now_ns = time.monotonic_ns()
                self.device.advance(now_ns)
                if self.device.reachable(now_ns):
                    self._serve_link()
                else:
                    self._ready.set()
                    self._closing.wait(self.device.wait_s(now_ns))
        finally:
            self._ready.set()

    def _serve_link(self) -> None:
        """The port is there for as long as the link is."""
        device, console, terminal = self.device, Console(self.device), Terminal(self.path)
        device.radio = "classic"
        self._ready.set()
        try:
            while device.radio and not self._closing.is_set():
                received = terminal.read(device.wait_s(time.monotonic_ns()))
                now_ns = time.monotonic_ns()
                if packets := device.advance(now_ns):
                    terminal.write(b"".join(packet.data for packet in packets))
                if received and device.radio:
                    console.receive(received, now_ns)
        finally:
            device.disconnect()
            terminal.close()
