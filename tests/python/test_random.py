"""What pumice.random adds to the C library: NumPy's ways, other libraries' buffers, and states."""

import copy
import json
import pickle

import numpy as np
import pytest
import torch

import pumice
from pumice.random import Generator


def test_sizes_and_types_are_numpys():
    generator = Generator(1)
    assert type(generator.normal()) is np.float64 and type(generator.poisson(np.float32(2))) is np.int64
    assert generator.uniform(size=(2, 0, 3)).shape == (2, 0, 3)
    assert [generator.raw(1).dtype, generator.bernoulli(size=1).dtype] == [np.uint32, bool]
    assert set(generator.integers(3, size=99, dtype=np.uint8)) == {0, 1, 2}
    assert set(generator.integers(126, 127, 99, np.int8, endpoint=True)) == {126, 127}
    assert set(generator.choice(["a", "b", "c"], 99, p=[1, 0, 2])) == {"a", "c"}
    assert generator.poisson([[0], [1e6]], (2, 3)).astype(bool).tolist() == [[False] * 3, [True] * 3]
    rows = np.arange(12).reshape(6, 2)
    assert sorted(generator.permutation(rows).tolist()) == rows.tolist()
    assert Generator().raw(4).tolist() != Generator().raw(4).tolist()


def test_tensors_get_the_values_that_arrays_do():
    expected = Generator(2).normal(1, 2, (3, 5), "float32")
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        whole = torch.zeros(5, 5, dtype=dtype)
        part = whole[1:4]
        assert Generator(2).normal(1, 2, (3, 5), dtype, part) is part
        assert torch.equal(part, torch.from_numpy(expected).to(dtype)) and not whole[::4].any()
    rates = torch.tensor([0.5, 30.0])
    assert Generator(2).poisson(rates).tolist() == Generator(2).poisson([0.5, 30]).tolist()


class Wrapped:
    """Shows an array only through DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Unversioned(Wrapped):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream: array.__dlpack__()


@pytest.mark.parametrize("wrap", [Wrapped, Unversioned])
def test_any_dlpack_buffer_is_filled(wrap):
    array = np.zeros((2, 1, 3), np.int16)
    Generator(3).integers(-9, 9, out=wrap(array))
    assert np.array_equal(array, Generator(3).integers(-9, 9, array.shape))


def test_a_state_survives_json_pickle_and_copies():
    generator = Generator(2**64 - 1, "xorwow", subsequence=3, ordering="curand")
    generator.normal(size=3)
    other = Generator()
    other.state = json.loads(json.dumps(generator.state))
    twins = [other, pickle.loads(pickle.dumps(generator)), copy.deepcopy(generator)]
    expected = [generator.normal(), generator.uniform()]
    assert [[twin.normal(), twin.uniform()] for twin in twins] == [expected] * 3


READ_ONLY = np.zeros(3)
READ_ONLY.flags.writeable = False


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda g: Generator(-1), ValueError, "seed cannot be -1"),
        (lambda g: Generator(1.5), ValueError, "seed cannot be 1.5"),
        (lambda g: Generator(1, "dice"), ValueError, "must be one of philox"),
        (lambda g: Generator(1, "mt19937", ordering="curand"), pumice.UnsupportedError, "not mt19937"),
        (lambda g: Generator(1, ordering="curand").gamma(1), pumice.UnsupportedError, "has only"),
        (lambda g: Generator(1, ordering="curand").uniform(ends="[)"), pumice.UnsupportedError, "low, high"),
        (lambda g: Generator(1, "sobol32").permutation(3), pumice.UnsupportedError, "not pseudo-random"),
        (lambda g: g.normal(0, float("nan")), pumice.Error, "the deviation is nan"),
        (lambda g: g.normal([0, 1], 1), TypeError, "one number"),
        (lambda g: g.normal(dtype=int), TypeError, "int64, and must be a float"),
        (lambda g: g.poisson(1, dtype=float), TypeError, "float64, and must be an integer"),
        (lambda g: g.poisson([1, -2]), pumice.Error, "rate 1 is -2"),
        (lambda g: g.poisson(torch.ones(2), 3), ValueError, "lam has the shape"),
        (lambda g: g.integers(0, 200, dtype="int8"), ValueError, "do not fit in int8"),
        (lambda g: g.integers(-1, 2, dtype="uint8"), ValueError, "do not fit in uint8"),
        (lambda g: g.integers(0), ValueError, "no integer lies between"),
        (lambda g: g.raw(1, bool), ValueError, "do not fit in bool"),
        (lambda g: g.discrete([]), pumice.Error, "0 weights"),
        (lambda g: g.choice(3, p=[1, 1]), ValueError, "3 items"),
        (lambda g: g.random(out=[0.0]), TypeError, "speaks DLPack"),
        (lambda g: g.random(2, out=np.zeros(3)), ValueError, "size is 2"),
        (lambda g: g.random(dtype="float32", out=np.zeros(3)), TypeError, "out is float64"),
        (lambda g: g.random(out=np.zeros(4)[::2]), ValueError, "contiguous"),
        (lambda g: g.random(out=np.zeros(4, ">f8")), ValueError, "byte order"),
        (lambda g: g.random(out=torch.zeros(2, 2).T), ValueError, "contiguous"),
        (lambda g: g.random(out=READ_ONLY), ValueError, "read-only"),
        (lambda g: g.random(out=Wrapped(READ_ONLY)), ValueError, "read-only"),
    ],
)
def test_mistakes_are_named_and_take_no_values(call, error, message):
    generator = Generator(0)
    with pytest.raises(error, match=message):
        call(generator)
    assert generator.raw() == 0x6627E8D5
