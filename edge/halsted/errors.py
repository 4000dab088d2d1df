"""Errors that a user can act on. The command line prints them without a traceback."""


class HalstedError(Exception):
    """The message names the cause and, where there is one, the next step."""


class InputError(HalstedError, ValueError):
    """A file, setting or argument cannot be used as given."""


class DeviceError(HalstedError):
    """A device is absent or misbehaving. Trying again later may succeed."""
