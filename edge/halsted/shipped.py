"""Finds `firmware_config/` and `models/`: inside the package in a wheel, at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "files" if (_PACKAGE / "files").is_dir() else _PACKAGE.parents[1]

FIRMWARE_CONFIG = _ROOT / "firmware_config"
MODELS = _ROOT / "models"
