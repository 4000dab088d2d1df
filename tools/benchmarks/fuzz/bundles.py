"""Changed bundles whose checksums are right, so that the change reaches what lies behind them."""

import hashlib
import io
import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import onnx

from benchmarks.fuzz import mutate, samples
from halsted.scoring.bundle import read_bundle
from halsted.scoring.catch_up import vision_of
from halsted.scoring.grading import grade
from halsted.scoring.parts import Part, parts_of
from halsted.scoring.warm import warm_up
from halsted.shipped import MODELS
from halsted.trial import Trial
from halsted_sim.bench_video import film
from halsted_sim.septoplasty import Operation, simulate
from halsted_sim.trainee import Performance


def sealed(members: dict[str, bytes]) -> bytes:
    manifest = json.loads(members["manifest.json"])
    sums = {name: hashlib.sha256(members[name]).hexdigest() for name in members if name != "manifest.json"}
    return samples.zipped(members | {"manifest.json": json.dumps(manifest | {"sha256": sums}).encode()})


def bundle(random: Random | None, folder: Path) -> None:
    tasks = ["septoplasty", "knot-tying"]
    for task in [random.choice(tasks)] if random else tasks:
        content = (MODELS / f"{task}-simulated.halsted").read_bytes()
        (path := folder / "model.halsted").write_bytes(_changed(random, content) if random else content)
        warm_up([read := read_bundle(path)])
        verdict = grade(_part(task), read)
        json.dumps(verdict.model_dump(), allow_nan=False)
        assert random or verdict.grades, verdict.withheld


@cache
def _part(task: str) -> Part:
    if task == "septoplasty":
        return parts_of(simulate(Operation())[0])[0]
    performance = Performance(task, 0.9, 4)
    camera = film(performance)
    vision, _ = vision_of(Trial(streams={"camera": camera}), "camera")
    camera = replace(camera, vision=lambda: vision)
    return Part(Trial(streams={**performance.accel(), "camera": camera}, simulated=True), None)


def _changed(random: Random, content: bytes) -> bytes:
    members = samples.unzipped(content)
    ending = random.choice([".json", ".json", ".json", ".npy", ".npy", ".onnx", ".onnx", None])
    if not ending:
        return mutate.binary(random, content)
    name = random.choice([name for name in members if name.endswith(ending)])
    change = {".json": _manifest, ".npy": _array, ".onnx": _graph}[ending]
    members[name] = change(random, members[name])
    return sealed(members)


def _manifest(random: Random, content: bytes) -> bytes:
    manifest = json.loads(content)
    key = random.choice(["targets", "targets", "recipe", random.choice(list(manifest))])
    manifest[key] = json.loads(mutate.document(random, json.dumps(manifest[key]).encode()))
    return json.dumps(manifest).encode()


def _array(random: Random, content: bytes) -> bytes:
    if random.random() < 0.3:
        return mutate.text(random, content[:128]) + content[128:]
    values = np.load(io.BytesIO(content))
    others = [values.T, values[:0], values[1:], values[0], values.astype(np.int8), values.astype(str)]
    np.save(changed := io.BytesIO(), random.choice([mutate.array(random, values), random.choice(others)]))
    return changed.getvalue()


def _graph(random: Random, content: bytes) -> bytes:
    model = onnx.load_from_string(content)
    node, tensor = random.choice(model.graph.node), random.choice(model.graph.initializer)
    match random.randrange(5):
        case 0:
            return mutate.binary(random, content)
        case 1:
            values = mutate.array(random, onnx.numpy_helper.to_array(tensor))
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
        case 2:
            tensor.dims[:] = [
                random.choice([0, -1, 1, 2**31, *tensor.dims]) for _ in range(random.randrange(4))
            ]
        case 3:
            node.input[0] = random.choice([tensor.name, "features", "", node.output[0]])
        case _:
            attribute = random.choice([each for node in model.graph.node for each in node.attribute])
            attribute.i = random.choice([0, -7, 8, 2**40])
            del attribute.floats[-1:]
            attribute.ints[:] = [random.choice([each, each, 0, -7, 2**31]) for each in attribute.ints]
    return bytes(model.SerializeToString())
