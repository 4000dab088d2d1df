"""What every kind of camera gives the process that runs it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from av import VideoFrame

from halsted.h264 import Encoder


class Wanted(Enum):
    """Each costs more than the one before, and includes it."""

    TIMES = auto()
    PICTURES = auto()
    PACKETS = auto()


@dataclass(frozen=True)
class Frame:
    host_ns: int
    exposure_us: int = 0
    picture: VideoFrame | None = None  # yuv420p; may be smaller than what is encoded
    packet: bytes | None = None
    keyframe: bool = False


class Source(ABC):
    """An open camera. It is closed by ending its process, since an orderly close can hang for ever."""

    width: int
    height: int
    rate_hz: float
    model: str

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Every frame, for ever."""

    @abstractmethod
    def want(self, wanted: Wanted) -> None:
        """Takes effect within a few frames. Packets start afresh, with a keyframe."""


class SoftwareSource(Source):
    """A camera with no encoder of its own."""

    _wanted = Wanted.TIMES
    _encoder: Encoder | None = None

    def want(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._encoder = Encoder(self.width, self.height, self.rate_hz) if wanted is Wanted.PACKETS else None

    def _frame(self, host_ns: int, picture: VideoFrame) -> Frame:
        packet, keyframe = self._encoder.encode(picture, host_ns) if self._encoder else (None, False)
        return Frame(host_ns, 0, picture, packet, keyframe)
