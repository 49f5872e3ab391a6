"""Other libraries' arrays as addresses: NumPy's directly, and the rest through DLPack."""

import ctypes
import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import cffi
import numpy as np

from pumice._library import ffi, lib
from pumice._stream import Stream

_dlpack: Any = cffi.FFI()
_dlpack.cdef("""
    typedef struct { char *data; int32_t device_type, device_id, ndim; uint8_t code, bits; uint16_t lanes;
                     int64_t *shape, *strides; uint64_t byte_offset; } tensor;
    typedef struct { uint32_t major, minor; void *context, *deleter; uint64_t flags; tensor held; } versioned;
""")
_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_DEVICES = {1: "cpu", 3: "cpu", 11: "cpu", 2: "cuda:{}", 13: "cuda:{}", 10: "hip:{}"}
_CODES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 6: "bool"}
_KINDS = {"i": "int", "u": "uint", "f": "float", "b": "bool"}
_READ_ONLY_OR_COPIED = 3


@dataclass(slots=True)
class Buffer:
    """Adjacent elements in C's order. `stream` follows the owner's pending work, and is None on the CPU."""

    address: Any
    shape: tuple[int, ...]
    size: int
    kind: str
    element_bytes: int
    stream: Stream | None
    owner: object

    @property
    def type_name(self) -> str:
        return f"{self.kind}{8 * self.element_bytes}"


@cache
def shared_stream(device: str) -> Stream:
    return Stream(device)


def _from_dlpack(name: str, array: Any, written: bool) -> Buffer:
    device_type, number = array.__dlpack_device__()
    if device_type not in _DEVICES:
        raise ValueError(f"{name} is on DLPack's device type {device_type}, which Pumice cannot reach")
    device = _DEVICES[device_type].format(number)
    stream = None if device == "cpu" else shared_stream(device)
    native = stream and int(ffi.cast("uintptr_t", lib.pumice_stream_native(stream.handle)))
    try:
        capsule = array.__dlpack__(stream=native, max_version=(1, 0))
    except TypeError:  # how the protocol shows a producer from before version 1
        capsule = array.__dlpack__(stream=native)
    if "dltensor_versioned" in repr(capsule):
        managed = _dlpack.cast("versioned *", _open_capsule(capsule, b"dltensor_versioned"))
        if written and managed.flags & _READ_ONLY_OR_COPIED:
            raise ValueError(f"{name} is read-only")
        held = managed.held
    else:
        held = _dlpack.cast("tensor *", _open_capsule(capsule, b"dltensor"))
    shape = tuple(held.shape[axis] for axis in range(held.ndim))
    apart = (held.strides[axis] != math.prod(shape[axis + 1 :]) for axis, n in enumerate(shape) if n > 1)
    if held.strides and 0 not in shape and any(apart):
        raise ValueError(f"{name} must be contiguous, in C's order")
    kind = _CODES.get(held.code, "other") if held.lanes == 1 and held.bits % 8 == 0 else "other"
    address = ffi.cast("char *", int(_dlpack.cast("uintptr_t", held.data)) + held.byte_offset)
    return Buffer(address, shape, math.prod(shape), kind, held.bits // 8, stream, capsule)


def buffer_of(name: str, array: Any, written: bool) -> Buffer:
    if not isinstance(array, np.ndarray):
        if not hasattr(array, "__dlpack__"):
            raise TypeError(f"{name} is a {type(array).__name__}, and must be an array that speaks DLPack")
        return _from_dlpack(name, array, written)
    flags, dtype = array.flags, array.dtype
    if not flags.c_contiguous or not dtype.isnative:
        raise ValueError(f"{name} must be contiguous, in C's order and the machine's byte order")
    if written and not flags.writeable:
        raise ValueError(f"{name} is read-only")
    kind = _KINDS.get(dtype.kind, "other")
    return Buffer(ffi.from_buffer(array), array.shape, array.size, kind, dtype.itemsize, None, array)
