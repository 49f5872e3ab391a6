/* The calls that fill: their parameters' rules, and their recipes. */
#include "parallel/array.h"
#include "parallel/launch.h"
#include "random/generator.h"

#include <float.h>

_Static_assert((int)AS_F32 == PUMICE_F32 && (int)AS_F64 == PUMICE_F64 && (int)AS_F16 == PUMICE_F16 &&
                   (int)AS_BF16 == PUMICE_BF16,
               "a dtype is a type");

/* Set field by field, since compilers clear so large a struct slowly. */
ALWAYS_INLINE void begin(const char *name, pumice_generator *generator, int64_t n, void *y, random_fill *f)
{
    f->name = name;
    f->generator = generator;
    f->n = n;
    f->y = y;
    fill_recipe *r = &f->recipe;
    r->first = r->second = r->lowest = r->highest = r->lift = 0;
    r->low = r->most = r->middle = 0;
    r->table = NULL;
}

static pumice_status set_integer_type(size_t bytes, int kind, random_fill *f)
{
    if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)
        return fail(PUMICE_INVALID, "%s: an element has %zu bytes, and must have 1, 2, 4 or 8", f->name,
                    bytes);
    f->recipe.type = AS_8_BITS + __builtin_ctz((unsigned)bytes);
    f->recipe.kind = kind;
    return PUMICE_OK;
}

static pumice_status set_float_type(pumice_dtype dtype, int kind, random_fill *f)
{
    if (dtype < PUMICE_F32 || dtype > PUMICE_BF16)
        return fail(PUMICE_INVALID, "%s: the type is %d, which is no pumice_dtype", f->name, (int)dtype);
    f->recipe.type = (int32_t)dtype;
    f->recipe.kind = kind + (dtype == PUMICE_F64 && kind != GAMMA);
    return PUMICE_OK;
}

static pumice_status check_range(const random_fill *f, const char *what, double value, double least,
                                 double most)
{
    if (!(value >= least && value <= most))
        return fail(PUMICE_INVALID, "%s: %s is %.17g, and must be from %g to %g", f->name, what, value, least,
                    most);
    return PUMICE_OK;
}

static pumice_status check_finite(const random_fill *f, const char *what, double value, bool may_be_negative)
{
    const double most = f->recipe.type == AS_F64 ? DBL_MAX : FLT_MAX;
    return check_range(f, what, value, may_be_negative ? -most : 0, most);
}

static pumice_status check_fit(const random_fill *f, int64_t low, int64_t high)
{
    const int bits = 8 * type_bytes(f->recipe.type);
    if (bits < 64 &&
        (low < 0 ? low < -(INT64_C(1) << (bits - 1)) || high >= INT64_C(1) << (bits - 1) : high >> bits != 0))
        return fail(PUMICE_INVALID, "%s: values from %" PRId64 " to %" PRId64 " do not fit in %d bits",
                    f->name, low, high, bits);
    return PUMICE_OK;
}

pumice_status pumice_random_bits(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                 size_t element_bytes, void *y)
{
    random_fill f;
    begin("random_bits", generator, n, y, &f);
    TRY(set_integer_type(element_bytes, BITS_8, &f));
    f.recipe.kind += f.recipe.type - AS_8_BITS;
    return random_submit(stream, &f);
}

static double nearest_of_type(int type, double x)
{
    return type == AS_F64   ? x
           : type == AS_F32 ? (float)x
           : type == AS_F16 ? pumice_f16_to_f32(pumice_f32_to_f16((float)x))
                            : pumice_bf16_to_f32(pumice_f32_to_bf16((float)x));
}

/* The type's first value from an end of the range, going up if `inward` is 1 and down if it is -1. */
static double first_within(int type, double end, bool is_open, int inward)
{
    const double nearest = nearest_of_type(type, end);
    if ((nearest - end) * inward > 0 || (nearest == end && !is_open))
        return nearest;
    if (type == AS_F64 || type == AS_F32)
        return type == AS_F64 ? pumice_next_f64(nearest, inward) : pumice_next_f32((float)nearest, inward);
    const float signed_start = nearest == 0 ? copysignf(0, (float)inward) : (float)nearest;
    const int step = !signbit(signed_start) == (inward > 0) ? 1 : -1;
    return type == AS_F16 ? pumice_f16_to_f32(pumice_f32_to_f16(signed_start) + step)
                          : pumice_bf16_to_f32(pumice_f32_to_bf16(signed_start) + step);
}

