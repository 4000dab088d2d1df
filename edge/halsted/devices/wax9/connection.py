"""What the two transports have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from halsted.devices.wax9.protocol import Reading, Setup
from halsted.errors import DeviceError

POLL_S = 0.05
WHY_UNREACHABLE = (
    "It may be out of range, connected elsewhere, hibernating (shake it), charging (USB power turns its "
    "radio off), in shipping mode (plug USB in, then out) or have a flat battery (charge it)."
)


@dataclass(frozen=True)
class Connection:
    """A sensor that has been set up and told to stream."""

    setup: Setup
    identity: Mapping[str, str]
    receive: Callable[[], list[Reading]]  # waits for POLL_S at most
    set_led: Callable[[int], object]  # on Classic this starts the stream afresh


class Unreachable(DeviceError):
    """The sensor does not answer, or no longer does. A flat battery is one of the reasons."""


def check_kept(name: str, wanted: Mapping[str, int], found: Mapping[str, int]) -> None:
    if wrong := [
        f"{key} is {found[key]}, not {value}" for key, value in wanted.items() if found[key] != value
    ]:
        raise DeviceError(
            f"{name} did not keep its settings ({'; '.join(wrong)}). Plug USB in, then out, to reset it."
        )
