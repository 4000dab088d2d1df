import pytest
from serial.tools.list_ports_common import ListPortInfo

from halsted.devices.aurora.discovery import discover
from halsted.devices.aurora.settings import AuroraSettings
from halsted.errors import InputError
from halsted.settings import read_settings


@pytest.fixture
def read(tmp_path):
    for name, size in {"a.rom": 752, "b.rom": 752, "large.rom": 1025, "empty.rom": 0}.items():
        (tmp_path / name).write_bytes(b"\1" * size)

    def read(text):
        (tmp_path / "aurora.toml").write_text(f'port = "/dev/aurora"\n{text}')
        return read_settings(tmp_path / "aurora.toml", AuroraSettings)

    return read


def test_one_definition_serves_both_channels(read, tmp_path):
    settings = read('tools = [{port = 2}, {port = 2, channel = 1, definition = "a.rom"}]')
    assert (settings.definition(1), settings.definition(2)) == (None, tmp_path / "a.rom")
    assert (settings.source(2), settings.source(2, 1)) == ("aurora-2", "aurora-2b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tools = [{port = 0}]", r"tools\[1\].port: should be greater"),
        ("tools = [{port = 1, channel = 2}]", r"tools\[1\].channel"),
        ("tools = [{port = 1}, {port = 1}]", "port 1, channel 0 more than once"),
        ('tools = [{port = 1, definition = "absent.rom"}]', r"definition: .*absent.rom is not a tool"),
        ('tools = [{port = 1, definition = "large.rom"}]', "1 to 1024 bytes"),
        ('tools = [{port = 1, definition = "empty.rom"}]', "1 to 1024 bytes"),
        (
            'tools = [{port = 1, definition = "a.rom"}, {port = 1, channel = 1, definition = "b.rom"}]',
            "two definitions",
        ),
        ("max_indicator = 0", "max_indicator: should be greater"),
    ],
)
def test_a_mistake_names_its_key(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_discovery_goes_by_usb_id_and_prefers_stable_names(tmp_path):
    ports = [ListPortInfo(str(tmp_path / f"ttyUSB{n}")) for n in range(4)]
    for port, product in zip(ports, [0xDA74, 0xDA74, 0xDA74, 0x6001], strict=True):
        port.vid, port.pid = 0x0403, product
    by_id = tmp_path / "serial/by-id/usb-NDI_Aurora"
    by_id.parent.mkdir(parents=True)
    by_id.symlink_to("../../ttyUSB0")
    (tmp_path / "aurora").symlink_to("ttyUSB1")
    assert discover(lambda: ports) == [tmp_path / "aurora", by_id, tmp_path / "ttyUSB2"]
