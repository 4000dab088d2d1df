"""A whole case: both pivots, the circle round the nose, and each surgeon's turn, on a head that moves."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from halsted.errors import InputError
from halsted.trial import Floats, Mark, Trial
from halsted_sim.septoplasty.script import AT_REST, Script, eased_place
from halsted_sim.septoplasty.surgeon import Dissection, Surgeon
from halsted_sim.septoplasty.tracker import RATE_HZ, measured

_PREPARATION_S = 16.0
_SHORTEST_TURN_S = 8.0
_LONGEST_S = 4 * 3600
_STAFF_MARKS = ("pivot", "registration", "surgeon")
# Along the tool, with the blades bent a little off the shaft.
_TIPS_MM = np.array([[95.0, 1.5, 0], [-95.0, -1.5, 0]])


@dataclass(frozen=True, kw_only=True)
class Operation:
    surgeons: tuple[Surgeon, ...] = (Surgeon("attending", 0.9), Surgeon("resident", 0.2))
    seconds: float = 48.0  # in all; the first 16 are the pivots and the circle
    seed: int = 0
    noise_mm: float = 0.5
    head_turn_deg: float = 7.0  # standard deviation from side to side; 0 keeps the head still
    head_sensor: bool = True
    dropouts: bool = True
    second_circle: bool = False  # before the last surgeon's turn
    # Where the patient is as the field generator sees it: a rotation vector, and the nose's position.
    generator_turn_deg: tuple[float, float, float] = (20.0, -35.0, 50.0)
    nose_mm: tuple[float, float, float] = (0.0, 0.0, -300.0)


@dataclass(frozen=True, eq=False)
class Truth:
    tips_mm: dict[str, Floats]
    origin_mm: Floats  # (N, 3), of the septal frame in the world
    axes: Rotation  # (N,), from the septal frame to the world
    tip_mm: Floats  # (N, 3), the working tip in the septal frame, while it is at the nose
    strokes_s: Floats  # (S, 2), with those that a dropout hides
    marks: tuple[Mark, ...]  # the trial's, and "in_use", "tip" and "side"


def simulate(operation: Operation) -> tuple[Trial, Truth]:
    """The trial has only the marks that a theatre would make: pivots, registrations and surgeons."""
    shortest_s = _PREPARATION_S + _SHORTEST_TURN_S * (len(operation.surgeons) + operation.second_circle)
    if not operation.surgeons or not shortest_s <= operation.seconds <= _LONGEST_S:
        raise InputError(
            f"This simulated case needs a surgeon, and from {shortest_s:g} to {_LONGEST_S} seconds."
        )
    acting, anatomy, moving, tool_errors, head_errors = (
        np.random.default_rng([operation.seed, k]) for k in range(5)
    )
    script = _script(operation, acting)
    time_s = np.arange(round(operation.seconds * RATE_HZ)) / RATE_HZ
    played = script.play(time_s)
    tip_mm, tool = _tool(played, time_s, anatomy)

    circles = [mark for mark in script.marks if mark.kind == "registration"]
    head_rad, head_shift_mm = _head_motion(time_s, circles, operation.head_turn_deg, moving)
    neck_mm = np.array([anatomy.uniform(90, 150), -40, 0])
    room = Rotation.from_rotvec(operation.generator_turn_deg, degrees=True)

    def septal_frame(share: Floats) -> tuple[Floats, Rotation]:
        turn = Rotation.from_rotvec(head_rad * share)
        return room.apply(
            neck_mm - turn.apply(neck_mm) + head_shift_mm * share
        ) + operation.nose_mm, room * turn

    mount, mount_mm = _random_turn(anatomy), anatomy.normal([0, 0, 8], [10, 1, 1])
    tips_mm = mount.inv().apply(_TIPS_MM - mount_mm)
    working_mm = _TIPS_MM[0] + played["flip"][:, None] * (_TIPS_MM[1] - _TIPS_MM[0])
    base_mm, base = septal_frame(played["with_head"][:, None])
    sensor_mm = base_mm + base.apply(tip_mm + tool.apply(mount_mm - working_mm))
    noise_mm, dropouts = operation.noise_mm, np.where(time_s > _PREPARATION_S, float(operation.dropouts), 0)
    for circle in circles:  # staff would repeat one that a dropout had spoilt
        dropouts[(time_s > circle.start_s - 4) & (time_s < circle.end_s)] = 0
    streams = {
        "cottle": measured(time_s, sensor_mm, base * tool * mount, noise_mm, 0.3 * dropouts, tool_errors)
    }

    origin_mm, axes = septal_frame(np.ones(1))
    if operation.head_sensor:
        brow_mm = origin_mm + axes.apply(anatomy.normal([0, 75, 0], 8))
        streams["head"] = measured(
            time_s, brow_mm, axes * _random_turn(anatomy), noise_mm, 2 * dropouts, head_errors
        )
    trial = Trial(
        streams=streams,
        name=f"septoplasty-{operation.seed}",
        task="septoplasty",
        participant=operation.surgeons[0].name,
        simulated=True,
        marks=tuple(mark for mark in script.marks if mark.kind in _STAFF_MARKS),
    )
    strokes_s = np.array(script.strokes_s).reshape(-1, 2)
    tips = {"1": tips_mm[0], "2": tips_mm[1]}
    return trial, Truth(
        tips, origin_mm, axes, tip_mm, strokes_s[strokes_s[:, 1] < time_s[-1]], tuple(script.marks)
    )


def _script(operation: Operation, rng: np.random.Generator) -> Script:
    script = Script()
    _pivot(script, "2")
    _pivot(script, "1")
    _circle(script, rng)
    deviation_mm, sign, tip = rng.uniform(-2, 2), int(rng.choice([-1, 1])), 0
    for left, surgeon in zip(range(len(operation.surgeons), 0, -1), operation.surgeons, strict=True):
        if left == 1 and operation.second_circle:
            _circle(script, rng)
        dissection, turn_start_s = Dissection(surgeon, deviation_mm, rng), script.now_s
        turn_end_s = script.now_s + (operation.seconds - script.now_s) / left
        while (spare_s := turn_end_s - script.now_s) > 5:
            script.move(0.8, x=-60, y=-30, z=sign * 10, flip=tip, with_head=1)
            start_s, length_s = script.now_s, rng.uniform(15, 70)
            dissection.perform(script, sign, start_s + length_s if spare_s > length_s + 25 else turn_end_s)
            script.mark("in_use", start_s)
            script.mark("tip", start_s, str(tip + 1))
            script.mark("side", start_s, "left" if sign > 0 else "right")
            if turn_end_s - script.now_s > 20:
                script.move(1.0, **AT_REST | {"flip": tip, "phase": script.key["phase"]})
                script.move(rng.uniform(1, 12))
                sign, tip = -sign if rng.random() < 0.3 else sign, 1 - tip if rng.random() < 0.3 else tip
        script.mark("surgeon", turn_start_s, surgeon.name)
        sign, tip = -sign, 1 - tip
    return script


def _pivot(script: Script, tip: str) -> None:
    script.move(0.8, flip=int(tip) - 1)
    start_s = script.now_s
    script.move(0.3, cone_deg=25)
    script.move(3.2, phase=script.key["phase"] + 3)
    script.move(0.3, cone_deg=0)
    script.mark("pivot", start_s, tip)


def _circle(script: Script, rng: np.random.Generator) -> None:
    script.move(0.4, x=-60, y=-30, z=0, pitch_deg=20, lean_deg=0, flip=0, with_head=1, phase=rng.random())
    script.move(0.8, x=0, y=0, outline=1)
    start_s = script.now_s
    script.move(4.5, phase=script.key["phase"] + rng.choice([-1, 1]) * rng.uniform(0.98, 1.2))
    script.mark("registration", start_s)
    script.move(0.4, x=-60, outline=0)


def _tool(played: dict[str, Floats], time_s: Floats, rng: np.random.Generator) -> tuple[Floats, Rotation]:
    """The working tip and the tool's orientation, in the septal frame."""
    cos, sin = np.cos(2 * np.pi * played["phase"]), np.sin(2 * np.pi * played["phase"])
    half_length_mm, half_width_mm = rng.uniform(24, 30), rng.uniform(15, 19)
    # The outline narrows to the bridge, and rides up over the bridge and the lip. Its centre is the origin.
    outline_mm = np.column_stack(
        [-2 * (cos**2 - sin**2), half_length_mm * (cos + 0.03), half_width_mm * sin * (1 - 0.25 * cos)]
    )
    outline_mm += 0.4 * _wander(time_s, 0.4, rng)
    tip_mm = np.column_stack([played[axis] for axis in "xyz"]) + played["outline"][:, None] * outline_mm
    tip_mm += 0.08 * _wander(time_s, 0.06, rng) * played["with_head"][:, None]  # tremor
    angles_deg = [
        played["lean_deg"] + played["cone_deg"] * cos,
        played["pitch_deg"] + played["cone_deg"] * sin,
        played["roll_deg"],
    ]
    flip = Rotation.from_rotvec(np.outer(played["flip"], [0, 0, np.pi]))
    return tip_mm, Rotation.from_euler("YZX", np.column_stack(angles_deg), degrees=True) * flip


