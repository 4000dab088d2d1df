"""An Aurora on a pseudo-terminal: the serial line with its speed and its delays, and faults to order."""

import fcntl
import struct
import termios
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from halsted.devices.aurora.protocol import RATE_HZ, RESET
from halsted.devices.priority import hurry
from halsted.trial import PoseStream
from halsted_sim.aurora.firmware import Firmware
from halsted_sim.aurora.ports import Ports
from halsted_sim.aurora.tools import Tool, tools_playing
from halsted_sim.terminal import Terminal
from halsted_sim.timing import SampleClock, Times

# 19200 is left out: Linux turns it into 1200000 for this device.
_HOST_SPEEDS = {getattr(termios, f"B{baud}"): baud for baud in (9600, 38400, 57600, 115200, 230400, 921600)}
# A pseudo-terminal does not pass on a break. Hosts flush their output before one, and that does show: a flush
# with no command after it for this long counts as a break.
_BREAK_NS = 300_000_000
_SWITCH_NS = 50_000_000  # deaf for this long after a change of speed
_USB_PACKET_NS = 1_000_000
_IDLE_S = 0.05


class AuroraEmulator:
    """`tools` are streams, played in a loop on the sockets that `tools_playing` gives, or Tools by port.

    A frame is ready `delay_ms` after it is acquired, plus a jitter. `revision` is the firmware's: below 9 it
    has no speed above 115200. `max_baud` is the cable's limit. A real unit takes over 1 s for `reset_s`, and
    about 2 s for `tool_setup_s`.
    """

    def __init__(
        self,
        path: Path,
        tools: Sequence[PoseStream] | Mapping[int, Tool],
        *,
        drift_ppm: float = 0,
        delay_ms: float = 0,
        jitter_ms: float = 0.1,
        revision: int = 13,
        first_frame: int = 190,
        max_baud: int = 921_600,
        reset_s: float = 0,
        tool_setup_s: float = 0.02,
    ) -> None:
        self.path = path
        # Starting on a whole period lets a 40 Hz stream play row for row.
        now_ns = time.monotonic_ns()
        self.clock = SampleClock(now_ns - now_ns % (1_000_000_000 // RATE_HZ), RATE_HZ, drift_ppm)
        self.ports = Ports(dict(tools) if isinstance(tools, Mapping) else tools_playing(tools))
        self.firmware = Firmware(self.ports, self.clock, revision, first_frame, delay_ms, jitter_ms)
        self.silent = False  # hears nothing and says nothing
        self.commands: deque[bytes] = deque(maxlen=10_000)  # the latest that it heard
        self._max_baud = max_baud
        self._reset_ns = round(reset_s * 1e9)
        self._tool_setup_ns = round(tool_setup_s * 1e9)
        self._unplugged: dict[int, Tool] = {}
        self._damage: deque[int | None] = deque()
        self._heard = b""
        self._outbox: deque[tuple[int, int, bytes]] = deque()  # when it is due, its speed, its bytes
        self._break_ns: int | None = None
        self._deaf_until_ns = 0
        self._lock = threading.Lock()
        self._cable_out = threading.Event()

    def __enter__(self) -> Self:
        self.plug_cable()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug_cable()

    def true_ns(self, counters: ArrayLike) -> Times:
        """When the frames with these numbers were acquired. They must come from after the last reset."""
        return self.clock.sample_ns([self.firmware.sample_of(n) for n in np.ravel(counters).tolist()])

    def plug_cable(self) -> None:
        terminal = Terminal(self.path)
        fcntl.ioctl(terminal.device_fd, termios.TIOCPKT, struct.pack("i", 1))
        self._cable_out.clear()
        self._thread = threading.Thread(
            target=self._serve, args=[terminal], name="aurora-emulator", daemon=True
        )
        self._thread.start()

    def unplug_cable(self) -> None:
        """The unit keeps its power, its mode and its speed."""
        self._cable_out.set()
        self._thread.join()

    def unplug_tool(self, port: int) -> None:
        with self._lock:
            self._unplugged[port] = self.ports.unplug(port)

    def plug_tool(self, port: int, tool: Tool | None = None) -> None:
        """Without a tool, puts back the one that was there."""
        with self._lock:
            self.ports.plug(port, tool or self._unplugged.pop(port))

    def power_cycle(self) -> None:
        with self._lock:
            self._reset(time.monotonic_ns())

    def set_metal(self, port: int, indicator: float) -> None:
        """Raises a 6-DOF tool's indicator by this much; 0 takes the metal away."""
        self.ports.tools[port].sensors[0].metal = indicator

    def set_status(self, port: int, bits: int, channel: int = 0) -> None:
        """The bits are in `replies`: OUT_OF_VOLUME, BROKEN and so on."""
        self.ports.tools[port].sensors[channel].status_bits = bits

    def damage_replies(self, *offsets: int | None) -> None:
        """Flips a bit in each of the next replies, in the byte at its offset. None spares one."""
        self._damage.extend(offsets)

    def _serve(self, terminal: Terminal) -> None:
        hurry()  # a real unit does not share a processor with its host
        try:
            while not self._cable_out.is_set():
                with self._lock:
                    wait_s = (self._outbox[0][0] - time.monotonic_ns()) / 1e9 if self._outbox else _IDLE_S
                packet = terminal.read(min(wait_s, _IDLE_S))
                host_baud = _HOST_SPEEDS.get(termios.tcgetattr(terminal.device_fd)[5])
                with self._lock:
                    now_ns = time.monotonic_ns()
                    if self.silent:
                        self._outbox.clear()
                        continue
                    self._hear(packet, host_baud, now_ns)
                    while self._outbox and self._outbox[0][0] <= now_ns:
                        _, baud, data = self._outbox.popleft()
                        terminal.write(data if self._carries(baud, host_baud) else _noise(data))
        finally:
            terminal.close()

    def _carries(self, baud: int, host_baud: int | None) -> bool:
        return baud == host_baud and baud <= self._max_baud

    def _hear(self, packet: bytes, host_baud: int | None, now_ns: int) -> None:
        """In packet mode each read starts with a status byte."""
        if packet and packet[0] & termios.TIOCPKT_FLUSHWRITE:
            self._break_ns = now_ns + _BREAK_NS
        elif data := packet[1:]:
            self._break_ns = None
            if now_ns >= self._deaf_until_ns:
                self._heard += data if self._carries(self.firmware.baud, host_baud) else _noise(data)
                *lines, self._heard = self._heard[-4096:].split(b"\r")
                for line in lines:
                    self._answer(line, now_ns)
        elif self._break_ns is not None and now_ns >= self._break_ns:
            self._break_ns = None
            self._reset(now_ns)

    def _answer(self, line: bytes, now_ns: int) -> None:
        self.commands.append(line)
        baud = self.firmware.baud
        ready_ns = now_ns + _wire_ns(len(line) + 1, baud)
        reply = bytearray(self.firmware.answer(line, ready_ns))
        if self._damage and (offset := self._damage.popleft()) is not None:
            reply[offset % len(reply)] ^= 0x10
        if line.upper().startswith(b"PINIT"):
            ready_ns += self._tool_setup_ns
        elif line.upper().startswith(b"RESET"):
            ready_ns, baud = ready_ns + 100_000_000 + self._reset_ns, self.firmware.baud
        sent_ns = self._send(bytes(reply), baud, ready_ns)
        if self.firmware.baud != baud:
            self._deaf_until_ns = sent_ns + _SWITCH_NS

    def _reset(self, now_ns: int) -> None:
        self.firmware.reset(now_ns)
        self._heard = b""
        self._outbox.clear()
        self._deaf_until_ns = now_ns + self._reset_ns
        self._send(RESET, self.firmware.baud, self._deaf_until_ns)

    def _send(self, data: bytes, baud: int, start_ns: int) -> int:
        """Each USB packet arrives when its last byte has crossed the wire. Returns when the last does."""
        if self._outbox:
            start_ns = max(start_ns, self._outbox[-1][0])
        size = max(1, _USB_PACKET_NS // _wire_ns(1, baud))
        for at in range(0, len(data), size):
            piece = data[at : at + size]
            start_ns += _wire_ns(len(piece), baud)
            self._outbox.append((start_ns, baud, piece))
        return start_ns


def _wire_ns(byte_count: int, baud: int) -> int:
    return byte_count * 10_000_000_000 // baud + 1


def _noise(data: bytes) -> bytes:
    """What bytes sent at one speed look like at another."""
    return bytes(0x80 | (byte * 37) & 0x7E for byte in data[::2])
