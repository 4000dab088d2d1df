import numpy as np

from aurora_rig import Driver, poses
from halsted.raw import PoseQuality
from halsted_sim.aurora import replies
from halsted_sim.aurora.tools import Sensor, Tool
from waiting import wait_for


def heard(emulator, start):
    return [line for line in list(emulator.commands) if line.startswith(start)]


def test_eight_sensors_arrive_unchanged_and_in_time(emulate, drive):
    streams = [poses(seed) for seed in range(8)]
    emulator = emulate(streams, drift_ppm=100, first_frame=2**32 - 202)
    driver = drive()
    driver.more_rows("aurora-4b", 60)
    for stream, socket in zip(streams, ["1", "2", "3", "4", "1b", "2b", "3b", "4b"], strict=True):
        rows = driver.rows(f"aurora-{socket}")
        true_ns = emulator.true_ns(rows["counter"])
        played = true_ns % 2_000_000_000 // 25_000_000
        assert np.array_equal(rows["position"], stream.position_mm[played].astype("f4"))
        assert np.array_equal(rows["quaternion"], stream.quaternion[played].astype("f4"))
        assert set(rows["quality"]) == {PoseQuality.GOOD}
        assert (np.diff(true_ns) > 0).all()  # no frame twice, across the counter's wrap
        assert (rows["host_ns"] >= true_ns).all()
    (first,), (second,) = driver.links("aurora-1"), driver.links("aurora-1b")
    assert (first.kind, first.transport, first.rate_hz, first.counter_step) == ("pose", "serial", 40, 8)
    assert first.details["serial_number"] == second.details["serial_number"] == "3A000001"
    assert (second.details["dof"], second.details["baud"], second.details["max_indicator"]) == (5, 921_600, 1)
    assert not driver.warnings()


def test_missing_rows_and_positions_without_rotation(emulate, drive):
    stream = poses(rows=2)
    stream.position_mm[0] = stream.quaternion[:] = np.nan
    emulate([stream])
    driver = drive()
    wait_for(lambda: set(driver.rows("aurora-1")["quality"]) == {PoseQuality.GOOD, PoseQuality.MISSING})
    rows = driver.rows("aurora-1")
    good = rows["quality"] == PoseQuality.GOOD
    assert (rows["quaternion"][good] == [1, 0, 0, 0]).all()
    assert (rows["indicator"][good] == np.float32(stream.indicator[1])).all()
    assert np.isnan(rows["position"][~good]).all()


def test_old_firmware_runs_at_115200_and_says_when_that_is_too_slow(emulate, drive):
    emulator = emulate([poses(seed) for seed in range(7)], revision=8)
    driver = drive()
    rows = driver.more_rows("aurora-3b")
    assert (rows["host_ns"] >= emulator.true_ns(rows["counter"])).all()
    assert driver.links("aurora-1")[0].details["baud"] == 115_200
    assert "115200 baud is too slow for 7 sensors" in driver.warnings()


def test_a_speed_that_the_cable_cannot_carry_is_given_up(emulate, drive):
    emulate(max_baud=230_400)
    driver = drive()
    driver.more_rows("aurora-1")
    assert driver.links("aurora-1")[0].details["baud"] == 230_400


def test_a_pulled_cable_leaves_it_tracking_and_the_next_start_recovers(emulate, drive):
    emulator, driver = emulate(), drive()
    driver.more_rows("aurora-1")
    emulator.unplug_cable()
    assert "dropped" in driver.failure()
    assert "does not exist" in drive().failure()
    assert (emulator.firmware.mode, emulator.firmware.baud) == ("tracking", 921_600)
    emulator.plug_cable()
    with Driver(emulator.path) as driver:
        driver.more_rows("aurora-1")
    assert driver.error is None
    assert emulator.firmware.mode != "tracking"


def test_damaged_replies_cost_no_link_and_give_no_wrong_pose(emulate, drive):
    stream = poses(rows=1)
    emulator, driver = emulate([stream]), drive()
    driver.more_rows("aurora-1")
    emulator.damage_replies(0, 1, 2, 5, 6, 30, -1)
    driver.more_rows("aurora-1", 10)
    assert len(driver.links("aurora-1")) == 1
    assert (driver.rows("aurora-1")["position"] == stream.position_mm.astype("f4")).all()


def test_set_up_survives_a_damaged_reply_to_every_command(emulate, drive):
    emulator = emulate([poses(seed) for seed in range(5)])
    emulator.damage_replies(*[2, None] * 60)
    driver = drive()
    for socket in ["1", "1b", "4"]:
        driver.more_rows(f"aurora-{socket}", 1)
    assert not driver.warnings()


