"""The vendors' real compilers and headers, which `make test-gpu` installs."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from simulated import BUILD, PUMICE, ROOT, objects, on, run

pytestmark = pytest.mark.gpu

TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pumice/toolchains"
INSTRUCTIONS = {
    "sm_75": "HMMA.1688.F32",
    "sm_80": "HMMA.16816.F32",
    "sm_90a": "HMMA.16816.F32",
    "sm_120": "HMMA.16816.F32",
    "gfx90a": "v_mfma_f32_16x16x16",
    "gfx942": "v_mfma_f32_16x16x16",
    "gfx1030": None,
    "gfx1100": "v_wmma_f32_16x16x16",
    "gfx1151": "v_wmma_f32_16x16x16",
    "gfx1201": "v_wmma_f32_16x16x16",
}


def output(*command):
    return subprocess.check_output([str(word) for word in command], text=True)


def compile_for(arch, cache, *words, **variables):
    variables |= {"ROCM_PATH": TOOLS, "CUDA_HOME": TOOLS, "PUMICE_CACHE_DIR": cache, "PUMICE_LOG": 1}
    return run(PUMICE, "compile", "--json", "--arch", arch, *words, **variables)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """Each chip's folder and kernels. Chips go side by side, since hipRTC compiles one kernel at a time."""
    root = tmp_path_factory.mktemp("compiled")

    def one(arch):
        result = compile_for(arch, root / "cache", "--out", root / arch)
        assert result.returncode == 0, result.stderr
        return root / arch, objects(result)

    chips = [*INSTRUCTIONS, "gfx1153", "sm_130"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(chips, pool.map(one, chips), strict=True))


def is_tuned(kernel):
    return not kernel.startswith("kernel_")  # the others are portable kernels


@pytest.mark.parametrize("arch", INSTRUCTIONS)
def test_kernels_fit_their_registers_and_use_the_matrix_instruction(compiled, arch):
    folder, kernels = compiled[arch]
    assert len(kernels) > 50 and len({k["kernel"] for k in kernels}) == len(kernels)
    assert [k for k in kernels if is_tuned(k["kernel"]) and k["spills"] != 0] == []
    assert all(0 < k["registers"] <= 512 and 0 <= k["shared_bytes"] <= 48 << 10 for k in kernels)
    matrix = [k for k in kernels if "_matrix" in k["kernel"]]
    assert len(matrix) == {"gfx1030": 0, "sm_75": 7}.get(arch, 14)
    for kernel in matrix:
        (binary,) = [path for path in folder.glob(kernel["kernel"] + ".*") if path.suffix != ".cpp"]
        if arch.startswith("sm_"):
            code = output(TOOLS / "bin/nvdisasm", binary)
            assert "LDSM" in code and ("LDGSTS" in code) == (arch != "sm_75" and "gather" not in binary.name)
        else:
            code = output("llvm-objdump-22", "-d", binary)
            notes = output("llvm-readelf-22", "--notes", binary)
            assert re.search(rf"\.vgpr_count: +{kernel['registers']}\n", notes)
            assert re.search(rf"\.group_segment_fixed_size: +{kernel['shared_bytes']}\n", notes)
            assert re.search(r"\.vgpr_spill_count: +0\n", notes)
        lines = [line for line in code.splitlines() if INSTRUCTIONS[arch] in line]
        assert lines and all(("bf16" in line.lower()) == ("bf16" in kernel["kernel"]) for line in lines)


def test_chips_newer_than_the_compiler(compiled):
    folder, kernels = compiled["gfx1153"]
    assert {k["target"] for k in kernels} == {"gfx11-generic"}
    assert "gfx11-generic" in output("llvm-readelf-22", "-h", folder / "kernel_softmax_line.hsaco")
    assert "v_wmma" in output("llvm-objdump-22", "-d", folder / "conv_f16_matrix128.hsaco")
    folder, kernels = compiled["sm_130"]
    assert {(k["target"], k["registers"]) for k in kernels} == {("compute_121", None)}
    assert "mma.sync" in (folder / "conv_f16_matrix128.ptx").read_text()


