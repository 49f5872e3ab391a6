/* Launching a portable kernel on each part of split arrays. Among the arguments an array stands as the
 * address of its entry in the launch's list. */
#include "parallel/launch.h"

#include "base/size.h"
#include "base/status.h"
#include "parallel/split/split.h"

#include <stdalign.h>

void *pumice_split_note(pumice_split_list *list, pumice_split *split)
{
    if (list->count++ >= COUNT_OF(list->arrays))
        return NULL;
    list->arrays[list->count - 1] = split;
    return (void *)&list->arrays[list->count - 1];
}

/* Puts in each array's row 0 on the part, or NULL if `part` is negative. Returns a bit for each array found.
 */
static uint32_t place_arrays(const pumice_split_list *list, int part, size_t bytes, const void *given,
                             char *placed)
{
    uint32_t found = 0;
    memcpy(placed, given, bytes);
    for (size_t at = 0; at + sizeof(void *) <= bytes; at += sizeof(void *)) {
        for (int i = 0; i < list->count; i++) {
            const pumice_split *split = list->arrays[i];
            const void *pointer = (const void *)&list->arrays[i];
            if (memcmp(placed + at, (const void *)&pointer, sizeof pointer) != 0)
                continue;
            pointer = part >= 0 ? split_row(split, &split->parts[part], 0) : NULL;
            memcpy(placed + at, (const void *)&pointer, sizeof pointer);
            found |= 1U << i;
            break;
        }
    }
    return found;
}

static bool are_split_alike(const pumice_split *a, const pumice_split *b)
{
    bool alike = a->rows == b->rows && a->part_count == b->part_count;
    for (int i = 0; alike && i < a->part_count; i++)
        alike = a->parts[i].stream == b->parts[i].stream;
    return alike;
}

/* All is checked before any part runs. */
static pumice_status check(const pumice_split_list *list, const pumice_kernel *kernel,
                           const pumice_axis *axes, const void *arguments, const void *result,
                           kernel_range *range)
{
    if (list->count < 1 || list->count > COUNT_OF(list->arrays))
        return fail(PUMICE_INVALID, "kernel %s: it has %d split arrays, and must have from 1 to 16",
                    kernel->name, list->count);
    for (int i = 0; i < list->count; i++) {
        TRY(split_check(kernel->name, list->arrays[i]));
        if (!are_split_alike(list->arrays[0], list->arrays[i]))
            return fail(PUMICE_INVALID, "kernel %s: its split arrays differ in their rows or streams",
                        kernel->name);
    }
    const pumice_split *split = list->arrays[0];
    TRY(kernel_find_range(kernel, axes, range));
    const int64_t *extents = range->extents;
    TRY(kernel_check(split->parts[0].stream, kernel, extents, result));
    alignas(16) char others[PUMICE_KERNEL_MAX_ARGUMENT_BYTES];
    if (place_arrays(list, -1, kernel->argument_bytes, arguments, others) != (1U << list->count) - 1)
        return fail(PUMICE_INVALID, "kernel %s: PUMICE_PARTS must be passed as it is, with nothing added",
                    kernel->name);
    for (int i = 0; i < split->part_count; i++)
        TRY(kernel_check_pointers(split->parts[i].stream, kernel, others));
    const int64_t first = axes[0].first;
    const int64_t last = (int64_t)((uint64_t)first + (uint64_t)(extents[0] - 1) * (uint64_t)axes[0].step);
    if (extents[0] > 0 && (min64(first, last) < 0 || max64(first, last) >= split->rows))
        return fail(PUMICE_INVALID,
                    "kernel %s: its first index runs from %" PRId64 " to %" PRId64
                    ", and the arrays have %" PRId64 " rows",
                    kernel->name, first, last, split->rows);
    return PUMICE_OK;
}

/* The indices of `whole` that are rows of the part. */
static pumice_axis share_of(const pumice_axis *whole, const split_part *part)
{
    const bool rises = whole->step > 0;
    const int64_t before = kernel_axis_extent(
        &(pumice_axis){whole->first, rises ? part->first : part->end - 1, whole->step, false});
    const int64_t end = rises ? min64(whole->end, part->end) : max64(whole->end, part->first - 1);
    if (before >= kernel_axis_extent(whole))
        return (pumice_axis){0, 0, 1, false};
    return (pumice_axis){whole->first + before * whole->step, end, whole->step, false};
}

/* Joins a part's result to those before it. The results of argmin and argmax are joined as parts in this
 * order. */
static void join_result(const pumice_kernel *kernel, const void *later, void *total)
{
    if (!kernel_finds_index(kernel)) {
        kernel->combine(total, later);
        return;
    }
    int64_t parts[2][2] = {{0, 0}, {0, 1}};
    memcpy(parts[0], total, sizeof(int64_t));
    memcpy(parts[1], later, sizeof(int64_t));
    kernel->combine(parts[0], parts[1]);
    if (parts[0][1] == 1)
        memcpy(total, later, kernel_value_bytes(kernel));
}

static void join_results(const pumice_split *split, const pumice_kernel *kernel, const pumice_axis *whole,
                         void *result)
{
    memcpy(result, split->parts[0].result, kernel_value_bytes(kernel)); /* which serves an empty range */
    bool started = false;
    for (int k = 0; k < split->part_count; k++) {
        const split_part *part = &split->parts[whole->step > 0 ? k : split->part_count - 1 - k];
        const pumice_axis share = share_of(whole, part);
        if (kernel_axis_extent(&share) == 0)
            continue;
        if (started)
            join_result(kernel, part->result, result);
        else
            memcpy(result, part->result, kernel_value_bytes(kernel));
        started = true;
    }
}

pumice_status pumice_split_launch(const pumice_split_list *list, const pumice_kernel *kernel,
                                  const pumice_axis *axes, const void *arguments, void *result)
{
    kernel_range range = {0};
    TRY(check(list, kernel, axes, arguments, result, &range));
    const pumice_split *split = list->arrays[0];
    pumice_status status = PUMICE_OK;
    for (int i = 0; i < split->part_count && status == PUMICE_OK; i++) {
        const split_part *part = &split->parts[i];
        alignas(16) char placed[PUMICE_KERNEL_MAX_ARGUMENT_BYTES];
        place_arrays(list, i, kernel->argument_bytes, arguments, placed);
        const pumice_axis share = share_of(&axes[0], part);
        range.extents[0] = kernel_axis_extent(&share);
        range.firsts[0] = share.first;
        status = kernel_submit(part->stream, &(kernel_call){.kernel = kernel,
                                                            .extents = range.extents,
                                                            .firsts = range.firsts,
                                                            .steps = range.steps,
                                                            .arguments = placed,
                                                            .result = result != NULL ? part->result : NULL,
                                                            .settings.result_on_device = result != NULL});
    }

    if (result == NULL)
        return status;
    TRY(split_finish(split, status));
    join_results(split, kernel, &axes[0], result);
    return PUMICE_OK;
}
