"""Every use of PyTorch's private interfaces: what Dynamo knows of a graph, and tracing it down to ATen.

Tracing is one pass over fake tensors. AOTAutograd would take several, and longer than all the rest of a first
call together.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch._dynamo.source import DictGetItemSource
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from pumice import UnsupportedError
from pumice.torch._interop import is_plain
from pumice.torch._trace import Call, Trace, Value, leaves, replace

_C: Any = torch._C
_AUTOCAST = _C.DispatchKeySet(_C.DispatchKey.AutocastCPU)
_aten = torch.ops.aten
_OUT_OF_PLACE = {
    _aten.as_strided_.default: _aten.as_strided.default,
    _aten.squeeze_.default: _aten.squeeze.default,
    _aten.squeeze_.dim: _aten.squeeze.dim,
    _aten.t_.default: _aten.t.default,
    _aten.transpose_.default: _aten.transpose.int,
    _aten.unsqueeze_.default: _aten.unsqueeze.default,
}


@dataclass
class GraphFacts:
    """What Dynamo's guards fix for every call of a graph. Lists hold positions among its arguments."""

    weights: list[int]  # parameters and buffers
    sizes: list[int]  # integers that vary
    numbers: list[int]  # Python floats that vary, which arrive as tensors
    resizable: list[int]  # tensors whose shapes or strides vary
    differentiable: bool  # autograd must see this graph
    needs_grad: list[bool]  # for each output
    obstacle: str | None  # why none of it can go to Pumice


def _example(node: object) -> Any:
    return node.meta.get("example_value") if isinstance(node, torch.fx.Node) else None


def read_graph(module: torch.fx.GraphModule, examples: Sequence[object]) -> GraphFacts:
    outputs = module.graph.output_node().args[0]
    assert isinstance(outputs, Sequence)
    needs_grad = [getattr(_example(node), "requires_grad", False) for node in outputs]
    made = leaves(torch.Tensor, [_example(node) for node in module.graph.nodes if node.op != "placeholder"])
    differentiable = any(needs_grad) or any(tensor.grad_fn for tensor in made)
    facts = GraphFacts([], [], [], [], differentiable, needs_grad, None)
    if torch.autograd.forward_ad._current_level >= 0 or _C._are_functorch_transforms_active():
        facts.obstacle = "it runs under forward-mode differentiation or a torch.func transform"

    placeholders = module.graph.find_nodes(op="placeholder")
    for position, (node, example) in enumerate(zip(placeholders, examples, strict=True)):
        argument = node.meta["grapharg"]
        if isinstance(example, int | torch.SymInt):
            facts.sizes.append(position)
        elif argument.pass_arg_as_tensor and not argument.is_tensor:  # NumPy's arrays arrive so too
            facts.numbers.append(position)
        elif type(example) not in (torch.Tensor, torch.nn.Parameter):
            facts.obstacle = f"an input is a {type(example).__name__}"
        elif isinstance(example, torch.Tensor) and not is_plain(example):
            facts.obstacle = "an input is not a strided tensor on the CPU"
        elif leaves(torch.SymInt, (_example(node).shape, _example(node).stride())):
            facts.resizable.append(position)
        elif isinstance(example, torch.nn.Parameter) or _is_buffer(argument.source):
            facts.weights.append(position)
    return facts


def _is_buffer(source: Any) -> bool:
    return isinstance(source, DictGetItemSource) and getattr(source.base, "member", None) == "_buffers"


@contextmanager
def replaying() -> Iterator[None]:
    """A trace already holds autocast's conversions, and its gradients are found another way."""
    with _C._ExcludeDispatchKeyGuard(_AUTOCAST), torch.no_grad():
        yield


def _written(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Value]:
    if op is _aten.native_batch_norm.default and args[5]:
        return leaves(Value, args[3:5])  # training moves the running statistics, which the schema leaves out
    parameters = op._schema.arguments
    given = dict(zip((parameter.name for parameter in parameters), args, strict=False)) | kwargs
    return leaves(Value, [given.get(p.name) for p in parameters if p.alias_info and p.alias_info.is_write])


