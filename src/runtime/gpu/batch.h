/* A set of kernels that are compiled together. */
#ifndef SRC_RUNTIME_GPU_BATCH_H
#define SRC_RUNTIME_GPU_BATCH_H

#include "base/status.h"
#include "runtime/gpu/compiler.h"

typedef struct batch_item {
    digest key;
    int threads;
    char name[GPU_NAME_BYTES];
    char *source;
    gpu_binary binary;
    pumice_status status;
    char message[MESSAGE_BYTES];
} batch_item;

/* Start from `gpu_batch b = {.target = ...}`. */
struct gpu_batch {
    const gpu_target *target;
    int count;
    batch_item *items;
};

/* Names a variant within this process. */
digest kernel_key(const gpu_kernel *kernel);

/* Gives each item its binary, on as many threads as the CPU has. */
pumice_status batch_compile(gpu_batch *batch);

void batch_release(gpu_batch *batch);

#endif
