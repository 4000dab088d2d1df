"""The text commands of an emulated WAX9."""

import re

from halsted_sim.wax9.device import Device
from halsted_sim.wax9.memory import Memory

_LINE_LENGTH = 63
_SETTERS = {
    "RATE A": ("accel_on", "accel_rate_hz", "accel_range_g"),
    "RATE G": ("gyro_on", "gyro_rate_hz", "gyro_range_dps"),
    "RATE M": ("mag_on", "mag_rate_hz"),
    "RATE X": ("rate_hz",) * 3,  # the last number counts
    "DATAMODE": ("data_mode",),
    "SLEEPMODE": ("sleep_mode",),
    "INACTIVE": ("inactive_s",),
    "DEVICE": ("device_id",),
    "THRESHOLD": ("threshold",),
    "SETTINGS": (),
    "CLEAR": (),
}
_CHAIN_ENDERS = ("HELP", "ECHO", "RESET", "SAMPLE", "STREAM", "NAME", "PIN")
_SAMPLE_HEADER = "DATA: N,Ax,Ay,Az,Gx,Gy,Gz,Mx,My,-Mz,Batmv,Temp0.1C,PresPa,Ia"


class Console:
    """Lasts for one connection."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._line = b""
        self._echo = 0
        self._has_threshold = device.firmware >= "3.3"
        self._names = [
            name for name in (*_SETTERS, "LED", *_CHAIN_ENDERS) if name != "THRESHOLD" or self._has_threshold
        ]

    def receive(self, data: bytes, now_ns: int) -> None:
        if self._echo:
            self._device.send(data, now_ns)
        *lines, rest = (self._line + data.replace(b"\n", b"")).split(b"\r")
        self._line = rest[:_LINE_LENGTH]
        for line in lines:
            self._device.stop(now_ns)
            if replies := self._run_chain(line[:_LINE_LENGTH].decode("latin-1"), now_ns):
                self._device.send("".join(f"{reply}\r\n" for reply in replies).encode("latin-1"), now_ns)

    def _run_chain(self, line: str, now_ns: int) -> list[str]:
        replies: list[str] = []
        show_settings = False
        for command in filter(None, line.split("|")):
            name = next((name for name in self._names if command.upper().startswith(name)), "")
            argument = command[len(name) :]
            if name in _SETTERS:
                self._set(name, argument)
                show_settings = True
            else:
                replies += self._run(name, argument, now_ns)
            if name in _CHAIN_ENDERS:
                break
        return replies + self._settings_block() if show_settings else replies

    def _set(self, name: str, argument: str) -> None:
        if name == "CLEAR":
            self._device.memory = Memory()
        for key, number in zip(_SETTERS[name], _numbers(argument), strict=False):
            self._device.store(key, number % 2**16)
        self._device.save()

    def _run(self, name: str, argument: str, now_ns: int) -> list[str]:
        device = self._device
        text = argument.removeprefix("=").strip()
        match name:
            case "STREAM":
                device.start(now_ns)
                return []
            case "SAMPLE":
                return [_SAMPLE_HEADER, device.measure_once(now_ns).text(long=True).rstrip()]
            case "LED":
                device.led = [*_numbers(argument), device.led][0]
                return [f"LED: {device.led}"]
            case "ECHO":
                self._echo = [*_numbers(argument), self._echo][0]
                return [f"ECHO: {self._echo}"]
            case "NAME":
                device.memory.name = text or device.memory.name
                device.save()
                return [f"NAME: {device.name}"]
            case "PIN":
                device.memory.pin = text or device.memory.pin
                device.save()
                return [f"PIN: {device.memory.pin}"]
            case "RESET":
                device.conditions.crashed = True
                return ["RESET:"]
            case "HELP":
                return ["COMMANDS:", *self._names]
        return ["ERROR: Unknown command"]

    def _settings_block(self) -> list[str]:
        device, memory = self._device, self._device.memory
        return [
            f"WAX9, HW: 1.0, FW: {device.firmware}, CS: CC2564",
            f"ID: {memory.device_id}",
            f"NAME: {device.name}, PIN: {memory.pin}",
            f"MAC: {device.address}",
            f"ACCEL: {memory.accel_on}, {memory.accel_rate_hz}, {memory.accel_range_g}",
            f"GYRO: {memory.gyro_on}, {memory.gyro_rate_hz}, {memory.gyro_range_dps}",
            f"MAG: {memory.mag_on}, {memory.mag_rate_hz}",
            f"RATEX: {memory.rate_hz}",
            f"DATA MODE: {memory.data_mode}{'!' if memory.rate_hz > 100 else ''}",
            f"SLEEP MODE:{memory.sleep_mode}",
            f"INACTIVE:{memory.inactive_s}sec, 0sec",
            *([f"THRESHOLD:{memory.threshold}"] if self._has_threshold else []),
        ]


def _numbers(argument: str) -> list[int]:
    return [int(number) for number in re.findall(r"-?[0-9]+", argument)]
