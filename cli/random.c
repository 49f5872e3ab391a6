/* pumice random: values as text, or as raw bytes for a test battery. */
#include "cli.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK = 1 << 16, USUAL_COUNT = 10 };

typedef enum distribution {
    BITS,
    UNIFORM,
    NORMAL,
    LOG_NORMAL,
    EXPONENTIAL,
    GAMMA,
    BERNOULLI,
    INTEGERS,
    POISSON
} distribution;

static const struct {
    const char *name, *usage;
    int least, most;
    double usual[2];
} distributions[] = {{"bits", "no parameter", 0, 0, {0}},
                     {"uniform", "[LOW HIGH]", 0, 2, {0, 1}},
                     {"normal", "[MEAN [DEVIATION]]", 0, 2, {0, 1}},
                     {"lognormal", "[MEAN [DEVIATION]]", 0, 2, {0, 1}},
                     {"exponential", "[SCALE]", 0, 1, {1}},
                     {"gamma", "SHAPE [SCALE]", 1, 2, {0, 1}},
                     {"bernoulli", "[P]", 0, 1, {0.5}},
                     {"integers", "LOW HIGH", 2, 2, {0}},
                     {"poisson", "RATE", 1, 1, {0}}};

typedef struct request {
    pumice_generator_state state;
    distribution what;
    double numbers[2];
    int64_t integers[2];
    pumice_dtype dtype; /* PUMICE_NO_DTYPE for integers */
    size_t bytes;
    uint64_t count; /* UINT64_MAX has no end */
} request;

static bool read_unsigned(const char *option, const char *text, uint64_t *number)
{
    if (text == NULL)
        return true;
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return (errno == 0 && isdigit((unsigned char)*text) && *end == '\0') ||
           !complain(STATUS_BAD_INPUT, "%s takes a whole number from 0 to 2^64 - 1, not \"%s\"", option,
                     text);
}

static const char *engine_name(int i)
{
    return pumice_engine_name((pumice_engine)i);
}

static const char *ordering_name(int i)
{
    return pumice_ordering_name((pumice_ordering)i);
}

static const char *distribution_name(int i)
{
    return i < COUNT_OF(distributions) ? distributions[i].name : NULL;
}

static const char *float_name(int i)
{
    return i < PUMICE_BF16 ? pumice_dtype_name((pumice_dtype)(PUMICE_F32 + i)) : NULL;
}

static const char *word_name(int i)
{
    return (const char *const[]){"u8", "u16", "u32", "u64", NULL}[i];
}

static const char *integer_name(int i)
{
    return (const char *const[]){"i8", "i16", "i32", "i64", NULL}[i];
}

/* Gives -1 after a complaint. */
static int read_name(const char *what, const char *text, const char *(*name_of)(int), int usual)
{
    char names[256] = "";
    for (int i = 0; text != NULL && name_of(i) != NULL; i++) {
        if (strcasecmp(text, name_of(i)) == 0)
            return i;
        (void)snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i > 0 ? ", " : "",
                       name_of(i));
    }
    if (text != NULL)
        complain(STATUS_BAD_INPUT, "the %s is \"%s\", and must be one of %s", what, text, names);
    return text != NULL ? -1 : usual;
}

static bool read_parameters(const options *given, request *r)
{
    const int count = given->word_count > 0 ? given->word_count - 1 : 0;
    if (count < distributions[r->what].least || count > distributions[r->what].most ||
        (r->what == UNIFORM && count == 1))
        return !complain(STATUS_BAD_INPUT, "%s takes %s", distributions[r->what].name,
                         distributions[r->what].usage);
    memcpy(r->numbers, distributions[r->what].usual, sizeof r->numbers);
    for (int i = 0; i < count; i++) {
        const char *text = given->words[1 + i];
        char *end = NULL;
        errno = 0;
        if (r->what == INTEGERS)
            r->integers[i] = strtoll(text, &end, 10);
        else
            r->numbers[i] = strtod(text, &end);
        if (errno != 0 || end == text || *end != '\0')
            return !complain(STATUS_BAD_INPUT, "%s takes %s, and \"%s\" is no %s",
                             distributions[r->what].name, distributions[r->what].usage, text,
                             r->what == INTEGERS ? "64-bit integer" : "number that a double holds");
    }
    return true;
}

static bool read_request(const options *given, request *r)
{
    const int what = read_name("distribution", given->word_count > 0 ? given->words[0] : NULL,
                               distribution_name, given->binary ? BITS : UNIFORM);
    const int engine = read_name("engine", given->engine, engine_name, PUMICE_PHILOX);
    const int ordering = read_name("ordering", given->ordering, ordering_name, PUMICE_NATIVE_ORDERING);
    if (what < 0 || engine < 0 || ordering < 0)
        return false;
    const bool is_float = what >= UNIFORM && what <= GAMMA;
    const int type = read_name("type", given->type,
                               is_float       ? float_name
                               : what == BITS ? word_name
                                              : integer_name,
                               is_float       ? 1
                               : what == BITS ? 2
                                              : 3);
    if (type < 0)
        return false;
    *r = (request){
        .state = {.engine = engine, .ordering = ordering, .dimensions = (int32_t)given->dimensions},
        .what = what,
        .dtype = is_float ? PUMICE_F32 + type : PUMICE_NO_DTYPE,
        .count = given->binary ? UINT64_MAX
                               : USUAL_COUNT * (uint64_t)(given->dimensions > 0 ? given->dimensions : 1)};
    r->bytes = is_float ? pumice_dtype_size(r->dtype) : (size_t)1 << type;
    if (!read_parameters(given, r) || !read_unsigned("--seed", given->seed, &r->state.seed) ||
        !read_unsigned("--subsequence", given->subsequence, &r->state.subsequence) ||
        !read_unsigned("--offset", given->offset, &r->state.offset) ||
        !read_unsigned("--count", given->count, &r->count))
        return false;
    if (what == INTEGERS && r->bytes < 8 && r->integers[1] >= INT64_C(1) << (8 * r->bytes - 1))
        return !complain(STATUS_BAD_INPUT, "%" PRId64 " does not fit in %s", r->integers[1], given->type);
    return true;
}

