"""Random values with the same bits on every device: random.h, under NumPy's names."""

import itertools
import operator
import secrets
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from pumice._buffer import Buffer, buffer_of, shared_stream
from pumice._library import check, fetch, ffi, lib, text
from pumice._stream import Stream

Size = int | Sequence[int] | None
DType = npt.DTypeLike | None


def _names(name_of: Callable[[int], Any]) -> tuple[str, ...]:
    return tuple(map(text, itertools.takewhile(bool, map(name_of, itertools.count()))))


ENGINES = _names(lib.pumice_engine_name)
ORDERINGS = _names(lib.pumice_ordering_name)
_CHOICES = {"engine": ENGINES, "ordering": ORDERINGS, "ends": ("[)", "(]", "()")}
_STATE_FIELDS = [name for name, _ in ffi.typeof("pumice_generator_state").fields]
_FLOATS = {
    ("float", 2): lib.PUMICE_F16,
    ("bfloat", 2): lib.PUMICE_BF16,
    ("float", 4): lib.PUMICE_F32,
    ("float", 8): lib.PUMICE_F64,
}


def _chosen(name: str, value: str) -> int:
    if value not in _CHOICES[name]:
        raise ValueError(f"{name} is {value!r}, and must be one of {', '.join(_CHOICES[name])}")
    return _CHOICES[name].index(value)


def _state_struct(fields: dict[str, Any]) -> Any:
    state = ffi.new("pumice_generator_state *")
    for name, value in fields.items():
        try:
            setattr(state, name, _chosen(name, value) if name in _CHOICES else operator.index(value))
        except (OverflowError, TypeError, AttributeError) as error:
            raise ValueError(f"{name} cannot be {value!r}: {error}") from None
    return state


def _float_type(name: str, y: Buffer) -> int:
    if (y.kind, y.element_bytes) not in _FLOATS:
        raise TypeError(f"{name} is {y.type_name}, and must be a float of 16 to 64 bits")
    return int(_FLOATS[y.kind, y.element_bytes])


def _integer_bytes(y: Buffer, low: int = 0, high: int = 1) -> int:
    """C does not know whether its integers are signed."""
    if y.kind not in ("int", "uint", "bool"):
        raise TypeError(f"the output is {y.type_name}, and must be an integer")
    bits = 1 if y.kind == "bool" else min(8 * y.element_bytes - (y.kind == "int"), 63)
    if low < (-(2**bits) if y.kind == "int" else 0) or high >= 2**bits:
        raise ValueError(f"values from {low} to {high} do not fit in {y.type_name}, or pass 2**63 - 1")
    return y.element_bytes


