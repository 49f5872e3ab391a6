"""One matmul or convolution, set up for Pumice and its peers, timed in C and checked."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pumice
from bench import compiled
from bench.options import BOUNDS, ELEMENT_BYTES, PEER_SLACK, DType, Options
from bench.sampling import OWN, Layer, measure
from bench.tables import Result

CHECKED_OUTPUTS = 512

Operation = Callable[..., pumice.Tensor]  # (stream, x, out=)


def dense_strides(shape: Sequence[int], channels_last: bool) -> list[int]:
    order = [0, *range(2, len(shape)), 1] if channels_last else list(range(len(shape)))
    return [math.prod(shape[later] for later in order[order.index(axis) + 1 :]) for axis in range(len(shape))]


def random_tensor(
    dtype: DType, shape: Sequence[int], seed: int, *, channels_last: bool = False, constant: bool = False
) -> pumice.Tensor:
    jobs = compiled.jobs()
    values = jobs.values_create(pumice.Tensor(dtype).struct.dtype, math.prod(shape), seed)
    if not values:
        raise MemoryError
    address = int(compiled.ffi.cast("uintptr_t", values))
    owner = compiled.ffi.gc(values, jobs.values_destroy)
    strides = dense_strides(shape, channels_last)
    return pumice.Tensor.at(address, dtype, shape, strides, constant=constant, owner=owner)


def time_job(job: Any, calls: int) -> float:
    seconds: float = compiled.jobs().job_time(job, calls)
    if seconds < 0:
        raise RuntimeError("a timed call failed")
    return seconds


class Contest:
    """Contenders for `operation` on x. Each writes a channels-last output of its own, filled with noise."""

    def __init__(self, options: Options, dtype: DType, x: pumice.Tensor, operation: Operation) -> None:
        self.options, self.dtype, self.x, self.operation = options, dtype, x, operation
        self.stream = pumice.Stream("cpu", threads=options.threads)
        self.stream.force_solver(options.solver)
        graph, self.shape = self.record(dtype)
        self.plan = pumice.Plan(self.stream, graph)
        self.entries: dict[str, tuple[Any, pumice.Tensor, DType]] = {}

    def record(self, output_type: DType) -> tuple[pumice.Graph, tuple[int, ...]]:
        with pumice.Recording(self.stream) as recording:
            x = recording.input(self.dtype, self.x.shape, self.x.strides)
            y = self.operation(self.stream, x, out=pumice.Tensor(output_type))
            recording.output(y, dense_strides(y.shape, channels_last=True))
            return recording.finish(), y.shape

    def enter(self, name: str, create: Callable[[Any], Any], output_type: DType | None = None) -> None:
        """Adds the job that `create` makes for an output, unless it declines or is filtered out."""
        if name == OWN or self.options.wants_peer(name):
            dtype = output_type or self.dtype
            y = random_tensor(dtype, self.shape, seed=3, channels_last=True)
            if job := create(y.struct):
                self.entries[name] = job, y, dtype

    def enter_plan(self) -> None:
        self.enter(
            OWN, partial(compiled.jobs().plan_job, self.stream.handle, self.plan.handle, self.x.struct)
        )

    def decide(self, case: str, groups: Sequence[str], weights: pumice.Tensor, saving: float = 1) -> Result:
        timers = {name: partial(time_job, job) for name, (job, _, _) in self.entries.items()}
        measurement = measure(timers, self.dtype, self.options.threads, self.options.seconds or 0.3)
        errors = {}
        for name, (job, y, dtype) in self.entries.items():
            compiled.jobs().job_finish(job)
            graph, _ = self.record(dtype)
            errors[name] = graph.verify(self.stream, [self.x.address], [y.address], CHECKED_OUTPUTS)
            if name != OWN and not errors[name] <= PEER_SLACK * BOUNDS[self.dtype]:
                print(f"{case}: {name} is left out for an error of {errors[name]:.1e}", file=sys.stderr)
                del measurement.seconds[name]

        steps = self.plan.steps
        size = sum(map(math.prod, (self.x.shape, weights.shape, self.shape))) * ELEMENT_BYTES[self.dtype]
        layers = [Layer(max(step.flops for step in steps), size, saving)]
        solvers = " + ".join(step.solver for step in steps)
        return Result(case, groups, measurement, layers, errors[OWN], BOUNDS[self.dtype], solvers)
