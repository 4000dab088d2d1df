"""The serial line to an Aurora: reset, speed, and one command at a time."""

import os
import time
from contextlib import suppress

import serial

from halsted.devices.aurora import protocol
from halsted.devices.aurora.codes import DAMAGED_COMMAND, WRONG_MODE, Garbled, Refused, Silent
from halsted.devices.feed import Feed, Stopped
from halsted.devices.serial_port import read_some
from halsted.errors import DeviceError

RESET_BAUD = 9600
# Fastest first, with RTS/CTS at the high speeds as NDI advises. Firmware before 009 has only the last.
# Never 19200: Linux turns that into 1200000 for this device.
_SPEEDS = {921_600: "COMM:60001", 230_400: "COMM:A0001", 115_200: "COMM:50000"}

# The guide's limits
_RESET_S = 12.0
_COMMAND_S = 10.0
_SWITCH_S = 0.1

_BREAK_S = 0.25
_USUAL_RESET_S = 1.5
_QUICK_REPLY_S = 0.5  # for commands that take a few milliseconds
_STOP_CHECK_S = 0.1
_QUIET_S = 0.003  # the USB adapter passes bytes on every millisecond
_MAX_NOISE_BYTES = 1024  # more than the rest of any reply that a break cuts into
_WRONG_PORT = "set `port` to the Aurora's; `halsted doctor` lists the ports there are"


class Connection:
    def __init__(self, port: serial.Serial, feed: Feed) -> None:
        self._port = port
        self._feed = feed
        self._tracking = False
        self._reply_due = False

    @property
    def baud(self) -> int:
        return self._port.baudrate

    def wire_s(self, byte_count: int) -> float:
        return byte_count * 10 / self.baud

    def start(self) -> protocol.Version:
        """From any state and speed to Setup mode, at the highest speed that works."""
        self._reset()
        if not any(self._try_speed(baud) for baud in _SPEEDS):
            raise DeviceError(
                f"The Aurora on {self._port.port} answers only at {RESET_BAUD} baud, too slow to track. "
                "Try another cable or USB adapter."
            )
        self.ask("INIT:")
        version = protocol.parse_version(self.ask("VER:0"))
        if "aurora" not in version.product.lower():
            raise self._not_an_aurora(f"it calls itself {version.product!r:.60}")
        return version

    def ask(self, command: str) -> str:
        for _ in range(2):
            try:
                return self._ask_once(command, _COMMAND_S)
            except Garbled:
                self._drain()
            except Refused as error:
                if error.code != DAMAGED_COMMAND:
                    raise
        return self._ask_once(command, _COMMAND_S)

    def start_tracking(self) -> None:
        self._tracking = True
        self._change_mode("TSTART:")

    def stop_tracking(self) -> None:
        self._change_mode("TSTOP:")
        self._tracking = False

    def poll(self) -> tuple[protocol.Frame, int]:
        """The latest frame, and a host time by which it had been acquired."""
        try:
            reply, began_ns = self._exchange(protocol.POLL, _QUICK_REPLY_S, stoppable=False)
            return protocol.parse_frame(reply), began_ns
        except Garbled:
            self._drain()
            raise

    def pause(self, duration_s: float) -> None:
        if self._feed.stop.wait(duration_s):
            raise Stopped

    def leave_idle(self) -> None:
        """Switches the field off, whatever has gone wrong."""
        if not self._tracking:
            return
        if not self._reply_due:
            with suppress(DeviceError):
                protocol.parse_text(
                    self._exchange(protocol.encode("TSTOP:"), _QUICK_REPLY_S, stoppable=False)[0]
                )
                return
        self._send_break()

    def _change_mode(self, command: str) -> None:
        try:
            self.ask(command)
        except Refused as error:
            if error.code != WRONG_MODE:  # which is the answer to a repeat, after a damaged OKAY
                raise

    def _send_break(self) -> None:
        self._port.reset_output_buffer()
        self._set_speed(RESET_BAUD)
        self._port.reset_input_buffer()
        self._port.break_condition = True
        time.sleep(_BREAK_S)
        self._port.break_condition = False

    def _reset(self) -> None:
        self._send_break()
        nothing = f"Nothing answers on {self._port.port}"
        fix = f"Switch the control unit on, or {_WRONG_PORT}."
        received, began_s = b"", time.monotonic()
        try:
            while protocol.RESET not in received:
                self.pause(0)
                waited_s = time.monotonic() - began_s
                if waited_s > _RESET_S or len(received) > _MAX_NOISE_BYTES:
                    if received.strip(b"\0"):  # a break can echo as a zero
                        raise self._not_an_aurora("it sends other data")
                    raise DeviceError(f"{nothing}. {fix}")
                if waited_s > _USUAL_RESET_S:
                    self._feed.warn("reset", f"{nothing} yet; an Aurora can take {_RESET_S:.0f} s. {fix}")
                received += read_some(self._port, _STOP_CHECK_S)
        finally:
            self._feed.warn("reset", None)

    def _not_an_aurora(self, sign: str) -> DeviceError:
        return DeviceError(f"The device on {self._port.port} is not an Aurora: {sign}. Please {_WRONG_PORT}.")

    def _try_speed(self, baud: int) -> bool:
        try:
            self._ask_once(_SPEEDS[baud], _COMMAND_S)
        except Refused:
            return False
        except Garbled:
            pass  # it has probably switched; the check below tells
        self.pause(_SWITCH_S)
        self._set_speed(baud)
        # The device may accept a speed that the cable cannot carry. Any sound reply shows that it can.
        for _ in range(2):
            try:
                self._ask_once("APIREV:", _QUICK_REPLY_S)
                return True
            except Refused as error:  # old firmware lacks the command
                if error.code != DAMAGED_COMMAND:
                    return True
            except (Garbled, Silent):
                self._drain()
        self._reset()
        return False

    def _set_speed(self, baud: int) -> None:
        self._port.baudrate = baud
        self._port.rtscts = baud > min(_SPEEDS)

    def _ask_once(self, command: str, timeout_s: float) -> str:
        return protocol.parse_text(self._exchange(protocol.encode(command), timeout_s)[0])

    def _exchange(self, command: bytes, timeout_s: float, *, stoppable: bool = True) -> tuple[bytes, int]:
        """The reply, and the latest time at which the device can have begun to send it."""
        self._port.reset_input_buffer()  # a late reply must not pass for this one's
        self._reply_due, asked_ns = True, time.monotonic_ns()
        os.write(self._port.fileno(), command)  # it always fits the buffer, which pyserial would wait on
        deadline_s = time.monotonic() + timeout_s
        while not (reply := read_some(self._port, _STOP_CHECK_S)):
            if stoppable:
                self.pause(0)
            if time.monotonic() > deadline_s:
                raise Silent
        began_ns = max(asked_ns, time.monotonic_ns() - int(self.wire_s(len(reply)) * 1e9))
        self._reply_due = False
        while wanted := protocol.bytes_wanted(reply):
            time.sleep(self.wire_s(wanted))  # waking for each USB packet would cost far more
            if not (more := read_some(self._port, _QUICK_REPLY_S)):
                raise Garbled
            reply += more
        return reply, began_ns

    def _drain(self) -> None:
        deadline_s = time.monotonic() + _QUICK_REPLY_S
        while read_some(self._port, _QUIET_S) and time.monotonic() < deadline_s:
            pass
