"""For each reader: how its files are changed, and what is then done with them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import TypeVar

from benchmarks.fuzz import mutate, samples
from benchmarks.fuzz.bundles import bundle
from benchmarks.fuzz.recordings import recording
from benchmarks.fuzz.run import Subject, command, each_command
from halsted.devices.aurora import protocol as aurora
from halsted.devices.aurora.codes import Garbled, Refused
from halsted.devices.wax9 import protocol as wax9
from halsted.errors import DeviceError
from halsted.library.roster_sheet import read_people
from halsted.shipped import FIRMWARE_CONFIG
from halsted.station.config import read_config
from halsted.tasks import find_task
from halsted_lab.labels import read_labels
from halsted_lab.targets import read_target
from halsted_sim.aurora import replies
from halsted_sim.wax9.packets import Measurement

T = TypeVar("T")
Change = Callable[[Random, bytes], bytes]


def _one_of(random: Random | None, options: Sequence[T]) -> T:
    return random.choice(options) if random else options[0]


def _changed(random: Random | None, content: bytes, change: Change = mutate.text) -> bytes:
    return change(random, content) if random else content


def _written(path: Path, content: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def _imported(folder: Path, *sources: Path, to: str = "csv") -> None:
    for made in command("import", *sources, "--out", folder / "out")["recordings"]:
        exports = [("export", made, "--to", form, "--out", folder / f"to-{form}") for form in (to, "eaf")]
        each_command(("inspect", made), ("features", made), ("score", made), *exports)


def sensor_table(random: Random | None, folder: Path) -> None:
    for content in [random.choice(samples.tables())] if random else samples.tables():
        path = _written(folder / f"{len(content)}.csv", _changed(random, content))
        command("score", path)
        _imported(folder, path)


def pivot(random: Random | None, folder: Path) -> None:
    for content in [random.choice(samples.pivots())] if random else samples.pivots():
        command("calibrate", "pivot", _written(folder / "poses.txt", _changed(random, content)))


def jigsaws(random: Random | None, folder: Path) -> None:
    victim = _one_of(random, list(samples.jigsaws()))
    for name, content in samples.jigsaws().items():
        _written(folder / "Suturing" / name, _changed(random, content) if name == victim else content)
    _imported(folder, folder / "Suturing")


def plus(random: Random | None, folder: Path) -> None:
    header, pictures = samples.plus()
    if random and random.random() < 0.1:
        pictures = mutate.binary(random, pictures)
    _imported(folder, _written(folder / "sweep.mha", _changed(random, header) + pictures), to="mp4")


def elan(random: Random | None, folder: Path) -> None:
    marks = _written(
        folder / "marks.eaf", _changed(random, samples.elan().replace(b"MIME", b'TIME_ORIGIN="0" MIME'))
    )
    _imported(folder, marks, _written(folder / "wrist.csv", samples.tables()[0]))


def video(random: Random | None, folder: Path) -> None:
    layout, ending = _one_of(random, [("mp4", "mp4"), ("avi", "avi"), ("matroska", "mkv"), ("mpegts", "mts")])
    content = _changed(random, samples.video(layout), mutate.binary)
    _imported(folder, _written(folder / f"film.{ending}", content), to="mp4")


def _sheet(random: Random | None, folder: Path, text: str) -> Path:
    if not random or random.random() < 0.6:
        return _written(folder / "sheet.csv", _changed(random, text.encode()))
    parts = dict(samples.workbook(text))
    if random.random() < 0.2:
        return _written(folder / "sheet.xlsx", mutate.binary(random, samples.zipped(parts)))
    name = random.choice(["xl/worksheets/sheet1.xml", random.choice(sorted(parts))])
    parts[name] = mutate.text(random, parts[name].replace(b"><", b">\n<"))
    return _written(folder / "sheet.xlsx", samples.zipped(parts))


def labels(random: Random | None, folder: Path) -> None:
    read = read_labels(_sheet(random, folder, samples.LABELS), ["TM", "level"])
    for name in ("TM", "level"):
        read_target(name, None, [label.values[name] for label in read], [""] * len(read), [])


def roster(random: Random | None, folder: Path) -> None:
    read_people(_sheet(random, folder, samples.ROSTER))


def toml(random: Random | None, folder: Path) -> None:
    original = _one_of(random, sorted(FIRMWARE_CONFIG.glob("*/*.toml")))
    path = _written(folder / "changed.toml", _changed(random, original.read_bytes()))
    find_task(str(path)) if original.parent.name == "tasks" else read_config(path)


def wax9_bytes(random: Random | None, _: Path) -> None:
    block = (
        b"WAX9, HW: 1.0, FW: 3.2, CS: CC2564\r\nMAC: 00:17:E9:00:00:01\r\nACCEL: 1, 200, 8\r\n"
        b"GYRO: 1, 200, 2000\r\nMAG: 1, 80\r\nRATEX: 50\r\nDATA MODE: 1\r\nSLEEP MODE:1\r\n"
    )
    assert wax9.parse_settings(_changed(random, block)) or random
    sent = [Measurement(count, 0xC0DB, [-0x3F25] * 9, 4000, long=not count) for count in range(6)]
    wax9.parse_notification(_changed(random, sent[0].notification(), mutate.binary), 0)
    stream = _changed(random, b"".join(each.serial(wax9.BINARY_MODE) for each in sent), mutate.binary)
    reader = wax9.PacketReader()
    in_pieces = [one for at in range(0, len(stream), 7) for one in reader.read(stream[at : at + 7], 0)]
    assert in_pieces == wax9.PacketReader().read(stream, 0)


def aurora_bytes(random: Random | None, _: Path) -> None:
    seen = replies.Measurement([1.0, 0, 0, 0, 5, 6, 7, 0.1], 0x31)
    frame = replies.binary({10: seen, 11: replies.Measurement(None, 0x31), 12: None}, 8, 0)
    texts: list[tuple[bytes, Callable[[str], object]]] = [
        (b"020A0010B001", aurora.parse_handles),
        (b"01000000NDI         0011234567831610066              00000000000100", aurora.parse_tool_info),
        (b"Aurora\nNDI S/N: A1\nFreeze Tag: 009\n", aurora.parse_version),
    ]
    body, parse = _one_of(random, texts)
    try:
        if random and random.random() < 0.2:
            if not aurora.bytes_wanted(noisy := mutate.binary(random, frame)):
                aurora.parse_frame(noisy)
        elif random and random.random() < 0.5:
            body = _changed(random, body)
            parse(aurora.parse_text(b"%s%04X\r" % (body, aurora.crc16(body))))
        else:
            body = _changed(random, frame[6:-2], mutate.binary)
            parts = frame[:2] + (len(body) & 0xFFFF).to_bytes(2, "little"), body
            aurora.parse_frame(b"".join(part + aurora.crc16(part).to_bytes(2, "little") for part in parts))
    except (Garbled, Refused) as error:  # the driver asks again
        raise DeviceError from error


SUBJECTS: dict[str, Subject] = {
    subject.__name__: subject
    for subject in (
        sensor_table, pivot, jigsaws, plus, elan, video, labels, roster, toml, wax9_bytes, aurora_bytes,
        bundle, recording,
    )
}  # fmt: skip