pumice_status pumice_random_uniform(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                    pumice_dtype dtype, double low, double high, pumice_ends ends, void *y)
{
    random_fill f;
    fill_recipe *r = &f.recipe;
    begin("random_uniform", generator, n, y, &f);
    TRY(set_float_type(dtype, UNIFORM_32, &f));
    if ((unsigned)ends > PUMICE_OPEN_OPEN)
        return fail(PUMICE_INVALID, "random_uniform: ends is %d, which is no pumice_ends", (int)ends);
    const double most = dtype == PUMICE_F64   ? DBL_MAX
                        : dtype == PUMICE_F32 ? FLT_MAX
                        : dtype == PUMICE_F16 ? 65504
                                              : 0x1.fep127;
    TRY(check_range(&f, "low", low, -most, most));
    TRY(check_range(&f, "high", high, -most, most));
    r->first = low;
    r->second = dtype == PUMICE_F64 ? high - low : (float)high - (float)low;
    r->lowest = first_within(r->type, low, ends != PUMICE_CLOSED_OPEN, 1);
    r->highest = first_within(r->type, high, ends != PUMICE_OPEN_CLOSED, -1);
    r->lift = pumice_lift(ends);
    if (r->lowest > r->highest)
        return fail(PUMICE_INVALID, "random_uniform: no %s lies between low, %.17g, and high, %.17g",
                    pumice_dtype_name(dtype), low, high);
    TRY(check_finite(&f, "high - low", r->second, false));
    return random_submit(stream, &f);
}

static pumice_status normal(pumice_stream *stream, pumice_dtype dtype, int kind, double mean,
                            double deviation, random_fill *f)
{
    TRY(set_float_type(dtype, kind, f));
    TRY(check_finite(f, "the mean", mean, true));
    TRY(check_finite(f, "the deviation", deviation, false));
    f->recipe.first = mean;
    f->recipe.second = deviation;
    return random_submit(stream, f);
}

pumice_status pumice_random_normal(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                   pumice_dtype dtype, double mean, double deviation, void *y)
{
    random_fill f;
    begin("random_normal", generator, n, y, &f);
    return normal(stream, dtype, NORMAL_32, mean, deviation, &f);
}

pumice_status pumice_random_log_normal(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                       pumice_dtype dtype, double mean, double deviation, void *y)
{
    random_fill f;
    begin("random_log_normal", generator, n, y, &f);
    return normal(stream, dtype, LOG_NORMAL_32, mean, deviation, &f);
}

static pumice_status scaled(pumice_stream *stream, pumice_dtype dtype, int kind, double scale, random_fill *f)
{
    TRY(set_float_type(dtype, kind, f));
    TRY(check_finite(f, "the scale", scale, false));
    f->recipe.second = scale;
    return random_submit(stream, f);
}

pumice_status pumice_random_exponential(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                        pumice_dtype dtype, double scale, void *y)
{
    random_fill f;
    begin("random_exponential", generator, n, y, &f);
    return scaled(stream, dtype, EXPONENTIAL_32, scale, &f);
}

pumice_status pumice_random_gamma(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                  pumice_dtype dtype, double shape, double scale, void *y)
{
    random_fill f;
    begin("random_gamma", generator, n, y, &f);
    TRY(check_range(&f, "the shape", shape, DBL_MIN, dtype == PUMICE_F64 ? DBL_MAX : FLT_MAX));
    f.recipe.first = shape;
    return scaled(stream, dtype, GAMMA, scale, &f);
}

pumice_status pumice_random_bernoulli(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                      size_t element_bytes, double p, void *y)
{
    random_fill f;
    begin("random_bernoulli", generator, n, y, &f);
    TRY(set_integer_type(element_bytes, BERNOULLI, &f));
    TRY(check_range(&f, "p", p, 0, 1));
    f.recipe.first = p;
    return random_submit(stream, &f);
}

pumice_status pumice_random_integers(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                     size_t element_bytes, int64_t low, int64_t high, void *y)
{
    random_fill f;
    begin("random_integers", generator, n, y, &f);
    if (low > high)
        return fail(PUMICE_INVALID, "random_integers: low, %" PRId64 ", is above high, %" PRId64, low, high);
    f.recipe.low = (uint64_t)low;
    f.recipe.most = (uint64_t)high - (uint64_t)low;
    TRY(set_integer_type(element_bytes, f.recipe.most < PUMICE_FEW_INTEGERS ? FEW_INTEGERS : MANY_INTEGERS,
                         &f));
    TRY(check_fit(&f, low, high));
    return random_submit(stream, &f);
}

static double most_rate(const random_fill *f)
{
    return f->recipe.type == AS_64_BITS ? PUMICE_MOST_RATE : 2e9;
}