def _head_motion(
    time_s: Floats, circles: list[Mark], turn_deg: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Rotation vectors and shifts. The head sways, and now and then turns, with a little nod and tilt."""
    keys_s, poses = [0.0], [np.zeros(6)]
    while keys_s[-1] < time_s[-1]:
        start_s = keys_s[-1] + rng.uniform(5, 40)
        end_s = start_s + rng.uniform(1.5, 4)
        held = any(start_s < circle.end_s and end_s > circle.start_s for circle in circles)
        keys_s += [start_s, end_s]
        poses += [poses[-1], poses[-1] if held else rng.normal(size=6).clip(-2.5, 2.5)]
    place = eased_place(time_s, np.array(keys_s))
    motion = np.column_stack([np.interp(place, np.arange(len(keys_s)), axis) for axis in np.transpose(poses)])
    turn_rad = np.radians(turn_deg) * (motion[:, :3] + 0.03 * _wander(time_s, 2, rng)) * [0.1, 1, 0.1]
    return turn_rad, 0.1 * turn_deg * motion[:, 3:]


def _wander(time_s: Floats, every_s: float, rng: np.random.Generator) -> Floats:
    keys_s = np.arange(0, time_s[-1] + every_s, every_s)
    place = eased_place(time_s, keys_s)
    return np.column_stack(
        [np.interp(place, np.arange(len(keys_s)), rng.normal(size=len(keys_s))) for _ in "xyz"]
    )


def _random_turn(rng: np.random.Generator) -> Rotation:
    return Rotation.from_quat(rng.normal(size=4))
