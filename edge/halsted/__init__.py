"""Records a surgeon's motion and grades the skill in it.

The public names load on first use, so that each command imports only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from halsted import features
    from halsted.errors import HalstedError, InputError
    from halsted.recording.read import load
    from halsted.trial import Trial

__all__ = ["HalstedError", "InputError", "Trial", "features", "load"]
_HOMES = {"HalstedError": "errors", "InputError": "errors", "Trial": "trial", "load": "recording.read"}


def __getattr__(name: str) -> object:
    if name == "features":
        return import_module("halsted.features")
    if name not in _HOMES:
        raise AttributeError(f"module 'halsted' has no attribute {name!r}")
    return getattr(import_module(f"halsted.{_HOMES[name]}"), name)
