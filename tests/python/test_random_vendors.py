"""The vendors' orderings against cuRAND and rocRAND's headers, which `make test-slow` installs."""

import ctypes
import itertools
import os
import re
import subprocess
from pathlib import Path

import engines
import numpy as np
import pytest

from pumice.random import Generator

pytestmark = pytest.mark.slow

ORACLES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pumice/random"
CURAND_TYPES = {"xorwow": 101, "mrg32k3a": 121, "philox": 161, "sobol32": 201, "sobol64": 203}
SEEDS = [0, 7, 0xFEDCBA9876543210]
# The method, its type, and cuRAND's name for it. The first five are in the order of rocrand_oracle.cpp.
KINDS = [
    ("raw", "uint32", ""),
    ("uniform", "float32", "Uniform"),
    ("uniform", "float64", "UniformDouble"),
    ("normal", "float32", "Normal"),
    ("normal", "float64", "NormalDouble"),
    ("lognormal", "float32", "LogNormal"),
    ("lognormal", "float64", "LogNormalDouble"),
]


@pytest.fixture(scope="module")
def curand():
    (path,) = ORACLES.glob("pip/**/libcurand.so.10")
    library = ctypes.CDLL(path)

    def generate(engine, seed, name, dtype, n, dimensions=0):
        handle, y = ctypes.c_void_p(), np.zeros(n, dtype)
        assert library.curandCreateGeneratorHost(ctypes.byref(handle), engine) == 0
        if dimensions:
            assert library.curandSetQuasiRandomGeneratorDimensions(handle, dimensions) == 0
        else:
            assert library.curandSetPseudoRandomGeneratorSeed(handle, ctypes.c_uint64(seed)) == 0
        parameters = map(np.ctypeslib.as_ctypes_type(y.dtype), (0, 1)) if "Normal" in name else ()
        assert (
            getattr(library, f"curandGenerate{name}")(handle, y.ctypes, ctypes.c_size_t(n), *parameters) == 0
        )
        library.curandDestroyGenerator(handle)
        return y

    return generate


def assert_same(found, expected, method, tolerance):
    if method in ("raw", "uniform"):
        np.testing.assert_array_equal(found, expected)
    else:
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("method", "dtype", "name"), KINDS)
@pytest.mark.parametrize("engine", CURAND_TYPES)
def test_curand(curand, engine, method, dtype, name):
    dimensions = 6 if "sobol" in engine else 0
    if (engine, method) == ("sobol64", "raw"):
        dtype, name = "uint64", "LongLong"
    for seed in SEEDS if method == "raw" else SEEDS[2:]:
        expected = curand(CURAND_TYPES[engine], seed, name, dtype, 600000, dimensions)
        found = getattr(Generator(seed, engine, ordering="curand", dimensions=dimensions), method)(
            size=600000, dtype=dtype
        )
        assert_same(found, expected, method, 1e-5 if dtype == "float32" else 1e-13)


def test_the_oracle_of_mtgp32_is_curands(curand):
    """cuRAND's first 256 words come from its first parameter set, under the authors' seeding."""
    hidden = 0x22000000 ^ 0x95BA << 16
    folded = hidden + (hidden >> 16)
    x = [7 + 1, hidden, *[(folded + (folded >> 8) & 0xFF) * 0x01010101] * 349]
    for i in range(1, 351):
        x[i] ^= 1812433253 * (x[i - 1] ^ x[i - 1] >> 30) + i & engines.M32
    assert list(itertools.islice(engines.mtgp32_from(x), 256)) == curand(141, 7, "", "uint32", 256).tolist()


@pytest.fixture(scope="module")
def rocrand(tmp_path_factory):
    library = tmp_path_factory.mktemp("rocrand") / "oracle.so"
    source = Path(__file__).with_name("rocrand_oracle.cpp")
    flags = ["-O1", "-w", "-ffp-contract=off", "-shared", "-fPIC", f"-I{ORACLES}/debian/usr/include"]
    subprocess.check_call(["c++", *flags, source, "-o", library])
    value = ctypes.CDLL(library).value
    value.argtypes = [ctypes.c_char_p, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int, ctypes.c_uint64]
    value.restype = ctypes.c_double
    return value


def rocrand_directions(engine, dimension):
    bits = 64 if engine == "sobol64" else 32
    with (ORACLES / f"debian/usr/include/rocrand/rocrand_sobol{bits}_precomputed.h").open() as header:
        numbers = re.findall(r"0x\w+", header.read(20000))
    return np.array([int(number, 16) for number in numbers[bits * dimension :][:bits]], f"uint{bits}")


@pytest.mark.parametrize("kind", range(5))
@pytest.mark.parametrize("engine", CURAND_TYPES)
def test_rocrand(rocrand, engine, kind):
    method, dtype, _ = KINDS[kind]
    places = [*range(1, 9), *np.random.default_rng(1).integers(1, 600000, 300).tolist()]
    is_sobol = "sobol" in engine
    dtype = "uint64" if (engine, method) == ("sobol64", "raw") else dtype
    for dimension, seed in enumerate(SEEDS):
        generator = Generator(seed, engine, ordering="rocrand", dimensions=3 * is_sobol)
        values = getattr(generator, method)(size=(1 + 2 * is_sobol, 600000), dtype=dtype)[
            dimension * is_sobol
        ]
        # Later releases than 5.3 make a float from Sobol64's upper word alone, which is Sobol32's.
        source = "sobol32" if (engine, kind) == ("sobol64", 1) else engine
        directions = rocrand_directions(source, dimension)
        expected = [rocrand(source.encode(), seed, directions.ctypes, kind, n) for n in places]
        # Its normal quantiles have three digits, and 5.3 takes MRG32k3a's normals from floats.
        tolerance = 2e-3 if is_sobol else 1e-5 if dtype == "float32" or engine == "mrg32k3a" else 1e-13
        assert_same(values[places], expected, method, tolerance)
