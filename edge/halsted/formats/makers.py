"""The files that the sensors' makers write, whose columns go by position more than by name."""

import re
from dataclasses import replace

from halsted.formats.columns import Column
from halsted.formats.layout import MAX_COLUMNS, Layout, Sensor, named_layout
from halsted.formats.table import Table

_IMU = [sensor + axis for sensor in "agm" for axis in "xyz"]
_WAXREC_UNITS = {"a": "g", "g": "deg/s", "m": "uT"}
_WAX9_CLOCK_WRAP_S = 65536.0
_IOS_STAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}")

_CAPI_FIELDS = 14  # for each tool, where it has no optical markers
_AURORA_FRAMES_PER_S = 320.0
_NDI_PARTS = {
    "position": ["tx", "ty", "tz"],
    "quaternion": ["q0", "qx", "qy", "qz"],
    "status": ["state"],
    "indicator": ["error"],
}


def opens_log(cells: list[str]) -> bool:
    """Whether this is a row of a WAX9 log, which has no header."""
    return (cells[0] == "$WAX9" and len(cells) >= 13) or (
        len(cells) == 10 and _IOS_STAMP.fullmatch(cells[0]) is not None
    )


def makers_layout(table: Table) -> Layout | None:
    if opens_log(table.header):
        return _wax9_log(table)
    names = [name.lower() for name in table.header[:MAX_COLUMNS]]
    if names[0] in ("tools", "#tools") and "q0" in names:
        return _ndi(_one_header_per_tool(table) if "porthandle" in names else table)
    return None


def _wax9_log(table: Table) -> Layout:
    first_row = table.header
    table = replace(table, body_line=table.body_line - 1)
    if first_row[0] != "$WAX9":
        layout = named_layout(replace(table, header=["time", *_IMU[:6], "", "", ""]), None)
        return replace(layout, notes=("Read as a log of the WAX9's iOS app: time, ax, ay, az, gx, gy, gz",))
    # With -t:both the time of arrival takes two cells. Three more, for the battery and air, come and go.
    before = 4 if len(first_row) in (14, 17) else 3
    header = [""] * before + ["time (s)"] + [f"{name} ({_WAXREC_UNITS[name[0]]})" for name in _IMU]
    layout = named_layout(replace(table, header=header, ragged=True), None)
    return replace(layout, wrap_s=_WAX9_CLOCK_WRAP_S)


def _one_header_per_tool(table: Table) -> Table:
    """NDI's Combined API sample names one tool's columns, however many tools follow."""
    names = [name.replace("TransformStatus", "State") for name in table.header[2 : 1 + _CAPI_FIELDS]]
    header = table.header[:1]
    for row in table.sample[:1]:
        for start in range(1, len(row.cells) - _CAPI_FIELDS + 1, _CAPI_FIELDS):
            port, markers = row.cells[start + 2], row.cells[start + _CAPI_FIELDS - 1]
            if not port.startswith("Port:") or markers not in ("", "0"):
                raise table.error(row.line, "not an Aurora's row; optical markers are not supported")
            header += [port, *names]
    return replace(table, header=header) if len(header) > 1 else table


def _ndi(table: Table) -> Layout:
    tools: dict[str, dict[str, int]] = {}
    tool: dict[str, int] = {}
    for index, name in enumerate(table.header):
        if port := re.match(r"Port[: ] *(0x[0-9A-Fa-f]+|[1-9]\d*)", name):
            tool = tools.setdefault(f"port{int(port[1], 0)}", {})
        # Each optical marker repeats State, Tx, Ty and Tz; the tool's own come first.
        tool.setdefault(re.sub(r"#| *\[.*", "", name).lower(), index)
    sensors, clocks = [], []
    for label, tool in tools.items():
        parts = {
            quantity: [Column(tool[name], table.header[tool[name]], quantity, unit="mm") for name in names]
            for quantity, names in _NDI_PARTS.items()
            if all(name in tool for name in names)
        }
        if "position" in parts:
            sensors.append(Sensor("pose", label, parts))
        for name in ("time", "frame"):
            if name in tool:
                clocks.append(Column(tool[name], table.header[tool[name]], name, label, unit="s"))
    if not sensors:
        raise table.error(table.body_line - 1, "this NDI export has no tool with Tx, Ty and Tz")
    return Layout(replace(table, ragged=True), sensors, clocks, frames_per_s=_AURORA_FRAMES_PER_S)
