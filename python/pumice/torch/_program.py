"""A program: the plans and PyTorch calls that run one graph on inputs of given sizes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

import pumice
from pumice.torch import _private, _report
from pumice.torch._interop import describe, dtype_name
from pumice.torch._lowering import lower
from pumice.torch._schedule import Place, Schedule
from pumice.torch._trace import Call, Trace, Value, replace

Slots = list[Any]  # a run's tensors, by Value.slot


def _allocate(value: Value) -> torch.Tensor:
    return torch.empty_strided(value.shape, value.strides, dtype=value.dtype, device="cpu")


def _as_traced(tensor: torch.Tensor, value: Value) -> torch.Tensor:
    """Plans rely on the traced layout, and a real kernel may choose another than the fake one did."""
    if (tensor.shape, tensor.dtype) != (value.shape, value.dtype):
        raise pumice.Error(
            f"an operation gave {tensor.dtype} {list(tensor.shape)}, "
            f"but its fake kernel promised {value.dtype} {list(value.shape)}"
        )
    return tensor if value.aliases or tensor.stride() == value.strides else _allocate(value).copy_(tensor)


def _run_call(call: Call, slots: Slots) -> None:
    for value, tensor in zip(call.results, call.run(lambda value: slots[value.slot]), strict=True):
        slots[value.slot] = _as_traced(tensor, value) if value.plain else tensor


def _run_plan(plan: pumice.Plan, inputs: list[int], outputs: list[Value], slots: Slots) -> None:
    sources = list(map(torch.Tensor.data_ptr, map(slots.__getitem__, inputs)))
    targets = []
    for value in outputs:
        slots[value.slot] = tensor = _allocate(value)
        targets.append(tensor.data_ptr())
    timings = _report.timings.get()
    if timings is None:
        plan.run(sources, targets)
    else:
        timings += plan.profile(sources, targets)


class _Builder:
    """Turns a schedule into steps. It alone holds the arguments, so that a program keeps no model alive."""

    def __init__(self, trace: Trace, schedule: Schedule, args: Sequence[Any], stream: pumice.Stream) -> None:
        self.schedule, self.stream = schedule, stream
        self.known = {value: args[position] for position, value in trace.arguments.items()} | trace.captured
        self.held = dict(trace.captured)  # what every run starts with, besides its arguments
        self.viewed: set[Call] = set()
        self.steps: list[tuple[Callable[[Slots], None], list[int]]] = []  # each with the slots that it reads
        self.needs_pytorch = False

        stage_of = {call: number for number, stage in enumerate(schedule.stages) for call in stage}
        self.exported = {schedule.source(value) for value in schedule.outputs}
        for call, number in stage_of.items():
            sources = map(schedule.source, call.inputs)
            self.exported.update(v for v in sources if v.producer and stage_of.get(v.producer) != number)
        for number, stage in enumerate(schedule.stages):
            if number % 2:
                self.add_plan(stage)
            else:
                for call in stage:
                    self.add_call(call)
        for value in schedule.outputs:
            self.provide(value)
        self.known.clear()  # now, and not whenever the garbage collector gets to this builder

    def constant(self, value: Value) -> torch.Tensor:
        if value not in self.known:
            assert value.producer
            tensors = value.producer.run(self.constant)
            self.known.update(zip(value.producer.results, tensors, strict=True))
        return self.known[value]

    def provide(self, value: Value) -> None:
        """Makes a view or a constant, which no stage holds, available to PyTorch."""
        call = value.producer
        if call and self.schedule.places[call] is Place.CONSTANT:
            self.held[value] = _as_traced(self.constant(value), value)
        elif call and self.schedule.places[call] is Place.VIEW and call not in self.viewed:
            self.viewed.add(call)
            self.add_call(call)

    def add_call(self, call: Call) -> None:
        for value in call.inputs:
            self.provide(value)
        self.steps.append((partial(_run_call, call), [value.slot for value in call.inputs]))
        self.needs_pytorch = True

    def add_plan(self, calls: list[Call]) -> None:
        outputs = [value for call in calls for value in call.results if value in self.exported]
        if not outputs:
            return
        tensors: dict[Value, pumice.Tensor] = {}
        inputs: list[int] = []

        def record(call: Call) -> None:
            tensors.update(zip(call.results, lower(self.stream, call, tensor_of), strict=False))

        def tensor_of(value: Value) -> pumice.Tensor:
            if value in tensors:
                pass
            elif value in self.schedule.constants:
                tensors[value] = describe(self.constant(value), constant=True)
            elif value.producer and self.schedule.places[value.producer] is Place.VIEW:
                record(value.producer)
            else:
                tensors[value] = recording.input(dtype_name(value.dtype), value.shape, value.strides)
                inputs.append(value.slot)
            return tensors[value]

        with pumice.Recording(self.stream) as recording:
            for call in calls:
                record(call)
            for value in outputs:
                recording.output(tensors[value], value.strides)
            plan = pumice.Plan(self.stream, recording.finish())
        tensors.clear()  # the two functions form a cycle, which only the garbage collector frees
        self.steps.append((partial(_run_plan, plan, inputs, outputs), inputs))
        _report.note_plan()


class Program:
    def __init__(self, trace: Trace, schedule: Schedule, args: Sequence[Any], stream: pumice.Stream) -> None:
        with _private.replaying():
            builder = _Builder(trace, schedule, args, stream)
        self._outputs, self._grad_mode = trace.outputs, trace.grad_mode
        self._needs_pytorch = builder.needs_pytorch
        self._slots: Slots = [None] * (trace.slot_count - len(args))
        for value, tensor in builder.held.items():
            self._slots[value.slot - len(args)] = tensor

        # Each step then lets go of the tensors that it is the last to read.
        later = {value.slot for value in schedule.outputs} | set(range(len(args)))
        self._steps: list[tuple[Callable[[Slots], None], set[int]]] = []
        for step, reads in reversed(builder.steps):
            self._steps.append((step, set(reads) - later))
            later.update(reads)
        self._steps.reverse()

    def __call__(self, *args: Any) -> tuple[Any, ...]:
        slots = [*args, *self._slots]
        if self._needs_pytorch:
            with _private.replaying():
                self._run(slots)
        else:
            self._run(slots)
        if self._grad_mode is not None:
            torch.set_grad_enabled(self._grad_mode)
        outputs: tuple[Any, ...] = replace(Value, lambda value: slots[value.slot], self._outputs)
        return outputs

    def _run(self, slots: Slots) -> None:
        for step, finished in self._steps:
            step(slots)
            for slot in finished:
                slots[slot] = None