def test_trouble_is_stored_and_shown_until_it_passes(emulate, drive):
    emulator = emulate([poses(seed) for seed in range(4)])
    driver = drive(max_indicator=2)
    emulator.set_metal(1, 3)
    emulator.set_status(2, replies.PARTLY_OUT)
    emulator.set_status(3, replies.BROKEN)
    emulator.set_metal(4, 1)
    wait_for(lambda: len(driver.feed.health().warnings) == 3)
    assert "aurora-1 is disturbed by metal" in driver.warnings()
    assert "aurora-2 is outside the measurement volume" in driver.warnings()
    assert "aurora-3 has a broken sensor" in driver.warnings()
    metal, outside, broken = (driver.rows(f"aurora-{port}")[-1] for port in (1, 2, 3))
    assert metal["indicator"] > 3
    assert (outside["quality"], outside["port_status"]) == (PoseQuality.OUT_OF_VOLUME, 0xB1)
    assert (broken["quality"], broken["port_status"]) == (PoseQuality.FAULTY, 0x131)

    emulator.set_metal(1, 0)
    emulator.set_status(2, 0)
    emulator.set_status(3, 0)
    wait_for(lambda: not driver.warnings())


def test_a_replugged_tool_keeps_its_name_and_the_others_are_not_set_up_again(emulate, drive):
    emulator = emulate({1: Tool([Sensor(poses())]), 3: Tool([Sensor(poses(1)), Sensor(poses(2))])})
    driver = drive()
    driver.more_rows("aurora-3b")
    emulator.unplug_tool(3)
    wait_for(lambda: "aurora-3b is not plugged in" in driver.warnings())
    driver.more_rows("aurora-1")
    assert len(driver.links("aurora-1")) == 1

    emulator.plug_tool(3)
    driver.more_rows("aurora-3b")
    assert [len(driver.links(f"aurora-{socket}")) for socket in ["1", "3", "3b"]] == [2, 2, 2]
    assert [line[6:8] for line in heard(emulator, b"PINIT")] == [b"0A", b"0B", b"0D"]
    assert list(emulator.ports.handles) == [0x0A, 0x0D, 0x0E]
    assert not driver.warnings()


def test_a_tool_plugged_in_at_the_end_of_set_up_is_not_overlooked(emulate, drive):
    emulator = emulate([poses()])
    answer = emulator.firmware.answer

    def plug_then_answer(line, now_ns):
        if line.startswith(b"PHSR:04") and 2 not in emulator.ports.tools:
            emulator.ports.plug(2, Tool([Sensor(poses())]))
        return answer(line, now_ns)

    emulator.firmware.answer = plug_then_answer
    assert len(drive().more_rows("aurora-2"))


def test_a_plug_flag_that_sticks_restarts_tracking_only_once(emulate, drive):
    emulator = emulate()
    answer = emulator.firmware.answer

    def flag_then_answer(line, now_ns):
        emulator.ports.changes = 1 << 6
        return answer(line, now_ns)

    emulator.firmware.answer = flag_then_answer
    drive().more_rows("aurora-1")
    assert len(heard(emulator, b"TSTART")) == 2


def test_it_waits_for_a_tool(emulate, drive):
    emulator, driver = emulate([]), drive(tools=[{"port": 2}])
    assert "no tool is plugged" in wait_for(lambda: driver.feed.health().problem)
    assert "aurora-2 is not plugged in" in driver.warnings()
    emulator.plug_tool(2, Tool([Sensor(poses())]))
    driver.more_rows("aurora-2")
    assert (driver.feed.health().problem, driver.warnings()) == (None, "")
    emulator.unplug_tool(2)
    assert "no tool is plugged" in wait_for(lambda: driver.feed.health().problem)


def test_definitions_and_tools_that_cannot_be_read(emulate, drive, tmp_path):
    (tmp_path / "tool.rom").write_bytes(definition := bytes(range(250)) * 3)
    emulator = emulate(
        {
            1: Tool([Sensor(poses())], has_memory=False),
            2: Tool([Sensor(poses())], has_memory=False, dof=5),
            3: Tool([Sensor(poses()), Sensor(poses())], unread_serial_number=True),
        }
    )
    driver = drive(tools=[{"port": 2, "definition": tmp_path / "tool.rom"}])
    assert set(driver.more_rows("aurora-2")["indicator"]) == {0}
    assert emulator.ports.handles[0x0B].definition == definition.ljust(1024, b"\0")
    assert driver.links("aurora-3b")[0].details["serial_number"] == "3A000003"
    assert "aurora-1 cannot be used" in driver.warnings()
    assert "`definition`" in driver.warnings()
