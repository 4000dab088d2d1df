"""Streams poses from an Aurora.

Reset once; then set up whatever tools are plugged in and track them. A new tool is reported only after
tracking restarts, so plugging one in ends the run. Unplugging one does not, and costs the others nothing.
"""

import time
from contextlib import suppress

import numpy as np

from halsted.devices.aurora import protocol
from halsted.devices.aurora.alerts import Alerts
from halsted.devices.aurora.codes import (
    DAMAGED_COMMAND,
    NO_GENERATOR_BIT,
    PLUGGED_IN_BITS,
    Garbled,
    Refused,
    Silent,
)
from halsted.devices.aurora.connection import RESET_BAUD, Connection
from halsted.devices.aurora.handles import Handles, Sensor
from halsted.devices.aurora.pacing import Pacer
from halsted.devices.aurora.settings import AuroraSettings
from halsted.devices.feed import Feed, Stopped
from halsted.devices.priority import hurry
from halsted.devices.serial_port import open_port
from halsted.errors import DeviceError
from halsted.raw import POSE_ROW, Link, PoseQuality

_GIVE_UP_NS = 2_000_000_000
_TOOL_SEARCH_S = 0.25
_MAX_LINE_LOAD = 0.9  # the device and USB need the rest of each frame
_UNPLUGGED = "is not plugged in. Push its connector fully into the socket"


def stream(settings: AuroraSettings, feed: Feed) -> None:
    hurry()  # the device holds only its latest frame
    alerts = Alerts(feed, settings.max_indicator)
    with open_port(settings.port, RESET_BAUD) as port, suppress(Stopped):
        connection = Connection(port, feed)
        try:
            _Tracker(connection, settings, feed, alerts).run()
        finally:
            alerts.replace({})
            connection.leave_idle()


class _Tracker:
    def __init__(self, connection: Connection, settings: AuroraSettings, feed: Feed, alerts: Alerts) -> None:
        self._connection = connection
        self._settings = settings
        self._feed = feed
        self._alerts = alerts
        self._handles = Handles(connection, settings)
        self._expected = {settings.source(tool.port, tool.channel) for tool in settings.tools}
        self._version = connection.start()

    def run(self) -> None:
        while True:
            before = set(self._handles.sensors)
            self._handles.refresh()
            links = {handle: self._link(sensor) for handle, sensor in self._handles.sensors.items()}
            self._alerts.replace(self._setup_troubles({link.source for link in links.values()}))
            if links:
                self._connection.start_tracking()
                self._track(links, heed_plug_flag=set(links) != before)
                self._connection.stop_tracking()
            elif self._handles.unusable:  # there is nothing to lose by starting again
                port, reason = min(self._handles.unusable.values())
                raise DeviceError(f"The tool in the Aurora's socket {port} cannot be used: {reason}.")
            else:
                self._feed.fail("The Aurora answers, but no tool is plugged into it. Plug one in.")
                self._connection.pause(_TOOL_SEARCH_S)

    def _link(self, sensor: Sensor) -> Link:
        return Link(
            source=self._settings.source(sensor.tool.port, sensor.tool.channel),
            kind="pose",
            transport="serial",
            rate_hz=protocol.RATE_HZ,
            counter_step=protocol.COUNTER_STEP,
            details={
                "port": sensor.tool.port,
                "channel": sensor.tool.channel,
                "maker": sensor.tool.maker,
                "part": sensor.tool.part,
                "serial_number": sensor.tool.serial_number,
                **({"dof": sensor.dof} if sensor.dof else {}),
                "control_unit": self._version.serial_number,
                "firmware": self._version.firmware,
                "baud": self._connection.baud,
                "max_indicator": self._settings.max_indicator,
            },
        )

    def _setup_troubles(self, sources: set[str]) -> dict[str, str]:
        troubles = dict.fromkeys(sorted(self._expected - sources), _UNPLUGGED)
        for port, reason in self._handles.unusable.values():
            troubles[self._settings.source(port)] = f"cannot be used: {reason}"
        if self._connection.wire_s(protocol.poll_bytes(len(sources))) * protocol.RATE_HZ > _MAX_LINE_LOAD:
            troubles[self._settings.name] = (
                f"loses frames: {self._connection.baud} baud is too slow for {len(sources)} sensors. "
                "Unplug a tool, or use USB and firmware 009 or later"
            )
        return troubles

    def _track(self, links: dict[int, Link], *, heed_plug_flag: bool) -> None:
        """Returns when the tools must be set up again.

        If the last restart found nothing new, the plug flag counts only once it has been seen clear, so
        a flag that sticks cannot stop the tracking over and over.
        """
        pacer = Pacer()
        counters: dict[int, int] = {}
        while True:
            frame, host_ns = self._next_frame(pacer)
            for handle, link in list(links.items()):
                if (reading := frame.readings.get(handle)) is None:
                    self._alerts.show(links.pop(handle).source, _UNPLUGGED)
                # The first reply after TSTART can hold a frame that was never measured, so it is left out.
                elif counters.setdefault(handle, reading.counter) != reading.counter:
                    counters[handle] = reading.counter
                    self._feed.deliver(link, np.array([(host_ns, *reading)], POSE_ROW))
                    self._alerts.watch(link.source, reading)
            if beeps := self._feed.beeps:  # just after a frame, so that it costs none
                self._feed.beeps = 0
                self._connection.ask(f"BEEP:{beeps}")
            plugged_in = bool(frame.system_status & PLUGGED_IN_BITS)
            if not links or (plugged_in and heed_plug_flag):
                return
            heed_plug_flag |= not plugged_in

    def _next_frame(self, pacer: Pacer) -> tuple[protocol.Frame, int]:
        """Polls until there is a new frame, or no tool left to give one."""
        deadline_ns = time.monotonic_ns() + _GIVE_UP_NS
        while True:
            time.sleep(max(0, pacer.due_ns - time.monotonic_ns()) / 1e9)
            if self._feed.stop.is_set():
                raise Stopped
            asked_ns = time.monotonic_ns()
            try:
                frame, host_ns = self._connection.poll()
            except (Garbled, Silent, Refused) as error:
                lasting = isinstance(error, Refused) and error.code != DAMAGED_COMMAND
                if lasting or time.monotonic_ns() > deadline_ns:
                    raise
                continue
            readings = frame.readings.values()
            if frame.system_status & NO_GENERATOR_BIT and all(
                r.quality != PoseQuality.GOOD for r in readings
            ):
                raise DeviceError("The Aurora's field generator is disconnected. Check its cable.")
            if not readings or pacer.saw(max(reading.counter for reading in readings), asked_ns):
                return frame, host_ns
            if asked_ns > deadline_ns:
                raise DeviceError("The Aurora repeats one frame. Switch the control unit off and on.")
