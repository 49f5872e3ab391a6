"""What the simulator catches, and the bundle on it."""

import csv
import ctypes
import re
import subprocess

import pytest
from simulated import BUILD, PUMICE, ROOT, SIMULATOR, objects, on

LAYOUTS = ROOT.parent / "shared/data/matrix-layouts.csv"
PRODUCT = (PUMICE, "run", "--json", "gemmfp16", "-m", 128, "-n", 64, "-k", 160, "-v", 1, "-i", 1)


def test_the_layouts_are_the_published_ones():
    if not LAYOUTS.exists():
        pytest.skip(f"there is no {LAYOUTS.name}")
    layout = ctypes.CDLL(SIMULATOR / "libgpusim.so").gpusim_layout
    layout.restype = ctypes.c_bool
    row, column = ctypes.c_int(), ctypes.c_int()
    entries = list(csv.DictReader(LAYOUTS.read_text().splitlines()))
    assert {entry["family"] for entry in entries} == {"sm_80", "cdna3", "rdna3", "rdna4"}
    for entry in entries:
        where = entry["family"].encode(), ord(entry["operand"]), int(entry["lane"]), int(entry["element"])
        assert layout(*where, ctypes.byref(row), ctypes.byref(column))
        assert (row.value, column.value) == (int(entry["row"]), int(entry["column"]))


@pytest.mark.parametrize(
    ("chip", "edit"),
    [
        pytest.param("gfx942", r"/stage_await();/{n;s/barrier();//}", id="barrier"),
        pytest.param("gfx1151", r"s/FAMILY == FAMILY_RDNA3 ? 2 \* i/0 ? 2 * i/", id="layout"),
        pytest.param("sm_90", r"s/ptx_copy_wait(STAGES - 2)/ptx_copy_wait(STAGES - 1)/", id="wait"),
    ],
)
def test_a_mistake_in_a_kernel_is_caught(tmp_path, chip, edit):
    assert objects(on(chip, *PRODUCT))[0]["ok"]
    (report,) = objects(on(chip, *PRODUCT, GPUSIM_EDIT=edit, PUMICE_CACHE_DIR=tmp_path))
    assert report["ok"] is False and report["solver"] == "tiled"  # it ran, and is wrong


def test_a_missing_wait_on_the_host_is_caught():
    """The first wait is the reduction's, for its partial sums. Here it does nothing."""
    result = on("sm_90", PUMICE, "selftest", "kernel", GPUSIM_FAIL="cuStreamSynchronize:0:skip")
    assert result.returncode == 1 and "its results are wrong" in result.stdout


@pytest.mark.gpu
def test_the_bundle_runs_from_anywhere(tmp_path):
    bundle = tmp_path / "moved bundle"
    subprocess.run(
        ["cmake", "--install", BUILD, "--component", "bundle", "--strip", "--prefix", bundle], check=True
    )
    assert sum(file.lstat().st_size for file in bundle.rglob("*")) < 50e6
    for program in [*bundle.glob("bin/*"), *bundle.glob("tests/*")]:
        needs = subprocess.check_output(["readelf", "-d", program], text=True)
        assert str(ROOT) not in needs
        for name in re.findall(r"NEEDED.*\[(.*)\]", needs):
            assert re.match(r"lib[cm]\.so|ld-linux", name) or (bundle / "lib" / name).exists()
    for program in bundle.glob("tests/*"):
        if program.name not in ("test_gpu_memory", "test_pool"):  # the rest have run already
            program.unlink()
    result = on("gfx1151", bundle / "run", "doctor", "selftest", "tests", OUT=tmp_path / "logs")
    assert result.returncode == 0 and result.stdout.count("passed  ") == 4, result.stdout
