"""Lists the WAX9s within reach. It only listens, so it disturbs no other station's sensor."""

from dataclasses import dataclass
from pathlib import Path

from halsted.devices.wax9 import bluez


@dataclass(frozen=True)
class Found:
    name: str
    address: str | None = None
    port: Path | None = None
    rssi: int | None = None  # dBm


def discover(timeout_s: float) -> list[Found]:
    """Advertising sensors, nearest first, then rfcomm ports. A DeviceError says why Bluetooth is unusable.

    A sensor that is connected or has been renamed is not listed. A port may lead to any kind of device.
    """
    ports = [Found(port.name, port=port) for port in sorted(Path("/dev").glob("rfcomm[0-9]*"))]
    return bluez.run(_listen(timeout_s)) + ports


async def _listen(timeout_s: float) -> list[Found]:
    async with bluez.turn:
        heard = await bluez.scan(timeout_s, lambda _: False)
    return [
        Found(advert.local_name, device.address, rssi=advert.rssi)
        for device, advert in sorted(heard.values(), key=lambda pair: -pair[1].rssi)
        if advert.local_name and advert.local_name.startswith("WAX9")
    ]
