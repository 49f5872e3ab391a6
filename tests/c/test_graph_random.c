/* Random graphs give the results of running their nodes one by one. Each call is made twice: recorded on one
 * stream, and run at once on another, with a twin of every tensor that has storage. */
#include "../support/harness.h"

#include <math.h>
#include <string.h>

enum { GRAPHS = 1500, GPU_GRAPHS = 8, MAX_CALLS = 30, MAX_TWINS = 400, MOST_ELEMENTS = 2000 };

typedef struct twin {
    pumice_tensor recorded, eager;
} twin;

typedef struct builder {
    rng r;
    pumice_stream *recording, *eager;
    pumice_dtype dtype;
    bool stateful; /* it has tensors with storage that calls write */
    int live_count, stored_count, input_count, output_count;
    twin live[MAX_TWINS];   /* what later calls may read */
    twin stored[MAX_TWINS]; /* the tensors with storage, whole */
    twin results[MAX_TWINS];
    const void *inputs[MAX_TWINS];
    void *outputs[MAX_TWINS];
} builder;

static int pick(builder *b, int count)
{
    return (int)random_between(&b->r, 0, count - 1);
}

/* Two tensors with the same layout and values. */
static twin fresh_pair(builder *b, int rank, const int64_t *shape, double scale)
{
    const tensor_form form = (tensor_form)pick(b, 3);
    rng again = b->r;
    const twin t = {test_input(&b->r, b->dtype, rank, shape, form),
                    test_input(&again, b->dtype, rank, shape, form)};
    for (int64_t i = 0; i < tensor_count(&t.eager); i++) {
        test_set(&t.eager, i, test_get(&t.eager, i) * scale);
        test_set(&t.recorded, i, test_get(&t.eager, i));
    }
    return t;
}

/* A constant, a graph input or storage. */
static twin fresh(builder *b, int rank, const int64_t *shape, double scale)
{
    twin t = fresh_pair(b, rank, shape, scale);
    const int kind = pick(b, b->stateful ? 12 : 5);
    if (kind < 2) {
        t.recorded.constant = true;
    } else if (kind < 4) {
        b->inputs[b->input_count++] = t.recorded.data;
        assert_ok(pumice_graph_input(b->recording, &t.recorded));
    } else {
        b->stored[b->stored_count++] = t;
    }
    return t;
}

/* Mostly the latest, which makes chains that fuse. */
static twin pick_live(builder *b)
{
    return b
        ->live[random_chance(&b->r, b->stateful ? 0.3 : 0.7) ? b->live_count - 1 : pick(b, b->live_count)];
}

/* A live tensor of the shape, or a new one that broadcasts to it. */
static twin operand_like(builder *b, const pumice_tensor *like)
{
    for (int tries = 0; tries < 6; tries++) {
        const twin t = b->live[pick(b, b->live_count)];
        if (tensor_same_shape(&t.eager, like))
            return t;
    }
    int64_t shape[PUMICE_MAX_RANK];
    const int dropped = pick(b, 2) * pick(b, like->rank);
    for (int axis = 0; axis < like->rank; axis++)
        shape[axis] = random_chance(&b->r, 0.4) ? 1 : like->shape[axis];
    return fresh(b, like->rank - dropped, shape + dropped, 1);
}

