/* The kernel cache on disk. Whatever is wrong with it costs only time, so nothing here fails. */
#ifndef SRC_RUNTIME_GPU_CACHE_H
#define SRC_RUNTIME_GPU_CACHE_H

#include "runtime/gpu/compiler.h"

enum { CACHE_BYTES = 256 << 20 };

bool cache_read(digest key, gpu_binary *binary);
void cache_write(digest key, const gpu_binary *binary);

#endif