static pumice_status set_poisson_type(size_t bytes, int kind, random_fill *f)
{
    if (bytes != 4 && bytes != 8)
        return fail(PUMICE_INVALID, "%s: an element has %zu bytes, and must have 4 or 8", f->name, bytes);
    return set_integer_type(bytes, kind, f);
}

pumice_status pumice_random_poisson(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                    size_t element_bytes, double rate, void *y)
{
    random_fill f;
    begin("random_poisson", generator, n, y, &f);
    TRY(set_poisson_type(element_bytes, rate > PUMICE_SMALL_RATE ? LARGE_POISSON : SMALL_POISSON, &f));
    TRY(check_range(&f, "the rate", rate, 0, most_rate(&f)));
    f.recipe.first = rate;
    return random_submit(stream, &f);
}

PUMICE_REDUCTION(first_bad_rate, int64_t, min, (i),
                 ((const void *, rates), (uint64_t, bytes), (double, most)), {
                     const double rate = bytes == 8 ? ((const double *)rates)[i] : ((const float *)rates)[i];
                     return rate >= 0 && rate <= most ? INT64_MAX : i;
                 });

pumice_status random_check_rates(pumice_stream *stream, const random_fill *f)
{
    const fill_recipe *r = &f->recipe;
    int64_t bad = INT64_MAX;
    TRY(KERNEL_REDUCE(stream, f->n > 50000 ? stream_settings_of(stream)->threads : 1, first_bad_rate, (f->n),
                      &bad, .rates = r->table, .bytes = r->most, .most = most_rate(f)));
    if (bad == INT64_MAX)
        return PUMICE_OK;
    double rate;
    char what[40];
    TRY(stream_copy(stream, (const char *)r->table + bad * r->most, r->most, &rate));
    (void)snprintf(what, sizeof what, "rate %" PRId64, bad);
    return check_range(f, what, rate_at(&rate, r->most, 0), 0, most_rate(f));
}

/* Checks an array that a fill reads. */
static pumice_status set_table(pumice_stream *stream, const char *what, const void *table, int64_t count,
                               size_t bytes, random_fill *f)
{
    TRY(array_check(stream, f->name, what, table, count, bytes));
    const size_t y_bytes = (size_t)max64(f->n, 0) * type_bytes(f->recipe.type);
    if (arrays_overlap(table, (size_t)count * bytes, f->y, y_bytes))
        return fail(PUMICE_INVALID, "%s: y and %s overlap", f->name, what);
    f->recipe.table = table;
    return PUMICE_OK;
}

pumice_status pumice_random_poisson_each(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                         size_t element_bytes, pumice_dtype rate_dtype, const void *rates,
                                         void *y)
{
    random_fill f;
    begin("random_poisson_each", generator, n, y, &f);
    TRY(set_poisson_type(element_bytes, POISSON_EACH, &f));
    if (rate_dtype != PUMICE_F32 && rate_dtype != PUMICE_F64)
        return fail(PUMICE_INVALID, "%s: the rates are %s, and must be f32 or f64", f.name,
                    pumice_dtype_name(rate_dtype));
    f.recipe.most = pumice_dtype_size(rate_dtype);
    TRY(set_table(stream, "rates", rates, n, f.recipe.most, &f));
    TRY(random_submit(stream, &f));
    const stream_settings *settings = stream_settings_of(stream);
    return settings->queued && settings->recording == NULL ? pumice_stream_wait(stream) : PUMICE_OK;
}

pumice_status pumice_random_discrete(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                     size_t element_bytes, int64_t count, const uint64_t *table, void *y)
{
    random_fill f;
    begin("random_discrete", generator, n, y, &f);
    TRY(set_integer_type(element_bytes, DISCRETE, &f));
    TRY(check_range(&f, "the count", (double)count, 1, 0x1p31));
    TRY(check_fit(&f, 0, count - 1));
    TRY(set_table(stream, "the table", table, count, sizeof *table, &f));
    f.recipe.most = (uint64_t)count;
    return random_submit(stream, &f);
}

pumice_status pumice_random_permutation(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                        size_t element_bytes, void *y)
{
    random_fill f;
    begin("random_permutation", generator, n, y, &f);
    TRY(set_integer_type(element_bytes, PERMUTATION, &f));
    TRY(check_fit(&f, 0, max64(n, 1) - 1));
    return random_submit(stream, &f);
}

pumice_status rates_list_kernels(gpu_batch *batch)
{
    const gpu_kernel kernel = kernel_for_gpu(&first_bad_rate_pumice_kernel);
    return gpu_batch_add(batch, 1, &kernel);
}
