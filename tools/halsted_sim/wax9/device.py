"""An emulated WAX9, behind either transport. It does no I/O and reads no clock."""

from collections import deque
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from halsted.trial import AccelStream
from halsted_sim.timing import Delivery, SampleClock
from halsted_sim.wax9.memory import NO_ID, TEXT_MODES, Memory
from halsted_sim.wax9.packets import Measurement
from halsted_sim.wax9.sampler import Sampler

Radio = Literal["classic", "ble"]
Channel = Literal["serial", "sample", "metadata"]

_BOOT_NS = 300_000_000
_IDLE_NS = 50_000_000
_BROWN_OUT_MV = 3250
# BLE: the firmware's one pending sample, and as many in the radio as make the maker's 200 a second.
_BUFFER_BYTES = {"classic": 2048, "ble": 11 * 20}


class Packet(NamedTuple):
    arrival_ns: int
    channel: Channel
    data: bytes


@dataclass
class Conditions:
    """What befalls a unit. Any thread may change these while it runs."""

    battery_mv: int = 4100  # too low, and it resets a second into each stream
    in_range: bool = True
    stalled: bool = False  # the link stays up and carries nothing, so the send buffer fills
    on_usb: bool = False
    crashed: bool = False  # it reboots, and clears this
    first_counter: int = 1  # of the next stream; a high one wraps soon
    ticks_offset: int = 0  # as if it had been on for so much longer
    stuck: frozenset[str] = frozenset()  # the fields of Memory that ignore writes
    damage: deque[tuple[int, int]] = field(default_factory=deque)  # (offset, bits to flip), one a packet


