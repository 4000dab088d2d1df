"""Why a case cannot be scored as it stands. The recording is sound, and can be marked and scored again."""

from halsted.errors import InputError


class Unscorable(InputError):
    """The message can be shown as the reason for a withheld grade."""


class NoCalibration(Unscorable):
    """No tip was pivoted, or not well enough."""


class NoRegistration(Unscorable):
    """The nose was not circled, or not well enough."""


class PoorCircle(NoRegistration):
    """The tip did go round, but in the wrong shape."""


class OutOfRange(Unscorable):
    """The tracker missed most of the tool's work."""
