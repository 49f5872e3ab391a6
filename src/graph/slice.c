/* Running stretches of a large batch a few images at a time, so that their tensors stay in the cache. A GPU
 * needs the whole batch to keep busy. */
#include "base/size.h"
#include "base/status.h"
#include "graph/plan.h"
#include "graph/view.h"
#include "runtime/stream.h"

/* What one step of a slice may read and write: a share of any last-level cache. These do not follow the
 * machine, since the size of a slice sways the choice of solvers. */
enum { SLICE_BYTES = 6 << 20, SMALLEST_SLICE_BYTES = 1 << 20 };

static bool is_weights(const node *n, int input)
{
    return n->op->packs_input_1 && input == 1;
}

/* Whether image i of `t` lies within image i of its value, and no other. */
static bool keeps_images_apart(const draft *d, const pumice_tensor *t)
{
    const pumice_tensor *whole = &value_of(d, t)->whole;
    pumice_tensor image = *t;
    image.shape[0] = 1;
    return whole->rank > 0 && whole->shape[0] == t->shape[0] && whole->strides[0] == t->strides[0] &&
           t->offset + tensor_span(&image) <= t->strides[0] &&
           tensor_span(whole) <= t->shape[0] * t->strides[0];
}

static int64_t image_bytes(const node *n)
{
    int64_t bytes = (int64_t)tensor_bytes(&n->output);
    for (int i = 0; i < n->input_count; i++)
        bytes += is_weights(n, i) ? 0 : (int64_t)tensor_bytes(&n->inputs[i]);
    return bytes / n->output.shape[0];
}

/* Whether node `i` can and should join a section that starts at `first`. */
static bool joins(const draft *d, int first, int i)
{
    const node *n = &d->nodes[i];
    if (stream_settings_of(d->stream)->gpu != NULL || !n->op->images_are_independent ||
        node_has_side_effects(n) || n->output.rank < 3 || n->output.shape[0] < 2 ||
        n->output.shape[0] != d->nodes[first].output.shape[0] || !keeps_images_apart(d, &n->output) ||
        image_bytes(n) * n->output.shape[0] <= SLICE_BYTES)
        return false;
    for (int input = 0; input < n->input_count; input++) {
        const pumice_tensor *t = &n->inputs[input];
        if (is_weights(n, input)) {
            if (!t->constant ||
                (int64_t)tensor_bytes(t) > image_bytes(n) / 2) /* every slice reads them again */
                return false;
        } else if (t->id == 0
                       ? t->constant && t->strides[0] != 0 /* the plan would copy only the first slice */
                       : value_of(d, t)->producer >= first && !keeps_images_apart(d, t)) {
            return false;
        }
    }
    return true;
}

/* The images in each of equal slices, or 0 if no number will do. */
static int64_t slice_images(const draft *d, int first, int end)
{
    int64_t bytes = 1;
    for (int i = first; i < end; i++)
        bytes = max64(bytes, image_bytes(&d->nodes[i]));
    const int64_t images = largest_divisor(d->nodes[first].output.shape[0], max64(1, SLICE_BYTES / bytes));

    return images * bytes >= SMALLEST_SLICE_BYTES ? images : 0;
}

static void slice_tensor(const draft *d, pumice_plan *plan, int64_t images, pumice_tensor *t)
{
    t->shape[0] = images;
    if (t->strides[0] != 0 && (t->id == 0 || !value_of(d, t)->sliced))
        plan->advances[plan->advance_count++] =
            (advance){.tensor = t, .bytes = images * t->strides[0] * dtype_size(t->dtype)};
}

static void make_section(draft *d, pumice_plan *plan, int first, int end, int64_t images)
{
    section s = {first, end, plan->advance_count, 0, d->nodes[first].output.shape[0] / images};
    for (node *n = d->nodes + first; n < d->nodes + end; n++) {
        value *made = value_of(d, &n->output);
        made->sliced = made->port == NONE && made->last_read / NODE_MAX_INPUTS < end;
        if (made->sliced)
            made->whole.shape[0] = images;
        slice_tensor(d, plan, images, &n->output);
        for (int input = 0; input < n->input_count; input++)
            if (!is_weights(n, input))
                slice_tensor(d, plan, images, &n->inputs[input]);
    }
    s.end_advance = plan->advance_count;
    for (int i = first; i < end; i++)
        plan->steps[i].section = s;
}

pumice_status slice_batches(draft *d, pumice_plan *plan)
{
    TRY(array_alloc((size_t)d->node_count * (NODE_MAX_INPUTS + 1), sizeof *plan->advances, &plan->advances));
    for (int first = 0, end = 0; first < d->node_count; first = end) {
        while (end < d->node_count && joins(d, first, end))
            end++;
        const int64_t images = end - first > 1 ? slice_images(d, first, end) : 0;
        end += end == first;
        if (images > 0)
            make_section(d, plan, first, end, images);
        for (int i = first; i < end && images == 0; i++)
            plan->steps[i].section = (section){.first = i, .end = i + 1, .slices = 1};
    }
    return PUMICE_OK;
}
