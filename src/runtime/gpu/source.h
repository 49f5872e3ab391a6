/* Putting together the text that a compiler is given. */
#ifndef SRC_RUNTIME_GPU_SOURCE_H
#define SRC_RUNTIME_GPU_SOURCE_H

#include "runtime/gpu/kernel.h"

/* The kernel files, which the build embeds under the names that #include gives them. Ends with a NULL name.
 */
typedef struct embedded_file {
    const char *name, *text;
} embedded_file;
extern const embedded_file embedded_files[];

/* `name` has GPU_NAME_BYTES, and is also the kernel's symbol. The source comes from malloc. */
pumice_status source_make(const gpu_traits *gpu, const gpu_kernel *kernel, char *name, char **source);

#endif
