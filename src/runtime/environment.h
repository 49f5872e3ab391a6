/* The environment variables. One that is empty counts as unset. */
#ifndef SRC_RUNTIME_ENVIRONMENT_H
#define SRC_RUNTIME_ENVIRONMENT_H

#include "runtime/cpu/isa.h"

#include <pumice/status.h>

enum { MAX_THREADS = 1024 };

typedef struct environment {
    char device[64]; /* PUMICE_DEVICE, or "" */
    int threads;     /* PUMICE_NUM_THREADS, or 0 */
    cpu_isa isa_cap; /* PUMICE_CPU_ISA, or the highest there is */
} environment;

pumice_status environment_read(environment *settings);

#endif