class Generator:
    """Random values that do not depend on the device, the threads, or how they are cut into calls.

    Without a seed it takes one from the system. Each method returns a new NumPy array of `size` and `dtype`,
    or one number if neither `size` nor `out` is given. Given `out`, it fills and returns that: a contiguous
    NumPy array, PyTorch tensor or other DLPack buffer, on the CPU or a GPU. `stream` is the one for outputs
    on the CPU.
    """

    def __init__(
        self,
        seed: int | None = None,
        engine: str = "philox",
        *,
        subsequence: int = 0,
        offset: int = 0,
        ordering: str = "native",
        dimensions: int = 1,
        stream: Stream | None = None,
    ) -> None:
        seed = secrets.randbits(64) if seed is None else seed
        state = {
            "seed": seed,
            "engine": engine,
            "subsequence": subsequence,
            "offset": offset,
            "ordering": ordering,
            "dimensions": dimensions,
        }
        self.handle = ffi.gc(
            fetch("pumice_generator *", lib.pumice_generator_create, _state_struct(state)),
            lib.pumice_generator_destroy,
        )
        self.stream = stream or shared_stream("cpu")
        self._ordering = ordering

    @property
    def state(self) -> dict[str, Any]:
        """All that later values depend on, as plain numbers and names. Assigning it restores or reseeds."""
        state = fetch(
            "pumice_generator_state", lib.pumice_generator_get_state, self.stream.handle, self.handle
        )
        fields = {name: getattr(state, name) for name in _STATE_FIELDS}
        return fields | {"engine": ENGINES[state.engine], "ordering": ORDERINGS[state.ordering]}

    @state.setter
    def state(self, fields: dict[str, Any]) -> None:
        check(lib.pumice_generator_set_state(self.stream.handle, self.handle, _state_struct(fields)))
        self._ordering = fields.get("ordering", "native")

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (0,), (None, {"state": self.state})

    def __repr__(self) -> str:
        return f"<pumice.random.Generator {self.state}>"

    def _output(self, size: Size, dtype: DType, out: Any, usual: str) -> tuple[Any, Buffer]:
        if out is None:
            array = np.empty(() if size is None else size, usual if dtype is None else dtype)
            return array, buffer_of("the output", array, written=True)
        y = buffer_of("out", out, written=True)
        if size is not None and tuple(np.atleast_1d(size)) != y.shape:
            raise ValueError(f"size is {size}, but out has the shape {y.shape}")
        if dtype is not None and dtype != out.dtype and np.dtype(dtype).name != y.type_name:
            raise TypeError(f"dtype is {dtype}, but out is {y.type_name}")
        return out, y

    def _fill(self, function: Callable[..., int], y: Buffer, *arguments: object) -> None:
        stream = y.stream or self.stream
        try:
            check(function(stream.handle, self.handle, y.size, *arguments, y.address))
        except TypeError as error:
            raise TypeError(f"each parameter must be one number: {error}") from None
        if y.stream:
            stream.wait()

    def _floats(
        self, function: Callable[..., int], size: Size, dtype: DType, out: Any, *parameters: float
    ) -> Any:
        result, y = self._output(size, dtype, out, "float64")
        self._fill(function, y, _float_type("the output", y), *parameters)
        return result[()] if out is None and size is None else result

    def _integers(
        self,
        function: Callable[..., int],
        size: Size,
        dtype: DType,
        out: Any,
        bounds: tuple[int, int],
        *parameters: object,
    ) -> Any:
        result, y = self._output(size, dtype, out, "int64")
        self._fill(function, y, _integer_bytes(y, *bounds), *parameters)
        return result[()] if out is None and size is None else result

    def raw(self, size: Size = None, dtype: DType = None, out: Any = None) -> Any:
        """The engine's bits, by default as uint32."""
        dtype = "uint32" if dtype is None and out is None else dtype
        return self._integers(lib.pumice_random_bits, size, dtype, out, (0, 2))

    def uniform(
        self,
        low: float = 0.0,
        high: float = 1.0,
        size: Size = None,
        dtype: DType = None,
        out: Any = None,
        *,
        ends: Literal["[)", "(]", "()"] | None = None,
    ) -> Any:
        """By default on [low, high), or in a vendor's ordering on (low, high]."""
        chosen = _chosen("ends", ends or ("[)" if self._ordering == "native" else "(]"))
        return self._floats(lib.pumice_random_uniform, size, dtype, out, low, high, chosen)

    def random(self, size: Size = None, dtype: DType = None, out: Any = None) -> Any:
        """`uniform` from 0 to 1."""
        return self.uniform(0, 1, size, dtype, out)

    def normal(
        self, loc: float = 0.0, scale: float = 1.0, size: Size = None, dtype: DType = None, out: Any = None
    ) -> Any:
        """With the mean `loc` and the standard deviation `scale`."""
        return self._floats(lib.pumice_random_normal, size, dtype, out, loc, scale)

    def standard_normal(self, size: Size = None, dtype: DType = None, out: Any = None) -> Any:
        """`normal` with its defaults."""
        return self._floats(lib.pumice_random_normal, size, dtype, out, 0, 1)

    def lognormal(
        self, mean: float = 0.0, sigma: float = 1.0, size: Size = None, dtype: DType = None, out: Any = None
    ) -> Any:
        """The exponential of a normal with this mean and deviation."""
        return self._floats(lib.pumice_random_log_normal, size, dtype, out, mean, sigma)

    def exponential(self, scale: float = 1.0, size: Size = None, dtype: DType = None, out: Any = None) -> Any:
        """With the mean `scale`."""
        return self._floats(lib.pumice_random_exponential, size, dtype, out, scale)

    def gamma(
        self, shape: float, scale: float = 1.0, size: Size = None, dtype: DType = None, out: Any = None
    ) -> Any:
        """With the mean `shape * scale`."""
        return self._floats(lib.pumice_random_gamma, size, dtype, out, shape, scale)

    def bernoulli(self, p: float = 0.5, size: Size = None, dtype: DType = None, out: Any = None) -> Any:
        """True with probability p, by default as bool."""
        dtype = "bool" if dtype is None and out is None else dtype
        return self._integers(lib.pumice_random_bernoulli, size, dtype, out, (0, 1), p)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Size = None,
        dtype: DType = None,
        endpoint: bool = False,
        *,
        out: Any = None,
    ) -> Any:
        """From `low` to `high`, or from 0 to `low`. The upper end is left out unless `endpoint`."""
        first, end = map(operator.index, (0, low) if high is None else (low, high))
        last = end - (not endpoint)
        if first > last:
            raise ValueError(f"no integer lies between low, {first}, and high, {end}")
        return self._integers(lib.pumice_random_integers, size, dtype, out, (first, last), first, last)

    def poisson(self, lam: Any = 1.0, size: Size = None, dtype: DType = None, out: Any = None) -> Any:
        """With the rate `lam`, or with an array of rates on the output's device."""
        if np.isscalar(lam):
            return self._integers(lib.pumice_random_poisson, size, dtype, out, (0, 1), lam)
        if isinstance(lam, np.ndarray) or not hasattr(lam, "__dlpack__"):
            shape = out.shape if out is not None else np.shape(lam) if size is None else size
            lam = np.broadcast_to(np.asarray(lam, np.float64), shape).copy()
        rates = buffer_of("lam", lam, written=False)
        result, y = self._output(rates.shape if size is None else size, dtype, out, "int64")
        if y.shape != rates.shape:
            raise ValueError(f"lam has the shape {rates.shape}, and the output {y.shape}")
        self._fill(
            lib.pumice_random_poisson_each, y, _integer_bytes(y), _float_type("lam", rates), rates.address
        )
        return result

    def discrete(
        self, weights: npt.ArrayLike, size: Size = None, dtype: DType = None, out: Any = None
    ) -> Any:
        """Indices into `weights`, which need not add up to 1."""
        host = np.ascontiguousarray(weights, np.float64)
        if host.ndim != 1:
            raise ValueError(f"the weights have the shape {host.shape}, and must have one axis")
        result, y = self._output(size, dtype, out, "int64")
        stream = (y.stream or self.stream).handle
        table = fetch("void *", lib.pumice_alloc, stream, host.nbytes)
        try:
            check(lib.pumice_discrete_table(stream, host.size, ffi.from_buffer("double[]", host), table))
            self._fill(lib.pumice_random_discrete, y, _integer_bytes(y, 0, host.size - 1), host.size, table)
        finally:
            lib.pumice_free(stream, table)
        return result[()] if out is None and size is None else result

    def choice(self, a: int | npt.ArrayLike, size: Size = None, *, p: npt.ArrayLike | None = None) -> Any:
        """Items of `a`, or of range(a), with replacement and the weights p."""
        items = np.asarray(a)
        count = len(items) if items.ndim else operator.index(items.item())
        if p is not None and np.shape(p) != (count,):
            raise ValueError(f"p has the shape {np.shape(p)}, and there are {count} items")
        indices = self.integers(count, size=size) if p is None else self.discrete(p, size)
        return items[indices] if items.ndim else indices

    def permutation(self, x: int | npt.ArrayLike, dtype: DType = None, out: Any = None) -> Any:
        """range(x) in random order, or a copy of the array x with its first axis shuffled."""
        items = np.asarray(x)
        if items.ndim and (out is not None or dtype is not None):
            raise ValueError("dtype and out are for a permutation of range(x)")
        count = len(items) if items.ndim else operator.index(items.item())
        order = self._integers(lib.pumice_random_permutation, count, dtype, out, (0, count - 1))
        return items[order] if items.ndim else order
