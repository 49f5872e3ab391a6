/* What the tests of matmul and convolution share. */
#include "products.h"

#include "runtime/stream.h"

pumice_epilogue random_epilogue(rng *r, const pumice_tensor *y, int axis, tensor_form form,
                                pumice_tensor *operands)
{
    static const char *const expressions[] = {
        "relu(x)",
        "clamp(x * a + b, -1, 6)",
        "relu(x * a + b + c)",
        "c + x",
        "min(x + a, 2)",
        "x + a + b",
        "x * c",
        "relu(x) + c",
        "x - a * b",
        "silu(x + a) + c",
    };
    if (random_chance(r, 0.3))
        return (pumice_epilogue){0};
    int64_t per_column[PUMICE_MAX_RANK];
    for (int i = 0; i < y->rank; i++)
        per_column[i] = i == axis ? y->shape[i] : 1;
    for (int i = 0; i < 2; i++)
        operands[i] = test_input(r, random_chance(r, 0.5) ? y->dtype : PUMICE_F32, y->rank, per_column, form);
    operands[2] = test_input(r, y->dtype, y->rank, y->shape, form);
    /* A GPU compiles kernels for each of the last three, so there they are rare. */
    const int choices = COUNT_OF(expressions) - (test_gpu() != NULL && random_chance(r, 0.97) ? 3 : 0);
    return (pumice_epilogue){expressions[random_between(r, 0, choices - 1)], 3, operands};
}

bool begin_recording(pumice_stream *stream)
{
    if (stream_settings_of(stream)->recording != NULL)
        return false;
    assert_ok(pumice_graph_begin(stream));
    return true;
}

pumice_status run_recording(pumice_stream *stream, pumice_status recorded)
{
    pumice_graph *graph = NULL;
    pumice_plan *plan = NULL;
    assert_ok(pumice_graph_end(stream, &graph));
    pumice_status status = recorded == PUMICE_OK ? pumice_plan_create(stream, graph, &plan) : recorded;
    if (status == PUMICE_OK)
        status = pumice_plan_run(stream, plan, NULL, NULL);
    pumice_plan_destroy(plan);
    pumice_graph_destroy(graph);
    return status;
}
