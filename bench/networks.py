"""Frozen networks through torch.compile, against Inductor, ONNX Runtime and OpenVINO."""

import itertools
from statistics import median

import torch

import pumice.torch
from bench import models, runtimes
from bench.options import BOUNDS, PEER_SLACK, DType, Options
from bench.sampling import OWN, measure, timer
from bench.tables import Result, Table, print_head, print_row, print_title

PROFILED_RUNS = 9


def prepare(case: runtimes.Case) -> tuple[dict[str, runtimes.Runner], list[str]]:
    """The contenders, and why any peer is missing."""
    runners, notes = {}, []
    for peer in filter(case.options.wants_peer, runtimes.PEERS):
        try:
            runners[peer] = runtimes.PEERS[peer](case)
        except runtimes.UnavailableError as error:
            notes.append(f"No {peer}: {error}.")
    return {OWN: runtimes.on_pumice(case)} | runners, notes


def profile(run: runtimes.Runner) -> list[tuple[pumice.Step, float]]:
    runs = []
    for _ in range(PROFILED_RUNS):
        with pumice.torch.profile() as steps:
            run()
        runs.append(steps)
    return [(same[0][0], median(seconds for _, seconds in same)) for same in zip(*runs, strict=True)]


def print_profile(title: str, steps: list[tuple[pumice.Step, float]]) -> None:
    print(f"\n### {title}: {sum(seconds for _, seconds in steps) * 1e3:.3f} ms in {len(steps)} steps")
    print_head("ms", "GFLOP/s", "Operation", "Solver", "Description")
    for step, seconds in steps:
        print_row(f"{seconds * 1e3:.3f}", f"{step.flops / seconds / 1e9:.0f}", *step[:3])


def contest(
    options: Options, title: str, name: str, dtype: DType, batch: int
) -> tuple[Result, runtimes.Runner]:
    torch.compiler.reset()
    model = models.converted(models.network(name), models.DTYPES[dtype])
    model.to(memory_format=torch.channels_last)
    x = models.images(batch).to(models.DTYPES[dtype], memory_format=torch.channels_last)

    # The first and last images are checked, against the same weights in f64. Twice eager's error is allowed.
    checked = sorted({0, batch - 1})
    reference = models.converted(model, torch.float64)(x[checked].double())
    eager, layers = models.run_with_layers(model, x[checked], batch)
    bound = max(BOUNDS[dtype], 2 * models.relative_error(eager, reference))

    runners, notes = prepare(runtimes.Case(options, name, dtype, model, x))
    errors = {
        peer: models.relative_error(torch.as_tensor(run())[checked], reference)
        for peer, run in runners.items()
    }
    for peer, error in errors.items():
        if peer != OWN and not error <= PEER_SLACK * bound:
            notes.append(f"No {peer}: its error is {error:.1e}.")
            del runners[peer]
    timers = {peer: timer(run) for peer, run in runners.items()}
    measurement = measure(timers, dtype, options.threads, options.seconds or 5)
    groups = ["all", dtype, f"{dtype}, batch {batch}"]
    return Result(title, groups, measurement, layers, errors[OWN], bound, " ".join(notes)), runners[OWN]


@torch.no_grad()
def run(options: Options) -> bool:
    torch.set_num_threads(options.threads)
    print_title(
        "Networks" + (f", capped at {options.isa}" if options.isa else ""),
        options.threads,
        runtimes.versions(),
    )
    table = Table(list(runtimes.PEERS), "Notes")
    profiles = {}
    for name, dtype, batch in itertools.product(models.NAMES, options.types, options.batches or (1, 16)):
        title = f"{name} n{batch} {dtype}"
        if options.wants_case(title):
            result, own = contest(options, title, name, dtype, batch)
            table.add(result)
            if options.profile:
                profiles[title] = profile(own)
    right = table.finish()
    for title, steps in profiles.items():
        print_profile(title, steps)
    return right
