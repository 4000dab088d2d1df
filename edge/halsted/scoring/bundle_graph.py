"""Runs ONNX graphs from anywhere: only plain arithmetic, in bounded memory and time."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from halsted.errors import InputError
from halsted.trial import Floats

MAX_NODES = 5000
MAX_WORKING_BYTES = 64_000_000
MAX_SECONDS = 10.0  # real graphs take milliseconds

# What skl2onnx makes of the models that `train` fits. Within the memory limit, none takes long.
_OPERATORS = {
    "Abs", "Add", "ArgMax", "ArrayFeatureExtractor", "Cast", "Concat", "Div", "Equal", "Exp", "Flatten",
    "Identity", "Less", "MatMul", "Mul", "Neg", "ReduceMean", "ReduceSum", "ReduceSumSquare", "Reshape",
    "Scan", "Sqrt", "Sub", "Sum", "SVMClassifier", "TopK", "Transpose",
}  # fmt: skip
# The fields of onnx.proto that are checked, with their numbers. The station does without the onnx package.
_OUTLINE: dict[str, dict[str, tuple[int, str]]] = {
    "Model": {"graphs": (7, "Graph"), "functions": (25, "bytes")},
    "Graph": {"nodes": (1, "Node"), "tensors": (5, "Tensor"), "sparse_tensors": (15, "bytes")},
    "Node": {"operators": (4, "string"), "attributes": (5, "Attribute")},
    "Attribute": {"tensors": (5, "bytes"), "graphs": (6, "Graph"), "sparse_tensors": (22, "bytes")},
    "Tensor": {"dims": (1, "int64"), "external_data": (13, "bytes")},
}


class Graph:
    def __init__(self, content: bytes) -> None:
        _check(content)
        _limit_memory()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        # Optimising would run parts of the graph now, outside the limits.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.load_model_format", "ONNX")
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
        self._session = onnxruntime.InferenceSession(
            content, options, ["CPUExecutionProvider"], enable_fallback=False
        )

    def run(self, rows: Floats, limit: onnxruntime.RunOptions) -> Floats:
        """`limit` is from `time_limit`."""
        try:
            answers = self._session.run(None, {"features": rows}, limit)[0]
        except Exception as error:  # ONNX Runtime's errors have no common base
            problem = f"fails: {error!s:.300}"
            if limit.terminate:
                problem = f"runs past the limit of {MAX_SECONDS:g} s"
            elif "Available memory" in str(error):
                problem = f"needs more than the limit of {MAX_WORKING_BYTES / 1e6:.0f} MB"
            raise InputError(f"one of its graphs {problem}") from None
        return np.array(answers, np.float64).reshape(len(rows), -1)


@contextmanager
def time_limit() -> Iterator[onnxruntime.RunOptions]:
    """All the runs that are given it share MAX_SECONDS."""
    limit = onnxruntime.RunOptions()
    limit.log_severity_level = 4
    limit.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    timer = threading.Timer(MAX_SECONDS, setattr, (limit, "terminate", True))
    timer.start()
    try:
        yield limit
    finally:
        timer.cancel()


def _check(content: bytes) -> None:
    model = _model_type().FromString(content)
    graphs, nodes, values = list(model.graphs), 0, 0
    unusual = bool(model.functions)
    while graphs:
        graph = graphs.pop()
        if (nodes := nodes + len(graph.nodes)) > MAX_NODES:
            raise InputError(f"one of its graphs has more than the limit of {MAX_NODES:,} nodes")
        unusual |= bool(graph.sparse_tensors)
        for tensor in graph.tensors:
            if tensor.external_data:
                raise InputError("one of its graphs points at a file outside the bundle")
            if len(tensor.dims) > 8 or (values := values + abs(math.prod(tensor.dims))) > len(content):
                raise InputError("one of its graphs declares more values than it holds")
        for node in graph.nodes:
            for operator in set(node.operators) - _OPERATORS:
                raise InputError(
                    f"one of its graphs uses the operator {operator!r:.40}, which is not allowed"
                )
            for attribute in node.attributes:
                unusual |= bool(attribute.tensors or attribute.sparse_tensors)
                graphs += attribute.graphs
    if unusual:
        raise InputError("one of its graphs has functions, sparse tensors or tensors within a node")


@cache
def _model_type() -> Any:
    """Every field is a list, so that one which is written twice cannot hide behind the other."""
    file = descriptor_pb2.FileDescriptorProto(name="outline.proto", syntax="proto3")
    for name, fields in _OUTLINE.items():
        message = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            field = message.field.add(name=field_name, number=number, label="LABEL_REPEATED")
            field.type = field.Type.Value("TYPE_MESSAGE" if kind in _OUTLINE else f"TYPE_{kind.upper()}")
            if kind in _OUTLINE:
                field.type_name = f".{kind}"
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))


@cache
def _limit_memory() -> None:
    """One arena, which every session of this process shares."""
    kinds = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    as_requested, default = 1, -1
    arena = onnxruntime.OrtArenaCfg(MAX_WORKING_BYTES, as_requested, default, default)
    onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", *kinds), arena)
