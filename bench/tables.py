"""Prints results as Markdown, a row as soon as it is measured."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

import pumice
from bench.sampling import OWN, Layer, Measurement


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def print_title(title: str, threads: int, peers: Iterable[str]) -> None:
    device = pumice.Device("cpu")
    versions = "; ".join([f"Pumice {pumice.__version__}", *peers])
    print(f"\n## {title}\n\n{device.model}, {device.isa}, {threads} threads. {versions}.", flush=True)


@dataclass
class Result:
    case: str
    groups: Sequence[str]  # the lines of the summary that count it
    measurement: Measurement
    layers: Sequence[Layer]
    error: float
    bound: float
    note: str

    @property
    def seconds(self) -> float:
        return self.measurement.seconds[OWN]

    @property
    def right(self) -> bool:
        return self.error <= self.bound

    @property
    def share(self) -> float:
        return self.measurement.roofline(self.layers) / self.seconds

    def fastest(self, peer: str = "") -> float | None:
        """The time of a peer's best form, or of the best peer."""
        times = self.measurement.seconds.items()
        return min(
            (seconds for name, seconds in times if name != OWN and name.startswith(peer)), default=None
        )

    @property
    def speedup(self) -> float | None:
        fastest = self.fastest()
        return fastest and fastest / self.seconds


def mean_share(results: Iterable[Result]) -> str:
    """Work in cache with no arithmetic to speak of has no ceiling."""
    shares = [result.share for result in results if result.share > 0]
    return f"{geometric_mean(shares):.0%}" if shares else "-"


class Table:
    """Times, and the speed-up over the fastest peer."""

    unit, units_per_second = "ms", 1e3
    rate_names = ("GFLOP/s", "Peak")

    def __init__(self, peers: Sequence[str], note: str) -> None:
        self.peers = peers
        self.results: list[Result] = []
        times = [f"{name}, {self.unit}" for name in (OWN, *peers)]
        print_head("Case", *times, "Speed-up", *self.rate_names, "Of ceiling", "Error", note)

    def rates(self, result: Result) -> tuple[float, float]:
        """What it does in a second, and the most that the machine could."""
        return sum(layer.flops for layer in result.layers) / result.seconds, result.measurement.peak

    def add(self, result: Result) -> None:
        self.results.append(result)
        times = [result.seconds, *map(result.fastest, self.peers)]
        print_row(
            result.case,
            *(f"{seconds * self.units_per_second:.4g}" if seconds else "-" for seconds in times),
            f"{result.speedup:.2f}" if result.speedup else "-",
            *(f"{rate / 1e9:.0f}" for rate in self.rates(result)),
            mean_share([result]),
            f"{result.error:.1e}" + ("" if result.right else f" **over {result.bound:.1e}**"),
            result.note,
        )

    def finish(self) -> bool:
        """Prints the geometric means and the worst cases, and returns whether every result was right."""
        if not self.results:
            print("\nNo case matches the filters.")
            return True
        groups = defaultdict(list)
        for result in self.results:
            for group in result.groups:
                groups[group].append(result)
        print_head("Group", "Cases", "Mean speed-up", "Slower than a peer", "Worst", "Mean share of ceiling")
        for group, results in sorted(groups.items()):
            speedups = {result.case: result.speedup for result in results if result.speedup}
            comparison = ["-"] * 3
            if speedups:
                worst = min(speedups, key=speedups.__getitem__)
                slower = sum(speedup < 1 for speedup in speedups.values())
                mean = geometric_mean(speedups.values())
                comparison = [f"{mean:.2f}", str(slower), f"{speedups[worst]:.2f} ({worst})"]
            print_row(group, len(results), *comparison, mean_share(results))
        bandwidth = median(result.measurement.bandwidth for result in self.results)
        print(f"\nMemory is read at {bandwidth / 1e9:.0f} GB/s.")
        return all(result.right for result in self.results)


class TrafficTable(Table):
    """For work that is bound by moving data."""

    unit, units_per_second = "µs", 1e6
    rate_names = ("GB/s", "Memory")

    def rates(self, result: Result) -> tuple[float, float]:
        return sum(layer.size for layer in result.layers) / result.seconds, result.measurement.bandwidth
