"""The method: contenders take turns, with a gap between them, and the ceilings are probed beside them."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pumice
from bench import compiled
from bench.options import DType

Timer = Callable[[int], float]  # the seconds that so many calls take

OWN = "Pumice"
SAMPLE_SECONDS = 3e-3
LONG_SECONDS = 0.1  # a call this long needs no warming up
MIN_ROUNDS = 5
SPLIT_PRODUCTS = 6  # an f32 product on AMX is made of this many bf16 ones
CACHE_BYTES = max(
    (int(path.read_text()[:-2]) << 10 for path in Path("/sys/devices/system/cpu/cpu0").glob("cache/*/size")),
    default=0,
)


class Layer(NamedTuple):
    flops: float  # of the plain method
    size: float  # bytes read and written
    saving: float = 1  # how many times fewer multiplications Winograd's method needs, in f32


def winograd_saving(
    window: Sequence[int], stride: Sequence[int], dilation: Sequence[int], channels: int
) -> float:
    """Of the methods that keep f32's bound. With few channels the transforms cost more than they save."""
    if channels < 8:
        return 1
    nested = {(3, 1, 1): 2, (5, 1, 1): 5 / 3, (3, 2, 1): 4 / 3}
    alone = nested | {(3, 1, 1): 9 / 4, (7, 1, 1): 7 / 4}
    axes = list(zip(window, stride, dilation, strict=True))[-2:]
    return max(math.prod(nested.get(axis, 1) for axis in axes), *(alone.get(axis, 1) for axis in axes))


@dataclass
class Measurement:
    seconds: dict[str, float]  # each contender's median for one call
    peak: float  # operations a second, by the fastest admissible instructions; 0 if there is no probe
    f32_peak: float
    bandwidth: float  # bytes a second

    def roofline(self, layers: Iterable[Layer]) -> float:
        """The least time by the fastest admissible method. A layer that fits in cache costs no traffic."""
        return sum(
            max(
                flops / (max(self.peak, saving * self.f32_peak) or math.nan),
                size / self.bandwidth * (size > CACHE_BYTES),
            )
            for flops, size, saving in layers
        )


def timer(function: Callable[[], object]) -> Timer:
    def run(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            function()
        return time.perf_counter() - start

    return run


def others_running() -> bool:
    for task in Path("/proc/self/task").iterdir():
        with suppress(OSError):  # the thread has ended
            state = (task / "stat").read_text().rpartition(") ")[2][0]
            if state == "R" and int(task.name) != threading.get_native_id():
                return True
    return False


def wait_for_quiet() -> None:
    """A thread pool spins after its work, and would take a core from whatever runs next."""
    deadline = time.monotonic() + 1
    while others_running() and time.monotonic() < deadline:
        pass


def probe_peak(dtype: DType, threads: int) -> float:
    isa = pumice.Device("cpu").isa
    units = {"avx512" if isa == "amx" else isa: 1}
    if isa == "amx":
        units["amx"] = SPLIT_PRODUCTS if dtype == "f32" else 1
    elif isa == "avx512" and dtype == "bf16":
        units["avx512_bf16"] = 1
    probe = compiled.ceilings().probe_arithmetic
    return float(max(probe(unit.encode(), threads) / products for unit, products in units.items()))


def out_of_the_race(name: str, samples: Mapping[str, list[float]]) -> bool:
    """A peer three times slower than another cannot be the fastest, and would take most of the time."""
    if name == OWN or len(samples[name]) < 2:
        return False
    return min(samples[name]) > 3 * min(median(times) for peer, times in samples.items() if peer != OWN)


def measure(
    timers: Mapping[str, Timer], dtype: DType, threads: int, seconds: float, rounds: int = MIN_ROUNDS
) -> Measurement:
    wait_for_quiet()
    bandwidth = compiled.ceilings().probe_bandwidth(threads)
    latest = {}
    for name, run in timers.items():
        wait_for_quiet()
        latest[name] = run(1)

    samples: dict[str, list[float]] = {name: [] for name in timers}
    peaks: list[list[float]] = []
    deadline = time.monotonic() + seconds
    while len(peaks) < rounds or time.monotonic() < deadline:
        wait_for_quiet()
        peaks.append([probe_peak(dtype, threads), probe_peak("f32", threads)])
        for name, run in timers.items():
            if out_of_the_race(name, samples):
                continue
            wait_for_quiet()
            if latest[name] < LONG_SECONDS:
                warming = math.ceil(SAMPLE_SECONDS / 3 / latest[name])
                latest[name] = run(warming) / warming
            calls = math.ceil(SAMPLE_SECONDS / latest[name])
            latest[name] = run(calls) / calls
            samples[name].append(latest[name])
    peak, f32_peak = map(median, zip(*peaks, strict=True))
    return Measurement({name: median(times) for name, times in samples.items()}, peak, f32_peak, bandwidth)
