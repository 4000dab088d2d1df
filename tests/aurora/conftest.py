from contextlib import ExitStack

import pytest

from aurora_rig import Driver, poses
from halsted_sim.aurora.emulator import AuroraEmulator


@pytest.fixture
def running():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def emulate(running, tmp_path):
    def emulate(tools=None, name="aurora", **options):
        tools = [poses(0), poses(1)] if tools is None else tools
        return running(AuroraEmulator(tmp_path / name, tools, **options))

    return emulate


@pytest.fixture
def drive(running, tmp_path):
    return lambda **settings: running(Driver(tmp_path / "aurora", **settings))
