/* cuRAND's and rocRAND's streams: their seeding, which subsequence each value comes from, and their
 * conversions. They are for checking a port, so one portable kernel serves every device. */
#include "parallel/algorithm/element.h"
#include "parallel/launch.h"
#include "random/generator.h"
#include "runtime/cpu/parallel.h"
#include "runtime/stream.h"

/* Chunks of values go to the lanes in turn, and each lane is a subsequence. A kernel sees no pumice_ordering.
 */
PUMICE_STRUCT(vendor_plan, {
    int32_t engine, bytes;
    bool is_rocrand, is_raw, is_normal, is_exponential;
    uint64_t words, values, chunk_values, lanes;
    uint64_t seed, first_lane, offset, n, points;
    double first, second, lowest, highest;
    pumice_six start, lane_jump;
    const uint64_t *sobol;
    void *y;
});

/* The state so many lanes on. The name tells a GPU's compiler that these kernels need rng.h. */
PUMICE_FUNCTION(pumice_six, pumice_rng_lanes_on,
                (int engine, pumice_six jump, uint64_t lanes, pumice_six state), {
                    for (; lanes != 0; lanes >>= 1) {
                        if (lanes & 1)
                            state = pumice_jump(engine, jump, state);
                        jump = pumice_multiply(engine, jump, jump);
                    }
                    return state;
                });

PUMICE_FUNCTION(double, mrg_unit, (uint32_t result), { return result * 2.3283065498378288e-10; });

PUMICE_FUNCTION(float, unit_f32, (const vendor_plan *p, uint32_t word), {
    return p->engine == PUMICE_MRG32K3A ? (float)mrg_unit(word)
                                        : fmaf((float)word, 0x1p-32F, p->is_rocrand ? 0x1p-32F : 0x1p-33F);
});

PUMICE_FUNCTION(double, unit_of_53_bits, (const vendor_plan *p, uint64_t bits),
                { return fma((double)bits, 0x1p-53, p->is_rocrand ? 0x1p-53 : 0x1p-54); });

PUMICE_FUNCTION(uint64_t, overlapped, (const uint32_t *words),
                { return words[0] ^ (uint64_t)words[1] << 21; });

/* `unit` is a uniform or a standard normal. */
PUMICE_FUNCTION(uint64_t, finished, (const vendor_plan *p, double unit), {
    if (p->bytes == 8) {
        const double value = p->is_normal
                                 ? fma(unit, p->second, p->first)
                                 : pumice_stretch_f64(unit, p->first, p->second, p->lowest, p->highest);
        return pumice_f64_bits(p->is_exponential ? pumice_exp_f64(value) : value);
    }
    const float value = p->is_normal ? fmaf((float)unit, (float)p->second, (float)p->first)
                                     : pumice_stretch_f32((float)unit, (float)p->first, (float)p->second,
                                                          (float)p->lowest, (float)p->highest);
    return pumice_f32_bits(p->is_exponential ? pumice_exp_f32(value) : value);
});

/* For MRG32k3a the words are its results. */
PUMICE_FUNCTION(uint64_t, vendor_value, (const vendor_plan *p, const uint32_t *words, uint64_t which), {
    const bool is_mrg = p->engine == PUMICE_MRG32K3A;
    if (p->is_raw)
        return !is_mrg ? words[0]
                       : (uint64_t)fmin(p->is_rocrand ? (words[0] - 1) * 1.000000048661607
                                                      : words[0] * 1.000000048662,
                                        4294967295.0);
    if (!p->is_normal) {
        const uint64_t bits = p->is_rocrand ? words[0] | (uint64_t)(words[1] >> 11) << 32 : overlapped(words);
        return finished(p, p->bytes == 4 ? unit_f32(p, words[0])
                           : is_mrg      ? mrg_unit(words[0])
                                         : unit_of_53_bits(p, bits));
    }
    const uint64_t angle = is_mrg          ? (uint64_t)(mrg_unit(words[1]) * 0x1p62) << 2
                           : p->bytes == 4 ? (uint64_t)words[1] << 32
                                           : overlapped(words + 2) << 11;
    const double unit = p->bytes == 4 ? unit_f32(p, words[0])
                        : is_mrg      ? fmin(mrg_unit(words[0]), 1)
                                      : unit_of_53_bits(p, overlapped(words));
    double pair[2];
    pumice_normal_pair_f64(unit, angle, pair);
    return finished(p, which == 0 ? pair[0] : pair[1]);
});

