"""What a WAX9's battery voltage means for the user."""

import numpy as np

LOW_PERCENT = 20
FLAT_PERCENT = 3
RECHARGE = "Charge it over USB, then unplug it"

# The maker gives the two ends. Between them this is the usual curve of a lithium-polymer cell.
_MILLIVOLTS = (3300, 3600, 3700, 3750, 3850, 4000, 4200)
_PERCENT = (0, 8, 20, 35, 60, 80, 100)


def percent(millivolts: int) -> int:
    return round(float(np.interp(millivolts, _MILLIVOLTS, _PERCENT)))


def warning(name: str, left_percent: int) -> str | None:
    if left_percent <= FLAT_PERCENT:
        return f"The battery of {name} is flat, and it is about to switch off. {RECHARGE}."
    if left_percent <= LOW_PERCENT:
        return f"The battery of {name} is low ({left_percent}%). Charge it after this recording."
    return None
