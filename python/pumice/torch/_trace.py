"""A trace: the ATen calls that one graph makes for inputs of given sizes, in order, with their aliasing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch


@dataclass(eq=False)
class Value:
    """A tensor as one call left it. A call that writes to a tensor gives a new value that aliases the old."""

    slot: int  # where a run keeps it; the graph's arguments come first
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    plain: bool
    aliases: "Value | None" = None  # the argument whose memory it shares
    producer: "Call | None" = None

    @property
    def root(self) -> "Value":
        """The value that brought its memory into the trace."""
        value = self
        while value.aliases:
            value = value.aliases
        return value


@dataclass(eq=False)
class Call:
    op: Callable[..., Any]
    name: str  # such as "aten.add.Tensor"
    args: tuple[Any, ...]  # with values in place of tensors
    kwargs: dict[str, Any]
    results: list[Value]
    writes: list[Value]
    effectful: bool  # draws random numbers, or may do anything else besides giving results
    inputs: list[Value] = field(init=False)

    def __post_init__(self) -> None:
        self.inputs = leaves(Value, (self.args, tuple(self.kwargs.values())))

    def arguments(self, convert: Callable[[Value], object]) -> tuple[Any, dict[str, Any]]:
        kwargs = {name: replace(Value, convert, item) for name, item in self.kwargs.items()}
        return replace(Value, convert, self.args), kwargs

    def run(self, tensor_of: Callable[[Value], torch.Tensor]) -> list[torch.Tensor]:
        """Runs it in PyTorch."""
        args, kwargs = self.arguments(tensor_of)
        return leaves(torch.Tensor, self.op(*args, **kwargs))


@dataclass
class Trace:
    calls: list[Call]
    arguments: dict[int, Value]  # the tensors among the graph's arguments, by position
    captured: dict[Value, torch.Tensor]  # tensors that the graph itself holds
    literals: set[Value]  # those of them that were written out in the source, and so never change
    outputs: tuple[Any, ...]
    slot_count: int
    grad_mode: bool | None  # what the graph leaves it as, if it changes it


def leaves(kind: type, nest: object) -> list[Any]:
    """The objects of one kind in nested lists and tuples."""
    if isinstance(nest, list | tuple):
        return [leaf for item in nest for leaf in leaves(kind, item)]
    return [nest] if isinstance(nest, kind) else []


def replace(kind: type, convert: Callable[[Any], object], nest: object) -> Any:
    """Nested lists and tuples, with the objects of one kind converted."""
    if isinstance(nest, list | tuple):
        return (list if isinstance(nest, list) else tuple)(replace(kind, convert, item) for item in nest)
    return convert(nest) if isinstance(nest, kind) else nest