/* Takes the words of a chunk's groups from `state`, which for Philox is not used. */
PUMICE_FUNCTION(void, write_chunk, (const vendor_plan *p, uint64_t chunk, pumice_six *state), {
    for (uint64_t done = 0; done < p->chunk_values; done += p->values) {
        const uint64_t position = (chunk / p->lanes * p->chunk_values + done) / p->values * p->words;
        uint32_t block[4] = {0};
        uint32_t words[4] = {0};
        if (p->engine == PUMICE_PHILOX)
            pumice_philox(p->seed, position / 4, p->first_lane + chunk % p->lanes, block);
        for (uint64_t k = 0; k < p->words; k++) {
            words[k] = p->engine == PUMICE_PHILOX
                           ? block[position % 4 + k]
                           : pumice_recurrence_step(
                                 p->engine == PUMICE_XORWOW ? PUMICE_XORWOW : PUMICE_MRG32K3A, state);
            words[k] = p->engine == PUMICE_MRG32K3A ? pumice_mrg32_result(state) : words[k];
        }
        for (uint64_t v = 0; v < p->values; v++) {
            const uint64_t element = chunk * p->chunk_values + done + v - p->offset;
            if (element < p->n)
                set_element(p->y, (int64_t)element, (size_t)p->bytes, vendor_value(p, words, v));
        }
    }
});

/* An index takes `run` of the first `count` chunks, and each one's later chunks in its lane, which are
 * `count` apart. For Philox, which needs no jumps, the first are all. */
PUMICE_KERNEL(vendor_lanes, (i), ((vendor_plan, p), (uint64_t, run), (uint64_t, count)), {
    pumice_six start = p.start;
    for (uint64_t k = (uint64_t)i * run; k < count && k < ((uint64_t)i + 1) * run; k++) {
        uint64_t chunk = p.offset / p.chunk_values + k;
        if (p.engine != PUMICE_PHILOX && (k % run == 0 || chunk % p.lanes == 0))
            start =
                pumice_recurrence_skip(p.engine, chunk / p.lanes * p.words,
                                       pumice_rng_lanes_on(p.engine, p.lane_jump, chunk % p.lanes, p.start));
        else if (p.engine != PUMICE_PHILOX)
            start = pumice_jump(p.engine, p.lane_jump, start);
        for (pumice_six state = start; chunk * p.chunk_values < p.offset + p.n; chunk += count)
            write_chunk(&p, chunk, &state);
    }
});

/* A call has each dimension's points together. */
PUMICE_KERNEL(vendor_sobol, (dimension, point), ((vendor_plan, p)), {
    const uint64_t x =
        pumice_sobol_coordinate(p.sobol + dimension * PUMICE_SOBOL_NUMBERS, p.offset + (uint64_t)point);
    const bool is_short = p.engine == PUMICE_SOBOL32 || p.bytes == 4;
    const uint64_t step = (uint64_t)1 << (is_short ? 32 : 11);
    const double unit = p.bytes == 4 ? unit_f32(&p, (uint32_t)(x >> 32))
                        : is_short   ? ((double)(x >> 32) + 1) * 0x1p-32
                                     : unit_of_53_bits(&p, x >> 11);
    const uint64_t middle = (x & (0 - step)) | (p.is_rocrand ? step - 1 : step / 2);
    const double z = (middle >> 63 ? 1 : -1) *
                     pumice_normal_bound(2 * pumice_fraction(middle >> 63 ? 0 - middle : middle));
    set_element(p.y, dimension * (int64_t)p.points + point, (size_t)p.bytes,
                p.is_raw ? x >> (64 - 8 * p.bytes) : finished(&p, p.is_normal ? z : unit));
});

static uint64_t lanes_of(const random_source *s)
{
    if (s->ordering == PUMICE_ROCRAND_ORDERING)
        return s->engine == PUMICE_PHILOX ? 1 : 131072;
    return s->engine == PUMICE_PHILOX ? 65536 : s->engine == PUMICE_XORWOW ? 4096 : 81920;
}

static uint32_t group_words_of(const random_source *s, kind_form form)
{
    return (uint32_t)(s->engine == PUMICE_MRG32K3A ? form.values : form.words);
}

static uint64_t chunk_values_of(const random_source *s, const pumice_offset *place)
{
    return s->engine == PUMICE_PHILOX && s->ordering == PUMICE_CURAND_ORDERING ? 4 : place->values;
}

