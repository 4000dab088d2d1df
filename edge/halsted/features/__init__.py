"""Trials or arrays in, named numbers out. Pure functions.

The public names load on first use, because numba costs a process about 160 MB.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "apen": "entropy",
    "xapen": "entropy",
    "entropy_features": "entropy",
    "interest_points": "vision.detector",
    "find_strokes": "septoplasty.strokes",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
