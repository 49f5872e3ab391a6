"""Portable kernels against OpenMP, and the shortest against a plain loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bench import compiled
from bench.arrays import BOUNDS, Array, Work, decide, relative_error, sizes
from bench.options import Options
from bench.sampling import OWN, Timer
from bench.tables import Result, TrafficTable, print_title

FACTOR = 0.4
ITERATIONS = 10
PEERS = {"OpenMP": "openmp", "Plain loop": "plain"}


@dataclass
class Case:
    name: str
    shape: Callable[[int], tuple[int, ...]]
    passes: float  # over an array
    error: Callable[[Sequence[Array], Sequence[Array], float], float]  # (before, after, result)


def stencil_error(before: Sequence[Array], after: Sequence[Array], _: float) -> float:
    u = before[0]
    inner = (slice(1, -1),) * 3
    around = sum(np.roll(u, shift, axis)[inner] for axis in range(3) for shift in (-1, 1))
    return relative_error(after[1][inner], around - 6 * u[inner])


def lattice_error(before: Sequence[Array], after: Sequence[Array], _: float) -> float:
    cy, cx = (np.array(np.divmod(np.arange(9), 3)) - 1)[:, :, None, None]
    f = np.stack([np.roll(before[0][q], (q // 3 - 1, q % 3 - 1), (0, 1))[1:-1, 1:-1] for q in range(9)])
    density = f.sum(0)
    ux, uy = (cx * f).sum(0) / density, (cy * f).sum(0) / density
    along = cx * ux + cy * uy
    weight = 4.0 ** (2 - cx**2 - cy**2) / 36
    balance = weight * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * (ux**2 + uy**2))
    return relative_error(after[1][:, 1:-1, 1:-1], f + 1.5 * (balance - f))


def gradients_error(_: Sequence[Array], after: Sequence[Array], __: float) -> float:
    """The residual that it carries is the true one, and has shrunk as the matrix's condition promises."""
    x, residual, _direction = after
    product = x[:-2] + 4 * x[1:-1] + x[2:]
    shrunk = np.abs(residual).max() < (2 - 3**0.5) ** ITERATIONS
    return relative_error(product + residual[1:-1], np.full(product.shape, 0.5)) if shrunk else 1


def line(n: int) -> tuple[int, ...]:
    return (n,)


CASES = {
    case.name: case
    for case in [
        Case("copy", line, 2, lambda old, new, _: relative_error(new[2], old[0])),
        Case("scale", line, 2, lambda old, new, _: relative_error(new[1], FACTOR * old[2])),
        Case("add", line, 3, lambda old, new, _: relative_error(new[2], old[0] + old[1])),
        Case("triad", line, 3, lambda old, new, _: relative_error(new[0], old[1] + FACTOR * old[2])),
        Case("dot", line, 2, lambda old, _, result: relative_error(result, (old[0] * old[1]).sum())),
        Case("sum", line, 1, lambda old, _, result: relative_error(result, old[0].sum())),
        Case("stencil", lambda n: (n, n, n), 2, stencil_error),
        Case("lattice", lambda n: (9, n + 2, n + 2), 2, lattice_error),
        Case("gradients", lambda n: (n + 2,), 4 + 10 * ITERATIONS, gradients_error),
    ]
}
LARGE = dict.fromkeys(["copy", "scale", "add", "triad", "dot"], (1 << 25, 21000003)) | {
    "stencil": (512, 301),
    "lattice": (1000, 1531),
    "gradients": (10**7, 4000037),
}


def contest(options: Options, title: str, group: str, case: Case, n: int, peer: str) -> Result:
    generator = np.random.default_rng(1)
    before = [generator.random(case.shape(n)) + 0.5 for _ in range(3)]
    for array in before if case.name == "gradients" else ():
        array[[0, -1]] = 0
    work = Work(options, compiled.work_with_openmp(), n, before)

    def error_of(_: str, run: Timer) -> float:
        work.reset(before)
        work.struct.result = FACTOR
        run(1)
        return case.error(before, work.arrays, work.struct.result)

    timers = {OWN: work.timer(f"own_{case.name}"), peer: work.timer(f"{PEERS[peer]}_{case.name}")}
    return decide(
        options, title, [group], timers, error_of, BOUNDS["float64"], case.passes * before[0].nbytes
    )


def listed(options: Options) -> Iterator[tuple[str, str, int, str]]:
    for name in ("scale", "triad", "sum", "dot"):
        yield "against a plain loop", name, 100, "Plain loop"
        for listing, n in sizes(options, 2, 4):
            yield f"{listing} short", name, n, "OpenMP"
    for listing in options.lists:
        for name, both in LARGE.items():
            yield f"{listing} large", name, both[listing == "random"], "OpenMP"


def run(options: Options) -> bool:
    print_title("Loops and reductions", options.threads, ["the C compiler's OpenMP"])
    table = TrafficTable(list(PEERS), "")
    for group, name, n, peer in listed(options):
        title = f"{name} {n}"
        if options.wants_case(title):
            table.add(contest(options, title, group, CASES[name], n, peer))
    return table.finish()