static pumice_six seed_xorwow(bool is_rocrand, uint64_t seed)
{
    const uint32_t a = ((uint32_t)seed ^ (is_rocrand ? 0x2c7f967fU : 0xaad26b49U)) *
                       (is_rocrand ? 1228688033U : 1099087573U);
    const uint32_t b = ((uint32_t)(seed >> 32) ^ (is_rocrand ? 0xa03697cbU : 0xf7dcefddU)) *
                       (is_rocrand ? 2073658381U : 2591861531U);
    return (pumice_six){
        {123456789 + a, 362436069 ^ a, 521288629 + b, 88675123 ^ b, 5783321 + a, 6615241 + a + b}};
}

/* rocRAND's remainder, which for the first modulus does not always get below it. */
static uint64_t folded(uint64_t x, int half)
{
    const uint64_t modulus = pumice_mrg_modulus(PUMICE_MRG32K3A, half);
    for (int pass = 0; pass <= half; pass++)
        x = (x >> 32) * ((UINT64_C(1) << 32) - modulus) + (uint32_t)x;
    return x >= modulus ? x - modulus : x;
}

static pumice_six seed_mrg32k3a(bool is_rocrand, uint64_t given)
{
    const uint64_t seed = is_rocrand && given == 0 ? 12345 : given;
    pumice_six s;
    for (int k = 0; k < 6; k++) {
        const uint64_t factor = seed == 0    ? 1
                                : k % 2 == 0 ? (uint32_t)seed ^ 0x55555555U
                                             : seed >> 32 ^ 0xaaaaaaaaU;
        const uint64_t product = is_rocrand ? (uint32_t)folded((folded((factor >> 17) * seed, k / 3) << 17) +
                                                                   folded((factor & 0x1ffff) * seed, k / 3),
                                                               k / 3)
                                            : factor * 12345;
        s.w[k] = (uint32_t)(product % pumice_mrg_modulus(PUMICE_MRG32K3A, k / 3));
    }
    return s;
}

pumice_status ordering_start(random_source *s)
{
    const char *vendor = pumice_ordering_name(s->ordering);
    const bool is_rocrand = s->ordering == PUMICE_ROCRAND_ORDERING;
    if (s->engine == PUMICE_SOBOL32 || s->engine == PUMICE_SOBOL64)
        return PUMICE_OK;
    if (s->engine != PUMICE_PHILOX && s->engine != PUMICE_XORWOW && s->engine != PUMICE_MRG32K3A)
        return fail(PUMICE_UNSUPPORTED,
                    "generator: the %s ordering is for philox, xorwow, mrg32k3a, sobol32 and sobol64, not %s",
                    vendor, pumice_engine_name(s->engine));
    if (s->subsequence >> 46 != 0)
        return fail(PUMICE_INVALID, "generator: the subsequence is %" PRIu64 ", and the %s ordering has 2^46",
                    s->subsequence, vendor);
    if (s->engine == PUMICE_PHILOX)
        return PUMICE_OK;
    const pumice_six start = (s->engine == PUMICE_XORWOW ? seed_xorwow : seed_mrg32k3a)(is_rocrand, s->seed);
    if (s->engine == PUMICE_MRG32K3A && ((start.w[0] | start.w[1]) == 0 || (start.w[3] | start.w[4]) == 0))
        return fail(PUMICE_INVALID, "generator: %s makes the seed %" PRIu64 " a state of zeros", vendor,
                    s->seed);
    s->lane_jump = pumice_steps(s->engine, UINT64_C(1) << 63);
    for (int level = 63; level < (s->engine == PUMICE_XORWOW ? 67 : 76); level++) {
        s->lane_jump = pumice_multiply(s->engine, s->lane_jump, s->lane_jump);
    }
    s->start = pumice_rng_lanes_on(s->engine, s->lane_jump, s->subsequence * lanes_of(s), start);
    return PUMICE_OK;
}

static void finish_row(const random_source *s, pumice_offset *place)
{
    const uint64_t row = lanes_of(s) * chunk_values_of(s, place);
    place->offset = (place->offset + row - 1) / row * row;
}

