"""Random fills against MKL's same engines from C, and normals against NumPy and PyTorch from Python."""

import itertools
import math
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import pumice.random
from bench import compiled
from bench.arrays import Array, aligned, decide
from bench.options import Options
from bench.sampling import OWN, Timer, timer
from bench.tables import Result, TrafficTable, print_title

MKL_ENGINES = ["philox", "mrg32k3a", "mt19937", "sobol32"]
RATE = 10
# Each one's type, mean and deviation, in the order of native/random.c.
DISTRIBUTIONS = {
    "bits": ("uint32", 2**31, 2**32 / 12**0.5),
    "uniform": ("float32", 0.5, 12**-0.5),
    "normal32": ("float32", 0, 1),
    "normal64": ("float64", 0, 1),
    "poisson": ("int32", RATE, RATE**0.5),
}
SIZES = [1 << 14, 1 << 26]
BOUND = 6  # standard errors, of the mean and of the deviation


def moment_error(values: Array, mean: float, deviation: float) -> float:
    sample = (values[-(10**6) :].astype(np.float64) - mean) / deviation
    return float(max(abs(sample.mean()), abs(sample.std() - 1)) * math.sqrt(sample.size))


def native(
    options: Options, case: str, group: str, engine: str, name: str, n: int, dimensions: int
) -> Result:
    """n values in all. A short call has one thread on both sides."""
    dtype, *moments = DISTRIBUTIONS[name]
    y = aligned(np.zeros(n, dtype))
    lanes = options.threads if n > 1000 else 1
    library = compiled.random_fills()

    def contender(**fields: Any) -> Timer:
        work = compiled.ffi.new(
            "random_work *",
            {
                "engine": pumice.random.ENGINES.index(engine),
                "dimensions": dimensions,
                "distribution": list(DISTRIBUTIONS).index(name),
                "lanes": lanes,
                "threads": 1,
                "rate": RATE,
                "n": n // lanes,
                "y": compiled.ffi.cast("void *", y.ctypes.data),
            }
            | fields,
        )

        def run(calls: int) -> float:
            seconds: float = library.random_time(work, calls)
            if seconds < 0:
                raise RuntimeError(f"{case} failed")
            return seconds

        return run

    def error_of(_: str, run: Timer) -> float:
        y.fill(0)
        run(1)
        return moment_error(y[: n // lanes * lanes], *moments)

    timers = {OWN: contender(lanes=1, threads=options.threads, n=n) if group == "one call" else contender()}
    if engine in MKL_ENGINES:
        timers["MKL"] = contender(is_mkl=True)
        if name == "poisson" or (name.startswith("normal") and engine != "sobol32"):
            timers["MKL, other method"] = contender(is_mkl=True, method=1)
    groups = [group, f"{group}, {engine}", f"{group}, {name}"] if group == "fixed" else [group]
    return decide(options, case, groups, timers, error_of, (BOUND, BOUND), y.nbytes)


def from_python(options: Options, case: str, dtype: str, n: int) -> Result:
    import torch  # after MKL's cases, since it brings another

    y = np.zeros(n, dtype)
    own = pumice.random.Generator(1, stream=pumice.Stream("cpu", threads=options.threads))
    timers = {
        OWN: timer(partial(own.standard_normal, out=y)),
        "NumPy": timer(partial(np.random.default_rng(1).standard_normal, dtype=dtype, out=y)),
        "PyTorch": timer(torch.from_numpy(y).normal_),
    }

    def error_of(_: str, run: Timer) -> float:
        y.fill(0)
        run(1)
        return moment_error(y, 0, 1)

    return decide(
        options,
        case,
        ["from Python" if n > 1000 else "from Python, 16 values"],
        timers,
        error_of,
        (BOUND, BOUND),
        y.nbytes,
    )


def listed(options: Options) -> Iterator[tuple[str, str, str, int, int]]:
    generator = random.Random(options.seed)
    for engine, name in itertools.product(MKL_ENGINES, DISTRIBUTIONS):
        if "fixed" in options.lists:
            yield from (("fixed", engine, name, n, 1) for n in SIZES)
            yield "one call", engine, name, SIZES[1], 1
            yield "16 values", engine, name, 16, 1
        if "random" in options.lists:
            dimensions = generator.randint(2, 40) if engine == "sobol32" else 1
            yield "random", engine, name, int(10 ** generator.uniform(3.1, 7)) | 1, dimensions
    yield from (
        ("other engines", e, "bits", SIZES[0], 1) for e in pumice.random.ENGINES if e not in MKL_ENGINES
    )


def run(options: Options) -> bool:
    print_title(
        "Random values",
        options.threads,
        [compiled.ffi.string(compiled.work_with_mkl().mkl_start(1)).decode()],
    )
    table = TrafficTable(["MKL", "NumPy", "PyTorch"], "")
    for group, engine, name, n, dimensions in listed(options):
        case = (
            f"{engine} {name} {n}"
            + f" in {dimensions} dimensions" * (dimensions > 1)
            + ", one call" * (group == "one call")
        )
        if options.wants_case(case):
            table.add(native(options, case, group, engine, name, n, dimensions))
    for dtype, n in itertools.product(["float32", "float64"], [16, SIZES[0], 10**6, SIZES[1]]):
        if options.wants_case(case := f"python {dtype} {n}"):
            table.add(from_python(options, case, dtype, n))
    return table.finish()
