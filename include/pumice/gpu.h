/* What is particular to GPUs: the vendors' libraries, their streams, and compiling kernels ahead of use. */
#ifndef PUMICE_GPU_H
#define PUMICE_GPU_H

#include <pumice/stream.h>

PUMICE_BEGIN

typedef struct pumice_version_number {
    int32_t major, minor; /* zero if not known */
} pumice_version_number;

/* What was found of one vendor's software. Its texts last as long as the process. */
typedef struct pumice_gpu_runtime {
    const char *driver_path, *compiler_path; /* NULL if not found */
    pumice_version_number driver_version;   /* the latest CUDA that the driver runs, or the release of ROCm */
    pumice_version_number compiler_version; /* NVRTC's; hipRTC does not give one */
    int32_t device_count;                   /* that the driver reports, usable or not */
    const char *problem;                    /* why there is no device, or one cannot be used; or NULL */
    const char *compiler_problem;           /* why there is no compiler, or NULL */
} pumice_gpu_runtime;

/* `name` is "cuda" or "hip". It loads the libraries even on a machine that shows no sign of such a GPU. */
PUMICE_API pumice_status pumice_gpu_runtime_describe(const char *name, pumice_gpu_runtime *runtime);

/* Makes a stream whose work goes to the caller's own cudaStream_t or hipStream_t, which must be of `device`
 * and outlast it and the events and plans that are used on it. A NULL `native` is the vendor's default
 * stream. */
PUMICE_API pumice_status pumice_stream_adopt(pumice_device *device, void *native, pumice_stream **stream);

/* The cudaStream_t or hipStream_t behind a GPU's stream, and NULL for any other. */
PUMICE_API void *pumice_stream_native(const pumice_stream *stream);

/* Each is -1 where it is left to the driver, which finishes code for a chip newer than the compiler. */
typedef struct pumice_kernel_resources {
    int32_t registers;    /* vector registers of one thread */
    int32_t spill_bytes;  /* of one thread's values that did not stay in its registers */
    int32_t shared_bytes; /* of one block */
} pumice_kernel_resources;

typedef struct pumice_binary {
    const char *kernel; /* its name, which is also its symbol */
    const char *target; /* the chip, or the more general target that stands in for it */
    const char *format; /* "cubin", "ptx" or "hsaco" */
    const char *source;
    const void *code;
    size_t bytes;
    pumice_kernel_resources resources;
} pumice_binary;

/* The binary lasts until it returns. */
typedef void (*pumice_binary_visitor)(const pumice_binary *binary, void *context);

/* Compiles the library's kernels into the cache for a chip that need not be present, named as a device's
 * `isa` is: "sm_90", "gfx1151", "gfx942:sramecc+:xnack-". Expressions and users' kernels are not among them.
 * Then calls `visit`, which may be NULL, for each. Blocks. */
PUMICE_API pumice_status pumice_gpu_compile(const char *arch, pumice_binary_visitor visit, void *context);

typedef struct pumice_compile_counts {
    int64_t compiled, cached; /* kernels that this process compiled, and that it read from the cache */
    double seconds;           /* that calls waited for them */
} pumice_compile_counts;

PUMICE_API pumice_compile_counts pumice_gpu_compile_counts(void);

PUMICE_END

#endif
