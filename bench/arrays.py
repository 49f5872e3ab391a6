"""Contests on NumPy's arrays, between the functions of native/work.h."""

import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import numpy.typing as npt

import pumice
from bench import compiled
from bench.options import Options
from bench.sampling import MIN_ROUNDS, OWN, Layer, Timer, measure
from bench.tables import Result

Array = npt.NDArray[Any]
RANDOM_SIZES = 3
BOUNDS = {"float32": (2e-6, 1e-2), "float64": (1e-14, 1e-9)}  # for Pumice, and for its peers
EXACT = (0, 0)


def sizes(options: Options, lowest: int, highest: int) -> Iterator[tuple[str, int]]:
    """The powers of ten between two exponents, and odd sizes at random among them, each with its list."""
    generator = random.Random(options.seed)
    lists = {
        "fixed": [10**power for power in range(lowest, highest + 1)],
        "random": sorted(
            int(10 ** generator.uniform(lowest, min(highest, 7))) | 1 for _ in range(RANDOM_SIZES)
        ),
    }
    return ((listing, n) for listing in options.lists for n in lists[listing])


def aligned(values: Array) -> Array:
    """A copy that starts on a cache line."""
    memory = np.empty(values.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def relative_error(found: npt.ArrayLike, expected: npt.ArrayLike) -> float:
    return float(np.linalg.norm(np.subtract(found, expected)) / (np.linalg.norm(np.asarray(expected)) or 1))


@cache
def stream(threads: int) -> pumice.Stream:
    return pumice.Stream("cpu", threads=threads)


class Work:
    """Arrays that the contenders share."""

    def __init__(
        self, options: Options, library: Any, n: int, arrays: Sequence[Array], inputs: int = 1
    ) -> None:
        self.library = library
        self.arrays = list(map(aligned, arrays))
        self.struct = compiled.ffi.new(
            "work *", {"stream": stream(options.threads).handle, "n": n, "inputs": inputs}
        )
        for field, array in zip("abcd", self.arrays, strict=False):
            setattr(self.struct, field, compiled.ffi.cast("void *", array.ctypes.data))

    def reset(self, arrays: Sequence[Array]) -> None:
        for own, values in zip(self.arrays, arrays, strict=True):
            own[...] = values

    def timer(self, name: str) -> Timer:
        compiled.ffi.cdef(f"int {name}(work *);", override=True)
        contender = getattr(self.library, name)

        def run(calls: int) -> float:
            seconds: float = self.library.work_time(contender, self.struct, calls)
            if seconds < 0:
                raise RuntimeError(f"{name} failed")
            return seconds

        return run


def decide(
    options: Options,
    case: str,
    groups: Sequence[str],
    timers: Mapping[str, Timer],
    error_of: Callable[[str, Timer], float],
    bounds: tuple[float, float],
    traffic: float,
    rounds: int = MIN_ROUNDS,
) -> Result:
    """`error_of` makes one call. The second bound is for peers, to show that they did the same work."""
    timers = {name: run for name, run in timers.items() if name == OWN or options.wants_peer(name)}
    errors = {name: error_of(name, run) for name, run in timers.items()}
    for name, error in errors.items():
        if name != OWN and not error <= bounds[1]:
            print(f"{case}: {name} is left out for an error of {error:.1e}", file=sys.stderr)
            del timers[name]
    measurement = measure(timers, "f32", options.threads, options.seconds or 0.1, rounds)
    return Result(case, groups, measurement, [Layer(0, traffic)], errors[OWN], bounds[0], "")
