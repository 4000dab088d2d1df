import numpy as np
import pytest

from halsted.features.signature import signature


def circling(seconds, rate_hz):
    phase = 2 * np.pi * np.arange(seconds * rate_hz) / rate_hz / 2.1
    return signature(
        "s", "abc", np.column_stack([np.sin(phase), np.cos(phase), np.ones_like(phase)]), rate_hz
    )


def test_it_does_not_depend_on_length_or_rate():
    assert circling(42, 100) == pytest.approx(circling(210, 200), abs=0.05)


def test_it_knows_which_channel_leads_and_that_a_constant_does_nothing():
    found = circling(42, 100)
    assert found["signature.s.a-b.level.correlation"] == pytest.approx(0, abs=0.01)
    assert found["signature.s.a-b.level.lead"] == pytest.approx(-1, abs=0.01)
    assert found["signature.s.a.level.log_spread"] == pytest.approx(np.log(0.5) / 2, abs=0.01)
    assert found["signature.s.a-c.0.15s.lead"] == found["signature.s.c.0.15s.p95"] == 0
