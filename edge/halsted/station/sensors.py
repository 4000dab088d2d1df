"""What someone at the station can see of its sensors, and do with them."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from halsted.devices.wax9.settings import Wax9Settings
from halsted.errors import DeviceError, InputError
from halsted.station.places import Placement, Places
from halsted.station.rig import Rig
from halsted.station.session import Session
from halsted.station.store import on_disk
from halsted.station.traces import Trace
from halsted.tasks import Task


class Sensors:
    """`session` gives the recording that is running, and `changing` keeps one from starting or stopping."""

    def __init__(
        self,
        rig: Rig,
        places: Places,
        session: Callable[[], Session | None],
        changing: AbstractContextManager[object],
    ) -> None:
        self._rig = rig
        self._places = places
        self._session = session
        self._changing = changing

    def placements(self, task: Task) -> list[Placement]:
        """Which sensor has each of the task's roles and where it goes, and then the cameras."""
        return self._places.placements(task)

    def spares(self, task: Task) -> list[str]:
        """The WAX9s that have no role in the task."""
        worn = self._places.cast(task)
        return [name for name in self._places.wax9 if name not in worn]

    def traces(self) -> dict[str, Trace]:
        """By source, for every sensor that is awake, whether or not it is being recorded."""
        return self._rig.traces.recent()

    def preview(self, camera: str, task: Task, *, consent: bool = False) -> bytes | None:
        """The latest small JPEG. They are made while someone keeps asking, so the first call gives None.

        An operation shows nothing without consent, or while its video is paused. `task` and `consent` are
        what is about to be started. While recording, it is the recording's own that count.
        """
        if camera not in self._rig.cameras:
            raise InputError(f"There is no camera {camera!r:.80}.")
        session = self._session()
        allowed = session.films(camera) if session else task.may_film(consent)
        return self._rig.cameras[camera].preview() if allowed else None

    def identify(self, device: str) -> None:
        """Flashes a WAX9's LED white for a few seconds. Waits for it to connect."""
        settings = self._wax9(device)
        self._connect(device)
        with self._changing:
            if settings.port and (session := self._session()) and device in session.worn:
                raise InputError(
                    f"{device} is on Bluetooth Classic, where flashing it would interrupt the recording. "
                    "Tap it and watch the traces."
                )
            self._rig.flash(device)

    def swap(self, device: str, spare: str) -> None:
        """The two WAX9s exchange roles in every task. A running trial goes on in the same stream."""
        if device == spare:
            raise InputError(f"{device} cannot stand in for itself.")
        same_rate = self._wax9(device).rate_hz == self._wax9(spare).rate_hz
        self._connect(spare)
        with self._changing, on_disk("The swap cannot be stored"):
            if (session := self._session()) and spare in session.worn:
                raise InputError(f"{spare} is being recorded. Choose another, or stop first.")
            if session and device in session.worn:
                if not same_rate:
                    raise InputError(f"{spare} has another `rate_hz` than {device}. Stop the trial first.")
                self._rig.stop_flashing([spare])
                session.stand_in(device, spare)
            self._places.exchange(device, spare)

    def _wax9(self, name: str) -> Wax9Settings:
        if name not in self._places.wax9:
            raise InputError(f"There is no WAX9 {name!r:.80}. There are: {', '.join(self._places.wax9)}.")
        return self._places.wax9[name]

    def _connect(self, name: str) -> None:
        self._rig.wake([name])
        self._rig.settle([name])
        if (health := self._rig.health()[name]).state != "streaming":
            raise DeviceError(health.problem or f"{name} is {health.state}. Try again.")
