/* Which releases of the amdgpu driver go with which of ROCm, from AMD's support matrix. It is only a hint,
 * since later releases exist, and a launch is the proof. */
#include "doctor.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* ROCm's releases are 100 * major + minor. The module has a version of its own, which up to 5.2 ended with
 * the release's. `own` is the ROCm that came with it. */
static const struct release {
    const char *name, *module;
    int own, oldest, newest;
} releases[] = {
    {"21.40", "*.21.40", 405, 405, 405}, {"21.50", "*.21.50", 500, 500, 500},
    {"22.10", "*.22.10", 501, 501, 501}, {"5.3", "5.18.2*", 503, 501, 505},
    {"5.4", "5.18.13", 504, 502, 506},   {"5.5", "6.0.5", 505, 503, 507},
    {"5.6", "6.1.5", 506, 504, 600},     {"5.7", "6.2.4", 507, 505, 601},
    {"6.0", "6.3.6", 600, 506, 602},     {"6.1", "6.7.0", 601, 507, 604},
    {"6.2", "6.8.5", 602, 600, 700},     {"6.3", "6.10.5", 603, 601, 700},
    {"6.4", "6.12.12", 604, 601, 700},   {"30.10", "6.14.14", 700, 602, 700},
    {"30.30", "6.16.13", 702, 603, 702},
};

/* A version from 21 on can only be a release's, perhaps with a third number. */
static const struct release *release_of(const char *version)
{
    for (const struct release *r = releases; r < releases + COUNT_OF(releases); r++)
        if (fnmatch(r->module, version, 0) == 0 || strcmp(r->name, version) == 0 ||
            (strtol(version, NULL, 10) > 20 && strncmp(r->name, version, strlen(r->name)) == 0))
            return r;
    return NULL;
}

static int installed_rocm(const visit *v)
{
    const text version = machine_read(v, "/opt/rocm/.info/version");
    char *end = NULL;
    const long major = strtol(version.text, &end, 10);
    return *end == '.' ? (int)(100 * major + strtol(end + 1, NULL, 10)) : 0;
}

static void report_mismatch(visit *v, const struct release *driver, int rocm)
{
    const struct release *partner = releases;
    while (partner < releases + COUNT_OF(releases) - 1 && partner->own < rocm)
        partner++;
    const text range = driver->oldest == driver->newest
                           ? text_of("%d.%d", driver->oldest / 100, driver->oldest % 100)
                           : text_of("%d.%d to %d.%d", driver->oldest / 100, driver->oldest % 100,
                                     driver->newest / 100, driver->newest % 100);
    finding(v, WARNING, "releases",
            text_of("sudo amdgpu-install --usecase=dkms && sudo reboot    # with the installer of release %s",
                    partner->name)
                .text,
            "amdgpu %s is too %s for ROCm %d.%d, which goes with amdgpu %s. It supports ROCm %s",
            driver->name, rocm > driver->newest ? "old" : "new", rocm / 100, rocm % 100, partner->name,
            range.text);
}

void check_amd_releases(visit *v, pumice_version_number loaded)
{
    const int rocm = loaded.major > 0 ? 100 * loaded.major + loaded.minor : installed_rocm(v);
    const text version = machine_read(v, "/sys/module/amdgpu/version");
    const struct release *driver = release_of(version.text);
    if (rocm > 0 && rocm < 600)
        finding(v, FAULT, "releases",
                "sudo amdgpu-install --usecase=dkms,hip && sudo reboot    # with the installer of ROCm 6 or "
                "later",
                "this is ROCm %d.%d. Upgrade: Pumice needs ROCm 6 or later", rocm / 100, rocm % 100);
    if (*version.text == '\0' && machine_has(v, "/sys/module/amdgpu"))
        finding(v, FINE, "releases", NULL, "amdgpu is that of Linux %s itself",
                machine_read(v, "/proc/sys/kernel/osrelease").text);
    else if (*version.text == '\0' || rocm == 0)
        return;
    else if (driver == NULL || rocm > releases[COUNT_OF(releases) - 1].newest)
        finding(v, FINE, "releases", NULL,
                "amdgpu %s with ROCm %d.%d is not in this version's table, so the launch decides",
                version.text, rocm / 100, rocm % 100);
    else if (rocm < driver->oldest || rocm > driver->newest)
        report_mismatch(v, driver, rocm);
    else
        finding(v, FINE, "releases", NULL, "amdgpu %s goes with ROCm %d.%d", driver->name, rocm / 100,
                rocm % 100);
}
