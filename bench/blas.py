"""Level-1 BLAS against MKL."""

import itertools
from collections.abc import Callable

import numpy as np

from bench import compiled
from bench.arrays import BOUNDS, Array, Work, decide, relative_error, sizes
from bench.options import Options
from bench.sampling import OWN, Timer
from bench.tables import Result, TrafficTable, print_title

CHECKED_ELEMENTS = 10**5  # at each end of what an update writes

# The passes over a vector, and what becomes of both vectors or what the result is.
UPDATES: dict[str, tuple[int, Callable[[Array, Array], tuple[Array, Array]]]] = {
    "axpy": (3, lambda x, y: (x, y + 0.5 * x)),
    "scal": (2, lambda x, y: (-x, y)),
    "copy": (2, lambda x, _: (x, x)),
    "swap": (4, lambda x, y: (y, x)),
    "rot": (4, lambda x, y: (0.6 * x + 0.8 * y, 0.6 * y - 0.8 * x)),
}
REDUCTIONS: dict[str, tuple[int, Callable[[Array, Array], float]]] = {
    "dot": (2, lambda x, y: (x * y).sum()),
    "asum": (1, lambda x, _: np.abs(x).sum()),
    "nrm2": (1, lambda x, _: np.sqrt((x * x).sum())),
    "iamax": (1, lambda x, _: float(np.abs(x).argmax())),
}


def ends(vector: Array) -> Array:
    return np.concatenate([vector[:CHECKED_ELEMENTS], vector[-CHECKED_ELEMENTS:]]).astype(np.float64)


def contest(
    options: Options, work: Work, case: str, groups: list[str], routine: str, before: list[Array]
) -> Result:
    def error_of(_: str, run: Timer) -> float:
        if routine in UPDATES:
            expected = UPDATES[routine][1](*map(ends, work.arrays))
            run(1)
            return relative_error([*map(ends, work.arrays)], expected)
        run(1)
        return relative_error(work.struct.result, result)

    work.reset(before)
    if routine in REDUCTIONS:
        result = REDUCTIONS[routine][1](*(np.asarray(vector, np.float64) for vector in before))
    dtype = before[0].dtype.name
    timers = {OWN: work.timer(f"own_{routine}_{dtype}"), "MKL": work.timer(f"mkl_{routine}_{dtype}")}
    passes = UPDATES[routine][0] if routine in UPDATES else REDUCTIONS[routine][0]
    return decide(options, case, groups, timers, error_of, BOUNDS[dtype], passes * before[0].nbytes)


def run(options: Options) -> bool:
    print_title(
        "Level-1 BLAS",
        options.threads,
        [compiled.ffi.string(compiled.work_with_mkl().mkl_start(options.threads)).decode()],
    )
    table = TrafficTable(["MKL"], "")
    for (listing, n), dtype in itertools.product(sizes(options, 2, 8), BOUNDS):
        cases = {f"{routine} {dtype} {n}": routine for routine in (*UPDATES, *REDUCTIONS)}
        if wanted := list(filter(options.wants_case, cases)):
            before = list(np.random.default_rng(1).random((2, n)).astype(dtype))
            work = Work(options, compiled.work_with_mkl(), n, before)
            for case in wanted:
                table.add(
                    contest(
                        options, work, case, [listing, cases[case], f"{n:9} elements"], cases[case], before
                    )
                )
    return table.finish()
