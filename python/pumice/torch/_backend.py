"""The torch.compile back end: for each of Dynamo's graphs, a bounded cache of programs."""

import weakref
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from threading import RLock
from typing import Any

import torch

from pumice import UnsupportedError
from pumice.torch import _private
from pumice.torch._gradients import Differentiable, Runner, check_repeatable
from pumice.torch._interop import new_stream
from pumice.torch._program import Program
from pumice.torch._report import Fallback, note_fallbacks
from pumice.torch._schedule import Schedule

SHAPES_KEPT = 8  # for each graph, and for each model that shares a frozen one


@dataclass
class _Model:
    watched: list[weakref.ref[torch.Tensor]]
    programs: OrderedDict[object, Runner] = field(default_factory=OrderedDict)  # by sizes, latest last


class _CompiledGraph:
    def __init__(
        self, module: torch.fx.GraphModule, examples: Sequence[object], freeze: bool, strict: bool
    ) -> None:
        self._module, self._freeze, self._strict = module, freeze, strict
        self._facts = _private.read_graph(module, examples)
        frozen = set(self._facts.weights) if freeze else set()
        self._frozen = [position in frozen for position in range(max(frozen, default=-1) + 1)]
        self._models: dict[tuple[int, ...], _Model] = {}
        self._lock = RLock()

    def run(self, *args: Any) -> tuple[Any, ...]:
        facts = self._facts
        # Dynamo gives all instances of a class one graph, so the weights themselves say whose call this is.
        identity = tuple(map(id, compress(args, self._frozen)))
        sizes = (
            torch.get_num_threads(),
            *[args[position] for position in facts.sizes],
            *[repr(args[position].item()) for position in facts.numbers],  # which tells -0.0 from 0.0
            *[(args[position].shape, args[position].stride()) for position in facts.resizable],
        )
        with self._lock:
            programs = (self._models.get(identity) or self._add_model(identity, args)).programs
            if sizes not in programs:
                programs[sizes] = self._compile(args)
                if len(programs) > SHAPES_KEPT:
                    programs.popitem(last=False)
            programs.move_to_end(sizes)
            program = programs[sizes]
        return program(*args)

    def _add_model(self, identity: tuple[int, ...], args: Sequence[Any]) -> _Model:
        """Its plans go when any weight does, before another tensor can take that id."""

        def forget(_: object) -> None:
            self._models.pop(identity, None)

        model = _Model([weakref.ref(weight, forget) for weight in compress(args, self._frozen)])
        self._models[identity] = model
        return model

    def _compile(self, args: Sequence[Any]) -> Runner:
        facts, original = self._facts, self._module.forward
        stream = new_stream()
        try:
            if facts.obstacle:
                raise UnsupportedError(facts.obstacle)
            trace = _private.trace(self._module, facts, args)
            frozen = {trace.arguments[position] for position in compress(range(len(args)), self._frozen)}
            schedule = Schedule(trace, frozen | set(trace.captured) if self._freeze else set(), stream)
            if facts.differentiable:
                check_repeatable(trace, schedule)
        except UnsupportedError as error:
            note_fallbacks([Fallback("whole graph", str(error))], self._strict)
            return original
        note_fallbacks(schedule.fallbacks, self._strict)
        if len(schedule.stages) == 1 and schedule.stages[0]:
            return original  # nothing in it is Pumice's
        program = Program(trace, schedule, args, stream)
        if not facts.differentiable:
            return program
        activations = sorted(set(trace.arguments) - set(facts.weights))
        return Differentiable(program, original, facts, list(trace.arguments), activations, self._strict)


def backend(
    module: torch.fx.GraphModule,
    examples: Sequence[object],
    *,
    options: Mapping[str, object] | None = None,
    mode: str | None = None,
    name: str | None = None,
) -> Runner:
    """The back end that `torch.compile(model, backend="pumice", options=...)` finds.

    Options, both off by default:
        strict: work that would stay in PyTorch raises `pumice.UnsupportedError`.
        freeze: parameters and buffers are read and packed once, so later changes to them may go unseen.
    """
    settings = {"freeze": False, "strict": False}
    if mode is not None:
        raise ValueError(f"Pumice has no mode {mode!r}; its options are 'freeze' and 'strict'")
    for option, value in (options or {}).items():
        if option not in settings:
            raise ValueError(f"Pumice has no option {option!r}; its options are 'freeze' and 'strict'")
        if not isinstance(value, bool):
            raise TypeError(f"Pumice's option {option!r} must be True or False, not {value!r}")
        settings[option] = value
    return _CompiledGraph(module, examples, **settings).run