def test_gfx950_with_clang(compiled):
    """Its family's source is gfx942's."""

    def assembly(source):
        flags = "-x hip --cuda-device-only --no-gpu-bundle-output -nogpuinc -nogpulib --offload-arch=gfx950"
        flags += " -S -o - -O3 -w -std=c++17 -ffp-contract=off -fno-strict-aliasing -Wno-c++11-narrowing"
        return output("clang-22", *flags.split(), source)

    sources = sorted(compiled["gfx942"][0].glob("*.cpp"))
    assert len(sources) > 50
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for source, code in zip(sources, pool.map(assembly, sources), strict=True):
            assert ("v_mfma_f32_16x16x16" in code) == ("_matrix" in source.stem)
            if is_tuned(source.stem):
                assert re.search(r"\.vgpr_spill_count: +0\n", code), source.stem
                assert re.search(r"\.private_segment_fixed_size: +0\n", code), source.stem


def test_resnet50_needs_few_kernels_and_only_once(tmp_path):
    """The real hipRTC under the simulated driver, on which its kernels do nothing."""

    def counts(*words):
        variables = {
            "LD_PRELOAD": TOOLS / "lib/libhiprtc.so.6",
            "GPUSIM_IDLE": 1,
            "PUMICE_CACHE_DIR": tmp_path,
        }
        result = on("gfx1151", BUILD / "examples/resnet50", "--no-check", *words, **variables)
        return tuple(map(int, re.search(r"kernels: (\d+) compiled and (\d+)", result.stdout).groups()))

    first, cached = counts()
    assert 0 < first <= 25 and cached == 0
    assert counts() == counts("--size", 32) == counts("--size", 613, 3) == (0, first)


@pytest.mark.parametrize("chip", ["sm_90", "gfx1151", "gfx942"])
@pytest.mark.parametrize(("program", "kernels"), [("test_kernel_groups", 10), ("test_kernel_ranges", 6)])
def test_real_compilers_take_groups_atomics_and_operators(chip, program, kernels, tmp_path):
    """The kernels do nothing, so each of the program's tests stops at its first check."""
    device, compiler = ("cuda", "libnvrtc.so.13") if chip == "sm_90" else ("hip", "libhiprtc.so.6")
    variables = {"LD_PRELOAD": TOOLS / "lib" / compiler, "GPUSIM_IDLE": 1, "PUMICE_CACHE_DIR": tmp_path}
    result = on(chip, BUILD / "tests" / program, TEST_DEVICE=device, PUMICE_LOG=1, **variables)
    assert "cannot compile" not in result.stdout + result.stderr
    assert result.stderr.count("pumice: compiled ") >= kernels


def test_a_second_process_compiles_nothing(compiled):
    for arch in ("gfx1151", "sm_90"):
        result = compile_for(arch, compiled["gfx1151"][0].parent / "cache")
        assert len(objects(result)) > 50 and "pumice: compiled" not in result.stderr


@pytest.mark.parametrize(
    "arch",
    [
        "",
        "gfx",
        "gfx950",
        "gfx1250",
        "gfx9999",
        "gfx1151:xnack+",
        "gfx942:",
        "gfx942:xnack+:xnack-",
        "gfx11-generic",
        "gfx1151 -O0",
        "gfx1151:" + "x" * 500,
        "sm_",
        "sm_52",
        "sm_90b",
        "sm_99999999999",
    ],
)
def test_no_name_crashes_the_caller(tmp_path, arch):
    result = compile_for(arch, tmp_path)
    assert result.returncode in (1, 2) and result.stdout == "" and "pumice: " in result.stderr


REAL_COMPILE = """
import ctypes, pathlib, sys
prefix, library = sys.argv[1], ctypes.CDLL(sys.argv[2])
call = lambda name, *arguments: getattr(library, prefix + name)(*arguments)
for path in map(pathlib.Path, sys.argv[3:]):
    source, options = path.read_bytes(), path.with_suffix(".options").read_bytes().split()
    for given in (options, options[1:]) if b"as_in_c" in source else (options,):  # as for an older release
        program, log = ctypes.c_void_p(), ctypes.create_string_buffer(1 << 20)
        call("CreateProgram", ctypes.byref(program), source, b"kernel", 0, None, None)
        failed = call("CompileProgram", program, len(given), (ctypes.c_char_p * 32)(*given))
        call("GetProgramLog", program, log)
        assert bool(failed) == (b"only_on_the_host" in source), log.value.decode()
"""