class _Recorder(TorchDispatchMode):
    def __init__(self, slot_count: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.trace = Trace([], {}, {}, set(), (), slot_count, None)
        self.numbers: dict[int, object] = {}  # by the id of the tensor that carries each
        self._latest: dict[
            int, tuple[Value, torch.Tensor]
        ] = {}  # by id, which holding the tensor keeps unique

    def define(self, tensor: torch.Tensor, slot: int | None = None) -> Value:
        if slot is None:
            slot = self.trace.slot_count
            self.trace.slot_count += 1
        value = Value(slot, tensor.dtype, tuple(tensor.shape), tensor.stride(), is_plain(tensor))
        self._latest[id(tensor)] = value, tensor
        return value

    def value_of(self, tensor: torch.Tensor) -> Value:
        if id(tensor) not in self._latest:
            if isinstance(tensor, FakeTensor):
                raise UnsupportedError("it makes a tensor without an operation")
            self.trace.captured[self.define(tensor)] = tensor
        return self._latest[id(tensor)][0]

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.namespace == "prim":  # questions about a fake tensor
            return func(*args, **kwargs)
        if func is _aten._local_scalar_dense.default and id(args[0]) in self.numbers:
            return self.numbers[id(args[0])]
        if _C._dispatch_has_kernel_for_dispatch_key(func.name(), "CompositeImplicitAutograd"):
            with self:  # inference mode delivers these whole
                return func._op_dk(_C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
        if func is _aten.lift_fresh.default:
            self.trace.literals.add(self.value_of(args[0]))
            func = _aten.lift_fresh_copy.default  # each run needs a literal of its own to write to
        return self._record(func, args, kwargs)

    def _record(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        values = replace(torch.Tensor, self.value_of, args)
        named = {name: replace(torch.Tensor, self.value_of, item) for name, item in kwargs.items()}
        tensors = leaves(torch.Tensor, (args, tuple(kwargs.values())))
        memories = {tensor.untyped_storage()._cdata: self.value_of(tensor) for tensor in reversed(tensors)}
        result = op(*args, **kwargs)

        writes = _written(op, values, named)
        if torch.Tag.inplace_view in op.tags:
            if op not in _OUT_OF_PLACE or values[0].root.producer is None:
                raise UnsupportedError(f"{op} changes an input's shape or a tensor's storage")
            op, writes = _OUT_OF_PLACE[op], []
        made = leaves(torch.Tensor, result)
        effectful = op.namespace != "aten" or torch.Tag.nondeterministic_seeded in op.tags or not made
        call = Call(op, str(op), values, named, [self.define(tensor) for tensor in made], writes, effectful)
        for value, tensor in zip(call.results, made, strict=True):
            value.producer, value.aliases = call, memories.get(tensor.untyped_storage()._cdata)
        if op.namespace != "profiler":
            self.trace.calls.append(call)
        return result


def trace(module: torch.fx.GraphModule, facts: GraphFacts, args: Sequence[Any]) -> Trace:
    """Traces under the caller's autocast. Raises UnsupportedError if the graph cannot run on fake tensors."""
    recorder = _Recorder(len(args))
    recorder.numbers = {id(args[position]): args[position].item() for position in facts.numbers}
    grad_mode = torch.is_grad_enabled()
    autocast = torch.is_autocast_enabled("cpu")
    fakes = list(args)
    try:
        # The first two put back whatever modes the graph leaves changed.
        with (
            torch.set_grad_enabled(grad_mode),
            torch.autocast("cpu", torch.get_autocast_dtype("cpu") if autocast else None, autocast),
            FakeTensorMode(allow_non_fake_inputs=True),
        ):
            for position, real in enumerate(args):
                if isinstance(real, torch.Tensor) and position not in facts.numbers:
                    fakes[position] = torch.empty_strided(
                        real.shape, real.stride(), dtype=real.dtype, device="cpu"
                    )
                    recorder.trace.arguments[position] = recorder.define(fakes[position], position)
            with recorder:
                outputs = module.forward(*fakes)
            recorder.trace.outputs = replace(torch.Tensor, recorder.value_of, tuple(outputs))
            if torch.is_grad_enabled() != grad_mode:
                recorder.trace.grad_mode = not grad_mode
    except Exception as error:  # PyTorch has no one type for this; running the graph raises any real fault
        raise UnsupportedError(f"it cannot be traced: {error!r}") from error
    return recorder.trace