static pumice_status check_kind(const random_source *s, const random_fill *f)
{
    const fill_recipe *r = &f->recipe;
    const bool is_uniform = r->kind == UNIFORM_32 || r->kind == UNIFORM_64;
    const bool is_known = r->kind == BITS_32 || (r->kind == BITS_64 && s->engine == PUMICE_SOBOL64) ||
                          (r->kind >= UNIFORM_32 && r->kind <= LOG_NORMAL_64 && type_bytes(r->type) >= 4);
    if (!is_known)
        return fail(PUMICE_UNSUPPORTED,
                    "%s: the %s ordering has only an engine's own words, and uniforms, normals and "
                    "log-normals in f32 and f64",
                    f->name, pumice_ordering_name(s->ordering));
    if (is_uniform && r->lift != pumice_lift(PUMICE_OPEN_CLOSED))
        return fail(PUMICE_UNSUPPORTED, "%s: the %s ordering has only the ends (low, high]", f->name,
                    pumice_ordering_name(s->ordering));
    return PUMICE_OK;
}

pumice_status ordering_place(const random_source *s, const random_fill *f, pumice_offset *place,
                             uint64_t *count)
{
    TRY(check_kind(s, f));
    if (pumice_is_sobol(s->engine)) {
        if (f->n % s->dimensions != 0)
            return fail(PUMICE_INVALID,
                        "%s: %" PRId64 " values are no whole number of points in %" PRId64
                        " dimensions, as the %s ordering needs",
                        f->name, f->n, s->dimensions, pumice_ordering_name(s->ordering));
        place->words = place->values = 1;
        *count = (uint64_t)(f->n / s->dimensions);
        return PUMICE_OK;
    }
    const kind_form form = form_of(f->recipe.kind);
    const uint32_t words = group_words_of(s, form);
    const bool changes =
        place->words != 0 && (place->words != words || place->values != (uint32_t)form.values);
    if (changes)
        finish_row(s, place);
    pumice_regroup(place, words, (uint32_t)form.values);
    if (changes)
        finish_row(s, place);
    return PUMICE_OK;
}

static pumice_status fill_sobol(pumice_stream *stream, int workers, random_source *s, vendor_plan *p)
{
    const bool uses_table = stream_settings_of(stream)->gpu != NULL && !gpu_is_rehearsing(stream);
    if (uses_table)
        TRY(random_table_begin_sobol(stream, s));
    p->sobol = uses_table ? s->device_table : s->sobol_numbers;
    p->points = p->n / (uint64_t)s->dimensions;
    const pumice_status status =
        KERNEL_FOR(stream, workers, vendor_sobol, (s->dimensions, p->points), .p = *p);
    return uses_table ? random_table_end(stream, s, status) : status;
}

pumice_status ordering_fill(pumice_stream *stream, const random_fill *f)
{
    random_source *s = f->generator->source;
    const fill_recipe *r = &f->recipe;
    const kind_form form = form_of(r->kind);
    vendor_plan p = {.engine = s->engine,
                     .bytes = type_bytes(r->type),
                     .is_rocrand = s->ordering == PUMICE_ROCRAND_ORDERING,
                     .is_raw = r->kind <= BITS_64,
                     .is_normal = r->kind >= NORMAL_32,
                     .is_exponential = r->kind >= LOG_NORMAL_32,
                     .words = group_words_of(s, form),
                     .values = (uint64_t)form.values,
                     .chunk_values = chunk_values_of(s, &(pumice_offset){.values = (uint32_t)form.values}),
                     .lanes = lanes_of(s),
                     .seed = s->seed,
                     .first_lane = s->subsequence * lanes_of(s),
                     .offset = f->offset,
                     .n = (uint64_t)f->n,
                     .first = r->first,
                     .second = r->second,
                     .lowest = r->lowest,
                     .highest = r->highest,
                     .start = s->start,
                     .lane_jump = s->lane_jump,
                     .y = f->y};
    const int workers = cpu_workers_for(stream_settings_of(stream)->threads, 1e-8 * (double)f->n);
    if (pumice_is_sobol(s->engine))
        return fill_sobol(stream, workers, s, &p);
    const uint64_t chunks = (p.offset + p.n - 1) / p.chunk_values - p.offset / p.chunk_values + 1;
    const uint64_t count = s->engine == PUMICE_PHILOX || chunks < p.lanes ? chunks : p.lanes;
    const uint64_t run = s->engine == PUMICE_PHILOX ? 1 : stream_settings_of(stream)->gpu != NULL ? 16 : 512;
    return KERNEL_FOR(stream, workers, vendor_lanes, ((count + run - 1) / run), .p = p, .run = run,
                      .count = count);
}

pumice_status ordering_list_kernels(gpu_batch *batch)
{
    const gpu_kernel all[] = {kernel_for_gpu(&vendor_lanes_pumice_kernel),
                              kernel_for_gpu(&vendor_sobol_pumice_kernel)};
    return gpu_batch_add(batch, COUNT_OF(all), all);
}
