"""The examples of portable kernels, which check their own answers, on the CPU and on simulated GPUs."""

from functools import partial

import pytest
from simulated import BUILD, ROOT, on, run

EXAMPLES = BUILD / "examples"
DEVICES = {
    "cpu": partial(run, PUMICE_DEVICE="cpu"),
    "sm_90": partial(on, "sm_90", PUMICE_DEVICE="cuda"),
    "gfx942": partial(on, "gfx942", PUMICE_DEVICE="hip"),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("example", "size", "checks"),
    [("babelstream", 30011, 4), ("conjugate_gradients", 9001, 2), ("stencil", 37, 1), ("option", 2048, 2)],
)
def test_an_example_finds_its_answer_right(device, example, size, checks):
    result = DEVICES[device](EXAMPLES / example, size)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count(", within ") == checks


@pytest.mark.parametrize("device", DEVICES)
def test_the_flows_picture_shows_two_opposite_shear_layers(device, tmp_path):
    result = DEVICES[device](EXAMPLES / "lattice_boltzmann", 40, 10, tmp_path / "flow.ppm")
    assert result.returncode == 0 and result.stdout.count(", within ") == 2, result.stdout + result.stderr
    pixels = (tmp_path / "flow.ppm").read_bytes().removeprefix(b"P6\n40 40\n255\n")
    assert len(pixels) == 3 * 40 * 40
    redness = [pixels[3 * 40 * row] - pixels[3 * 40 * row + 2] for row in range(40)]
    assert redness[9] < -80 and abs(redness[19]) < 20 and redness[29] > 80


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_one_binary_runs_on_every_kind_of_device(compiler, tmp_path):
    flags = ["-O2", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}"]
    built = run(compiler, ROOT / "tests/install/squares.c", *flags, "-lpumice", "-o", tmp_path / "squares")
    assert built.returncode == 0, built.stderr
    assert [start(tmp_path / "squares").stdout for start in DEVICES.values()] == ["9.60767e+16\n"] * 3


@pytest.mark.slow
@pytest.mark.parametrize("example", ["babelstream", "conjugate_gradients", "stencil", "lattice_boltzmann"])
def test_the_full_sizes_on_the_cpu(example, tmp_path):
    words = (1000, 100, tmp_path / "flow.ppm") if example == "lattice_boltzmann" else ()
    result = DEVICES["cpu"](EXAMPLES / example, *words)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_bad_size_is_named():
    result = DEVICES["cpu"](EXAMPLES / "stencil", "5x")
    assert result.returncode == 2 and '"5x"' in result.stderr
