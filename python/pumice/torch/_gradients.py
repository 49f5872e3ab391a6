"""Calls that autograd must see: Pumice runs them forward, and a backward pass repeats them in PyTorch.

So a model called without `no_grad` is as fast as with it, and its gradients are PyTorch's own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from pumice import UnsupportedError
from pumice.torch import _report
from pumice.torch._private import GraphFacts
from pumice.torch._schedule import Schedule
from pumice.torch._trace import Trace

Runner = Callable[..., tuple[Any, ...]]


def check_repeatable(trace: Trace, schedule: Schedule) -> None:
    roots = [value.root for value in schedule.outputs]
    if any(call.effectful for call in trace.calls) or trace.grad_mode is not None:
        raise UnsupportedError("it needs gradients, and draws random numbers or has other side effects")
    if any(root.producer is None for root in schedule.written):
        raise UnsupportedError("it needs gradients, and writes to an input or a buffer")
    if any(tensor.requires_grad for tensor in trace.captured.values()):
        raise UnsupportedError("it needs the gradient of a tensor that is not among its inputs")
    if any("as_strided" in call.name and call.inputs[0].root.producer is None for call in trace.calls):
        raise UnsupportedError("it needs gradients, and depends on how an input lies in memory")
    if len(set(roots)) < len(roots) or any(root.producer is None for root in roots):
        raise UnsupportedError(
            "it needs gradients, and an output shares memory with an input or another output"
        )


@dataclass
class Differentiable:
    program: Runner
    original: Runner
    facts: GraphFacts
    tensors: list[int]  # positions among the arguments
    activations: list[int]  # those that are not weights
    strict: bool

    def __call__(self, *args: Any) -> tuple[Any, ...]:
        # The caller may overwrite an input before the backward pass, which must repeat this very call.
        kept = list(args)
        for position in self.activations:
            kept[position] = args[position].clone()
        outputs: tuple[Any, ...] = _Repeated.apply(self, args, *map(kept.__getitem__, self.tensors))
        return outputs


class _Repeated(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, graph: Differentiable, args: tuple[Any, ...], *tensors: torch.Tensor
    ) -> tuple[Any, ...]:
        ctx.graph = graph
        ctx.sizes = {position: args[position] for position in (*graph.facts.sizes, *graph.facts.numbers)}
        ctx.autocast = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else None
        ctx.save_for_backward(*tensors)
        ctx.set_materialize_grads(False)
        # Autograd forbids later writes to a view made in here, so outputs must not count as views.
        outputs = [y.detach() if isinstance(y, torch.Tensor) else y for y in graph.program(*args)]
        pairs = zip(outputs, graph.facts.needs_grad, strict=True)
        ctx.mark_non_differentiable(*(y for y, needed in pairs if isinstance(y, torch.Tensor) and not needed))
        return tuple(outputs)

    @staticmethod
    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, *upstream: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        graph: Differentiable = ctx.graph
        _report.note_fallbacks(
            [_report.Fallback("backward pass", "Pumice runs inference only")], graph.strict
        )
        again = torch.is_grad_enabled()
        with torch.enable_grad(), torch.autocast("cpu", ctx.autocast, ctx.autocast is not None):
            # Gradients stop at these aliases, so that no hook fires twice and no path counts twice.
            tensors = [tensor.view_as(tensor) for tensor in ctx.saved_tensors]
            args = dict(zip(graph.tensors, tensors, strict=True)) | ctx.sizes
            outputs = graph.original(*(args[position] for position in sorted(args)))
        used = [(y, gradient) for y, gradient in zip(outputs, upstream, strict=True) if gradient is not None]
        needed = ctx.needs_input_grad[2:]
        wanted = [tensor for tensor, flag in zip(tensors, needed, strict=True) if flag]
        ys, gradients = [y for y, _ in used], [gradient for _, gradient in used]
        found = iter(torch.autograd.grad(ys, wanted, gradients, create_graph=again, allow_unused=True))
        return None, None, *(next(found) if flag else None for flag in needed)
