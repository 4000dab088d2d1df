import zlib

import numpy as np
import pytest

from halsted.errors import InputError
from halsted.formats.plus import read_plus

QUARTER_TURN = "0 -1 0 10 1 0 0 20 0 0 1 30 0 0 0 1"
PICTURES = np.random.default_rng(0).integers(0, 256, (4, 6, 10), np.uint8)


def sequence(compressed=False, **changes):
    header = {"DimSize": "10 6 4", "ElementType": "MET_UCHAR", "CompressedData": compressed}
    for frame in range(4):
        header[f"Seq_Frame{frame:04}_Timestamp"] = 500 + frame / 10
        header[f"Seq_Frame{frame:04}_ProbeToTrackerTransform"] = QUARTER_TURN
    header |= changes
    header.setdefault("ElementDataFile", "LOCAL")
    text = "".join(f"{key} = {value}\r\n" for key, value in header.items())
    return text.encode() + (zlib.compress(PICTURES) if compressed else PICTURES.tobytes())


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "sweep.igs.mha").write_bytes(content)
        return read_plus(tmp_path / "sweep.igs.mha")

    return read


@pytest.mark.parametrize("compressed", [False, True])
def test_reads_poses_and_pictures_and_heeds_their_status(read, compressed):
    trial = read(
        sequence(
            compressed,
            Seq_Frame0001_ImageStatus="INVALID",
            Seq_Frame0002_ProbeToTrackerTransformStatus="MISSING",
        )
    )
    probe, video = trial.streams["ProbeToTracker"], trial.streams["video"]
    assert trial.name == "sweep"
    assert probe.good.tolist() == [True, True, False, True]
    assert probe.position_mm[0].tolist() == [10, 20, 30]
    assert probe.quaternion[0] == pytest.approx([0.5**0.5, 0, 0, 0.5**0.5])
    assert video.time_s == pytest.approx([500, 500.2, 500.3])
    indices, frames = zip(*video.frames(), strict=True)
    assert indices == (0, 1, 2)
    np.testing.assert_array_equal([frame.to_ndarray() for frame in frames], PICTURES[[0, 2, 3]])


def test_notes_frames_whose_time_does_not_rise(read):
    trial = read(sequence(Seq_Frame0002_Timestamp=499))
    assert len(trial.streams["ProbeToTracker"]) == 3
    assert "Left out 1" in trial.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "cut short or of another kind"),
        (b"NRRD0004\n", "cut short or of another kind"),
        (sequence()[:150], "cut short"),
        (b"DimSize = 4 4 4\nElementDataFile = LOCAL\n", "fewer than two frames"),
        (sequence(Seq_Frame0001_Timestamp="soon"), "soon"),
        (sequence(Seq_Frame0001_ProbeToTrackerTransform="1 2 3"), "frame 1 has 3 numbers"),
        (sequence(DimSize="50000 50000 4"), "limit is 4096"),
        (sequence(ElementType="MET_SHORT"), "8-bit"),
        (sequence(ElementDataFile="sweep.raw"), "in another file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_says_what_is_wrong(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("compressed", [False, True])
def test_says_when_the_pictures_are_cut_short(read, compressed):
    with pytest.raises(InputError, match="cut short at picture 3"):
        list(read(sequence(compressed)[:-20]).streams["video"].frames())


def test_real_files(real_data):
    tracker = read_plus(real_data / "plus/WaterTankBottomTranslationTrackerBuffer-trimmed.igs.mha")
    assert list(tracker.streams) == ["ProbeToTracker", "ReferenceToTracker", "StylusToTracker"]
    probe = tracker.streams["ProbeToTracker"]
    assert (len(probe), probe.time_s[0]) == (801, 7415.679586)
    assert probe.position_mm[0].tolist() == [194.556, -32.4817, 5.69268]
    (video,) = read_plus(real_data / "plus/WaterTankBottomTranslationVideoBuffer.igs.mha").streams.values()
    assert (video.width, video.height, sum(1 for _ in video.frames())) == (820, 616, 201)
