/* The run-time compilers: source to machine code, with no device. */
#ifndef SRC_RUNTIME_GPU_COMPILER_H
#define SRC_RUNTIME_GPU_COMPILER_H

#include "runtime/gpu/kernel.h"
#include "runtime/gpu/library.h"
#include "runtime/gpu/symbols.h"

typedef struct gpu_compiler gpu_compiler;

enum { ARCH_BYTES = 64, MAX_OPTIONS = 12 };

/* How to compile for one chip. */
typedef struct gpu_target {
    const gpu_compiler *compiler;
    gpu_traits traits;
    char name[ARCH_BYTES]; /* the chip, or the more general target that stands in for it */
    const char *format;    /* of the code, as a file's extension */
    int option_count;
    char options[MAX_OPTIONS][ARCH_BYTES + 32]; /* the first only saves time, and some releases refuse it */
} gpu_target;

typedef struct gpu_binary {
    pumice_kernel_resources resources;
    size_t bytes;
    char *code; /* from malloc, with a zero byte after it */
    bool was_cached;
} gpu_binary;

struct gpu_compiler {
    const char *title;

    /* Finds the library and fills in the fields below. The driver's path and version may be NULL and zero. */
    pumice_status (*load)(const char *driver_path, pumice_version_number driver_version);

    /* Fills in a target for `arch`, which may be any text. A `wave` of zero means the family's usual one. */
    pumice_status (*aim)(const char *arch, int wave, gpu_target *target);

    /* Copies out a compiled program's code and resources. */
    pumice_status (*extract)(const gpu_target *target, void *program, const char *log, gpu_binary *binary);

    library library;
    pumice_version_number version;
    digest identity;
    compiler_calls call;
};

extern gpu_compiler nvrtc_compiler, hiprtc_compiler;

void target_add_option(gpu_target *target, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For `extract`: reads the code by one of the compiler's pairs of calls. */
pumice_status binary_read(void *program, int (*size)(void *, size_t *), int (*code)(void *, char *),
                          gpu_binary *binary);

/* From the cache, or else compiled and then kept there. Threads may call it at once. */
pumice_status binary_obtain(const gpu_target *target, const char *name, const char *source,
                            gpu_binary *binary);

#endif
