"""pumice doctor on made-up machines."""

import os
import pwd
import shutil
import tempfile
from pathlib import Path

import pytest
from simulated import PUMICE, SIMULATOR, objects, on, run

GIB = 1 << 30
NOBODY = 65534


def write(root, files):
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        elif text.startswith("->"):
            path.unlink(missing_ok=True)
            path.symlink_to(text[2:])
        else:
            path.write_text(text + "\n")


def pci(vendor, driver):
    folder = "sys/bus/pci/devices/0000:c5:00.0"
    return {f"{folder}/class": "0x038000", f"{folder}/vendor": vendor, f"{folder}/driver": driver}


def node(number, version):
    text = f"simd_count 80\ngfx_target_version {version}\ndrm_render_minor {127 + number if version else 0}"
    render = {f"dev/dri/renderD{127 + number}": ""} if version else {}
    return {f"sys/class/kfd/kfd/topology/nodes/{number}/properties": text} | render


STRIX_HALO = (
    pci("0x1002", "->../../amdgpu")
    | node(0, 0)
    | node(1, 110501)
    | {
        "dev/kfd": "",
        "sys/module/amdgpu/initstate": "live",
        "proc/sys/kernel/osrelease": "6.17.0",
        "proc/meminfo": f"MemTotal:       {127 * GIB // 1024} kB\nMemFree: 1 kB",
        "sys/class/drm/renderD128/device/mem_info_vram_total": str(GIB // 2),
        "sys/class/drm/renderD128/device/mem_info_gtt_total": str(110 * GIB),
    }
)
GEFORCE = pci("0x10de", "->../../nvidia") | {"dev/nvidiactl": "", "sys/module/nvidia/version": "580.95"}
NO_KFD = {"dev/kfd": None, "sys/class/kfd": None}


@pytest.fixture
def root():
    """Unlike tmp_path, any user can enter it."""
    with tempfile.TemporaryDirectory(suffix=" [1]") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def doctor(root, chips, *words, **variables):
    result = on(chips, PUMICE, "doctor", "--json", "--root", root, *words, **variables)
    findings = objects(result)
    assert result.returncode == any(f["status"] == "fault" for f in findings), result.stderr
    assert all((f["fix"] is None) == (f["status"] == "ok") for f in findings)
    return findings


def has(findings, status, cause, fix=""):
    return any(f["status"] == status and cause in f["message"] and fix in (f["fix"] or "") for f in findings)


@pytest.mark.parametrize(
    ("files", "chips"), [(STRIX_HALO, "gfx1151@110000i"), (GEFORCE, "sm_86"), ({}, "none")]
)
def test_a_healthy_machine(root, files, chips):
    write(root, files)
    findings = doctor(root, chips)
    assert {f["status"] for f in findings} == {"ok"}
    assert has(findings, "ok", "ran kernels") == bool(files)
    assert on(chips, PUMICE, "doctor", "--root", root).stdout.endswith("0 faults, 0 warnings\n")


@pytest.mark.parametrize(
    ("changes", "chips", "variables", "status", "cause", "fix"),
    [
        (
            NO_KFD | {"sys/module/amdgpu": None},
            "none",
            {},
            "fault",
            "amdgpu is not loaded",
            "modprobe amdgpu",
        ),
        (NO_KFD, "none", {}, "fault", "CONFIG_HSA_AMD", "--usecase=dkms"),
        (
            NO_KFD | pci("0x1002", None) | {"sys/bus/pci/devices/0000:c5:00.0/class": "0x120000"},
            "none",
            {},
            "fault",
            "0000:c5:00.0 has no driver",
            "modprobe",
        ),
        (pci("0x1002", "->../vfio-pci"), "none", {}, "fault", "driven by vfio-pci", "modprobe"),
        ({"dev/kfd": None, ".dockerenv": ""}, "none", {}, "fault", "container", "--device=/dev/kfd"),
        ({"dev/dri": None, ".dockerenv": ""}, "none", {}, "fault", "renderD128", "--device=/dev/dri"),
        (NO_KFD | {"dev/dxg": ""}, "gfx1151", {}, "ok", "WSL", ""),
        ({}, "gfx1100", {"HSA_OVERRIDE_GFX_VERSION": "11.0.0"}, "fault", "the chip is gfx1151", "unset HSA_"),
        (
            node(1, 100301),
            "gfx1030",
            {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"},
            "warning",
            "gfx1031",
            "unset HSA_",
        ),
        (node(1, 90010), "gfx90a", {"HSA_OVERRIDE_GFX_VERSION": "9.0.10"}, "ok", "has a gfx90a", ""),
        ({}, "none", {"ROCR_VISIBLE_DEVICES": ""}, "fault", "0 of the 1", "unset ROCR_VISIBLE_DEVICES"),
        (
            node(2, 110000),
            "gfx1151@512i",
            {"HIP_VISIBLE_DEVICES": "0"},
            "warning",
            "integrated one is used",
            "unset HIP_",
        ),
        (node(1, 110503), "gfx1153", {}, "warning", "compiled for gfx11-generic", "amdgpu-install"),
        (node(1, 130000), "gfx1300", {}, "fault", "knows neither gfx1300", "amdgpu-install"),
        (
            {"sys/class/drm/renderD128/device/mem_info_gtt_total": str(63 * GIB)},
            "gfx1151",
            {},
            "warning",
            "can use 63 of the machine's 128 GiB",
            "pages_limit=29130752",
        ),
        (
            {},
            "gfx1151",
            {"GPUSIM_FAIL": "hipModuleLaunchKernel:0:crash"},
            "fault",
            "a kernel on hip:0 crashed",
            "dmesg",
        ),
        (
            {},
            "gfx1151",
            {"GPUSIM_FAIL": "hipStreamSynchronize:0:700"},
            "fault",
            "illegal memory access",
            "dmesg",
        ),
        ({}, "gfx1151", {"GPUSIM_FAIL": "hipInit:0:crash"}, "fault", "starting the driver crashed", "dmesg"),
    ],
)
def test_amd_faults(root, changes, chips, variables, status, cause, fix):
    write(root, STRIX_HALO)
    write(root, changes)
    findings = doctor(root, chips, **variables)
    assert has(findings, status, cause, fix), findings


@pytest.mark.parametrize(
    ("changes", "chips", "variables", "status", "cause", "fix"),
    [
        (pci("0x10de", "->../nouveau"), "none", {}, "fault", "driven by nouveau", "nvidia-driver"),
        ({"dev/nvidiactl": None, ".dockerenv": ""}, "none", {}, "fault", "in this container", "--gpus all"),
        ({}, "none", {"CUDA_VISIBLE_DEVICES": "-1"}, "fault", 'is "-1"', "unset CUDA_VISIBLE_DEVICES"),
        ({}, "sm_86", {"GPUSIM_CUDA_VERSION": 11080}, "fault", "for CUDA 11.8", "nvidia-driver"),
        (
            {},
            "sm_86",
            {"GPUSIM_CUDA_VERSION": 12040},
            "fault",
            "NVRTC 13.0, and the driver runs code only from CUDA 12",
            "nvidia-cuda-nvrtc-cu12",
        ),
        ({}, "sm_130", {}, "warning", "compiled for compute_121", "--upgrade nvidia-cuda-nvrtc"),
        ({}, "sm_70", {}, "fault", "sm_70 is older", "PUMICE_DEVICE=cpu"),
        ({}, "sm_86", {"GPUSIM_FAIL": "cuInit:0:803"}, "fault", "error 803", "sudo reboot"),
    ],
)
def test_nvidia_faults(root, changes, chips, variables, status, cause, fix):
    write(root, GEFORCE)
    write(root, changes)
    findings = doctor(root, chips, **variables)
    assert has(findings, status, cause, fix), findings


def test_a_launch_that_hangs_is_cut_off(root):
    write(root, STRIX_HALO)
    findings = doctor(root, "gfx1151", "--timeout", 2, GPUSIM_FAIL="hipModuleLaunchKernel:0:hang")
    assert has(findings, "fault", "a kernel on hip:0 did not finish within 2 s")


def test_a_runtime_without_its_compiler(root):
    write(root, STRIX_HALO)
    (root / "lib").mkdir()
    shutil.copy(SIMULATOR / "libamdhip64.so.6", root / "lib")
    result = run(PUMICE, "doctor", "--json", "--root", root, ROCM_PATH=root, GPUSIM_CHIPS="gfx1151")
    assert has(objects(result), "fault", "no usable libhiprtc", "amdgpu-install")


@pytest.mark.parametrize(
    ("module", "rocm", "status", "cause"),
    [
        ("6.10.5", 60342134, "ok", "amdgpu 6.3 goes with ROCm 6.3"),
        ("6.3.6", 60342134, "warning", "amdgpu 6.0 is too old for ROCm 6.3, which goes with amdgpu 6.3"),
        ("6.16.13", 60032830, "warning", "amdgpu 30.30 is too new for ROCm 6.0"),
        ("7.1.9", 60342134, "ok", "the launch decides"),
        ("6.10.5", 90000000, "ok", "the launch decides"),
        (None, 60342134, "ok", "that of Linux 6.17.0 itself"),
    ],
)
def test_the_driver_against_the_release(root, module, rocm, status, cause):
    write(root, STRIX_HALO | ({"sys/module/amdgpu/version": module} if module else {}))
    findings = doctor(root, "gfx1151", GPUSIM_HIP_VERSION=rocm)
    assert has(findings, status, cause) and has(findings, "ok", "ran kernels"), findings


@pytest.mark.parametrize(
    ("module", "status", "cause"),
    [
        ("5.13.20.22.10", "ok", "amdgpu 22.10 goes with ROCm 5.1"),
        ("5.13.11.21.50", "warning", "amdgpu 21.50 is too old for ROCm 5.1, which goes with amdgpu 22.10"),
    ],
)
@pytest.mark.parametrize("loadable", [True, False])
def test_rocm_5(root, module, status, cause, loadable):
    write(root, STRIX_HALO | {"sys/module/amdgpu/version": module})
    write(root, {} if loadable else {"opt/rocm/.info/version": "5.1.0-36"})
    variables = {"ROCM_PATH": SIMULATOR / "rocm5", "GPUSIM_HIP_VERSION": 50120531} if loadable else {}
    findings = objects(run(PUMICE, "doctor", "--json", "--root", root, **variables))
    assert has(findings, status, cause) and has(findings, "fault", "Upgrade: Pumice needs ROCm 6"), findings


@pytest.mark.parametrize(
    ("mode", "members", "container", "cause", "fix"),
    [
        (0o660, "", {}, "not in its group, render", "usermod -aG render"),
        (0o660, "someone,{user}", {}, "log in again", "newgrp render"),
        (0o660, "", {".dockerenv": ""}, "the host's group 109", "--group-add 109"),
        (0o600, "", {}, "mode is 600", "chmod 660"),
    ],
)
def test_a_device_file_that_refuses(root, mode, members, container, cause, fix):
    if os.geteuid() != 0:
        pytest.skip("only root can make a file that belongs to another group")
    group = "render:x:109:" + members.format(user=pwd.getpwuid(NOBODY).pw_name)
    write(root, STRIX_HALO | container | {"etc/group": group})
    os.chown(root / "dev/kfd", 0, 109)
    (root / "dev/kfd").chmod(mode)
    for file in (PUMICE, PUMICE.parent / "libpumice.so.0"):
        shutil.copy(file, root)
    result = run(root / "pumice", "doctor", "--json", "--root", root, user=NOBODY, LD_LIBRARY_PATH=root)
    assert has(objects(result), "fault", cause, fix), result.stdout + result.stderr
