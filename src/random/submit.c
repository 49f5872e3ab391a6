/* The operation as which a fill runs or is recorded. It learns its engine and its place only when it runs, so
 * a plan gets new values each time, and follows a reseed. */
#include "op/solver.h"
#include "parallel/array.h"
#include "random/generator.h"
#include "runtime/cpu/thread.h"

_Static_assert(sizeof(random_fill) <= NODE_ATTRIBUTE_BYTES, "a fill is a node's attributes");

/* Each of Sobol's coordinates gives one value. */
static pumice_status suit_to_sobol(const random_source *source, random_fill *f)
{
    fill_recipe *r = &f->recipe;
    if (r->kind == PERMUTATION)
        return fail(PUMICE_UNSUPPORTED, "%s: %s is not pseudo-random", f->name,
                    pumice_engine_name(source->engine));
    if (r->kind == BITS_8 || r->kind == BITS_16) {
        r->most = r->kind == BITS_8 ? 24 : 16;
        r->kind = TOP_BITS;
    } else if (r->kind >= NORMAL_32 && r->kind <= LOG_NORMAL_64) {
        r->kind += QUANTILE_32 - NORMAL_32;
    }
    r->middle = pumice_sobol_middle(source->engine);
    r->positions_per_group = 1;
    return PUMICE_OK;
}

static pumice_status check_end(const random_source *source, const random_fill *f, const pumice_offset *place,
                               uint64_t count)
{
    const bool is_short = pumice_sobol_middle(source->engine) != 0;
    const uint64_t per_point = source->ordering == PUMICE_NATIVE_ORDERING ? (uint64_t)source->dimensions : 1;
    const uint64_t most =
        is_short ? per_point << 32 : (STREAM_WORDS >> __builtin_ctz(place->words)) * place->values;
    if (place->offset > most || count > most - place->offset)
        return fail(PUMICE_INVALID,
                    "%s: %" PRIu64 " more after an offset of %" PRIu64 " pass the stream's end, at %s",
                    f->name, count, place->offset, is_short ? "2^32 points" : "2^61 words");
    return PUMICE_OK;
}

static pumice_status write_values(pumice_stream *stream, const random_fill *f)
{
    if (f->recipe.kind == POISSON_EACH)
        TRY(random_check_rates(stream, f));
    if (f->recipe.kind == PERMUTATION)
        return random_permute(stream, f);
    if (f->generator->source->ordering != PUMICE_NATIVE_ORDERING)
        return ordering_fill(stream, f);
    if (stream_settings_of(stream)->gpu != NULL)
        return random_fill_on_gpu(stream, f);
    random_fill_on_cpu(stream, f);
    return PUMICE_OK;
}

static pumice_status place_and_fill(pumice_stream *stream, random_fill *f)
{
    const random_source *source = f->generator->source;
    const kind_form form = form_of(f->recipe.kind);
    pumice_offset place = f->generator->place;
    uint64_t count = f->recipe.kind == PERMUTATION ? 1 : (uint64_t)f->n;
    f->recipe.retry_key = source->retry_key;
    f->recipe.positions_per_group = (uint64_t)form.words;
    if (source->ordering != PUMICE_NATIVE_ORDERING) {
        TRY(ordering_place(source, f, &place, &count));
    } else if (pumice_is_sobol(source->engine)) {
        TRY(suit_to_sobol(source, f));
        place.words = place.values = 1;
    } else {
        pumice_regroup(&place, (uint32_t)form.words, (uint32_t)form.values);
    }
    TRY(check_end(source, f, &place, count));
    f->offset = place.offset;
    TRY(write_values(stream, f));
    if (stream_settings_of(stream)->gpu == NULL || !gpu_is_rehearsing(stream))
        f->generator->place = (pumice_offset){place.offset + count, place.words, place.values};
    return PUMICE_OK;
}

static pumice_status run_fill(pumice_stream *stream, void *payload)
{
    random_fill *f = payload;
    turn_take(&f->generator->turn);
    const uint32_t mode = float_mode_set(FLOAT_MODE_USUAL);
    const pumice_status status = place_and_fill(stream, f);
    if (mode != FLOAT_MODE_USUAL)
        float_mode_set(mode);
    turn_release(&f->generator->turn);
    return status;
}

/* Its arguments change from run to run, which a vendor's graph would not see. */
static const char *prepare(const node *n, solution *s)
{
    (void)n;
    s->blocks = true;
    return NULL;
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)s, (void)packed, (void)workspace;
    random_fill f = *NODE_ATTRIBUTES(const random_fill, n);
    return run_fill(stream, &f);
}

static void describe(const node *n, char *text, size_t size)
{
    const random_fill *f = NODE_ATTRIBUTES(const random_fill, n);
    (void)snprintf(text, size, "%s of %" PRId64, f->name, f->n);
}

static const solver generator_solver = {.name = "generator", .prepare = prepare, .run = run};
static const solver *const solvers[] = {&generator_solver, NULL};
static const op_row random_op = {
    .name = "random", .opaque = true, .describe = describe, .solvers = solvers, .gpu_solvers = solvers};

pumice_status random_submit(pumice_stream *stream, random_fill *f)
{
    TRY(array_check(stream, f->name, "y", f->y, f->n, (size_t)type_bytes(f->recipe.type)));
    if (f->generator == NULL)
        return fail(PUMICE_INVALID, "%s: the generator is NULL", f->name);
    if (f->n == 0)
        return PUMICE_OK;
    if (stream_settings_of(stream)->recording == NULL)
        return stream_submit(stream, run_fill, f, sizeof *f);
    node n;
    node_init(&n, &random_op);
    *NODE_ATTRIBUTES(random_fill, &n) = *f;
    return op_submit(stream, &n, NULL);
}