@pytest.mark.parametrize(
    ("chip", "device", "compiler"),
    [("sm_90", "cuda", "nvrtc"), ("gfx1151", "hip", "hiprtc"), ("gfx1153", "hip", "hiprtc")],
)
def test_generated_source_compiles(tmp_path, chip, device, compiler):
    """Expressions and users' kernels, as the library gave them to the simulator's compiler."""
    variables = {"PUMICE_CACHE_DIR": tmp_path, "GPUSIM_KEEP": tmp_path, "TEST_DEVICE": device}
    assert on(chip, BUILD / "tests/gpu/test_gpu_kernels", **variables).returncode == 0
    assert on(chip, PUMICE, "selftest", "pointwise", **variables).returncode == 0
    sources = list(tmp_path.glob("*.cpp"))
    assert len(sources) >= 19
    output(sys.executable, "-c", REAL_COMPILE, compiler, TOOLS / f"lib/lib{compiler}.so", *sources)


@pytest.mark.parametrize("vendor", ["cuda", "hip"])
def test_the_symbol_tables_match_the_headers(tmp_path, vendor):
    """Triton's package has AMD's headers for HIP itself, but not hipRTC's."""
    if vendor == "cuda":
        flags = [f"-isystem{folder}" for folder in TOOLS.glob("targets/*/include")]
    else:
        (tmp_path / "hiprtc.h").symlink_to(TOOLS / "debian/usr/include/hip/hiprtc.h")
        headers = Path(importlib.util.find_spec("triton").origin).parent / "backends/amd/include"
        flags = ["-D__HIP_PLATFORM_AMD__", *(f"-isystem{f}" for f in (headers, tmp_path, TOOLS / "include"))]
    command = ["g++", "-std=c++17", "-fsyntax-only", *flags, ROOT / "tests/gpusim/check_headers.cpp"]
    output(*command, f"-I{ROOT}/src")

    wrong = tmp_path / "runtime/gpu/symbols.h"
    wrong.parent.mkdir(parents=True)
    wrong.write_text(
        (ROOT / "src/runtime/gpu/symbols.h").read_text().replace("size_t *, int)", "int *, int)")
    )
    assert "DeviceTotalMem" in run(*command, f"-I{tmp_path}").stderr


def test_the_real_libraries_load_and_find_no_gpu():
    """Every symbol binds, and each driver's refusal is passed on."""
    stubs = next(TOOLS.glob("targets/*/lib/stubs"))
    for device, variables in (
        ("hip:0", {"ROCM_PATH": TOOLS}),
        ("cuda:0", {"LD_PRELOAD": stubs / "libcuda.so"}),
    ):
        result = run(PUMICE, "devices", "--device", device, **variables)
        assert result.returncode == 0 or "finds no GPU" in result.stderr, result.stderr


def test_nvrtc_from_pip_alone(tmp_path):
    """Under the simulated driver, and with no other copy in reach of the loader."""
    loader = "/lib64/ld-linux-x86-64.so.2", "--inhibit-cache"
    driver = shutil.copy(BUILD / "gpusim/libcuda.so.1", tmp_path)  # away from the simulator's compiler
    variables = {"LD_PRELOAD": driver, "GPUSIM_CHIPS": "sm_90", "GPUSIM_IDLE": 1}
    variables |= dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "LD_LIBRARY_PATH"), "")
    variables |= {"VIRTUAL_ENV": TOOLS / "pip", "PUMICE_CACHE_DIR": tmp_path, "PUMICE_LOG": 1}
    result = run(*loader, PUMICE, "selftest", "kernel", **variables)
    assert f"compiler {TOOLS}/pip" in result.stdout and result.stderr.count("pumice: compiled") == 2
