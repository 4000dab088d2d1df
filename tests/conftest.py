from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_REAL_TIME = ("aurora", "camera", "cli/test_de", "faults", "station", "wax9", "web/test_station_page")


def pytest_itemcollected(item):
    if item.nodeid.removeprefix("tests/").startswith(_REAL_TIME):
        item.add_marker(pytest.mark.real_time)


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """Public recordings that are kept beside the project, under their own licences."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real recordings in ../shared/data")
    return folder


@pytest.fixture
def mosquitto(tmp_path_factory):
    from mosquitto import Mosquitto

    with Mosquitto(tmp_path_factory.mktemp("mosquitto")) as broker:
        yield broker


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """A simulated expert suturing, for the emulators to play."""
    from halsted_sim.bench import stage_task

    return stage_task("suturing", 0.9, 8, tmp_path_factory.mktemp("scene"))
