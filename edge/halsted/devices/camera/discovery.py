"""Lists the cameras that are plugged in, without taking any of them."""

from dataclasses import dataclass
from pathlib import Path

from halsted.devices.camera import problems, v4l2
from halsted.errors import DeviceError


@dataclass(frozen=True)
class Found:
    """`pi` and `usb` are the keys of a `[[camera]]` table. With neither, Pi cameras could not be listed."""

    name: str
    pi: int | None = None
    usb: Path | None = None
    problem: str | None = None


def discover(root: Path = Path("/")) -> list[Found]:
    return _pi_cameras(root) + [_usb_camera(link) for link in _usb_links(root / "dev/v4l")]


def _pi_cameras(root: Path) -> list[Found]:
    board = root / "proc/device-tree/model"
    if not (board.is_file() and board.read_bytes().startswith(b"Raspberry Pi")):
        return []
    try:
        models = problems.pi_camera_models(problems.import_picamera2(root / "dev"))
    except DeviceError as error:
        return [Found("Pi cameras", problem=str(error))]
    return [Found(model, pi=number) for number, model in enumerate(models)]


def _usb_links(folder: Path) -> list[Path]:
    """Names that outlast a reboot: by model and serial number, or by socket where two cameras share those."""
    by_socket = {link.resolve(): link for link in sorted(folder.glob("by-path/*usb*-video-index0"))}
    by_id = {link.resolve(): link for link in sorted(folder.glob("by-id/usb-*-video-index0"))}
    return list((by_id if len(by_id) >= len(by_socket) else by_socket).values())


def _usb_camera(link: Path) -> Found:
    try:
        return Found(v4l2.prepare(link, {}), usb=link)
    except DeviceError as error:
        return Found(link.name, usb=link, problem=str(error))
