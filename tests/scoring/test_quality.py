from dataclasses import replace

import numpy as np
import pytest

from halsted.formats.files import read_file
from halsted.scoring.quality import stream_faults
from halsted_sim.trainee import Performance


@pytest.fixture
def wrist():
    return Performance("suturing", 0.5, 40).accel()["dominant_wrist"]


def without(stream, dropped):
    kept = {name: value[~dropped] for name, value in vars(stream).items() if isinstance(value, np.ndarray)}
    return replace(stream, **kept, lost=int(dropped.sum()))


def test_no_real_wrist_recording_is_taken_for_a_fault(real_data):
    trials = [read_file(path) for path in sorted(real_data.glob("watch/trials/*.csv"))]
    assert len(trials) == 140
    assert [fault for trial in trials for fault in stream_faults(trial.streams["accel"])] == []


def test_a_sensor_that_falls_and_lies_still(wrist):
    wrist.accel_g[500:520] = 0.05
    wrist.accel_g[520] = 5
    wrist.accel_g[521:] = np.random.default_rng(0).normal([0, 0, 1], 0.002, (len(wrist) - 521, 3))
    assert stream_faults(wrist) == ["fell at 10 s", "lay still for 29 s from 11 s"]


@pytest.mark.parametrize("details", [{"accel_range_g": 2}, {}])
def test_clipping_with_or_without_a_known_range(wrist, details):
    clipped = replace(wrist, accel_g=np.clip(wrist.accel_g * 2, -2, 1.9998), details=details)
    assert stream_faults(clipped)[0].startswith("was clipped at 2 g")
    assert stream_faults(replace(wrist, details=details)) == []


def test_a_long_gap_or_heavy_loss_but_not_a_radios_usual_loss(wrist):
    chance = np.random.default_rng(0).random(len(wrist))
    assert stream_faults(without(wrist, chance < 0.05)) == []
    assert stream_faults(without(wrist, chance < 0.3))[0].startswith("lost ")
    assert stream_faults(without(wrist, np.abs(wrist.time_s - 20) < 1.5)) == ["has a gap of 3.0 s at 18 s"]


def test_a_tool_that_is_mostly_out_of_range():
    tool = Performance("suturing", 0.5, 10).pose()
    tool.position_mm[100:] = np.nan
    assert stream_faults(tool) == ["was out of range, missing or distorted 75% of the time"]
