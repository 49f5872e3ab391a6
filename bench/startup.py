"""Time from torch.compile to ResNet-50's first result, each sample in a new process with empty caches."""

import os
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from statistics import median

from bench.options import Options
from bench.tables import print_head, print_row, print_title

ROUNDS = 3
TOLERANCE = 1e-3  # only that the result is this network's; the other suites measure accuracy


def first_result(backend: str, frozen: bool) -> None:
    """Runs in the child, and prints the seconds."""
    import torch

    from bench import models

    model, x = models.network("resnet50"), models.images(1)
    with torch.no_grad():
        start = time.perf_counter()
        if backend == "Pumice":
            from bench.runtimes import compile_pumice

            result = compile_pumice(model, frozen)(x)
        else:
            result = torch.compile(model)(x)
        seconds = time.perf_counter() - start
        if not models.relative_error(result, model(x)) <= TOLERANCE:
            sys.exit(f"{backend}'s first result is wrong")
    print(seconds)


def sample(backend: str, frozen: bool) -> float:
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | dict.fromkeys(
            ["TORCHINDUCTOR_CACHE_DIR", "PUMICE_CACHE_DIR", "TMPDIR"], empty
        )
        environment["TORCHINDUCTOR_FREEZING"] = str(int(frozen and backend == "Inductor"))
        script = f"from bench.startup import first_result; first_result({backend!r}, {frozen})"
        return float(subprocess.check_output([sys.executable, "-c", script], env=environment))


def run(options: Options) -> bool:
    print_title("First result", options.threads, [f"torch {version('torch')}"])
    print_head("Case", "Pumice, s", "Inductor, s", "Sooner by")
    backends = ["Pumice", *filter(options.wants_peer, ["Inductor"])]
    for case, frozen in (("resnet50 default", False), ("resnet50 frozen", True)):
        if options.wants_case(case):
            deadline = time.monotonic() + (options.seconds or float("inf"))
            rounds: list[list[float]] = []
            while not rounds or (len(rounds) < ROUNDS and time.monotonic() < deadline):
                rounds.append([sample(backend, frozen) for backend in backends])
            own, *peer = map(median, zip(*rounds, strict=True))
            print_row(case, f"{own:.2f}", *([f"{peer[0]:.1f}", f"{peer[0] / own:.1f}"] if peer else "--"))
    return True
