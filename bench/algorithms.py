"""Scans against OpenMP's, and stable sorts against NumPy's and libstdc++'s."""

import itertools

import numpy as np

from bench import compiled
from bench.arrays import BOUNDS, EXACT, Array, Work, decide, relative_error, sizes
from bench.options import Options
from bench.sampling import OWN, Timer, timer
from bench.tables import Result, TrafficTable, print_title

TYPES = ["uint32", "int64", "float32", "float64"]
LARGEST_SORTS = {("keys", "uint32"), ("pairs", "float64")}  # at 10^8 a peer takes a quarter of a minute
UNLEARNABLE = 10**6  # small sorts go through this many keys, or the branch predictor learns them


def random_keys(n: int, dtype: str) -> Array:
    generator = np.random.default_rng(1)
    if dtype.startswith("float"):
        return generator.standard_normal(n).astype(dtype)
    return np.frombuffer(generator.bytes(n * np.dtype(dtype).itemsize), dtype)


def scan(options: Options, case: str, group: str, dtype: str, n: int) -> Result:
    x = random_keys(n, dtype)
    is_float = dtype.startswith("float")
    expected = np.cumsum(x, dtype=np.longdouble if is_float else dtype).astype(
        np.float64 if is_float else dtype
    )
    work = Work(options, compiled.work_with_openmp(), n, [x, x])

    def error_of(_: str, run: Timer) -> float:
        work.arrays[1].fill(0)
        run(1)
        return (
            relative_error(work.arrays[1], expected)
            if is_float
            else float(np.any(work.arrays[1] != expected))
        )

    names = {OWN: "own", "OpenMP": "openmp", "OpenMP, one thread": "simd"}
    timers = {name: work.timer(f"{who}_scan_{dtype}") for name, who in names.items()}
    return decide(options, case, [group], timers, error_of, BOUNDS.get(dtype, EXACT), 2 * x.nbytes)


def sort(options: Options, case: str, group: str, what: str, dtype: str, n: int) -> Result:
    inputs = random_keys(max(UNLEARNABLE // n, 1) * n, dtype).reshape(-1, n)
    places = np.arange(n if what == "pairs" else 0)
    pair = np.dtype([("key", dtype), ("place", np.int64)], align=True)
    work = Work(
        options,
        compiled.work_with_openmp(),
        n,
        [inputs, np.zeros(n, pair if what == "pairs" else dtype), places, places],
        len(inputs),
    )
    expected = np.sort(inputs[0])

    def error_of(name: str, run: Timer) -> float:
        if name == "NumPy":
            return 0
        work.struct.turn = 0
        run(1)
        keys, order = work.arrays[1].view(dtype)[:n], work.arrays[3]
        if what == "keys":
            return float(np.any(keys != expected))
        if name != OWN:
            keys, order = work.arrays[1]["key"], work.arrays[1]["place"]
        is_stable = np.all((keys[1:] != keys[:-1]) | (order[1:] > order[:-1]))
        return float(np.any(keys != expected) or np.any(inputs[0][order] != keys) or not is_stable)

    turns = itertools.cycle(inputs)
    by_numpy = np.sort if what == "keys" else np.argsort
    timers = {
        OWN: work.timer(f"own_{what}_{dtype}"),
        "NumPy": timer(lambda: by_numpy(next(turns), kind="stable")),
        "libstdc++": work.timer(f"gnu_{what}_{dtype}"),
    }
    traffic = 2 * (expected.nbytes + places.nbytes)
    return decide(options, case, [group], timers, error_of, EXACT, traffic, rounds=5 if n <= 10**6 else 1)


def run(options: Options) -> bool:
    print_title("Scans and sorts", options.threads, [f"NumPy {np.__version__}"])
    table = TrafficTable(["OpenMP", "NumPy", "libstdc++"], "")
    for what, (listing, n), dtype in itertools.product(
        ("scan", "keys", "pairs"), sizes(options, 3, 8), TYPES
    ):
        case, group = f"{what} {dtype} {n}", f"{listing} {what}"
        if not options.wants_case(case):
            continue
        if what == "scan":
            table.add(scan(options, case, group, dtype, n))
        elif n < 10**8 or (what, dtype) in LARGEST_SORTS:
            table.add(sort(options, case, group, what, dtype, n))
    return table.finish()
