"""The distributions against SciPy's, tails included."""

import collections
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pumice.random import ENGINES, Generator

N = 2_000_000
UNLIKELY = 1e-5
TAILS = np.logspace(-5, -2, 7)
LEVELS = np.concatenate([TAILS, np.linspace(0.02, 0.98, 97), 1 - TAILS[::-1]])


def assert_fits(values, law, edges=None):
    """By counts between the law's quantiles."""
    edges = np.unique(law.ppf(LEVELS) if edges is None else edges)
    counts = np.diff(np.searchsorted(np.sort(values), edges, side="right"), prepend=0, append=len(values))
    expected = np.diff(law.cdf(edges), prepend=0, append=1) * len(values)
    assert counts[expected == 0].sum() == 0
    assert stats.chisquare(counts[expected > 0], expected[expected > 0]).pvalue > UNLIKELY


CONTINUOUS = {
    "uniform": ((-3, 5), stats.uniform(-3, 8)),
    "normal": ((2, 3), stats.norm(2, 3)),
    "lognormal": ((0.5, 2), stats.lognorm(2, scale=math.exp(0.5))),
    "exponential": ((4,), stats.expon(scale=4)),
    "gamma": ((2.5, 3), stats.gamma(2.5, scale=3)),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("engine", ["philox", "scrambled_sobol32"])
@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous(name, engine, dtype):
    parameters, law = CONTINUOUS[name]
    assert_fits(getattr(Generator(1, engine), name)(*parameters, N, dtype), law)


@pytest.mark.parametrize("engine", [name for name in ENGINES if "sobol" not in name])
def test_each_engines_normals_are_normal_and_unrelated(engine):
    z = Generator(2, engine).normal(size=N // 2)
    assert_fits(z, stats.norm)
    assert_fits((z[::2] + z[1::2]) / 2**0.5, stats.norm)


@pytest.mark.parametrize("shape", [0.05, 0.999, 1, 300, 1e7, 1e18])
def test_gamma(shape):
    law = stats.gamma(shape) if shape < 1e6 else stats.norm(shape, shape**0.5)
    assert_fits(Generator(3).gamma(shape, size=N), law)


@pytest.mark.parametrize("rate", [1e-4, 0.7, 3, 10, 24, 24.001, 100, 1e5])
def test_poisson(rate):
    assert_fits(Generator(4).poisson(rate, N), stats.poisson(rate))


@pytest.mark.parametrize("rate", [1e10, 1e15])
def test_poisson_at_huge_rates(rate):
    counts = Generator(5).poisson(rate, N) - int(rate)
    assert_fits(counts + 0.0, stats.norm(0, rate**0.5))
    assert stats.chisquare(np.bincount(counts % 16)).pvalue > UNLIKELY


def test_poisson_with_a_rate_for_each_element():
    rates = np.tile([0, 5, 500], 1000)
    counts = Generator(6).poisson(rates)
    assert not counts[::3].any()
    for k in (1, 2):
        assert np.array_equal(counts[k::3], Generator(6).poisson(rates[k], 3000)[k::3])


@pytest.mark.parametrize(("low", "high"), [(-3, 4), (0, 2**20), (5, 2**20 + 6), (-(2**63), 2**62)])
def test_integers(low, high):
    values = Generator(7).integers(low, high, N)
    assert values.min() >= low and values.max() < high
    if high - low < 2**53:
        assert_fits(values, stats.randint(low, high))
    else:  # without rejection, every third would be twice as likely
        assert stats.chisquare(np.bincount(values % 3)).pvalue > UNLIKELY


def test_bernoulli_and_discrete():
    generator = Generator(8)
    assert stats.binomtest(int(generator.bernoulli(1e-3, N).sum()), N, 1e-3).pvalue > UNLIKELY
    for count in (1, 2, 7, 1000):
        weights = generator.gamma(0.7, size=count) * (np.arange(count) % 3 != 1)
        law = stats.rv_discrete(values=(np.arange(count), weights / weights.sum()))
        values = generator.discrete(weights * 1e300, N)
        assert np.all(weights[values] > 0)
        if count > 2:
            assert_fits(values, law, np.unique(law.ppf(LEVELS))[:-1])


def test_permutations_are_equally_likely():
    generator = Generator(9)
    counts = collections.Counter(generator.permutation(4).tobytes() for _ in range(24000))
    assert len(counts) == 24 and stats.chisquare(list(counts.values())).pvalue > UNLIKELY
    for n in (256, 1000):
        orders = np.array([generator.permutation(n) for _ in range(4000)])
        assert (
            stats.chisquare(np.bincount(((orders[:, 1:] - orders[:, :-1]) % n).ravel())[1:]).pvalue > UNLIKELY
        )
        odd = sum(np.triu(order[:, None] > order).sum() % 2 for order in orders[:200])
        assert 65 < odd < 135


@given(
    st.sampled_from([torch.float16, torch.bfloat16, torch.float32, torch.float64]),
    st.floats(-100, 100) | st.sampled_from([0, -1, -4]),
    st.floats(1, 100) | st.sampled_from([1, 4]),
    st.sampled_from(["[)", "(]", "()"]),
)
def test_a_uniform_keeps_within_its_ends(dtype, low, width, ends):
    """Sobol's points 0 and 0xaaaaaaaa are the least word and the greatest."""
    high = low + width
    for offset in (0, 0xAAAAAAAA):
        y = (
            Generator(0, "sobol32", offset=offset)
            .uniform(low, high, out=torch.empty(64, dtype=dtype), ends=ends)
            .double()
        )
        assert torch.all(y >= low if ends[0] == "[" else y > low)
        assert torch.all(y <= high if ends[1] == "]" else y < high)
        assert abs(y[0] - (high if offset else low)) <= max(torch.finfo(dtype).eps, 2**-31) * 2 * (
            abs(low) + width
        )
