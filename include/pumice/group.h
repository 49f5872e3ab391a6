/* Group kernels: portable kernels in which threads work together through scratch memory.
 *
 *     PUMICE_GROUP_KERNEL(normalise, (row), ((int64_t, columns), (float *, x)), {
 *         float *line = x + row * columns;
 *         float total;
 *         PUMICE_GROUP_REDUCE(float, sum, &total, k, columns, line[k]);
 *         PUMICE_GROUP_FOR(k, columns) {
 *             line[k] /= total;
 *         }
 *     });
 *     status = PUMICE_PARALLEL_FOR(stream, normalise, (rows), .columns = columns, .x = x);
 *
 * Each index of the range goes to one group, and every thread of the group runs the body. On a GPU a group
 * has 256 threads, unless the launch says otherwise. On the CPU it has one, and its shared loops vectorise.
 * So a body writes to memory only in PUMICE_GROUP_FOR, or where `pumice_group_thread`, which counts up to
 * `pumice_group_size`, makes one thread do it. Such a body gives the same bits on every device.
 *
 * The macros below stand in the body itself, not in a function or in one another, and all of a group's
 * threads must reach each of them. */
#ifndef PUMICE_GROUP_H
#define PUMICE_GROUP_H

#include <pumice/detail/group_macros.h>

/* PUMICE_GROUP_KERNEL(name, (indices), (parameters), { body }); is otherwise as PUMICE_KERNEL. */
#define PUMICE_GROUP_KERNEL(name, indices, parameters, ...)                                                  \
    PUMICE_DEFINE_GROUP_KERNEL(name, indices, parameters, __VA_ARGS__)

/* PUMICE_SCRATCH float tile[32][33]; declares memory that the group shares. It has a constant size and no
 * initial value. Up to 40 KB fit on every device, less 256 values for each PUMICE_GROUP_REDUCE. */
#define PUMICE_SCRATCH PUMICE_SCRATCH_MARK

/* PUMICE_GROUP_FOR(k, count) { ... } shares the values 0 to count - 1 of the int64_t k among the threads,
 * with a barrier before and after. A pass may `continue`, but not `break` or `return`. */
#define PUMICE_GROUP_FOR(index, count) PUMICE_SHARED_LOOP(index, count)

/* PUMICE_GROUP_REDUCE(type, operation, &result, k, count, term); gives each thread's `result` the sum,
 * product, min or max of `term` over those k, with a barrier before and after. Term k joins lane k % 256, in
 * order; then lane l takes in lane l + 128, then l + 64, and so on. */
#define PUMICE_GROUP_REDUCE(type, operation, result, index, count, ...)                                      \
    PUMICE_SHARED_REDUCTION(type, operation, result, index, count, __VA_ARGS__)

/* Waits for the group's other threads, and shows their writes. */
#define PUMICE_GROUP_BARRIER() pumice_wait_for_group(pumice_group_size)

#endif
