"""An emulated control unit's commands, modes and frame counter. Nothing here does I/O or reads a clock."""

import random
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from halsted.devices.aurora.codes import Refused
from halsted.devices.aurora.protocol import crc16, encode
from halsted_sim.aurora import replies
from halsted_sim.aurora.ports import UNIT_SERIAL_NUMBER, Ports
from halsted_sim.timing import SampleClock

Mode = Literal["reset", "setup", "tracking"]
_ANY: tuple[Mode, ...] = ("reset", "setup", "tracking")
_SETUP: tuple[Mode, ...] = ("setup",)
_TRACKING: tuple[Mode, ...] = ("tracking",)

_OLD_SPEEDS = {"0": 9600, "1": 14_400, "2": 19_200, "3": 38_400, "4": 57_600, "5": 115_200}
_NEW_SPEEDS = _OLD_SPEEDS | {"6": 921_600, "A": 230_400}
_NO_GENERATOR = 1 << 5


class _Command(NamedTuple):
    modes: tuple[Mode, ...]
    lengths: tuple[int, ...] | range  # of its arguments
    run: Callable[[str], str | bytes | None]  # text, a whole reply, or None for OKAY


class Firmware:
    def __init__(
        self,
        ports: Ports,
        clock: SampleClock,
        revision: int,
        first_frame: int,
        delay_ms: float,
        jitter_ms: float,
    ) -> None:
        self.product = "Aurora"
        self.has_generator = True
        self.frozen = False  # answers, but acquires no new frame
        self._ports = ports
        self._clock = clock
        self._revision = revision
        self._first_frame = first_frame
        self._delay_ms = delay_ms
        self._jitter_ms = jitter_ms
        self._random = random.Random(0)
        self._now_ns = 0
        self._sample = 0
        self._commands = {
            "BEEP": _Command(_ANY, (1,), lambda _: "1"),
            "BX": _Command(_TRACKING, (0, 4), partial(self._frame, replies.binary)),
            "COMM": _Command(_ANY, (5,), self._set_speed),
            "INIT": _Command(_ANY, (0,), self._initialise),
            "PDIS": _Command(_SETUP, (2,), ports.disable),
            "PENA": _Command(_SETUP, (3,), ports.enable),
            "PHF": _Command(_SETUP, (2,), ports.free),
            "PHINF": _Command(
                _SETUP, (2, 6), partial(ports.describe, known_options=0xED if self._new else 0x6D)
            ),
            "PHSR": _Command(_SETUP, (0, 2), ports.search),
            "PINIT": _Command(_SETUP, (2,), ports.initialise),
            "PVWR": _Command(_SETUP, (134,), ports.write_definition),
            "RESET": _Command(_ANY, (0, 1), self._reset_on_request),
            "TSTART": _Command(_SETUP, (0, 2), self._start_tracking),
            "TSTOP": _Command(_TRACKING, (0,), self._stop_tracking),
            "TTCFG": _Command(_SETUP, (2,), ports.assume_definition),
            "TX": _Command(_TRACKING, (0, 4), partial(self._frame, replies.text)),
            "VER": _Command(("reset", "setup"), (1,), self._version),
        }
        if self._new:
            self._commands["APIREV"] = _Command(_ANY, (0,), lambda _: "D.001.008")
            self._commands["ECHO"] = _Command(_ANY, range(1, 256), str)
        self.reset(clock.start_ns)

    @property
    def _new(self) -> bool:
        return self._revision >= 9

    def reset(self, now_ns: int) -> None:
        self.mode: Mode = "reset"
        self.baud = 9600
        self._ports.forget()
        self._origin = self._clock.taken_by(now_ns), self._first_frame  # a sample, and its frame number

    def sample_of(self, frame_number: int) -> int:
        """The clock's index for a frame number given out since the last reset."""
        return self._origin[0] + (frame_number - self._origin[1]) % 2**32 // 8

    def answer(self, line: bytes, now_ns: int) -> bytes:
        self._now_ns = now_ns
        try:
            reply = self._run(line)
        except Refused as error:
            reply = f"ERROR{error.code:02X}"
        return reply if isinstance(reply, bytes) else encode("OKAY" if reply is None else reply)

    def _run(self, line: bytes) -> str | bytes | None:
        text = line.decode("ascii", "replace")
        name, colon, arguments = text.partition(":")
        if colon and " " not in name:
            if text[-4:].upper() != f"{crc16(line[:-4]):04X}":
                raise Refused(0x04)
            arguments = arguments[:-4]
        else:
            name, space, arguments = text.partition(" ")
            if not space:
                raise Refused(0x01)
        if not text.isascii() or (command := self._commands.get(name.upper())) is None:
            raise Refused(0x01)
        if self.mode not in command.modes:
            raise Refused(0x10 if self.mode == "reset" and command.modes == _SETUP else 0x0C)
        if len(arguments) not in command.lengths:
            raise Refused(0x07)
        try:
            return command.run(arguments if name.upper() == "ECHO" else arguments.upper())
        except ValueError:  # not hexadecimal
            raise Refused(0x23) from None

    def _reset_on_request(self, option: str) -> str:
        self.reset(self._now_ns)
        return "OKAY" if option == "0" else "RESET"

    def _set_speed(self, arguments: str) -> None:
        speeds = _NEW_SPEEDS if self._new else _OLD_SPEEDS
        if arguments[0] not in speeds or arguments[1:] not in ("0000", "0001"):  # only 8N1 is emulated
            raise Refused(0x06)
        self.baud = speeds[arguments[0]]

    def _initialise(self, _: str) -> None:
        self.mode = "setup"

    def _version(self, option: str) -> str:
        if option == "5":
            return f"{self._revision:03d}"
        if option not in "04":
            raise Refused(0x23)
        return (
            f"{self.product} Control Firmware\nNDI S/N: {UNIT_SERIAL_NUMBER}\n"
            "Characterization Date: 2020-01-01\n"
            f"Freeze Tag: AURORA Rev {self._revision:03d}\nFreeze Date: 2020-01-01\nEmulated by Halsted\n"
        )

    def _start_tracking(self, option: str) -> None:
        if option not in ("", "00", "80"):  # the 66 Hz mode is not emulated
            raise Refused(0x23)
        if not self.has_generator:
            raise Refused(0x14)
        if option == "80":
            self._origin = self._clock.taken_by(self._now_ns), 0
        self.mode = "tracking"

    def _stop_tracking(self, _: str) -> None:
        self.mode = "setup"

    def _frame(
        self, layout: Callable[[dict[int, replies.Measurement | None], int, int], bytes], options: str
    ) -> bytes:
        out_of_volume_too = bool(int(options or "1", 16) & 0x0800)
        if not self.frozen:
            delay_ms = self._delay_ms + self._jitter_ms * self._random.expovariate(1)
            ready = self._clock.taken_by(self._now_ns - round(delay_ms * 1e6)) - 1
            self._sample = max(self._sample, ready, self._origin[0])
        acquired_ns = int(self._clock.sample_ns(self._sample)) if self.has_generator else None
        measurements = {
            number: replies.measure(handle, acquired_ns, out_of_volume_too=out_of_volume_too)
            for number, handle in self._ports.handles.items()
        }
        frame_number = (self._origin[1] + 8 * (self._sample - self._origin[0])) % 2**32
        return layout(
            measurements, frame_number, self._ports.changes | _NO_GENERATOR * (not self.has_generator)
        )
