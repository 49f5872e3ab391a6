/* The calls that sort. */
#include "parallel/algorithm/sort.h"
#include "runtime/stream.h"

static size_t spare_bytes(const algorithm_array *array)
{
    return whole_lines((size_t)array->count * array->element_bytes);
}

static size_t workspace_bytes(const algorithm *a, bool on_gpu)
{
    return spare_bytes(&a->arrays[0]) + spare_bytes(&a->arrays[1]) +
           (on_gpu ? sort_count_bytes_on_gpu : sort_count_bytes_on_cpu)(a->arrays[0].count);
}

static pumice_status run(pumice_stream *stream, int workers, const algorithm *a, void *workspace)
{
    static const uint64_t infinities[PUMICE_NUMBER_F64 + 1] = {
        [PUMICE_NUMBER_F32] = F32_INFINITY, [PUMICE_NUMBER_F64] = F64_INFINITY};
    const algorithm_array *keys = &a->arrays[0];
    const algorithm_array *values = &a->arrays[1];
    if (keys->count < 2)
        return PUMICE_OK;
    const bool is_unsigned = a->type == PUMICE_NUMBER_U32 || a->type == PUMICE_NUMBER_U64;
    char *spare_values = (char *)workspace + spare_bytes(keys);
    const sort_problem p = {.form = {.key_bytes = keys->element_bytes,
                                     .value_bytes = values->element_bytes,
                                     .sign = is_unsigned ? 0 : UINT64_C(1) << (8 * keys->element_bytes - 1),
                                     .infinity = infinities[a->type]},
                            .n = keys->count,
                            .keys = {keys->data, workspace},
                            .values = {values->data, values->data != NULL ? spare_values : NULL},
                            .counts = spare_values + spare_bytes(values)};
    if (stream_settings_of(stream)->gpu != NULL)
        return sort_on_gpu(stream, &p);
    sort_on_cpu(stream, workers, &p);
    return PUMICE_OK;
}

static pumice_status sort(pumice_stream *stream, int64_t n, pumice_number type, void *keys,
                          algorithm_array values)
{
    TRY(algorithm_check_type("sort", type));
    return algorithm_submit(stream,
                            &(algorithm){.name = "sort",
                                         .run = run,
                                         .workspace_bytes = workspace_bytes,
                                         .nanoseconds = 0.5, /* in one pass */
                                         .arrays = {{"keys", keys, n, number_bytes(type), true}, values},
                                         .type = type});
}

pumice_status pumice_sort_keys(pumice_stream *stream, int64_t n, pumice_number type, void *keys)
{
    return sort(stream, n, type, keys, (algorithm_array){0});
}

pumice_status pumice_sort_pairs(pumice_stream *stream, int64_t n, pumice_number type, void *keys,
                                size_t value_bytes, void *values)
{
    if (value_bytes != 4 && value_bytes != 8)
        return fail(PUMICE_INVALID, "sort: a value has %zu bytes, and must have 4 or 8", value_bytes);
    return sort(stream, n, type, keys, (algorithm_array){"values", values, n, value_bytes, true});
}