class Device:
    def __init__(
        self,
        motion: AccelStream,
        *,
        address: str = "00:17:E9:00:08:83",
        firmware: str = "3.2",
        drift_ppm: float = 0,
        delivery: Delivery | None = None,
        saved: Memory | None = None,
    ) -> None:
        self.address = address
        self.firmware = firmware
        self.conditions = Conditions()
        self.saved = saved or Memory()
        self.memory = replace(self.saved)
        self.clocks: list[SampleClock] = []  # the truth about each stream; index 0 is its first sample
        self.radio: Radio | None = None  # it takes one connection at a time
        self.paused = False
        self.led = -1
        self._motion = motion
        self._lies_still = float(np.ptp(motion.accel_g, axis=0).max()) < 0.1
        self._drift_ppm = drift_ppm
        self._delivery = delivery or Delivery()
        self._sampler: Sampler | None = None
        self._taken = 0
        self._first_counter = 1
        self._queue: deque[Packet] = deque()
        self._up_since_ns: int | None = None
        self._was_on_usb = False

    @property
    def name(self) -> str:
        number = self.memory.device_id
        suffix = self.address.replace(":", "")[-4:] if number == NO_ID else f"{number:05}"
        return self.memory.name or f"WAX9-{suffix}"

    @property
    def streaming(self) -> bool:
        return self._sampler is not None

    def reachable(self, now_ns: int) -> bool:
        if self._up_since_ns is None:
            self._up_since_ns = now_ns
        mode, up_s = self.memory.sleep_mode, (now_ns - self._up_since_ns) / 1e9
        hibernating = mode in (2, 3) and self._lies_still and up_s > self.memory.inactive_s
        charging = self.conditions.on_usb and mode != 0
        return self.conditions.in_range and up_s >= 0 and mode < 4 and not hibernating and not charging

    def disconnect(self) -> None:
        self.radio = self._sampler = None
        self._queue.clear()

    def reboot(self, now_ns: int) -> None:
        self.disconnect()
        self.memory = replace(self.saved)
        self._up_since_ns = now_ns + _BOOT_NS

    def store(self, key: str, value: int) -> None:
        if key not in self.conditions.stuck:
            setattr(self.memory, key, value)

    def save(self) -> None:
        self.memory.rate_hz = min(self.memory.rate_hz, 200 if self.memory.data_mode in TEXT_MODES else 400)
        self.saved = replace(self.memory)

    def start(self, now_ns: int) -> None:
        self.save()
        self.paused, self._taken, self._sampler = False, 0, None
        self._first_counter = self.conditions.first_counter
        if self.saved.rate_hz:
            self._sampler = Sampler(self._motion, self.saved, now_ns, self._drift_ppm)
            self.clocks.append(self._sampler.clock)

    def stop(self, now_ns: int) -> None:
        if self._sampler and self.radio == "classic":
            cut_short = self._measure(self._sampler, self._taken).serial(self.memory.data_mode)
            self.send(cut_short[: len(cut_short) // 2], now_ns)
        self._sampler = None

    def send(self, data: bytes, now_ns: int) -> None:
        self._queue.append(Packet(now_ns, "serial", data))

    def measure_once(self, now_ns: int) -> Measurement:
        counts = Sampler(self._motion, replace(self.memory, rate_hz=50), now_ns).counts(0)
        return Measurement(0, 0, counts, self.conditions.battery_mv, long=True)

    def advance(self, now_ns: int) -> list[Packet]:
        """What has reached the host by now. Afterwards `radio` is None if the link has dropped."""
        self._suffer_conditions(now_ns)
        arrived: list[Packet] = []
        if sampler := self._sampler:
            indexes = np.arange(self._taken, sampler.clock.taken_by(now_ns))
            if len(indexes):
                taken_ns = sampler.clock.sample_ns(indexes)
                for sample_ns, arrival_ns, arrives in zip(
                    taken_ns, *self._delivery.carry(taken_ns), strict=True
                ):
                    arrived += self._arrived_by(sample_ns)
                    if arrives and not self.paused:
                        self._enqueue(self._measure(sampler, self._taken), int(arrival_ns))
                    self._taken += 1
        return arrived + self._arrived_by(now_ns)

    def wait_s(self, now_ns: int) -> float:
        """How long it is until `advance` has more to do."""
        due_ns = now_ns + _IDLE_NS
        if self._sampler:
            due_ns = min(due_ns, int(self._sampler.clock.sample_ns(self._taken)) + 1)
        if self._queue and not self.conditions.stalled:
            due_ns = min(due_ns, self._queue[0].arrival_ns)
        return max(0, due_ns - now_ns) / 1e9

    def _suffer_conditions(self, now_ns: int) -> None:
        conditions = self.conditions
        on_usb = conditions.on_usb
        unplugged, self._was_on_usb = self._was_on_usb and not on_usb, on_usb
        if unplugged and self.saved.sleep_mode == 4:
            self.saved.sleep_mode = 1
        drained = (
            self.streaming and conditions.battery_mv < _BROWN_OUT_MV and self._taken > self.saved.rate_hz
        )
        if conditions.crashed or drained or (unplugged and self.saved.sleep_mode != 0):
            conditions.crashed = False
            self.reboot(now_ns)
        if not self.reachable(now_ns):
            self.disconnect()

    def _measure(self, sampler: Sampler, index: int) -> Measurement:
        rate_hz = int(sampler.clock.rate_hz)
        # A 32768 Hz timer paces the samples, and the timestamp counts its half ticks since the radio came up.
        timer = (
            sampler.clock.start_ns - (self._up_since_ns or 0)
        ) * 32768 // 10**9 + index * 32768 // rate_hz
        return Measurement(
            counter=(self._first_counter + index) % 2**16,
            ticks=(2 * timer + self.conditions.ticks_offset) % 2**32,
            counts=sampler.counts(index),
            battery_mv=self.conditions.battery_mv,
            long=index % rate_hz == rate_hz // 2,
        )

    def _enqueue(self, measurement: Measurement, arrival_ns: int) -> None:
        ble = self.radio == "ble"
        data = bytearray(measurement.notification() if ble else measurement.serial(self.memory.data_mode))
        if self.conditions.damage:
            offset, bits = self.conditions.damage.popleft()
            data[offset] ^= bits
        queued = sum(len(packet.data) for packet in self._queue if packet.channel != "metadata")
        if queued + len(data) <= _BUFFER_BYTES[self.radio or "classic"]:
            self._queue.append(Packet(arrival_ns, "sample" if ble else "serial", bytes(data)))
            if ble and measurement.long:
                self._queue.append(Packet(arrival_ns, "metadata", measurement.metadata()))

    def _arrived_by(self, now_ns: int) -> list[Packet]:
        arrived = []
        while self._queue and self._queue[0].arrival_ns <= now_ns and not self.conditions.stalled:
            arrived.append(self._queue.popleft())
        return arrived
