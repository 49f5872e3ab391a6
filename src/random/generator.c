/* Generators and their states. */
#include "random/generator.h"

#include "parallel/array.h"
#include "runtime/device.h"

#include <stdlib.h>

const char *pumice_engine_name(pumice_engine engine)
{
    static const char *const names[] = {
        "philox", "threefry2x32", "threefry2x64", "threefry4x32",      "threefry4x64",
        "xorwow", "mrg32k3a",     "mrg31k3p",     "lfsr113",           "mt19937",
        "mtgp32", "sobol32",      "sobol64",      "scrambled_sobol32", "scrambled_sobol64"};
    return (unsigned)engine < COUNT_OF(names) ? names[engine] : NULL;
}

const char *pumice_ordering_name(pumice_ordering ordering)
{
    static const char *const names[] = {"native", "curand", "rocrand"};
    return (unsigned)ordering < COUNT_OF(names) ? names[ordering] : NULL;
}

static pumice_status check_state(const pumice_generator_state *s)
{
    if (pumice_engine_name(s->engine) == NULL)
        return fail(PUMICE_INVALID, "generator: the engine is %d, which is no pumice_engine", (int)s->engine);
    if (pumice_ordering_name(s->ordering) == NULL)
        return fail(PUMICE_INVALID, "generator: the ordering is %d, which is no pumice_ordering",
                    (int)s->ordering);
    const int most = pumice_is_sobol(s->engine) ? PUMICE_MOST_DIMENSIONS : 1;
    if (s->dimensions < 0 || s->dimensions > most)
        return fail(PUMICE_INVALID, "generator: dimensions is %d, and %s has at most %d", s->dimensions,
                    pumice_engine_name(s->engine), most);
    bool is_known = s->group_words == 0 && s->group_values == 0;
    for (int kind = 0; kind < FILL_KIND_COUNT; kind++)
        is_known |= s->group_words == form_of(kind).words && s->group_values == form_of(kind).values;
    if (!is_known)
        return fail(PUMICE_INVALID, "generator: no distribution has group_words %d and group_values %d",
                    s->group_words, s->group_values);
    if (s->offset > (s->group_words != 0 ? STREAM_WORDS / s->group_words * s->group_values : STREAM_WORDS))
        return fail(PUMICE_INVALID, "generator: the offset is %" PRIu64 ", and a stream has 2^61 words",
                    s->offset);
    return PUMICE_OK;
}

static void source_destroy(random_source *source)
{
    if (source == NULL)
        return;
    random_table_release(source);
    free(source->readers[0]);
    free(source->readers[1]);
    free(source->sobol_numbers);
    free(source->sobol.by_width[0]);
    free(source);
}

static pumice_status start_readers(random_source *source)
{
    for (int i = 0; i < COUNT_OF(source->readers); i++) {
        source->readers[i] = aligned_alloc(alignof(word_reader), sizeof(word_reader));
        if (source->readers[i] == NULL)
            return fail(PUMICE_OUT_OF_MEMORY, "generator: no memory for an engine's state");
        source->readers[i]->is_started = false;
    }
    if (!is_twister(source->engine))
        (*ISA_SELECT(recurrence_start))(source);
    return PUMICE_OK;
}

static pumice_status source_create(const pumice_generator_state *s, random_source **made)
{
    random_source *source = malloc(sizeof *source);
    if (source == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "generator: no memory for an engine");
    *source = (random_source){.engine = s->engine,
                              .ordering = s->ordering,
                              .dimensions = max64(s->dimensions, 1),
                              .seed = s->seed,
                              .subsequence = s->subsequence,
                              .key = pumice_counter_key(s->engine, s->seed, s->subsequence),
                              .retry_key = pumice_derive_key(s->seed, s->subsequence, PUMICE_FOR_RETRIES)};
    pumice_status status = s->ordering != PUMICE_NATIVE_ORDERING ? ordering_start(source) : PUMICE_OK;
    if (status == PUMICE_OK && pumice_is_sobol(s->engine))
        status = sobol_start(source);
    else if (status == PUMICE_OK && s->ordering == PUMICE_NATIVE_ORDERING && !pumice_has_counter(s->engine))
        status = start_readers(source);
    if (status == PUMICE_OK)
        *made = source;
    else
        source_destroy(source);
    return status;
}

