"""The torch.compile back end: for each of Dynamo's graphs, a bounded cache of programs."""

import operator
import weakref
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
from pumice.torch._trace import Trace, Value

SHAPES_KEPT = 8  # for each graph, and for each model that shares a frozen one

# What one frozen graph writes, such as batch norm's statistics in training mode, no other may freeze.
_written: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()
_frozen_graphs: weakref.WeakSet["_CompiledGraph"] = weakref.WeakSet()
_writers_lock = RLock()


def _is_written(weight: torch.Tensor) -> bool:
    return weight.untyped_storage() in _written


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
        self._frozen = self._facts.weights if freeze else []
        self._models: dict[tuple[int, ...], _Model] = {}
        self._latest: dict[int, weakref.ref[torch.Tensor]] = {}  # the newest model's weights, by position
        self._lock = RLock()
        if freeze:
            with _writers_lock:
                _frozen_graphs.add(self)

    def run(self, *args: Any) -> tuple[Any, ...]:
        facts = self._facts
        sizes = (
            torch.get_num_threads(),
            *[args[position] for position in facts.sizes],
            *[repr(args[position].item()) for position in facts.numbers],  # which tells -0.0 from 0.0
            *[(args[position].shape, args[position].stride()) for position in facts.resizable],
        )
        with self._lock:
            programs = (self._models.get(self._identity(args)) or self._add_model(args)).programs
            if sizes not in programs:
                programs[sizes] = self._compile(args)
                if len(programs) > SHAPES_KEPT:
                    programs.popitem(last=False)
            programs.move_to_end(sizes)
            program = programs[sizes]
        return program(*args)

    def _identity(self, args: Sequence[Any]) -> tuple[int, ...]:
        """Dynamo gives all instances of a class one graph, so the weights say whose call this is."""
        return tuple(map(id, map(args.__getitem__, self._frozen)))

    def _add_model(self, args: Sequence[Any]) -> _Model:
        """Its plans go when any weight does, before another tensor can take that id."""
        if any(weight() is args[position] for position, weight in self._latest.items()):
            # A buffer that the same model replaced is its state: freezing that would plan on every call.
            gone = {position for position, weight in self._latest.items() if weight() is None}
            if state := {position for position in gone if type(args[position]) is torch.Tensor}:
                self._frozen = [position for position in self._frozen if position not in state]
                self._models.clear()
        identity = self._identity(args)

        def forget(_: object) -> None:
            self._models.pop(identity, None)

        self._latest = {position: weakref.ref(args[position]) for position in self._frozen}
        model = _Model([weakref.ref(args[position], forget) for position in self._frozen])
        self._models[identity] = model
        return model

    def _constants(self, trace: Trace, args: Sequence[Any]) -> set[Value]:
        """What may be frozen. Other graphs lose the plans that froze a weight which this one writes."""
        roots = {value.root for call in trace.calls for value in call.writes}
        weights = (args[position] for position in self._facts.weights if trace.arguments[position] in roots)
        with _writers_lock:
            news = {weight.untyped_storage() for weight in weights if not _is_written(weight)}
            _written.update(news)
            for graph in set(_frozen_graphs) - {self} if news else ():
                for identity, model in graph._models.copy().items():
                    held = (weight() for weight in model.watched)
                    if any(weight is not None and weight.untyped_storage() in news for weight in held):
                        graph._models.pop(identity, None)
            fixed = {
                trace.arguments[position] for position in self._frozen if not _is_written(args[position])
            }
        return fixed | set(trace.captured)

    def _compile(self, args: Sequence[Any]) -> Runner:
        facts, original = self._facts, self._module.forward
        stream = new_stream()
        try:
            if facts.obstacle:
                raise UnsupportedError(facts.obstacle)
            trace = _private.trace(self._module, facts, args)
            schedule = Schedule(trace, self._constants(trace, args) if self._freeze else set(), stream)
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


def _mend_powers(module: torch.fx.GraphModule) -> None:
    """FX writes (-2) ** x into its Python without the parentheses, so make each such power a call."""
    for part in module.modules():
        if isinstance(part, torch.fx.GraphModule):
            for node in part.graph.find_nodes(op="call_function", target=operator.pow):
                if not isinstance(node.args[0], torch.fx.Node):
                    node.target = pow
                    part.recompile()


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
    _mend_powers(module)
    return _CompiledGraph(module, examples, **settings).run
