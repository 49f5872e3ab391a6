/* What group.h's macros expand to. It becomes part of a body's text, so a GPU runs the same loops, with its
 * own three functions and with the scratch mark replaced. */
#ifndef PUMICE_DETAIL_GROUP_MACROS_H
#define PUMICE_DETAIL_GROUP_MACROS_H

#include <pumice/kernel.h>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */

PUMICE_INLINE int pumice_thread_in_group(void) { return 0; }
PUMICE_INLINE int pumice_threads_in_group(void) { return 1; }

/* These two name the group's size so that they do not compile in other kernels. */
PUMICE_INLINE void pumice_wait_for_group(int size PUMICE_UNUSED) {}
#define PUMICE_SCRATCH_MARK __attribute__((aligned(16 * sizeof pumice_group_size)))

#define PUMICE_DEFINE_GROUP_KERNEL(name, indices, parameters, ...) \
    PUMICE_DEFINE_LOOP(name, "group", indices, parameters, { \
        const int pumice_group_thread = pumice_thread_in_group(); \
        const int pumice_group_size = pumice_threads_in_group(); \
        (void)pumice_group_thread; \
        (void)pumice_group_size; \
        __VA_ARGS__ \
    })

#define PUMICE_OWN_SHARE(index, count) \
    for (int64_t index = pumice_group_thread; index < (count); index += pumice_group_size)

/* The outer loop runs once. The count is read between the barriers, like all that the passes read. */
#define PUMICE_SHARED_LOOP(index, count) \
    for (int64_t pumice_end = (pumice_wait_for_group(pumice_group_size), (int64_t)(count)), pumice_once = 1; \
         pumice_once; pumice_once = 0, pumice_wait_for_group(pumice_group_size)) \
        PUMICE_OWN_SHARE(index, pumice_end)

#define PUMICE_INTO_LANE(type, operation, ...) \
    const type pumice_new = (type)(__VA_ARGS__); \
    const type pumice_old = pumice_sums[pumice_lane]; \
    pumice_sums[pumice_lane] = (type)PUMICE_COMBINE_##operation(pumice_old, pumice_new);

/* A lane stays with one thread until the lanes are folded. */
#define PUMICE_SHARED_REDUCTION(type, operation, result, index, count, ...) \
    do { \
        PUMICE_SCRATCH_MARK type pumice_sums[256]; \
        pumice_wait_for_group(pumice_group_size); \
        const int64_t pumice_end = (int64_t)(count); \
        PUMICE_OWN_SHARE(pumice_lane, 256) \
            pumice_sums[pumice_lane] = PUMICE_IDENTITY_##operation(type); \
        for (int64_t pumice_base = 0; pumice_base < pumice_end; pumice_base += 256) { \
            const int64_t pumice_width = pumice_end - pumice_base < 256 ? pumice_end - pumice_base : 256; \
            PUMICE_OWN_SHARE(pumice_lane, pumice_width) { \
                const int64_t index = pumice_base + pumice_lane; \
                (void)index; \
                PUMICE_INTO_LANE(type, operation, __VA_ARGS__) \
            } \
        } \
        for (int pumice_half = 128; pumice_half > 0; pumice_half /= 2) { \
            pumice_wait_for_group(pumice_group_size); \
            PUMICE_OWN_SHARE(pumice_lane, pumice_half) { \
                PUMICE_INTO_LANE(type, operation, pumice_sums[pumice_lane + pumice_half]) \
            } \
        } \
        pumice_wait_for_group(pumice_group_size); \
        *(result) = pumice_sums[0]; \
    } while (0)

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