static pumice_status take_state(pumice_generator *g, const pumice_generator_state *s)
{
    random_source *old = g->source;
    if (old == NULL || old->engine != s->engine || old->ordering != s->ordering ||
        old->dimensions != max64(s->dimensions, 1) || old->seed != s->seed ||
        old->subsequence != s->subsequence) {
        TRY(source_create(s, &g->source));
        source_destroy(old);
    }
    g->place = (pumice_offset){s->offset, s->group_words, s->group_values};
    return PUMICE_OK;
}

pumice_status pumice_generator_create(const pumice_generator_state *state, pumice_generator **generator)
{
    const pumice_generator_state given = state != NULL ? *state : (pumice_generator_state){0};
    if (generator == NULL)
        return fail(PUMICE_INVALID, "generator_create: the output is NULL");
    TRY(check_state(&given));
    TRY(runtime_start());
    pumice_generator *g = aligned_alloc(alignof(pumice_generator), sizeof *g);
    if (g == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "generator_create: no memory for a generator");
    *g = (pumice_generator){.poisson.rate = -1};
    const pumice_status status = take_state(g, &given);
    if (status == PUMICE_OK)
        *generator = g;
    else
        free(g);
    return status;
}

void pumice_generator_destroy(pumice_generator *generator)
{
    if (generator != NULL)
        source_destroy(generator->source);
    free(generator);
}

/* Takes the generator's turn once the stream's earlier fills have had theirs. A GPU's have when they return.
 */
static pumice_status take_turn(const char *call, pumice_stream *stream, pumice_generator *g,
                               const void *other)
{
    TRY(stream_check_immediate(call, stream));
    if (g == NULL || other == NULL)
        return fail(PUMICE_INVALID, "%s: the %s is NULL", call, g == NULL ? "generator" : "last argument");
    if (stream->settings.queued)
        TRY(pumice_stream_wait(stream));
    turn_take(&g->turn);
    return PUMICE_OK;
}

pumice_status pumice_generator_get_state(pumice_stream *stream, pumice_generator *generator,
                                         pumice_generator_state *state)
{
    TRY(take_turn("generator_get_state", stream, generator, state));
    const random_source *s = generator->source;
    const pumice_offset place = generator->place;
    *state = (pumice_generator_state){
        s->seed,     s->subsequence,         place.offset,          s->engine,
        s->ordering, (int32_t)s->dimensions, (uint16_t)place.words, (uint16_t)place.values};
    turn_release(&generator->turn);
    return PUMICE_OK;
}

pumice_status pumice_generator_set_state(pumice_stream *stream, pumice_generator *generator,
                                         const pumice_generator_state *state)
{
    TRY(take_turn("generator_set_state", stream, generator, state));
    pumice_status status = check_state(state);
    if (status == PUMICE_OK)
        status = take_state(generator, state);
    turn_release(&generator->turn);
    return status;
}

typedef struct table_request {
    pumice_generator *generator;
    uint64_t *table;
} table_request;

static pumice_status copy_sobol_table(pumice_stream *stream, const random_source *s, uint64_t *table)
{
    const uint64_t head[] = {s->engine, (uint64_t)s->dimensions, s->retry_key};
    const int64_t count = s->dimensions * PUMICE_SOBOL_NUMBERS;
    if (!pumice_is_sobol(s->engine))
        return fail(PUMICE_INVALID, "generator_sobol_table: the engine is %s", pumice_engine_name(s->engine));
    TRY(array_check(stream, "generator_sobol_table", "the table", table, COUNT_OF(head) + count,
                    sizeof *table));
    TRY(stream_copy(stream, head, sizeof head, table));
    return stream_copy(stream, s->sobol_numbers, (size_t)count * sizeof *table, table + COUNT_OF(head));
}

static pumice_status write_sobol_table(pumice_stream *stream, void *payload)
{
    const table_request *r = payload;
    turn_take(&r->generator->turn);
    const pumice_status status = copy_sobol_table(stream, r->generator->source, r->table);
    turn_release(&r->generator->turn);
    return status;
}

pumice_status pumice_generator_sobol_table(pumice_stream *stream, pumice_generator *generator,
                                           uint64_t *table)
{
    TRY(stream_check_immediate("generator_sobol_table", stream));
    if (generator == NULL)
        return fail(PUMICE_INVALID, "generator_sobol_table: the generator is NULL");
    TRY(stream_submit(stream, write_sobol_table, &(table_request){generator, table}, sizeof(table_request)));
    return pumice_stream_wait(stream);
}
