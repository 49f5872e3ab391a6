"""Pumice and its peers, each made ready to run one network on one input in its best form."""

import importlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

import pumice.torch
from bench import CACHE, compiled, models
from bench.options import DType, Options

Runner = Callable[[], Any]  # gives the logits


@dataclass
class Case:
    options: Options
    name: str
    dtype: DType
    model: torch.nn.Module  # in the case's type and channels last, as is x
    x: torch.Tensor


class UnavailableError(Exception):
    """The peer cannot take part in this case."""


def versions() -> list[str]:
    return [f"{package} {version(package)}" for package in ("torch", "onnxruntime", "openvino")]


def compile_pumice(model: torch.nn.Module, freeze: bool = True) -> Callable[..., Any]:
    return torch.compile(model, backend=pumice.torch.backend, options={"freeze": freeze, "strict": True})


def on_pumice(case: Case) -> Runner:
    model = compile_pumice(case.model)
    return lambda: model(case.x)


def on_inductor(case: Case) -> Runner:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(CACHE / f"inductor-{case.options.isa or 'native'}")
    model = torch.compile(case.model, options={"cpp_wrapper": True})
    # Dynamo reads this setting too, so it cannot be one of the options, nor be left on for Pumice.
    with importlib.import_module("torch._inductor.config").patch(freezing=True):
        model(case.x)
    return lambda: model(case.x)


def exported(name: str) -> str:
    folder = CACHE / "onnx" / f"{name}-torch{version('torch')}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder.parent))
        with redirect_stdout(sys.stderr):
            settings: dict[str, Any] = {
                "input_names": ["x"],
                "dynamic_shapes": [{0: "batch"}],
                "verbose": False,
            }
            torch.onnx.export(models.network(name), (models.images(2),), draft / "model.onnx", **settings)
        draft.rename(folder)
    return str(folder / "model.onnx")


@contextmanager
def avx512_hidden(wanted: bool) -> Iterator[None]:
    if wanted and not compiled.hide().hide_avx512(True):
        raise UnavailableError("it has no setting to cap it, and this machine cannot hide AVX-512 from it")
    try:
        yield
    finally:
        if wanted:
            compiled.hide().hide_avx512(False)


def on_onnx_runtime(case: Case) -> Runner:
    if case.dtype != "f32":
        raise UnavailableError("it has no bf16 convolution for CPUs")
    path = exported(case.name)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with avx512_hidden(case.options.isa is not None):
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = case.options.threads
        settings.add_free_dimension_override_by_name("batch", len(case.x))
        session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    feed = {"x": case.x.contiguous().numpy()}
    return lambda: session.run(None, feed)[0]


def on_openvino(case: Case) -> Runner:
    path = exported(case.name)
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # it then uses a stub that sends nothing
    import openvino

    core = openvino.Core()
    network = core.read_model(path)
    network.reshape(list(case.x.shape))
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": case.dtype,
        "INFERENCE_NUM_THREADS": case.options.threads,
        "ENABLE_HYPER_THREADING": True,  # or it may use fewer threads than the others
    }
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    request.set_input_tensor(openvino.Tensor(case.x.float().contiguous().numpy()))
    return lambda: request.infer(share_outputs=True)[0]


PEERS = {"Inductor": on_inductor, "ONNX Runtime": on_onnx_runtime, "OpenVINO": on_openvino}
