/* The order of a scan's additions, which is the same on every device.
 *
 * Within a run, each element in the upper half of a block of 2, 4, 8 and then 16 takes in the last of the
 * lower half. Within a tile the runs' totals are added in order, and each such sum to the tile's offset. That
 * comes from a tree of the tiles' totals. For a total, element k joins lane k % 32, in order; then lane l
 * takes in lane l + 16, then l + 8, and so on. */
#ifndef SRC_PARALLEL_ALGORITHM_SCAN_H
#define SRC_PARALLEL_ALGORITHM_SCAN_H

#include "parallel/algorithm/algorithm.h"
#include "runtime/cpu/isa.h"

#define SCAN_RUN 16
#define SCAN_LANES 32
#define SCAN_TILE 2048

typedef struct scan_problem {
    int64_t n;
    pumice_number type;
    bool exclusive;
    const void *x;
    void *y;

    /* A Fenwick tree: node t - 1 has the sum of the (t & -t) tiles before tile t, added in pairs. A tile's
     * offset adds the nodes that cover the tiles before it, the nearest first. */
    void *tree;
} scan_problem;

typedef void scan_function(pumice_stream *stream, int workers, const scan_problem *p);
ISA_DECLARE(scan_function, scan_on_cpu);
pumice_status scan_on_gpu(pumice_stream *stream, const scan_problem *p);

#endif
