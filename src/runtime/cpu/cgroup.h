/* The limits that control groups, version 1 or 2, put on this process. */
#ifndef SRC_RUNTIME_CPU_CGROUP_H
#define SRC_RUNTIME_CPU_CGROUP_H

#include <stdint.h>

/* INT64_MAX where there is no limit, or none that can be read. */
typedef struct cgroup_limits {
    int64_t cores; /* the quota of processor time, rounded up */
    int64_t memory_bytes;
} cgroup_limits;

/* The tightest limits of the process's groups and their ancestors. `root` is put before every path. */
cgroup_limits cgroup_read_limits(const char *root);

#endif
