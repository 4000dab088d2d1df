"""Finds the devices within reach, and drafts a station file for them."""

import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import tomli_w

from halsted.devices.aurora import discovery as aurora
from halsted.devices.camera import discovery as camera
from halsted.devices.wax9 import discovery as wax9
from halsted.errors import DeviceError, InputError
from halsted.station.checks import Finding

SCAN_S = 5.0  # a WAX9 advertises every 1.28 s

NO_WAX9 = (
    "None is advertising. A new one is in shipping mode until USB has been plugged in and out. While it "
    "charges its radio is off, and with a flat battery it flashes red. One that is connected does not show."
)


@dataclass
class Survey:
    findings: list[Finding] = field(default_factory=list)
    wax9: list[dict[str, Any]] = field(default_factory=list)  # as tables of the station file
    aurora: list[dict[str, Any]] = field(default_factory=list)
    camera: list[dict[str, Any]] = field(default_factory=list)


def survey() -> Survey:
    found = Survey()
    for port in aurora.discover():
        found.aurora.append({"port": str(port)})
        found.findings.append(Finding("Aurora", "ok", f"On {port}."))
    if not found.aurora:
        found.findings.append(Finding("Aurora", "note", "None is on USB. Is its control unit switched on?"))
    _cameras(found)
    _wax9s(found)
    return found


def _cameras(found: Survey) -> None:
    for one in camera.discover():
        if one.problem:
            found.findings.append(Finding("camera", "fault", one.problem))
            continue
        number = len(found.camera)
        source = {"usb": str(one.usb)} if one.usb else {"pi": one.pi}
        found.camera.append({"name": f"camera{number + 1 if number else ''}", **source})
        found.findings.append(Finding("camera", "ok", f"{one.name}, {one.usb or f'Pi camera {one.pi}'}."))
    if not found.camera:
        fix = "A Pi camera needs its ribbon seated at both ends, and python3-picamera2 from apt."
        found.findings.append(Finding("camera", "note", f"None was found. {fix}"))


def _wax9s(found: Survey) -> None:
    try:
        heard = wax9.discover(SCAN_S)
    except DeviceError as error:
        found.findings.append(Finding("Bluetooth", "fault", str(error)))
        return
    for one in heard:
        where = {"address": one.address} if one.address else {"port": str(one.port)}
        found.wax9.append({"name": _as_name(one.name), **where})
        text = f"{one.name} at {one.address}, {one.rssi} dBm." if one.address else f"Perhaps on {one.port}."
        found.findings.append(Finding("WAX9", "ok", text))
    if not heard:
        found.findings.append(Finding("WAX9", "note", NO_WAX9))


def draft(found: Survey, own_wax9s: Sequence[str]) -> str:
    """A sensor that is heard may be the next bench's, so only those named are switched on."""
    heard = {table["name"].upper(): table for table in found.wax9}
    own = []
    for name in own_wax9s:
        matches = [table for full, table in heard.items() if full.endswith(name.upper())]
        if len(matches) != 1:
            raise InputError(
                f"--wax9 {name} fits {len(matches)} of the sensors heard: {', '.join(heard) or 'none'}."
            )
        own += matches
    parts = [tomli_w.dumps({"name": _as_name(socket.gethostname()), "data_dir": "data"})]
    parts += [f"[[wax9]]\n{tomli_w.dumps(table)}" for table in own]
    for table in found.wax9:
        if table not in own:
            lines = ["If this one is yours, remove the '#' from these lines.", "[[wax9]]"]
            parts.append("".join(f"# {line}\n" for line in lines + tomli_w.dumps(table).splitlines()))
    parts += [f"[aurora]\n{tomli_w.dumps(table)}" for table in found.aurora[:1]]
    parts += [f"[[camera]]\n{tomli_w.dumps(table)}" for table in found.camera]
    return "\n".join([*parts, '# [mqtt]\n# host = "localhost"\n'])


def _as_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:64] or "station"
