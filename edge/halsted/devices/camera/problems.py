"""Why a camera does not work, and what to do about it."""

import os
from pathlib import Path
from types import ModuleType

from halsted.devices.camera.settings import CameraSettings
from halsted.errors import DeviceError

JOIN_VIDEO_GROUP = "Run `sudo usermod -aG video $USER`, then log in again."
STOP_THE_OTHER = "Stop that program, or the other station."
RESEAT_RIBBON = "Its ribbon cable may be loose: switch the Pi off and reseat both ends."


def stalled(settings: CameraSettings) -> DeviceError:
    fix = RESEAT_RIBBON
    if settings.file:
        fix = f"Check that {settings.file} plays, and that the machine is not overloaded."
    elif settings.usb:
        fix = "Plug it in again, into the Pi itself or a powered hub."
    return DeviceError(f"Camera '{settings.name}' sends no frames. {fix}")


def import_picamera2(devices: Path = Path("/dev")) -> ModuleType:
    # On import, picamera2 probes the video devices. If it may not, it takes a Pi 5 for a Pi 4.
    for pattern in ("video*", "media*", "v4l-subdev*", "dma_heap/*cma*"):
        for device in devices.glob(pattern):
            if not os.access(device, os.R_OK | os.W_OK):
                raise DeviceError(f"{device} may not be opened by this user. {JOIN_VIDEO_GROUP}")
    try:
        import picamera2
    except (ImportError, ValueError) as error:
        if "numpy" in str(error).lower():
            raise DeviceError(
                "picamera2 was built for the system's numpy, and this environment has another. Install the "
                "version that `/usr/bin/python3 -c 'import numpy; print(numpy.__version__)'` prints."
            ) from None
        raise DeviceError(
            f"A Pi camera needs picamera2 ({error}). Run `sudo apt install --no-install-recommends "
            "python3-picamera2`, and make Halsted's environment with `--system-site-packages`."
        ) from None
    module: ModuleType = picamera2
    return module


def pi_camera_models(picamera2: ModuleType) -> list[str]:
    """By camera number. picamera2 lists webcams too, after these, but cannot record from them."""
    return [info["Model"] for info in picamera2.Picamera2.global_camera_info() if "/usb" not in info["Id"]]
