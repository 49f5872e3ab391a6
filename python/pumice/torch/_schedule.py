"""Decides where each call of a trace runs, and groups Pumice's calls into as few plans as order allows."""

from collections import defaultdict
from enum import Enum, auto

import pumice
from pumice.torch._interop import dtype_name
from pumice.torch._lowering import VIEWS, lower
from pumice.torch._report import Fallback
from pumice.torch._trace import Call, Trace, Value, leaves


class Place(Enum):
    PUMICE = auto()
    PYTORCH = auto()
    VIEW = auto()  # repeated wherever it is needed, so that it aliases what it would in PyTorch
    CONSTANT = auto()  # computed once by PyTorch


def _without_unused_views(calls: list[Call], outputs: list[Value]) -> list[Call]:
    """Such a view, as of max_pool1d's indices, would make its source look needed."""
    needed, kept = set(outputs), []
    for call in reversed(calls):
        if call.name not in VIEWS or needed.intersection(call.results):
            needed.update(call.inputs)
            kept.append(call)
    return kept[::-1]


class Schedule:
    """`stages` alternate: the even ones run in PyTorch, and each odd one is a plan. Some may be empty."""

    def __init__(self, trace: Trace, frozen: set[Value], stream: pumice.Stream) -> None:
        self.outputs: list[Value] = leaves(Value, trace.outputs)
        calls = _without_unused_views(trace.calls, self.outputs)
        self._last_use = {value: time for time, call in enumerate(calls) for value in call.inputs}
        self._last_use |= dict.fromkeys(self.outputs, len(calls))
        self._refusals = {call: self._refusal(stream, call) for call in calls}
        self._drop_private_writes(calls)
        self.written = {value.root for call in calls for value in call.writes}
        self.constants = (frozen | trace.literals) - self.written
        self.places: dict[Call, Place] = {}
        self._place(calls)
        self.stages = self._group(calls)

    @property
    def fallbacks(self) -> list[Fallback]:
        calls = (call for stage in self.stages[::2] for call in stage)
        shared = "it writes to an input, or to memory that is read again through another tensor"
        return [Fallback(call.name, self._refusals[call] or shared) for call in calls]

    def source(self, value: Value) -> Value:
        """The value of which this one is a view, or itself."""
        while value.producer and self.places[value.producer] is Place.VIEW:
            value = value.producer.inputs[0]
        return value

    def _refusal(self, stream: pumice.Stream, call: Call) -> str | None:
        """Records the call on its own, so that the library alone says what it takes."""
        with pumice.Recording(stream) as recording:

            def tensor_of(value: Value) -> pumice.Tensor:
                # A view does not care about the type, so one of integers is as free as any other.
                dtype = "f32" if call.name in VIEWS else dtype_name(value.dtype)
                return recording.input(dtype, value.shape, value.strides)

            try:
                results = lower(stream, call, tensor_of)
            except pumice.Error as error:
                return str(error)
        if any(value in self._last_use for value in call.results[len(results) :]):
            return "its indices or statistics are used"
        if any(result.shape != value.shape for result, value in zip(results, call.results, strict=False)):
            return "PyTorch gives its result another shape"
        return None

    def _drop_private_writes(self, calls: list[Call]) -> None:
        """A write that nothing else can see, such as an in-place ReLU's, becomes a new value."""
        needed_until: dict[Value, int] = defaultdict(int)  # by root, over the values made so far
        # These can reach around their input, or see one element twice. A new value would allow neither.
        reaching = (call for call in calls if call.name.startswith(("aten.as_strided", "aten.unfold")))
        exposed = {call.inputs[0].root for call in reaching if self._refusals[call]}
        for time, call in enumerate(calls):
            if call.writes and not self._refusals[call]:
                root = call.writes[0].root
                if root.producer and root not in exposed and needed_until[root] <= time:
                    call.writes, call.results[0].aliases = [], None
            for value in call.results:
                root = value.root
                needed_until[root] = max(needed_until[root], self._last_use.get(value, 0))

    def _place(self, calls: list[Call]) -> None:
        escaping = self.written | {value.root for value in self.outputs}
        for call in calls:
            fixed = all(value in self.constants for value in call.inputs)
            in_place = call.writes or "_." in call.name
            if call.name in VIEWS and not self._refusals[call]:
                place = Place.VIEW
            elif fixed and not (
                in_place or call.effectful or any(v.aliases or v in escaping for v in call.results)
            ):
                place = Place.CONSTANT
            else:
                place = Place.PYTORCH if call.writes or self._refusals[call] else Place.PUMICE
            self.places[call] = place
            if fixed and place in (Place.VIEW, Place.CONSTANT):
                self.constants.update(call.results)

    def _group(self, calls: list[Call]) -> list[list[Call]]:
        """Each call goes to the earliest stage of its kind. Nothing moves past a write or another effect."""
        stages: list[list[Call]] = [[]]
        ready: dict[Value, int] = defaultdict(int)
        floor = 0
        for call in calls:
            place = self.places[call]
            stage = max(floor, *(ready[value] for value in call.inputs), 0)
            if place in (Place.PUMICE, Place.PYTORCH):
                barrier = call.writes or call.effectful
                stage = len(stages) - 1 if barrier else stage
                stage += stage % 2 != (place is Place.PUMICE)
                floor = stage if barrier else floor
                if stage == len(stages):
                    stages.append([])
                stages[stage].append(call)
            ready.update(dict.fromkeys(call.results, stage))
        return stages
