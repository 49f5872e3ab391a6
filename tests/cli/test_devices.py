"""Finding GPUs and their libraries, and the kernel cache, as a user meets them."""

import os
import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from simulated import BUILD, PUMICE, SIMULATOR, compiles, objects, on, run

KERNELS = (PUMICE, "selftest", "kernel")  # two small ones


def default_device(result):
    (device,) = [device for device in objects(result) if device["default"]]
    return device


@pytest.mark.parametrize(
    ("chips", "variables", "name"),
    [
        ("gfx1151@90000i,gfx1100@8000,sm_86@12000", {}, "cuda:0"),
        ("gfx1151@90000i", {}, "hip:0"),
        ("sm_90,sm_90,gfx1103@512i", {"LOCAL_RANK": 3, "SLURM_LOCALID": 0}, "cuda:1"),
        ("gfx942,gfx942", {"OMPI_COMM_WORLD_LOCAL_RANK": 1}, "hip:1"),
        ("sm_90,gfx942", {"PUMICE_DEVICE": " HIP:0 "}, "hip:0"),
        ("gfx1300,gfx1100@8000", {}, "hip:1"),
        ("sm_70", {}, "cpu"),
        ("none", {}, "cpu"),
    ],
)
def test_the_default_device(chips, variables, name):
    assert default_device(on(chips, PUMICE, "devices", "--json", **variables))["name"] == name


@pytest.mark.parametrize(
    ("chips", "device", "cause"),
    [
        ("gfx1151", "cuda:0", "no device is detected"),
        ("gfx1300", "hip:0", "knows neither gfx1300 nor a generic target"),
        ("sm_70", "cuda:0", "older than any chip"),
    ],
)
def test_a_gpu_that_cannot_be_used_says_why(chips, device, cause):
    result = on(chips, *KERNELS, "--device", device)
    assert result.returncode == 2 and cause in result.stderr


@pytest.mark.parametrize("words", ["--device cpu", "--threads 1"])
def test_asking_for_the_cpu_starts_no_driver(words):
    assert on("sm_90", *KERNELS, *words.split(), GPUSIM_FAIL=":0:crash").returncode == 0


@pytest.mark.parametrize(
    ("chip", "target", "path"),
    [
        ("gfx1153", "gfx11-generic", "matrix"),
        ("gfx1209", "gfx12-generic", "matrix"),
        ("sm_130", "compute_121", "matrix"),
        ("gfx1012", "gfx1012", "fma"),
        ("gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack-", "matrix"),
    ],
)
def test_chips_beyond_the_compiler_and_the_families(chip, target, path):
    result = on(chip, PUMICE, "run", "gemmfp16", "-m", 40, "-n", 24, "-k", 56, "-i", 1, PUMICE_LOG=1)
    assert result.returncode == 0, result.stderr
    assert f"_f16_{path}64 for {target}" in result.stderr


@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        ("ROCM_PATH", "lib"),
        ("CONDA_PREFIX", "lib"),
        ("VIRTUAL_ENV", "lib/python3.13/site-packages/_rocm_sdk_core/lib"),
        ("HOME", ".local/lib/python3.12/site-packages/torch/lib"),
    ],
)
def test_libraries_are_found_where_installers_put_them(tmp_path, variable, folder):
    root = tmp_path / "a [odd] {name}*"
    (root / folder).mkdir(parents=True)
    for name in ("libamdhip64.so.6", "libhiprtc.so.6", "libamd_comgr.so.2"):
        shutil.copy(SIMULATOR / name, root / folder)
    variables = {"GPUSIM_CHIPS": "gfx1151", "PUMICE_CACHE_DIR": SIMULATOR / "cache", variable: root}
    result = run(*KERNELS, "--device", "hip:0", **variables)
    assert result.returncode == 0 and f"compiler {root / folder}" in result.stdout

    # A copy that the process holds comes before them all.
    assert f"compiler {SIMULATOR}" in on("gfx1151", *KERNELS, **variables).stdout


def test_a_compiler_without_the_quick_option_still_works(tmp_path):
    variables = {"PUMICE_CACHE_DIR": tmp_path, "PUMICE_LOG": 1}
    assert (
        compiles(on("gfx1151", *KERNELS, GPUSIM_UNKNOWN_OPTION="--hiprtc-no-builtin-header", **variables))
        == 2
    )


def test_a_compiler_that_fails_without_a_log(tmp_path):
    result = on("gfx1151", *KERNELS, PUMICE_CACHE_DIR=tmp_path, GPUSIM_FAIL="hiprtcCompileProgram:0:6")
    assert result.returncode == 1 and "writable TMPDIR" in result.stdout