static pumice_status fill(pumice_stream *s, pumice_generator *g, const request *r, int64_t n, void *y)
{
    const double *p = r->numbers;
    switch (r->what) {
    case BITS:
        return pumice_random_bits(s, g, n, r->bytes, y);
    case UNIFORM:
        return pumice_random_uniform(
            s, g, n, r->dtype, p[0], p[1],
            r->state.ordering == PUMICE_NATIVE_ORDERING ? PUMICE_CLOSED_OPEN : PUMICE_OPEN_CLOSED, y);
    case NORMAL:
        return pumice_random_normal(s, g, n, r->dtype, p[0], p[1], y);
    case LOG_NORMAL:
        return pumice_random_log_normal(s, g, n, r->dtype, p[0], p[1], y);
    case EXPONENTIAL:
        return pumice_random_exponential(s, g, n, r->dtype, p[0], y);
    case GAMMA:
        return pumice_random_gamma(s, g, n, r->dtype, p[0], p[1], y);
    case BERNOULLI:
        return pumice_random_bernoulli(s, g, n, r->bytes, p[0], y);
    case INTEGERS:
        return pumice_random_integers(s, g, n, r->bytes, r->integers[0], r->integers[1], y);
    default:
        return pumice_random_poisson(s, g, n, r->bytes, p[0], y);
    }
}

/* With digits enough to give its bits back. */
static void print_value(const request *r, const char *element)
{
    uint64_t bits = 0;
    memcpy(&bits, element, r->bytes);
    const int unused = 64 - 8 * (int)r->bytes;
    if (r->dtype == PUMICE_F64)
        printf("%.17g", *(const double *)element);
    else if (r->dtype != PUMICE_NO_DTYPE)
        printf("%.9g", r->dtype == PUMICE_F32   ? *(const float *)element
                       : r->dtype == PUMICE_F16 ? pumice_f16_to_f32((uint16_t)bits)
                                                : pumice_bf16_to_f32((uint16_t)bits));
    else if (r->what == BITS)
        printf("%" PRIu64, bits);
    else
        printf("%" PRId64, (int64_t)(bits << unused) >> unused);
}

/* A vendor's Sobol points depend on where calls end, so they take one. */
static int write_values(pumice_stream *stream, pumice_generator *generator, const request *r, bool binary)
{
    const bool in_one_call = r->state.ordering != PUMICE_NATIVE_ORDERING && r->state.dimensions > 1;
    if (in_one_call && r->count > UINT64_C(1) << 32)
        return complain(STATUS_BAD_INPUT,
                        "a vendor's ordering of several dimensions needs a --count up to 2^32");
    const uint64_t chunk = in_one_call ? r->count : CHUNK;
    const uint64_t per_line = r->state.dimensions > 1 && !in_one_call ? (uint64_t)r->state.dimensions : 1;
    void *values = NULL;
    pumice_status status = pumice_alloc_pinned(stream, chunk * r->bytes, &values);
    for (uint64_t done = 0; status == PUMICE_OK && (done == 0 || done < r->count) && !ferror(stdout);
         done += chunk + (chunk == 0)) {
        const uint64_t n = r->count - done < chunk ? r->count - done : chunk;
        status = fill(stream, generator, r, (int64_t)n, values);
        status = status == PUMICE_OK ? pumice_stream_wait(stream) : status;
        if (status == PUMICE_OK && binary)
            (void)fwrite(values, r->bytes, n, stdout);
        for (uint64_t i = 0; status == PUMICE_OK && !binary && i < n; i++) {
            print_value(r, (const char *)values + i * r->bytes);
            putchar((done + i + 1) % per_line == 0 || done + i + 1 == r->count ? '\n' : ' ');
        }
    }
    const int result = status == PUMICE_OK ? STATUS_RIGHT
                                           : complain(status == PUMICE_INVALID || status == PUMICE_UNSUPPORTED
                                                          ? STATUS_BAD_INPUT
                                                          : STATUS_FAILED,
                                                      "%s", pumice_last_error());
    pumice_free(stream, values);
    return result;
}

int command_random(const options *given)
{
    request r;
    pumice_stream *stream;
    pumice_generator *generator;
    if (given->json)
        return complain(STATUS_BAD_INPUT, "random writes numbers or bytes, and has no --json");
    if (!read_request(given, &r))
        return STATUS_BAD_INPUT;
    if (pumice_generator_create(&r.state, &generator) != PUMICE_OK)
        return complain(STATUS_BAD_INPUT, "%s", pumice_last_error());
    const bool opened = open_stream(given, &stream);
    const int status = opened ? write_values(stream, generator, &r, given->binary) : STATUS_BAD_INPUT;
    pumice_generator_destroy(generator);
    if (opened)
        pumice_stream_destroy(stream);
    return status;
}
