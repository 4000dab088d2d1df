import av
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory

from filming import cards, number_on, write_clip
from halsted import InputError, load
from halsted.footage import Footage
from halsted.formats.video import read_video
from halsted.h264 import Encoder
from halsted.pictures import Scaler
from halsted.recording import log_writer
from halsted.recording.save import save
from halsted.recording.video import read_frames
from halsted.recording.video_writer import VideoWriter


def numbers(frames):
    return [(index, number_on(picture)) for index, picture in frames]


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "size"),
    [
        ("b-frames.mp4", "libx264", "yuv420p", (160, 120)),
        ("odd.mkv", "libx264", "yuv444p", (161, 121)),
        ("no-pts.avi", "libx264", "yuv420p", (160, 120)),
        ("divx.avi", "mpeg4", "yuv420p", (160, 120)),
        ("late-start.ts", "libx264", "yuv420p", (160, 120)),
        ("full-range.mov", "mjpeg", "yuvj422p", (160, 120)),
    ],
)
def test_an_imported_file_keeps_each_picture_with_its_time(tmp_path, name, codec, pix_fmt, size):
    path = write_clip(tmp_path / name, cards(50, *size), codec=codec, pix_fmt=pix_fmt, options={"g": "12"})
    save(read_video(path), tmp_path / "recording")
    stream = load(tmp_path / "recording").streams["camera"]
    assert (stream.width, stream.height, stream.rate_hz, stream.lost) == (160, 120, 30, 0)
    np.testing.assert_allclose(stream.time_s, np.arange(50) / 30, atol=1e-3)
    assert numbers(stream.frames()) == [(n, n) for n in range(50)]
    grey = Scaler(160, 120).grey(list(stream.frames())[1][1])
    np.testing.assert_allclose(grey[60, [4, 100]], [200, 50], atol=3)
    for first in (5, 24, 49):
        assert numbers(Footage(path).frames(first)) == [(n, n) for n in range(first, 50)]


def test_a_variable_rate_keeps_its_times_and_counts_its_gaps(tmp_path):
    times_ms = [0, 40, 78, 121, 160, 280, 320, 360]
    stream = read_video(write_clip(tmp_path / "a.mkv", cards(8), times_ms)).streams["camera"]
    np.testing.assert_allclose(stream.time_s * 1000, times_ms)
    assert (stream.rate_hz, stream.lost) == (pytest.approx(25), 2)


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_phone_video_is_turned_upright(tmp_path, degrees):
    grey = np.full((120, 160), 30, np.uint8)
    grey[:40, :80] = 220
    stream = read_video(write_clip(tmp_path / "a.mp4", [grey] * 3, rotation=degrees)).streams["camera"]
    upright = np.rot90(grey, degrees // 90)
    assert (stream.height, stream.width) == upright.shape
    assert np.abs(next(stream.frames())[1].to_ndarray(format="gray") - upright.astype(int)).mean() < 3


def test_frames_stamped_in_the_order_of_decoding_come_out_in_order(real_data):
    path = real_data / "video/box.mp4"
    with av.open(path) as container:
        expected = [int(picture.to_ndarray().sum()) for picture in container.decode(video=0)]
    found = [(index, int(picture.to_ndarray().sum())) for index, picture in Footage(path).frames(260)]
    assert found == list(enumerate(expected))[260:]


def test_what_is_not_a_video_is_refused(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", cards(20))
    write_clip(tmp_path / "part.ts", cards(20))
    contents = {
        "empty.mp4": b"",
        "text.mp4": b"time,x\n0,1\n",
        "cut.mp4": clip.read_bytes()[:900],
        "concat.mp4": b"ffconcat version 1.0\nfile clip.mp4\n",
        "list.m3u8": b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\npart.ts\n#EXT-X-ENDLIST\n",
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name} is damaged, or is not a video"):
            read_video(tmp_path / name)
    with pytest.raises(InputError, match="is not a file"):
        read_video(tmp_path / "absent.mp4")
    with pytest.raises(InputError, match="fewer than two frames"):
        read_video(write_clip(tmp_path / "still.mp4", cards(1)))


HOST_NS = 10**12 + np.arange(150) * 33_333_333


@pytest.fixture(scope="module")
def packets():
    scaler, encoder = Scaler(160, 120), Encoder(160, 120, 30)
    pictures = [scaler.yuv(av.VideoFrame.from_ndarray(grey, "gray")) for grey in cards(150)]
    return [(int(ns), *encoder.encode(picture, ns)) for ns, picture in zip(HOST_NS, pictures, strict=True)]


@pytest.fixture
def stored(tmp_path, packets):
    """In chunks of 16 frames, so that a lost one leaves no trace in H.264's own frame counter."""
    with VideoWriter(tmp_path / "video.mcap", "camera") as writer:
        for number, packet in enumerate(packets, 1):
            writer.write(*packet)
            if number % 16 == 0:
                writer.flush()
    return tmp_path / "video.mcap"


def test_the_stock_reader_opens_it_and_each_second_decodes_alone(stored):
    with stored.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        messages = list(reader.iter_decoded_messages())
    assert {(m.schema.name, m.decoded_message.format) for m in messages} == {
        ("foxglove.CompressedVideo", "h264")
    }
    assert [m.decoded_message.timestamp.ToNanoseconds() for m in messages] == list(HOST_NS)
    for first in range(0, 150, 30):
        codec = av.CodecContext.create("h264", "r")
        codec.thread_count = 1
        for number in range(first, first + 30):
            (picture,) = codec.decode(av.Packet(messages[number].decoded_message.data))
            assert (number_on(picture), picture.key_frame) == (number, number == first)


def test_damage_never_gives_a_wrong_picture(stored):
    whole = stored.read_bytes()
    random = np.random.default_rng(1)
    for _ in range(25):
        damaged = bytearray(whole)
        for start in random.integers(0, len(whole) - 50, 2):
            damaged[start : start + 50] = bytes(50)
        stored.write_bytes(damaged)
        found = numbers(read_frames(stored, HOST_NS))
        assert all(index == number for index, number in found)
        assert len(found) >= 150 - 2 * (32 + 30)
    stored.write_bytes(whole[: len(whole) // 2] + bytes(4096))
    found = numbers(read_frames(stored, HOST_NS))
    assert found == [(n, n) for n in range(max(16, len(found)))]


def test_only_the_frames_asked_for_are_given(stored):
    assert numbers(read_frames(stored, HOST_NS[[7, 8, 100]])) == [(0, 7), (1, 8), (2, 100)]


def test_after_a_frame_the_disk_had_no_room_for_the_rest_wait_for_a_keyframe(tmp_path, packets, monkeypatch):
    with VideoWriter(tmp_path / "video.mcap", "camera") as writer:
        kept = []
        for number, packet in enumerate(packets):
            monkeypatch.setattr(log_writer, "MAX_WAITING_BYTES", 0 if number == 40 else 2**20)
            kept += [(number, number)] * writer.write(*packet)
    assert [number for number, _ in kept] == [*range(40), *range(60, 150)]
    assert numbers(read_frames(tmp_path / "video.mcap", HOST_NS)) == kept
