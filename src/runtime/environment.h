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
    bool log;        /* PUMICE_LOG */
    int local_rank;  /* a launcher's number for this process on its machine, or 0 */
} environment;

pumice_status environment_read(environment *settings);

/* A variable that names a folder, such as ROCM_PATH. NULL if it is unset or the program is privileged. */
const char *environment_path(const char *variable);

/* Writes the path of a part of the user's cache. False if there is none. */
bool environment_cache_folder(const char *part, char *path, size_t size);

#endif
