import json
import subprocess
import sys
import time

import numpy as np
import pytest
import serial

from aurora_rig import poses
from halsted.devices.aurora.protocol import RESET, encode
from halsted.errors import InputError
from halsted_sim.aurora.firmware import Firmware
from halsted_sim.aurora.ports import Ports
from halsted_sim.aurora.tools import tools_playing
from halsted_sim.timing import SampleClock

NDICAPI_CLIENT = """
import json, sys
from sksurgerynditracker.nditracker import NDITracker

tracker = NDITracker({"tracker type": "aurora", "serial port": sys.argv[1], "use quaternions": True})
tracker.start_tracking()
frames = [tracker.get_frame() for _ in range(5)]
tracker.stop_tracking()
tracker.close()
print(json.dumps([[f[2], [pose.ravel().tolist() for pose in f[3]], f[4]] for f in frames]))
"""


@pytest.mark.parametrize(("revision", "command", "step_mm"), [(13, b"BX:0801", 1e-4), (8, b"TX:0801", 0.01)])
def test_ndicapi_reads_the_same_poses(emulate, revision, command, step_mm):
    pytest.importorskip("ndicapy")
    streams = [poses(seed) for seed in range(3)]
    streams[2].position_mm[:] = np.nan
    emulator = emulate(streams, revision=revision)
    client = [sys.executable, "-c", NDICAPI_CLIENT, str(emulator.path)]
    output = subprocess.check_output(client, text=True)
    for counters, tools, indicators in json.loads(output.splitlines()[-1]):
        row = emulator.true_ns(counters)[0] % 2_000_000_000 // 25_000_000
        for k in (0, 1):
            assert tools[k][:4] == pytest.approx(streams[k].quaternion[row], abs=1e-4)
            assert tools[k][4:] == pytest.approx(streams[k].position_mm[row], abs=step_mm)
            assert indicators[k] == pytest.approx(streams[k].indicator[row], abs=1e-4)
        assert np.isnan(tools[2]).all()
    assert encode(command.decode())[:-1] in emulator.commands


def test_modes_handles_and_error_codes():
    ports = Ports(tools_playing([poses(seed) for seed in range(5)]))
    for port in (2, 3, 4):
        ports.unplug(port)
    firmware = Firmware(ports, SampleClock(0, 40), 13, 190, 0, 0)
    for command, reply in [
        ("PHSR 00", "ERROR10"),
        ("INIT", "ERROR01"),
        ("INIT:0000", "ERROR04"),
        ("init ", "OKAY"),
        ("BX 0801", "ERROR0C"),
        ("VER 3", "ERROR23"),
        ("VER 5", "013"),
        ("COMM 70000", "ERROR06"),
        ("PINIT 0A", "ERROR2B"),
        ("PHSR 02", "010A001"),
        ("PENA 0AD", "ERROR0E"),
        ("PINIT 0", "ERROR07"),
        ("PINIT 0a", "OKAY"),
        ("PHSR 03", "020A0110B011"),  # the second sensor appears, initialised
        ("PINIT 0A", "OKAY"),
        ("PHINF 0B0025", "UNOCCUPIED"),
        ("PHSR 01", "010B000"),
        ("PHF 0B", "OKAY"),
        ("PENA 0AX", "ERROR09"),
        ("PENA 0AD", "OKAY"),
        ("PHSR 00", "020A0310C011"),
        ("PDIS 0A", "OKAY"),
        ("TSTART ", "OKAY"),
        ("PHSR 00", "ERROR0C"),
        ("TX ", "020ADISABLED\n0CDISABLED\n0000"),
        ("RESET 0", "OKAY"),
        ("TSTART ", "ERROR10"),
    ]:
        assert firmware.answer(command.encode(), 0) == encode(reply), command


def test_the_line_has_a_speed(emulate):
    emulator = emulate()
    with serial.Serial(str(emulator.path), 9600, timeout=20) as port:
        began_s = time.monotonic()
        port.write(b"VER 0\r")
        length = len(port.read_until(b"\r"))
        assert time.monotonic() - began_s > length * 10 / 9600 > 0.1

        port.baudrate = 115_200
        emulator.power_cycle()
        assert not set(port.read(5)) & set(RESET)

        port.baudrate = 9600
        port.reset_output_buffer()
        port.send_break()
        assert port.read_until(RESET).endswith(RESET)


def test_too_many_streams_are_refused(emulate):
    with pytest.raises(InputError, match="at most 8 sensors"):
        emulate([poses()] * 9)
