/* Packing and copying a plan's constants into one block, in the order that its steps read them. */
#include "base/size.h"
#include "base/status.h"
#include "graph/plan.h"
#include "graph/view.h"
#include "runtime/stream.h"

#include <search.h>
#include <stdlib.h>

/* A range of memory that is copied as it is, once however many steps read it. */
typedef struct copied {
    const void *source;
    size_t bytes, offset;
} copied;

typedef struct store {
    char *block; /* NULL while measuring */
    size_t bytes;
    void *ranges; /* a search tree of `copied` */
} store;

static int compare_ranges(const void *left, const void *right)
{
    const copied *a = left;
    const copied *b = right;
    if (a->source != b->source)
        return (uintptr_t)a->source < (uintptr_t)b->source ? -1 : 1;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static pumice_status find_range(store *s, const pumice_tensor *t, copied **range)
{
    copied *fresh = NULL;
    TRY(array_alloc(1, sizeof *fresh, &fresh));
    *fresh = (copied){.source = t->data, .bytes = tensor_bytes(t), .offset = s->bytes};
    copied **found = (copied **)tsearch(fresh, &s->ranges, compare_ranges);
    if (found == NULL || *found != fresh)
        free(fresh);
    if (found == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "plan_create: no memory to list the constants");
    *range = *found;
    return PUMICE_OK;
}

static pumice_status store_plain(pumice_stream *stream, store *s, pumice_tensor *t)
{
    copied *range = NULL;
    TRY(find_range(s, t, &range));
    const bool first = range->offset == s->bytes;
    if (first)
        s->bytes += whole_lines(range->bytes);
    if (s->block == NULL)
        return PUMICE_OK;
    t->data = s->block + range->offset;
    return first ? stream_copy(stream, range->source, range->bytes, t->data) : PUMICE_OK;
}

static pumice_status store_packed(pumice_stream *stream, store *s, node *n, step *st)
{
    const size_t offset = s->bytes;
    s->bytes += whole_lines(st->solvers.packed_bytes);
    if (s->block == NULL)
        return PUMICE_OK;
    TRY(choice_pack(stream, n, &st->solvers, s->block + offset));
    st->packed = s->block + offset;
    n->inputs[1].data = NULL;
    return PUMICE_OK;
}

static pumice_status store_all(draft *d, pumice_plan *plan, store *s)
{
    s->bytes = 0;
    for (int i = 0; i < d->node_count; i++) {
        node *n = &d->nodes[i];
        const bool packs = plan->steps[i].solvers.packed_bytes > 0;
        if (packs)
            TRY(store_packed(d->stream, s, n, &plan->steps[i]));
        for (int input = 0; input < n->input_count; input++)
            if (n->inputs[input].constant && n->inputs[input].data != NULL && !(packs && input == 1))
                TRY(store_plain(d->stream, s, &n->inputs[input]));
    }
    return PUMICE_OK;
}

pumice_status store_constants(draft *d, pumice_plan *plan)
{
    store s = {0};
    pumice_status status = store_all(d, plan, &s);
    if (status == PUMICE_OK)
        status = device_alloc(plan->device, s.bytes, &plan->constants);
    s.block = plan->constants;
    if (status == PUMICE_OK)
        status = store_all(d, plan, &s);
    tdestroy(s.ranges, free);
    plan->info.constant_bytes = s.bytes;
    return status;
}
