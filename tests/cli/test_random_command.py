"""pumice random, and filling a GPU's buffer from Python."""

import struct
import subprocess
import sys

import pytest
from simulated import BUILD, PUMICE, on, run

from pumice.random import Generator


def lines(*words, start=run):
    result = start(PUMICE, "random", *words)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@pytest.mark.parametrize(
    ("words", "method", "parameters", "dtype"),
    [
        ("", "uniform", (), "float64"),
        ("bits --type u64", "raw", (), "uint64"),
        ("uniform -2 -1 --type f16", "uniform", (-2, -1), "float16"),
        ("Normal 3 --type F32", "normal", (3, 1), "float32"),
        ("lognormal 1 0.5", "lognormal", (1, 0.5), "float64"),
        ("exponential 2", "exponential", (2,), "float64"),
        ("gamma 2 3", "gamma", (2, 3), "float64"),
        ("bernoulli 0.2", "bernoulli", (0.2,), "int64"),
        ("poisson 1e3", "poisson", (1000,), "int64"),
    ],
)
def test_text_gives_the_values_back(words, method, parameters, dtype):
    generator = Generator(255, "xorwow", subsequence=2, offset=3)
    expected = getattr(generator, method)(*parameters, size=10, dtype=dtype)
    options = "--engine xorwow --seed=0xff --subsequence 2 --offset 3"
    assert list(map(expected.dtype.type, lines(*words.split(), *options.split()))) == list(expected)


def test_layout():
    assert lines("--engine", "sobol32", "--dimensions", 2, "--count", 5) == ["0 0", "0.5 0.5", "0.75"]
    assert set(lines("integers", -1, 1, "--type", "i8", "--count", 70000)) == {"-1", "0", "1"}
    assert lines("--count", 0) == []
    assert lines("normal", start=lambda *words: on("gfx942", *words, PUMICE_DEVICE="hip")) == lines("normal")


def test_bytes_come_until_the_reader_leaves():
    with subprocess.Popen(
        [PUMICE, "random", "--binary", "--device", "cpu"], stdout=subprocess.PIPE
    ) as process:
        words = struct.unpack("100000I", process.stdout.read(400000))
        process.stdout.close()
    assert list(words) == Generator(0).raw(100000).tolist()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dice", "must be one of bits, uniform"),
        ("--engine dice", "must be one of philox"),
        ("--seed -1", "--seed takes a whole number"),
        ("--count 1e3", "--count takes a whole number"),
        ("uniform 1", "uniform takes [LOW HIGH]"),
        ("normal 0,5", '"0,5" is no number'),
        ("normal 0 -1 --count 0", "the deviation is -1"),
        ("integers 0 200 --type i8", "does not fit in i8"),
        ("poisson 1 --type f32", "must be one of i8"),
        ("--dimensions 2", "philox has at most 1"),
        ("--engine sobol32 --ordering curand --dimensions 2 --binary", "needs a --count"),
    ],
)
def test_bad_input_is_named(words, message):
    result = run(PUMICE, "random", *words.split())
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


ON_A_GPU = """
import ctypes, numpy, pumice
from pumice._buffer import _dlpack

stream = pumice.Stream("cuda")
memory = pumice.Tensor.empty(stream, "f64", [1000])
shape = _dlpack.new("int64_t[]", [1000])
held = _dlpack.new("tensor *", [_dlpack.cast("char *", memory.address), 2, 0, 1, 2, 64, 1, shape])
capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(("PyCapsule_New", ctypes.pythonapi))

class Array:
    def __dlpack_device__(self):
        return 2, 0
    def __dlpack__(self, stream):
        assert stream > 2
        return capsule(int(_dlpack.cast("uintptr_t", held)), b"dltensor", None)

pumice.random.Generator(1).normal(out=Array())
found = numpy.zeros(1000)
stream.memcpy(memory.address, found.nbytes, found.ctypes.data)
assert (found == pumice.random.Generator(1).normal(size=1000)).all()
"""


def test_python_fills_a_gpus_buffer():
    result = on("sm_90", sys.executable, "-c", ON_A_GPU, PYTHONPATH=BUILD / "python")
    assert result.returncode == 0, result.stderr
