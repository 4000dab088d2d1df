import pytest

from halsted.station.camera import take


@pytest.fixture
def impatient(monkeypatch):
    """For tests that are not about vision: a recording's end does not wait for numba to load."""
    monkeypatch.setattr(take, "VISION_ENDS_WITHIN_S", 0)


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(take, "VISION_ENDS_WITHIN_S", 60)
