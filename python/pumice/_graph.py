"""Recording, graphs and plans: graph.h. Runs take one address for each input and output."""

from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from pumice._library import check, fetch, ffi, lib, text
from pumice._stream import Stream
from pumice._tensor import DType, Tensor, per_axis


def _addresses(counts: tuple[int, int], inputs: Sequence[int], outputs: Sequence[int]) -> tuple[Any, Any]:
    if (len(inputs), len(outputs)) != counts:
        raise ValueError(
            f"the graph has {counts[0]} inputs and {counts[1]} outputs, not {len(inputs)} and {len(outputs)}"
        )
    table = ffi.from_buffer("void *[]", array("Q", [*inputs, *outputs]))
    return table, table + len(inputs)


class Graph:
    """Recorded calls. Tensors with storage that they used must outlive it and, unless constant, its plans."""

    def __init__(self, handle: Any, counts: tuple[int, int]) -> None:
        self.handle = ffi.gc(handle, lib.pumice_graph_destroy)
        self.counts = counts

    def verify(
        self, stream: Stream, inputs: Sequence[int], outputs: Sequence[int], samples: int = 0
    ) -> float:
        """The relative error of a run's outputs against the f64 references, at `samples` positions or all."""
        tables = _addresses(self.counts, inputs, outputs)
        return float(fetch("double", lib.pumice_graph_verify, stream.handle, self.handle, *tables, samples))


class Recording:
    """A `with` block in which the stream records its calls. Leaving it without `finish` discards them."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._inputs = self._outputs = 0
        self._open = False

    def __enter__(self) -> Self:
        check(lib.pumice_graph_begin(self._stream.handle))
        self._open = True
        return self

    def __exit__(self, *_: object) -> None:
        if self._open:
            self._open = False
            check(lib.pumice_graph_end(self._stream.handle, ffi.NULL))

    def input(self, dtype: DType, shape: Sequence[int], strides: Sequence[int] | None = None) -> Tensor:
        """The graph's next input."""
        tensor = Tensor.at(0, dtype, shape, strides)
        check(lib.pumice_graph_input(self._stream.handle, tensor.struct))
        self._inputs += 1
        return tensor

    def output(self, tensor: Tensor, strides: Sequence[int] | None = None) -> None:
        """Makes `tensor` the graph's next output, which runs write with `strides`, or densely."""
        layout = per_axis("strides", strides, tensor.rank)
        check(lib.pumice_graph_output(self._stream.handle, tensor.struct, layout))
        self._outputs += 1

    def finish(self) -> Graph:
        """Ends the recording."""
        self._open = False
        handle = fetch("pumice_graph *", lib.pumice_graph_end, self._stream.handle)
        return Graph(handle, (self._inputs, self._outputs))


class Step(NamedTuple):
    """One step of a plan."""

    op: str
    solver: str
    description: str
    flops: float
    workspace_bytes: int


class Plan:
    """A graph made ready to run on a stream: fused, laid out, with constants packed and memory allocated."""

    def __init__(self, stream: Stream, graph: Graph) -> None:
        self.stream = stream
        self._counts = graph.counts
        handle = fetch("pumice_plan *", lib.pumice_plan_create, stream.handle, graph.handle)
        self.handle = ffi.gc(handle, lib.pumice_plan_destroy)

    @property
    def steps(self) -> list[Step]:
        info = lib.pumice_plan_describe(self.handle)
        steps = (info.steps[i] for i in range(info.step_count))
        return [
            Step(text(s.op), text(s.solver), text(s.description), s.flops, s.workspace_bytes) for s in steps
        ]

    def run(self, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        check(
            lib.pumice_plan_run(self.stream.handle, self.handle, *_addresses(self._counts, inputs, outputs))
        )

    def profile(self, inputs: Sequence[int], outputs: Sequence[int]) -> list[tuple[Step, float]]:
        """Runs the plan, and returns each step with its time in seconds."""
        steps = self.steps
        seconds = ffi.new("double[]", len(steps))
        tables = _addresses(self._counts, inputs, outputs)
        check(lib.pumice_plan_profile(self.stream.handle, self.handle, *tables, seconds))
        return list(zip(steps, seconds, strict=True))