@pytest.mark.parametrize("call", ["cublasLtCreate", "cublasLtMatmulAlgoGetHeuristic"])
def test_what_cublaslt_cannot_do_runs_on_the_tiles(call):
    line = ["run", "--json", "gemm", "-m", "800", "-n", "800", "-k", "800", "-i", "1"]
    (report,) = objects(on("sm_90", PUMICE, *line, GPUSIM_FAIL=f"{call}:{int('Algo' in call)}:15"))
    assert report["ok"] and report["solver"] == "cublaslt"


def with_cache(folder, chip="gfx1151"):
    return compiles(on(chip, *KERNELS, PUMICE_CACHE_DIR=folder, PUMICE_LOG=1))


def test_the_cache_is_private_and_keyed_by_target(tmp_path):
    cache = tmp_path / "made/on/demand"
    assert [with_cache(cache), with_cache(cache), with_cache(cache, "gfx1100")] == [2, 0, 2]
    files = list((cache / "kernels").iterdir())
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600] * 4
    assert stat.S_IMODE((cache / "kernels").stat().st_mode) == 0o700
    (cache / "kernels").chmod(0o777)
    assert with_cache(cache) == 2


def test_the_cache_is_keyed_by_the_compiler(tmp_path):
    assert with_cache(tmp_path) == 2
    other = tmp_path / "libhiprtc.so.6"
    other.write_bytes((SIMULATOR / other.name).read_bytes())
    variables = {"PUMICE_CACHE_DIR": tmp_path, "PUMICE_LOG": 1, "LD_PRELOAD": other}
    assert compiles(on("gfx1151", *KERNELS, **variables)) == 0  # the same one, moved
    other.write_bytes(other.read_bytes() + b"patched")
    assert compiles(on("gfx1151", *KERNELS, **variables)) == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: own[:-1],
        lambda own, other: own[:5000] + bytes([own[5000] ^ 1]) + own[5001:],
        lambda own, other: b"",
        lambda own, other: other,
    ],
)
def test_a_damaged_entry_is_compiled_again(tmp_path, damage):
    with_cache(tmp_path)
    first, second = (tmp_path / "kernels").iterdir()
    first.write_bytes(damage(first.read_bytes(), second.read_bytes()))
    assert [with_cache(tmp_path), with_cache(tmp_path)] == [1, 0]


@pytest.mark.parametrize("folder", ["/dev/null", "/proc/no/such/place"])
def test_a_cache_that_cannot_be_written_costs_only_time(folder):
    assert with_cache(folder) == 2


def test_eight_processes_fill_one_cache(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(with_cache, [tmp_path] * 8)) >= 2
    assert len(list((tmp_path / "kernels").iterdir())) == 2 and with_cache(tmp_path) == 0


def test_the_cache_is_bounded_and_removes_only_its_own_files(tmp_path):
    folder = tmp_path / "kernels"
    folder.mkdir(mode=0o700)
    names = ["notes", "0" * 32 + ".part-7-0", "1" * 32, "2" * 32, "3" * 32]  # the second writer was killed
    for age, name in enumerate(names):
        with (folder / name).open("wb") as file:
            file.truncate(100 << 20)
        os.utime(folder / name, (age, age))
    assert with_cache(tmp_path) == 2
    assert [(folder / name).exists() for name in names] == [True, False, False, True, True]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("compile --device cpu", "name a chip"),
        ("compile --arch tpu", '"tpu" is not the name of a chip'),
        ("compile --arch sm_90 --out /dev/null/x", "cannot make the folder"),
        ("compile gfx1151", 'does not take "gfx1151"'),
        ("selftest convv", 'no operation "convv"'),
        ("doctor --root /no/such", "not a folder"),
        ("doctor --timeout 0", "--timeout"),
    ],
)
def test_bad_input(words, cause):
    result = on("sm_90", PUMICE, *words.split())
    assert result.returncode == 2 and cause in result.stderr


def test_selftest_on_the_cpu():
    result = run(PUMICE, "selftest", "--device", "cpu", "--json")
    checks = objects(result)
    assert result.returncode == 0 and all(check["ok"] for check in checks)
    assert {"matmul", "conv", "pointwise", "pool", "reduce", "softmax"} < {check["op"] for check in checks}


FROM_PYTHON = """
import array, pumice
stream, values = pumice.Stream(), array.array("f", [1, 2, 3])
x = pumice.Tensor.empty(stream, "f32", [3])
stream.memcpy(values.buffer_info()[0], 12, x.address)
y = pumice.pointwise(stream, "a * a", x)
stream.memcpy(y.address, 12, values.buffer_info()[0])
print(stream.device.name, pumice.Stream(threads=2).device.name, values.tolist())
"""


def test_from_python():
    result = on("gfx1151", sys.executable, "-c", FROM_PYTHON, PYTHONPATH=BUILD / "python")
    assert result.stdout == "hip:0 cpu [1.0, 4.0, 9.0]\n", result.stderr
