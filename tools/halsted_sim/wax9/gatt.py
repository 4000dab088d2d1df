"""The BLE characteristics of an emulated WAX9."""

from halsted_sim.wax9.device import Device
from halsted_sim.wax9.memory import Memory


def _custom(number: int) -> str:
    return f"000000{number:02x}-0008-a8ba-e311-f48c90364d99"


def _standard(number: int) -> str:
    return f"0000{number:04x}-0000-1000-8000-00805f9b34fb"


COMMAND, SAMPLE, METADATA, STREAMING, LED = map(_custom, (1, 2, 4, 6, 7))
BATTERY, FIRMWARE, HARDWARE = map(_standard, (0x2A19, 0x2A26, 0x2A27))
NOTIFIED_ON = {"sample": SAMPLE, "metadata": METADATA}

_SETTINGS = {
    _custom(0x08): "sleep_mode",
    _custom(0x09): "inactive_s",
    _custom(0x0A): "rate_hz",
    _custom(0x0B): "accel_on",
    _custom(0x0C): "accel_rate_hz",
    _custom(0x0D): "accel_range_g",
    _custom(0x0E): "gyro_on",
    _custom(0x0F): "gyro_rate_hz",
    _custom(0x10): "gyro_range_dps",
    _custom(0x11): "mag_on",
    _custom(0x12): "mag_rate_hz",
}
_WRITE = ["write", "write-without-response"]
_NOTIFY = ["read", "notify", "indicate"]
SERVICES = {
    _standard(0x1801): {HARDWARE: ["read"], FIRMWARE: ["read"]},
    _custom(0): {COMMAND: _WRITE, SAMPLE: _NOTIFY, METADATA: _NOTIFY, BATTERY: ["read"]},
    _custom(5): {STREAMING: ["read"]} | {uuid: ["read", *_WRITE] for uuid in (LED, *_SETTINGS)},
}

_READ_NOT_PERMITTED, _WRITE_NOT_PERMITTED, _INVALID_LENGTH = 0x02, 0x03, 0x0D


class AttError(Exception):
    """Its argument is the error's code."""


def read(device: Device, uuid: str, now_ns: int) -> bytes:
    if uuid in _SETTINGS:
        return int(getattr(device.memory, _SETTINGS[uuid])).to_bytes(_width(uuid), "little")
    measurement = device.measure_once(now_ns)
    values = {
        SAMPLE: measurement.notification(),
        METADATA: measurement.metadata(),
        STREAMING: bytes([device.streaming]),
        LED: bytes([device.led % 256]),
        BATTERY: bytes([min(max((measurement.battery_mv - 3300) // 9, 0), 100)]),
        FIRMWARE: device.firmware.encode(),
        HARDWARE: b"1.0",
    }
    if uuid not in values:
        raise AttError(_READ_NOT_PERMITTED)
    return values[uuid]


def write(device: Device, uuid: str, data: bytes, now_ns: int) -> None:
    if uuid not in (COMMAND, LED, *_SETTINGS):
        raise AttError(_WRITE_NOT_PERMITTED)
    if len(data) > _width(uuid):
        raise AttError(_INVALID_LENGTH)
    if uuid == COMMAND:  # it reads two bytes, whatever was sent
        _obey(device, int.from_bytes(data.ljust(2, b"\xff"), "little"), now_ns)
    elif uuid == LED:
        device.led = int.from_bytes(data, "little", signed=True)
    else:
        old_high_bytes = read(device, uuid, now_ns)[len(data) :]
        device.store(_SETTINGS[uuid], int.from_bytes(data + old_high_bytes, "little"))


def _width(uuid: str) -> int:
    return 1 if uuid == LED or _SETTINGS.get(uuid) == "sleep_mode" else 2


def _obey(device: Device, command: int, now_ns: int) -> None:
    if command in (6, 7):
        device.paused = command == 6
        return
    device.stop(now_ns)
    match command:
        case 0 | 5:
            device.save()
        case 1:
            device.start(now_ns)
        case 2:
            device.conditions.crashed = True
        case 3:
            device.led = -1
        case 4:
            device.memory = Memory()
            device.save()
