/* The driver's gemm lines: alpha * A B + beta * C. */
#include "problem.h"

#include <stdio.h>

enum { BATCH, M, K, N, TRANSPOSE_A, TRANSPOSE_B, COLUMN_MAJOR, ALPHA, BETA };

static const flag flags[] = {
    [BATCH] = {'b', FLAG_BATCH, "batch_count", "1"},
    [M] = {'m', FLAG_COUNT, "a_h", "256"},
    [K] = {'k', FLAG_COUNT, "a_w", "256"},
    [N] = {'n', FLAG_COUNT, "b_w", "256"},
    [TRANSPOSE_A] = {'u', FLAG_COUNT, "transA", "0"},
    [TRANSPOSE_B] = {'v', FLAG_COUNT, "transB", "0"},
    [COLUMN_MAJOR] = {'C', FLAG_COUNT, "isColMajor", "0"},
    [ALPHA] = {'A', FLAG_NUMBER, "alpha", "1"},
    [BETA] = {'B', FLAG_NUMBER, "beta", "0"},
    {'F', FLAG_COUNT, "forw", "1"}, /* there is only one direction */
};

static bool add_matrix(const flag_value *values, int rows, int columns, bool transposed, problem *p)
{
    const bool by_columns = transposed != (values[COLUMN_MAJOR].count != 0);
    return problem_add_input(p, 3,
                             (int64_t[]){values[BATCH].count, values[rows].count, values[columns].count},
                             (int32_t[]){0, by_columns ? 2 : 1, by_columns ? 1 : 2});
}

static bool read_gemm(const flag_value *values, problem *p)
{
    p->directions = 1U << FORWARD;
    if (p->message[0] != '\0')
        return true;
    p->gemm.alpha = values[ALPHA].number;
    p->gemm.beta = values[BETA].number;
    p->terms = (double)values[K].count;
    p->output_order[1] = values[COLUMN_MAJOR].count != 0 ? 2 : 1;
    p->output_order[2] = 3 - p->output_order[1];
    return add_matrix(values, M, K, values[TRANSPOSE_A].count != 0, p) &&
           add_matrix(values, K, N, values[TRANSPOSE_B].count != 0, p) &&
           (p->gemm.beta == 0 || add_matrix(values, M, N, false, p));
}

static pumice_status call_gemm(pumice_stream *stream, const problem *p, pumice_tensor *y)
{
    char scaled[40] = "x";
    char added[40] = "";
    char expression[80];
    if (p->gemm.alpha != 1)
        snprintf(scaled, sizeof scaled, "x * (%.17g)", p->gemm.alpha);
    if (p->gemm.beta != 0)
        snprintf(added, sizeof added, " + a * (%.17g)", p->gemm.beta);
    snprintf(expression, sizeof expression, "%s%s", scaled, added);
    const pumice_epilogue epilogue = {expression, p->input_count - 2, &p->inputs[2]};
    return pumice_matmul(stream, &p->inputs[0], &p->inputs[1], NULL, &epilogue, y);
}

static void describe_gemm(const problem *p, json_object *object)
{
    json_add_counts(object, "a", 3, p->inputs[0].shape);
    json_add_counts(object, "b", 3, p->inputs[1].shape);
    json_add_counts(object, "a_strides", 3, p->inputs[0].strides);
    json_add_counts(object, "b_strides", 3, p->inputs[1].strides);
    json_add_number(object, "alpha", p->gemm.alpha);
    json_add_number(object, "beta", p->gemm.beta);
}

const operation gemm_operation = {flags, COUNT_OF(flags), read_gemm, call_gemm, describe_gemm};
