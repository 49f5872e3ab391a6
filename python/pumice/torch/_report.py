"""What stayed in PyTorch, and where the plans spend their time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Lock
from typing import NamedTuple

from pumice import Step, UnsupportedError


class Fallback(NamedTuple):
    op: str  # such as "aten.cumsum.default", "whole graph" or "backward pass"
    reason: str


@dataclass
class Report:
    plans: int = 0  # how many were made
    fallbacks: Counter[Fallback] = field(default_factory=Counter)

    def __str__(self) -> str:
        head = f"Plans made: {self.plans}. Left to PyTorch:" + ("" if self.fallbacks else " nothing.")
        rows = (f"  {count} x {op}: {reason}" for (op, reason), count in self.fallbacks.most_common())
        return "\n".join([head, *rows])


_lock = Lock()
_totals = Report()
timings: ContextVar[list[tuple[Step, float]] | None] = ContextVar("timings", default=None)


def note_plan() -> None:
    with _lock:
        _totals.plans += 1


def note_fallbacks(fallbacks: Sequence[Fallback], strict: bool) -> None:
    with _lock:
        _totals.fallbacks.update(fallbacks)
    if strict and fallbacks:
        causes = "; ".join(f"{op}: {reason}" for op, reason in dict.fromkeys(fallbacks))
        raise UnsupportedError(f"the option 'strict' forbids leaving work to PyTorch. {causes}")


def report(*, clear: bool = False) -> Report:
    """What this process's compiled graphs left to PyTorch, and why. `clear` starts the counts again."""
    with _lock:
        result = Report(_totals.plans, _totals.fallbacks.copy())
        if clear:
            _totals.plans = 0
            _totals.fallbacks.clear()
    return result


@contextmanager
def profile() -> Iterator[list[tuple[Step, float]]]:
    """Gives a list that collects each step, with its seconds, of the plans that this thread runs inside."""
    collected: list[tuple[Step, float]] = []
    token = timings.set(collected)
    try:
        yield collected
    finally:
        timings.reset(token)
