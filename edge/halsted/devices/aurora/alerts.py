"""Turns readings into warnings that stay up long enough to be read."""

from collections.abc import Mapping

from halsted.devices.aurora.codes import FAULTS
from halsted.devices.aurora.protocol import RATE_HZ, Reading
from halsted.devices.feed import Feed
from halsted.raw import PoseQuality

_SHOW_AFTER_FRAMES = 4
_CLEAR_AFTER_FRAMES = RATE_HZ


def trouble(reading: Reading, max_indicator: float) -> str | None:
    match reading.quality:
        case PoseQuality.GOOD if reading.indicator > max_indicator:
            return "is disturbed by metal. Move steel, motors and phones away from it and the field generator"
        case PoseQuality.GOOD:
            return None
        case PoseQuality.MISSING:
            return "cannot be found. Bring it in front of the field generator"
        case PoseQuality.OUT_OF_VOLUME:
            return "is outside the measurement volume. Bring it nearer the middle of the field"
    faults = (text for bit, text in FAULTS.items() if reading.port_status & bit)
    return next(faults, "gives poses that make no sense. Plug it in again, or replace it")


class Alerts:
    def __init__(self, feed: Feed, max_indicator: float) -> None:
        self._feed = feed
        self._max_indicator = max_indicator
        self._keys: set[str] = set()
        # By source: the bad frames of the present spell, and the good frames since the last of them.
        self._spells: dict[str, tuple[int, int]] = {}

    def watch(self, source: str, reading: Reading) -> None:
        bad, good = self._spells.get(source, (0, 0))
        if text := trouble(reading, self._max_indicator):
            self._spells[source] = bad + 1, 0
            if bad + 1 >= _SHOW_AFTER_FRAMES:
                self.show(source, text)
        elif bad and good < _CLEAR_AFTER_FRAMES:
            self._spells[source] = bad, good + 1
        elif bad:
            del self._spells[source]
            self._feed.warn(source, None)

    def show(self, subject: str, text: str) -> None:
        self._keys.add(subject)
        self._feed.warn(subject, f"{subject} {text}.")

    def replace(self, texts: Mapping[str, str]) -> None:
        """Starts afresh, showing only these."""
        for subject in self._keys - texts.keys():
            self._feed.warn(subject, None)
        self._keys.clear()
        self._spells.clear()
        for subject, text in texts.items():
            self.show(subject, text)
