/* pumice doctor's checks of NVIDIA's driver and compiler. */
#include "doctor.h"

#include <string.h>

#define INSTALL_DRIVER                                                                                       \
    "sudo apt install nvidia-driver && sudo reboot    # Ubuntu: sudo ubuntu-drivers install"

void examine_nvidia(visit *v)
{
    static probed_runtime runtime;
    const int present = check_pci(v, "0x10de", "nvidia", INSTALL_DRIVER);
    const text module = machine_read(v, "/sys/module/nvidia/version");
    if (*module.text != '\0')
        finding(v, FINE, "driver", NULL, "nvidia %s", module.text);
    if (machine_has(v, "/dev/nvidiactl"))
        check_device_file(v, "/dev/nvidiactl");
    else if (*module.text != '\0')
        finding(v, FAULT, "access",
                is_container(v) ? "docker run --gpus all ..." : "sudo nvidia-modprobe -u -c 0",
                "the driver is loaded, but there is no /dev/nvidiactl%s",
                is_container(v) ? " in this container" : "");
    if (!probe_runtime(v, &runtime))
        return;

    /* A driver runs the code of any NVRTC up to its own major release. */
    const char *install = runtime.driver_version.major == 12 ? "pip install --upgrade nvidia-cuda-nvrtc-cu12"
                                                             : "pip install --upgrade nvidia-cuda-nvrtc";
    const bool chip_is_old = strstr(runtime.problem, "is older than any chip") != NULL;
    const bool mismatched =
        strstr(runtime.problem, "(error 803)") != NULL; /* the module is not the library's */
    const advice fixes = {.install_driver = mismatched        ? "sudo reboot"
                                            : is_container(v) ? "docker run --gpus all ..."
                                                              : INSTALL_DRIVER,
                          .install_compiler = install,
                          .newer_compiler = chip_is_old
                                                ? "export PUMICE_DEVICE=cpu    # Pumice needs Turing or later"
                                                : install,
                          .failed_launch = "sudo dmesg | grep -i 'NVRM: Xid'; sudo reboot",
                          .visibility = (const char *const[]){"CUDA_VISIBLE_DEVICES", NULL}};
    check_runtime(v, &runtime, present > 0 ? present : *module.text != '\0', &fixes);
}
