/* What the layers above need from random numbers. */
#ifndef SRC_RANDOM_RANDOM_H
#define SRC_RANDOM_RANDOM_H

#include "runtime/gpu/kernel.h"

pumice_status random_list_kernels(gpu_batch *batch);

#endif
