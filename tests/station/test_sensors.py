"""Swaps, lights, traces, previews and consent, on emulated devices."""

import io
import json
import time
from contextlib import contextmanager
from dataclasses import replace

import av
import numpy as np
import pytest

import halsted
from halsted.devices.wax9.settings import Wax9Settings
from halsted.errors import DeviceError, InputError
from halsted.library import Person
from halsted.recording.log_reader import LogReader
from halsted.recording.manifest import read_manifest
from halsted.station.config import read_config
from halsted.station.places import Places
from halsted.station.station import Station
from halsted.station.verbs import VERBS
from halsted.tasks import known_tasks
from halsted.trial import AccelStream
from halsted_sim.bench import running_bench
from halsted_sim.wax9.serial_emulator import Wax9Emulator
from waiting import wait_for

KNOTS, OPERATION = known_tasks()["knot-tying"], known_tasks()["septoplasty"]


def still(x_g):
    accel_g = np.tile([x_g, 0.0, 0.0], (100, 1))
    return AccelStream(time_s=np.arange(100) / 50, rate_hz=50, accel_g=accel_g, gyro_dps=0 * accel_g)


@pytest.fixture(scope="module")
def bench(tmp_path_factory, scene):
    """Each WAX9 reads its own number: 1, 2, and 3 for the spare."""
    folder = tmp_path_factory.mktemp("bench")
    with (
        running_bench(folder, replace(scene, accel=[still(1), still(2)])) as bench,
        Wax9Emulator(folder / "spare", still(3)) as spare,
    ):
        bench.wax9s.append(spare)
        yield bench


@pytest.fixture
def config(bench, tmp_path):
    config = read_config(bench.station_file)
    extra = [Wax9Settings(name=name, port=bench.station_file.parent / name) for name in ("spare", "absent")]
    return config.model_copy(update={"wax9": (*config.wax9, *extra), "data_dir": tmp_path, "models": {}})


@contextmanager
def running(config):
    station = Station(config)
    station.open(resume=True)
    try:
        yield station
    finally:
        station.scorer.close = station.scorer._worker.kill  # no result is looked at, so none is waited for
        station.close()


def ask(station, verb, **request):
    return VERBS[verb](station, json.dumps(request).encode())


def test_a_spare_takes_over_mid_trial_and_keeps_the_role(config):
    with running(config) as station:
        assert ask(station, "sensors", task=KNOTS.name)["spares"] == ["spare", "absent"]
        folder = station.start(KNOTS, "p1")
        for spare, error, why in [("wax9-b", InputError, "being recorded"), ("absent", DeviceError, "exist")]:
            with pytest.raises(error, match=why):
                station.sensors.swap("wax9-a", spare)
        for device, spare in [("wax9-a", "spare"), ("spare", "wax9-a"), ("wax9-a", "spare")]:
            time.sleep(1)
            ask(station, "swap", device=device, spare=spare)
        time.sleep(1)
        traces = station.sensors.traces()
        station.stop()
    assert [round(traces[name].xyz[-1][0]) for name in ("wax9-a", "wax9-b", "spare")] == [1, 2, 3]
    assert (traces["aurora-1"].unit, len(traces["spare"].time_s) <= 250) == ("mm", True)
    trial = halsted.load(folder)
    wrist = trial.streams["dominant_wrist"]
    read = np.rint(wrist.accel_g[:, 0])
    assert [read[0], *read[1:][np.diff(read) != 0]] == [1, 3, 1, 3]
    assert wrist.duration_s == pytest.approx(trial.streams["other_wrist"].duration_s, abs=0.5)
    assert "spare" not in trial.streams
    assert "spare took over dominant_wrist from wax9-a" in trial.notes[0]

    dominant, other, camera = Places(config).placements(KNOTS)
    assert (dominant.device, other.device, camera.kind) == ("spare", "wax9-b", "video")
    assert dominant.placement.startswith("On the back of the dominant wrist")
    without = config.model_copy(update={"wax9": config.wax9[:2]})
    assert Places(without).placements(KNOTS)[0].device == "wax9-a"


