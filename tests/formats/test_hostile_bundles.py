"""Bundles that are built to do harm, with every checksum right."""

import io
import json
import os
import zipfile

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from benchmarks.fuzz.bundles import sealed
from benchmarks.fuzz.samples import unzipped, zipped
from halsted.errors import InputError
from halsted.recording.save import save
from halsted.scoring import bundle_graph
from halsted.scoring.bundle import read_bundle
from halsted.scoring.result import read_results
from halsted.scoring.score import score
from halsted.shipped import MODELS
from halsted.station.config import StationConfig
from halsted.station.station import Station
from halsted_sim.septoplasty import Operation, simulate
from waiting import wait_for

TASK = "septoplasty"
SOUND = MODELS / f"{TASK}-simulated.halsted"


def members():
    return unzipped(SOUND.read_bytes())


def with_each(ending, change):
    return sealed({name: change(each) if name.endswith(ending) else each for name, each in members().items()})


def with_target(change):
    def edit(content):
        manifest = json.loads(content)
        change(next(iter(manifest["targets"].values())))
        return json.dumps(manifest).encode()

    return with_each(".json", edit)


def doubles(name):
    return helper.make_tensor_value_info(name, TensorProto.DOUBLE, None)


def with_graph(nodes, *tensors, **options):
    graph = helper.make_graph(nodes, "g", [doubles("features")], [doubles("out")], tensors, **options)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return with_each(".onnx", lambda _: model.SerializeToString())


def ones(name, *shape):
    return numpy_helper.from_array(np.ones(shape), name)


def endless():
    """Four nested scans of 1,000 steps each."""
    nodes = [helper.make_node("ReduceSum", ["step0"], ["sum0"])]
    for depth in range(4):
        body = helper.make_graph(nodes, "body", [doubles(f"step{depth}")], [doubles(f"sum{depth}")])
        nodes = [
            helper.make_node("Scan", ["steps"], [f"all{depth}"], body=body, num_scan_inputs=1),
            helper.make_node("ReduceSum", [f"all{depth}"], ["out" if depth == 3 else f"sum{depth + 1}"]),
        ]
    return with_graph(nodes, ones("steps", 1000, 1))


def greedy():
    """Two vectors whose sum takes 800 MB."""
    return with_graph(
        [helper.make_node("Add", ["a", "b"], ["out"])], ones("a", 10_000, 1), ones("b", 1, 10_000)
    )


def external():
    tensor = ones("a", 1)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="../weights.bin")
    return with_graph([helper.make_node("Add", ["a", "features"], ["out"])], tensor)


def hollow():
    tensor = TensorProto(name="a", data_type=TensorProto.DOUBLE, dims=[2**20, 2**12])
    return with_graph([helper.make_node("Add", ["a", "features"], ["out"])], tensor)


def sparse():
    places = numpy_helper.from_array(np.zeros(1, np.int64))
    tensor = helper.make_sparse_tensor(ones("a", 1), places, [2**20, 2**12])
    return with_graph([helper.make_node("Identity", ["a"], ["out"])], sparse_initializer=[tensor])


def array_header(**header):
    np.lib.format.write_array_header_1_0(content := io.BytesIO(), {"fortran_order": False, **header})
    return with_each(".npy", lambda _: content.getvalue())


def understated():
    """100 MB, in a member that claims to be small."""
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("manifest.json", bytes(10**8))
        archive.filelist[0].file_size = 100
    return content.getvalue()


HOSTILE = {
    "method other than deflate": lambda: zipped(members(), zipfile.ZIP_BZIP2),
    "limit of 2,000 members": lambda: zipped({str(number): b"" for number in range(2001)}),
    "damaged.*CRC": understated,
    r"\.\./escaped does not match": lambda: zipped(members() | {"../escaped": b"x"}),
    "manifest is larger": lambda: zipped({"manifest.json": b" " * 4_000_001}),
    "manifest is damaged.*recursion": lambda: zipped({"manifest.json": b"[" * 100_000}),
    "limit of 1,000,000 values": lambda: array_header(descr="<f8", shape=(10**6, 10**6)),
    "other than numbers": lambda: array_header(descr="|O", shape=(1,)),
    "points at a file outside": external,
    "more values than it holds": hollow,
    "sparse tensors": sparse,
    "operator 'Loop'": lambda: with_graph([helper.make_node("Loop", ["", ""], ["out"])]),
    "limit of 5,000 nodes": lambda: with_graph([helper.make_node("Neg", ["features"], ["out"])] * 5001),
    "limit of 64 MB": greedy,
    "lack 'feature'": lambda: with_target(lambda target: target["sources"][0]["settings"].clear()),
    "does not take the features": lambda: with_target(lambda target: target["voters"][0]["features"].pop()),
    "does not fit the target's scale": lambda: with_target(
        lambda target: target["voters"][0]["graph"].update(output="scores")
    ),
    "manifest is damaged.*range": lambda: with_target(lambda target: target["card"].update(p_value="nan")),
}


@pytest.mark.parametrize("cause", HOSTILE)
def test_a_hostile_bundle_is_refused_with_its_cause(cause, tmp_path):
    (path := tmp_path / "m.halsted").write_bytes(HOSTILE[cause]())
    with pytest.raises(InputError, match=cause):
        read_bundle(path)


def test_a_graph_that_would_not_end_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(bundle_graph, "MAX_SECONDS", 0.3)
    (path := tmp_path / "m.halsted").write_bytes(endless())
    with pytest.raises(InputError, match="runs past the limit"):
        read_bundle(path)


def test_a_pipe_is_not_read(tmp_path):
    os.mkfifo(path := tmp_path / "m.halsted")
    with pytest.raises(InputError, match="not a file"):
        read_bundle(path)


def test_a_fault_that_shows_only_in_scoring_costs_the_grade_alone(tmp_path):
    content = with_target(lambda target: target["sources"][0]["settings"].update(view=7))
    (path := tmp_path / "m.halsted").write_bytes(content)
    result = score(simulate(Operation())[0], read_bundle(path))[0]
    assert (result.grades, bool(result.measurements)) == ({}, True)
    assert result.withheld[0].reason.startswith("The model is faulty")


def test_a_station_goes_on_grading_with_the_model_that_it_had(tmp_path):
    station = Station(StationConfig(name="s", data_dir=tmp_path, simulated=True))
    station.open(resume=False)
    try:
        model = station.models.upload(io.BytesIO(SOUND.read_bytes()))
        station.models.activate(TASK, model.summary.id)
        before = station.models.all(), sorted(tmp_path.rglob("*.halsted"))
        for cause, make in HOSTILE.items():
            with pytest.raises(InputError, match=cause):
                station.models.upload(io.BytesIO(make()))
        assert (station.models.all(), sorted(tmp_path.rglob("*.halsted"))) == before

        (folder := station.store.new_recording("test")).rmdir()
        save(simulate(Operation())[0], folder)
        station.records.rescore(folder.name)
        wait_for(lambda: read_results(folder, 1), 280)
        assert {(result.model.id, bool(result.grades)) for result in read_results(folder, 1)} == {
            (model.summary.id, True)
        }
    finally:
        station.close()