static void add_view(builder *b)
{
    twin t = pick_live(b);
    const int rank = t.eager.rank;
    const int axis = pick(b, rank);
    const int64_t extent = t.eager.shape[axis];
    const int kind = pick(b, 5);
    int32_t order[PUMICE_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) {
        const int other = pick(b, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    const int64_t start = pick(b, (int)extent);
    const int64_t step = 1 + pick(b, 2);
    const int64_t count = 1 + pick(b, (int)ceil_div(extent - start, step));
    int64_t shape[PUMICE_MAX_RANK];
    memcpy(shape, t.eager.shape, sizeof shape);
    int new_rank = rank;
    if (kind == 2 && axis + 1 < rank) { /* join two axes */
        shape[axis + 1] *= extent;
        memmove(&shape[axis], &shape[axis + 1], (size_t)(--new_rank - axis) * sizeof *shape);
    } else if (kind == 3 && rank < 5) { /* split one */
        memmove(&shape[axis + 1], &shape[axis], (size_t)(new_rank++ - axis) * sizeof *shape);
        shape[axis] = extent % 2 == 0 ? 2 : extent % 3 == 0 ? 3 : 1;
        shape[axis + 1] /= shape[axis];
    } else if (kind == 4 && extent == 1 && tensor_count(&t.eager) < MOST_ELEMENTS) {
        shape[axis] = 3;
    }
    for (int side = 0; side < 2; side++) {
        pumice_tensor *x = side == 0 ? &t.recorded : &t.eager;
        const pumice_status status = kind == 0   ? pumice_tensor_permute(x, order, x)
                                     : kind == 1 ? pumice_tensor_slice(x, axis, start, count, step, x)
                                     : kind == 4 ? pumice_tensor_expand(x, new_rank, shape, x)
                                                 : pumice_tensor_reshape(x, new_rank, shape, x);
        if (side == 0 && status == PUMICE_UNSUPPORTED)
            return;
        assert_ok(status);
    }
    b->live[b->live_count++] = t;
}

typedef enum call_kind { POINTWISE, COPY, MATMUL, CONV, POOL, REDUCE, SOFTMAX, CONCAT } call_kind;

typedef struct call {
    call_kind kind;
    int32_t axis;
    int count;
    const char *expression;
    twin tensors[3];
} call;

static pumice_status make_call(pumice_stream *stream, const call *c, bool recorded, pumice_tensor *y)
{
    pumice_tensor x[3];
    for (int i = 0; i < 3; i++)
        x[i] = recorded ? c->tensors[i].recorded : c->tensors[i].eager;
    const pumice_tensor *bias = c->count > 2 ? &x[2] : NULL;
    const int64_t pad = c->kind == CONV ? x[1].shape[2] / 2 : 0;
    switch (c->kind) {
    case POINTWISE:
        return pumice_pointwise(stream, c->expression, c->count, x, y);
    case COPY:
        return pumice_copy(stream, x, y);
    case MATMUL:
        return pumice_matmul(stream, x, &x[1], bias, NULL, y);
    case CONV:
        return pumice_conv(stream, x, &x[1], bias,
                           &(pumice_conv_options){.pad_before = {pad, pad}, .pad_after = {pad, pad}}, y);
    case POOL:
        return pumice_adaptive_pool(stream, x, PUMICE_POOL_AVERAGE, (int64_t[]){2, 3}, y);
    case REDUCE:
        return pumice_reduce(stream, x, PUMICE_REDUCE_MEAN, 1, &c->axis, y);
    case SOFTMAX:
        return pumice_softmax(stream, x, c->axis, y);
    default:
        return pumice_concat(stream, 2, (pumice_tensor[]){x[0], x[0]}, c->axis, y);
    }
}

static void choose_weights(builder *b, call *c)
{
    const pumice_tensor *x = &c->tensors[0].eager;
    const int64_t in = x->shape[c->kind == CONV ? 1 : x->rank - 1];
    const int64_t out = random_chance(&b->r, 0.6) ? min64(in, 8) : 1 + pick(b, 6);
    const int64_t window = c->kind == CONV ? 1 + 2 * pick(b, 2) : 1;
    const int64_t filter[] = {out, in, window, window};
    const double scale = 1 / sqrt((double)(in * window * window));
    c->tensors[1] = c->kind == CONV ? fresh(b, x->rank, filter, scale) : fresh(b, SHAPE(in, out), scale);
    c->count = 2 + pick(b, 2);
    if (c->count == 3)
        c->tensors[2] = fresh(b, 1, &out, 1);
}

static call choose_call(builder *b)
{
    static const char *const expressions[3][3] = {{"relu(a)", "tanh(a)", "0.5 * a - 1"},
                                                  {"a + b", "tanh(a) * b", "max(b, a)"},
                                                  {"a * b + c", "tanh(c - a * b)", "c - b"}};
    call c = {.kind = (call_kind)(pick(b, 2) * pick(b, CONCAT + 1)), .count = 1, .tensors = {pick_live(b)}};
    const pumice_tensor *x = &c.tensors[0].eager;
    const bool image = (x->rank == 3 || x->rank == 4) && b->dtype == PUMICE_F32;
    c.axis = pick(b, x->rank);
    if (((c.kind == CONV || c.kind == POOL) && !image) || (c.kind == MATMUL && x->rank < 2) ||
        tensor_count(x) > MOST_ELEMENTS)
        c.kind = REDUCE;
    if (c.kind == CONV || c.kind == MATMUL)
        choose_weights(b, &c);
    if (c.kind == POINTWISE) {
        c.count = 1 + pick(b, 3);
        c.expression = expressions[c.count - 1][pick(b, 3)];
        for (int i = 1; i < c.count; i++)
            c.tensors[i] = operand_like(b, x);
    }
    return c;
}

/* Writes to storage, which is often something that the call or an earlier one reads. */
static void add_write(builder *b, const call *c)
{
    const pumice_tensor *like = &c->tensors[0].eager;
    twin y = {0};
    for (int i = 0; i < b->live_count; i++) {
        const pumice_tensor *t = &b->live[i].recorded;
        if (t->id == 0 && !t->constant && tensor_same_shape(t, like) && random_chance(&b->r, 0.8))
            y = b->live[i];
    }
    if (y.eager.data == NULL)
        y = b->stored[b->stored_count++] = fresh_pair(b, like->rank, like->shape, 1);
    if (make_call(b->recording, c, true, &y.recorded) != PUMICE_OK)
        return; /* a wrong shape, or overlap */
    assert_ok(make_call(b->eager, c, false, &y.eager));
    b->live[b->live_count++] = y;
}

static void add_call(builder *b)
{
    const call c = choose_call(b);
    if (b->stateful && random_chance(&b->r, 0.3)) {
        add_write(b, &c);
        return;
    }
    twin y = {0};
    assert_ok(make_call(b->recording, &c, true, &y.recorded));
    y.eager = test_output(&b->r, b->dtype, y.recorded.rank, y.recorded.shape, FORM_DENSE);
    assert_ok(make_call(b->eager, &c, false, &y.eager));
    b->live[b->live_count++] = y;
}

static void add_output(builder *b)
{
    twin t = pick_live(b);
    const pumice_tensor y =
        test_output(&b->r, b->dtype, t.eager.rank, t.eager.shape, (tensor_form)pick(b, 3));
    assert_ok(pumice_graph_output(b->recording, &t.recorded, y.strides));
    b->outputs[b->output_count] = y.data;
    b->results[b->output_count++] = (twin){y, t.eager};
}

static void expect_twins_agree(const twin *twins, int count, double tolerance, int seed)
{
    for (const twin *t = twins; t < twins + count; t++)
        for (int64_t i = 0; i < tensor_count(&t->eager); i++)
            if (!(fabs(test_get(&t->recorded, i) - test_get(&t->eager, i)) <=
                  tolerance * (1 + fabs(test_get(&t->eager, i)))))
                fail_msg("graph %d: element %d is %g, but %g one by one", seed, (int)i,
                         test_get(&t->recorded, i), test_get(&t->eager, i));
}

static void check_graph(int seed)
{
    static builder b;
    b = (builder){.r = {(uint64_t)seed}, .recording = test_stream(2), .eager = test_stream(1)};
    b.dtype = seed % 8 == 0 ? PUMICE_F64 : PUMICE_F32;
    b.stateful = seed % 2 == 1;
    assert_ok(pumice_graph_begin(b.recording));
    int64_t shape[4];
    for (int axis = 0; axis < 4; axis++)
        shape[axis] = 1 + pick(&b, 6);
    b.live[b.live_count++] = fresh(&b, 2 + pick(&b, 3), shape, 1);
    for (int calls = 1 + pick(&b, MAX_CALLS); calls > 0; calls--) {
        (random_chance(&b.r, b.stateful ? 0.15 : 0.3) ? add_view : add_call)(&b);
        if (calls == 1 || random_chance(&b.r, 0.1))
            add_output(&b);
    }

    pumice_graph *graph = NULL;
    pumice_plan *plan = NULL;
    assert_ok(pumice_graph_end(b.recording, &graph));
    assert_ok(pumice_plan_create(b.recording, graph, &plan));
    assert_ok(pumice_plan_run(b.recording, plan, b.inputs, b.outputs));
    const double tolerance = b.dtype == PUMICE_F64 ? 1e-12 : 1e-4;
    expect_twins_agree(b.results, b.output_count, tolerance, seed);
    expect_twins_agree(b.stored, b.stored_count, tolerance, seed);
    if (!b.stateful) {
        double error = 1;
        assert_ok(pumice_graph_verify(b.eager, graph, b.inputs, (const void *const *)b.outputs, 0, &error));
        if (!(error <= tolerance))
            fail_msg("graph %d: the error against the reference is %g", seed, error);
    }
    pumice_plan_destroy(plan);
    pumice_graph_destroy(graph);
    test_release();
}

static void plans_match_running_one_by_one(void **state)
{
    (void)state;
    for (int seed = 1; seed <= (test_gpu() != NULL ? GPU_GRAPHS : GRAPHS); seed++)
        check_graph(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(plans_match_running_one_by_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