def test_identifying_redoing_and_erasing_leave_a_running_trial_alone(config, bench):
    worn, _, spare = bench.wax9s
    with running(config) as station:
        station.roster.put(Person(id="Lefty", hand="left"))
        station.sensors.identify("wax9-a")
        wait_for(lambda: worn.device.led == 7)
        first = station.start(KNOTS, "lefty", seconds=200)
        wait_for(lambda: worn.device.led == -1 and worn.device.streaming)
        streams = len(worn.clocks)
        with pytest.raises(InputError, match="Classic"):
            station.sensors.identify("wax9-a")
        ask(station, "identify", device="spare")
        for colour in (7, 0, -1):
            wait_for(lambda colour=colour: spare.device.led == colour)
        wait_for(lambda: station.status()["devices"]["spare"]["state"] == "streaming")
        assert station.status()["devices"]["spare"]["warnings"] == ()
        records = station.records
        for change, of in [
            (records.erase_participant, "Lefty"),
            (records.erase_recording, first.name),
            (records.discard, first.name),
        ]:
            with pytest.raises(InputError, match="is being recorded"):
                change(of)
        second = ask(station, "redo")["recording"]
        status = station.status()
        assert [status[key] for key in ("recording", "participant", "hand", "limit_s")] == [
            second,
            "Lefty",
            "left",
            200,
        ]
        assert (read_manifest(first).discarded, len(worn.clocks)) == (True, streams)
        assert not list(first.glob("result-*"))


def test_a_patient_is_filmed_only_with_consent_and_never_during_a_pause(config):
    def shown(consent):
        return station.sensors.preview("camera", OPERATION, consent=consent)

    def film(seconds):
        wait_for(lambda: shown(False), 120)
        time.sleep(seconds)

    def never_shown(consent, seconds):
        for _ in range(round(10 * seconds)):
            assert shown(consent) is None
            time.sleep(0.1)

    with running(config) as station:
        picture = next(av.open(io.BytesIO(wait_for(lambda: shown(True), 120))).decode())
        assert (picture.width, picture.to_ndarray(format="gray").std() > 5) == (480, True)
        assert shown(False) is None
        refused = station.start(OPERATION, "p1")
        never_shown(True, 0.5)
        with pytest.raises(InputError, match="not being filmed"):
            station.pause_video(False)
        station.stop()

        folder = (
            station.store.recordings
            / ask(station, "start", task="septoplasty", participant="p1", consent=True)["recording"]
        )
        film(1)
        ask(station, "video", paused=True)
        never_shown(True, 2)
        assert station.status()["devices"]["camera"]["state"] == "streaming"
        station.pause_video(False)
        film(1)
        station.pause_video()
    with running(config) as station:
        wait_for(lambda: station.status()["devices"]["camera"]["state"] == "streaming", 120)
        assert (station.status()["recording"], station.status()["video"]) == (folder.name, "paused")
        never_shown(True, 0.5)
        station.pause_video(False)
        film(1)
        station.stop()

    assert (list(refused.glob("camera*")), "camera" in halsted.load(refused).streams) == ([], False)
    manifest, trial = read_manifest(folder), halsted.load(folder)
    stored_ns = np.array([ns for path in folder.rglob("*.video.mcap") for ns, _ in LogReader(path)])
    assert (manifest.video_consent, len(manifest.video_pauses_ns)) == (True, 2)
    for start_ns, end_ns in manifest.video_pauses_ns:
        assert not np.any((start_ns < stored_ns) & (stored_ns < end_ns))
        assert np.any(stored_ns > end_ns)
    video = trial.streams["camera"]
    assert len(list(video.frames())) == len(video) >= len(stored_ns) - 10  # those in flight at a stop
    paused_ns = sum(end_ns - start_ns for start_ns, end_ns in manifest.video_pauses_ns)
    filmed_s = (manifest.stop_host_ns - manifest.start_host_ns - paused_ns) / 1e9
    assert len(video) + video.lost <= 30 * filmed_s + 5  # frames of the pauses are not lost ones
    assert not any("camera" in note for note in trial.notes)
