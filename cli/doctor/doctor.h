/* What the parts of pumice doctor share. */
#ifndef CLI_DOCTOR_DOCTOR_H
#define CLI_DOCTOR_DOCTOR_H

#include "../cli.h"

#include <glob.h>
#include <limits.h>

enum { TEXT_BYTES = 2048, MOST_GPUS = 64 };

typedef enum verdict { FINE, WARNING, FAULT } verdict;

typedef struct visit {
    const options *given;
    const char *vendor; /* "cuda" or "hip" */
    int counts[FAULT + 1];
} visit;

/* Prints one finding. `fix` is a command, or NULL. */
void finding(visit *v, verdict level, const char *check, const char *fix, const char *format, ...)
    __attribute__((format(printf, 5, 6)));

/* machine.c: the system's files. Paths are below --root. */

typedef struct text {
    char text[PATH_MAX];
} text;

text text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
text machine_path(const visit *v, const char *path);
bool machine_has(const visit *v, const char *path);

/* A small file without the white space at its end, or "". */
text machine_read(const visit *v, const char *path);

/* The number after `key` in a file of such lines, or 0. */
int64_t number_after(const text *lines, const char *key);

/* The paths in `found` lack the root. Free it with globfree. */
void machine_list(const visit *v, const char *pattern, glob_t *found);

/* Lists the display and accelerator devices of a PCI vendor, and names those that `driver` does not drive. */
int check_pci(visit *v, const char *pci_vendor, const char *driver, const char *fix);

/* Says why a device file does not open, if it does not. */
bool check_device_file(visit *v, const char *path);

bool is_container(const visit *v);

/* probe.c: the vendors' libraries, which may hang or crash, and so are loaded only in child processes. */

typedef struct probed_gpu {
    char name[16], model[256], isa[64], target[64];
    int64_t memory_bytes;
    bool integrated;
} probed_gpu;

/* Texts are "" where the library gave NULL. */
typedef struct probed_runtime {
    char driver_path[PATH_MAX], compiler_path[PATH_MAX], problem[TEXT_BYTES], compiler_problem[TEXT_BYTES];
    pumice_version_number driver_version, compiler_version;
    int reported, usable;
    probed_gpu gpus[MOST_GPUS];
} probed_runtime;

/* False, after a finding, if the child did not finish. */
bool probe_runtime(visit *v, probed_runtime *runtime);
void probe_launch(visit *v, const probed_gpu *gpu, const char *fix);

/* doctor.c: what both vendors have. `present` is how many GPUs the system's files show. */

typedef struct advice {
    const char *install_driver, *install_compiler, *newer_compiler, *failed_launch;
    const char *const *visibility; /* the variables that hide GPUs; ends with NULL */
} advice;

void check_runtime(visit *v, const probed_runtime *runtime, int present, const advice *fixes);

void examine_amd(visit *v);
void examine_nvidia(visit *v);

/* releases.c */
void check_amd_releases(visit *v, pumice_version_number loaded);

#endif
