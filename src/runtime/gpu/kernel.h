/* What the layers above the runtime use to run kernels on a GPU. */
#ifndef SRC_RUNTIME_GPU_KERNEL_H
#define SRC_RUNTIME_GPU_KERNEL_H

#include "base/hash.h"
#include "runtime/gpu/kernels/family.h"

#include <pumice/gpu.h>
#include <pumice/stream.h>
#include <stdio.h>

/* What kernels and solvers may know of a chip. */
typedef struct gpu_traits {
    int family; /* a FAMILY_ of kernels/family.h */
    int wave;
    int multiprocessors;
} gpu_traits;

enum { GPU_MAX_SETTINGS = 5, GPU_NAME_BYTES = 96 };

typedef struct gpu_kernel gpu_kernel;

/* A kernel file. Its source is the macros THREADS and ENTRY and one for each setting, the prelude, what
 * `write` adds, and the file. The file defines KERNEL(type, name), whose one parameter is a struct. */
typedef struct gpu_template {
    const char *file;
    const char *settings[GPU_MAX_SETTINGS];
    void (*name)(const gpu_kernel *kernel, FILE *text);    /* an identifier that shows the settings */
    void (*write)(const gpu_kernel *kernel, FILE *source); /* may be NULL */
} gpu_template;

/* One variant of a file. Sizes are never among its settings, so a new shape compiles nothing. */
struct gpu_kernel {
    const gpu_template *from;
    digest detail_digest; /* stands for all that `write` reads of `detail` */
    int32_t threads;
    int32_t settings[GPU_MAX_SETTINGS];
    const void *detail;
};

/* The rest of this header is for work that is submitted to a GPU's stream. */

/* Launches up to `blocks` blocks, compiling the kernel first if need be. The device may take fewer, so every
 * kernel steps through its work by block_count(). */
pumice_status gpu_launch(pumice_stream *stream, const gpu_kernel *kernel, int64_t blocks,
                         const void *arguments);

/* Compiles, side by side, whichever of the kernels the device lacks. A solver that chooses among them by size
 * asks for them all. */
pumice_status gpu_require(pumice_stream *stream, int count, const gpu_kernel *kernels);

typedef pumice_status (*gpu_launches)(pumice_stream *stream, void *context);

/* Calls `launches` but launches nothing, and then compiles side by side all that it asked for. Work that does
 * more than launch kernels must leave that out while gpu_is_rehearsing. */
pumice_status gpu_rehearse(pumice_stream *stream, gpu_launches launches, void *context);
bool gpu_is_rehearsing(const pumice_stream *stream);

/* Records rehearsed launches as one of the vendor's graphs, which any stream of the device can replay. */
typedef struct gpu_replay gpu_replay;
pumice_status gpu_replay_create(pumice_stream *stream, gpu_launches launches, void *context,
                                gpu_replay **replay);
pumice_status gpu_replay_launch(pumice_stream *stream, gpu_replay *replay);
void gpu_replay_destroy(pumice_device *device, gpu_replay *replay);

/* GPU_MAILBOX_BYTES of the stream's pinned memory, in which kernels leave results for the host. */
enum { GPU_MAILBOX_BYTES = 16 << 10 };
pumice_status gpu_mailbox(pumice_stream *stream, void **mailbox);

/* Compiling for a chip that need not be present. `list` names kernels with gpu_batch_add. */
typedef struct gpu_batch gpu_batch;
typedef pumice_status (*gpu_kernel_list)(const gpu_traits *gpu, gpu_batch *batch);
pumice_status gpu_batch_add(gpu_batch *batch, int count, const gpu_kernel *kernels);
pumice_status gpu_compile_list(const char *arch, gpu_kernel_list list, pumice_binary_visitor visit,
                               void *context);

#endif
