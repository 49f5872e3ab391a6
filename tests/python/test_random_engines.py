"""Each engine's words against another implementation's."""

import itertools

import engines
import numpy as np
import pytest
from scipy.stats import qmc

from pumice.random import ENGINES, Generator

PSEUDO = [name for name in ENGINES if "sobol" not in name]


@pytest.mark.parametrize("name", ["xorwow", "lfsr113", "mrg32k3a", "mrg31k3p", "mtgp32"])
def test_a_recurrence_gives_its_sequence(name):
    seed, subsequence = 0x123456789ABCDEF0, 2**64 - 1
    expected = list(itertools.islice(getattr(engines, name)(seed, subsequence), 40000))
    assert Generator(seed, name, subsequence=subsequence).raw(40000).tolist() == expected
    assert Generator(seed, name, subsequence=subsequence, offset=39000).raw(1000).tolist() == expected[39000:]


def test_philox_counts_past_32_bits():
    words = Generator(2**64 - 3, subsequence=2**40 + 1, offset=2**34 - 200).raw(400)
    assert words.tolist() == [
        w for k in range(-50, 50) for w in engines.philox(2**64 - 3, 2**32 + k, 2**40 + 1)
    ]


def test_mt19937_is_numpys_also_after_a_jump():
    expected = np.random.RandomState(77).randint(0, 2**32, 13_000_000, np.uint32)
    assert np.array_equal(Generator(77, "mt19937").raw(len(expected)), expected)
    assert np.array_equal(Generator(77, "mt19937", offset=12_999_000).raw(1000), expected[12_999_000:])


@pytest.mark.parametrize("name", ["mt19937", "mtgp32", "xorwow", "lfsr113", "mrg32k3a", "mrg31k3p"])
def test_a_far_jump_lands_where_steps_from_a_nearer_one_do(name):
    near = Generator(5, name, offset=2**60 - 20000).raw(20100)
    assert np.array_equal(Generator(5, name, offset=2**60).raw(100), near[20000:])


@pytest.mark.parametrize(("bits", "dimensions", "points"), [(32, 21201, 64), (64, 7, 4096), (32, 1, 2048)])
def test_sobol_is_scipys(bits, dimensions, points):
    expected = qmc.Sobol(dimensions, scramble=False, bits=bits).random(points)
    assert np.array_equal(
        Generator(9, f"sobol{bits}", dimensions=dimensions).random(expected.shape), expected
    )


def test_every_direction_number_is_scipys():
    """Point 2^(k + 1) - 1 is direction k alone."""
    directions = qmc.Sobol(21201, scramble=False, bits=64)._sv
    generator = Generator(0, "sobol64", dimensions=21201)
    for k in range(44):
        generator.state |= {"offset": (2 ** (k + 1) - 1) * 21201}
        assert np.array_equal(generator.raw(21201, "uint64"), directions[:, k])


@pytest.mark.parametrize("name", [name for name in ENGINES if "sobol" in name])
def test_randomised_points_stay_a_net(name):
    sets = [Generator(seed, name, subsequence=1, dimensions=2).random((1024, 2)) for seed in range(2)]
    assert not np.any(sets[0] == sets[1])
    for points, bits in itertools.product(sets, range(11)):
        boxes = (points * [2**bits, 2 ** (10 - bits)]).astype(int)
        assert len(np.unique(boxes, axis=0)) == 1024
    words = Generator(0, name, subsequence=1).raw(2)
    assert (words[0] ^ words[1] != 2**31) == name.startswith("scrambled")


@pytest.mark.parametrize("name", PSEUDO)
def test_neighbouring_seeds_and_subsequences_are_unrelated(name):
    by_seed = np.array([Generator(seed, name).raw(2) for seed in range(1000)])
    by_subsequence = np.array([Generator(2**32, name, subsequence=k).raw(2) for k in range(1000)])
    assert len(np.unique([*by_seed.view(np.uint64), *by_subsequence.view(np.uint64)])) == 2000
    for words in (by_seed[:, 1], by_subsequence[:, 1]):
        ones = (words[:, None] >> np.arange(32) & 1).sum(0)
        assert np.all(np.abs(ones - 500) < 75)
