/* pumice doctor's checks of AMD's driver, its device files and its chips. */
#include "doctor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INSTALL_ROCM                                                                                         \
    "sudo amdgpu-install --usecase=hip --no-dkms    # or: conda install -c conda-forge hip-runtime-amd"
#define GIB ((double)(1 << 30))

static void explain_missing_kfd(visit *v)
{
    if (machine_has(v, "/sys/class/kfd/kfd") && is_container(v))
        finding(v, FAULT, "access", "docker run --device=/dev/kfd --device=/dev/dri ...",
                "the driver runs, but this container was not given /dev/kfd");
    else if (machine_has(v, "/sys/class/kfd/kfd"))
        finding(v, FAULT, "access", "sudo udevadm trigger --subsystem-match=kfd",
                "the driver runs, but there is no /dev/kfd");
    else if (machine_has(v, "/sys/module/amdgpu"))
        finding(v, FAULT, "driver", "sudo amdgpu-install --usecase=dkms && sudo reboot",
                "amdgpu is loaded, but has no /dev/kfd: this kernel was built without CONFIG_HSA_AMD");
    else
        finding(v, FAULT, "driver", "sudo modprobe amdgpu",
                "there is no /dev/kfd, since amdgpu is not loaded");
}

/* The variable makes the runtime take a chip for another, whose machine code may differ. Pumice never needs
 * it. */
static void check_override(visit *v, int64_t version, const char *chip)
{
    const char *claimed = getenv("HSA_OVERRIDE_GFX_VERSION");
    const text family = text_of("%d.%d.", (int)(version / 10000), (int)(version / 100 % 100));
    if (claimed == NULL || *claimed == '\0' ||
        strcmp(claimed, text_of("%s%d", family.text, (int)(version % 100)).text) == 0)
        return;
    const bool akin = strncmp(claimed, family.text, strlen(family.text)) == 0 && version >= 100000;
    finding(
        v, akin ? WARNING : FAULT, "override", "unset HSA_OVERRIDE_GFX_VERSION",
        "HSA_OVERRIDE_GFX_VERSION is %s, but the chip is %s. Code for another chip can hang it or be invalid",
        claimed, chip);
}

/* A chip that shares the host's memory can use only its carve-out, or as much as the kernel lets it map. */
static void check_shared_memory(visit *v, int64_t render_node, const char *chip)
{
    const text folder = text_of("/sys/class/drm/renderD%d/device", (int)render_node);
    const double carved =
        strtod(machine_read(v, text_of("%s/mem_info_vram_total", folder.text).text).text, NULL);
    const double mapped =
        strtod(machine_read(v, text_of("%s/mem_info_gtt_total", folder.text).text).text, NULL);
    const text memory = machine_read(v, "/proc/meminfo");
    const double all = 1024 * (double)number_after(&memory, "MemTotal:") + carved;
    const double usable = carved > mapped ? carved : mapped;
    if (mapped == 0 || usable >= 0.7 * all)
        return;
    finding(v, WARNING, "memory",
            text_of("echo 'options ttm pages_limit=%.0f' | sudo tee /etc/modprobe.d/ttm.conf && sudo "
                    "update-initramfs -u && sudo reboot",
                    0.875 * (all - carved) / 4096)
                .text,
            "%s can use %.0f of the machine's %.0f GiB: its VRAM carve-out is %.1f GiB and its GTT limit "
            "%.1f GiB.%s",
            chip, usable / GIB, all / GIB, carved / GIB, mapped / GIB,
            carved > all / 8 ? " Also make the carve-out small in the firmware's settings" : "");
}

/* The topology lists every GPU, whatever the variables hide. Returns how many there are. */
static int check_chips(visit *v)
{
    glob_t nodes;
    int count = 0;
    machine_list(v, "/sys/class/kfd/kfd/topology/nodes/*/properties", &nodes);
    for (size_t i = 0; i < nodes.gl_pathc; i++) {
        const text properties = machine_read(v, nodes.gl_pathv[i]);
        const int64_t version = number_after(&properties, "gfx_target_version");
        const int64_t render_node = number_after(&properties, "drm_render_minor");
        if (version <= 0)
            continue;
        count++;
        const text chip = text_of("gfx%u%x%x", (unsigned)(version / 10000), (unsigned)(version / 100 % 100),
                                  (unsigned)(version % 100));
        finding(v, FINE, "chip", NULL, "the driver has a %s", chip.text);
        if (render_node > 0 && machine_has(v, "/dev/kfd"))
            check_device_file(v, text_of("/dev/dri/renderD%d", (int)render_node).text);
        check_override(v, version, chip.text);
        if (version / 100 == 1105)
            check_shared_memory(v, render_node, chip.text);
    }
    globfree(&nodes);
    return count;
}

void examine_amd(visit *v)
{
    static probed_runtime runtime;
    const int on_bus = check_pci(v, "0x1002", "amdgpu", "sudo modprobe amdgpu");
    if (machine_has(v, "/dev/kfd"))
        check_device_file(v, "/dev/kfd");
    else if (machine_has(v, "/dev/dxg"))
        finding(v, FINE, "driver", NULL,
                "this is WSL, which has /dev/dxg in place of /dev/kfd. An AMD GPU there needs "
                "ROCm's runtime for WSL: sudo amdgpu-install --usecase=wsl,hip --no-dkms");
    else if (on_bus > 0 || machine_has(v, "/sys/module/amdgpu"))
        explain_missing_kfd(v);
    const int chips = check_chips(v);
    const int present = chips > 0 ? chips : on_bus;
    if (!probe_runtime(v, &runtime))
        return;
    if (present > 0 || runtime.reported > 0)
        check_amd_releases(v, runtime.driver_version);
    const advice fixes = {
        .install_driver = INSTALL_ROCM,
        .install_compiler = INSTALL_ROCM,
        .newer_compiler = INSTALL_ROCM,
        .failed_launch = "sudo dmesg | grep -i amdgpu; sudo apt update && sudo apt upgrade && sudo reboot",
        .visibility = (const char *const[]){"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                            "CUDA_VISIBLE_DEVICES", NULL}};
    check_runtime(v, &runtime, present, &fixes);
}
