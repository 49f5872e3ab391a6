/* A fill on a GPU, and the tables that it reads there. */
#include "random/generator.h"
#include "random/kernels/problem.h"
#include "runtime/stream.h"

#include <ctype.h>
#include <string.h>

static void name_fill(const gpu_kernel *kernel, FILE *text)
{
#define KIND_NAME(name, words, values, type) #name,
    static const char *const kinds[] = {FILL_KINDS(KIND_NAME)};
    const int engine = kernel->settings[0];
    fprintf(text, "random_%s_", pumice_is_sobol(engine) ? "sobol" : pumice_engine_name(engine));
    for (const char *c = kinds[kernel->settings[1]]; *c != '\0'; c++)
        fputc(tolower(*c), text);
}

/* Sobol's engines differ only in their numbers. */
static gpu_kernel fill_kernel(int engine, int kind)
{
    static const gpu_template fill = {"random/kernels/fill.h", {"ENGINE", "KIND"}, name_fill, NULL};
    return (gpu_kernel){.from = &fill,
                        .threads = FILL_THREADS,
                        .settings = {pumice_is_sobol(engine) ? PUMICE_SOBOL32 : engine, kind}};
}

void random_table_release(random_source *source)
{
    if (source->last_use != NULL)
        (void)pumice_event_wait(source->last_use);
    pumice_event_destroy(source->last_use);
    device_free(source->device, source->device_table);
    source->last_use = NULL;
    source->device_table = NULL;
    source->device_bytes = 0;
}

/* Each use follows the last, whatever its stream, so one event stands for them all. */
static pumice_status table_begin(pumice_stream *stream, random_source *source, const void *table,
                                 size_t bytes)
{
    if (source->device != pumice_stream_device(stream) || source->device_bytes < bytes) {
        random_table_release(source);
        source->device = pumice_stream_device(stream);
        TRY(pumice_event_create(stream, &source->last_use));
        TRY(device_alloc(source->device, bytes, &source->device_table));
        TRY(stream_copy(stream, table, bytes, source->device_table));
        source->device_bytes = bytes;
    }
    return pumice_stream_wait_event(stream, source->last_use);
}

pumice_status random_table_begin_sobol(pumice_stream *stream, random_source *source)
{
    return table_begin(stream, source, source->sobol_numbers,
                       sizeof(uint64_t[PUMICE_SOBOL_NUMBERS]) * (size_t)source->dimensions);
}

pumice_status random_table_end(pumice_stream *stream, random_source *source, pumice_status status)
{
    return status == PUMICE_OK ? pumice_event_mark(stream, source->last_use) : status;
}

/* A span is long enough to be worth its jumps. Past a few for each multiprocessor, they grow. */
static void choose_spans(const gpu_traits *gpu, pumice_engine engine, uint64_t words, fill_problem *p)
{
    const bool jumps = !pumice_has_counter(engine) && !pumice_is_sobol(engine);
    const int64_t most = (int64_t)gpu->multiprocessors * (is_twister(engine) ? 2 : jumps ? 4 : 64);
    p->level = is_twister(engine) ? 18 : 12;
    while (jumps && p->level < (pumice_is_mrg(engine) ? 16 : 19) && words >> p->level != 0)
        p->level++;
    while ((int64_t)((words - 1) >> p->level) >= most)
        p->level++;
    p->spans = (int64_t)((words - 1) >> p->level) + 1;
}

pumice_status random_fill_on_gpu(pumice_stream *stream, const random_fill *f)
{
    random_source *source = f->generator->source;
    const pumice_engine engine = source->engine;
    const gpu_kernel kernel = fill_kernel(engine, f->recipe.kind);
    if (gpu_is_rehearsing(stream))
        return gpu_require(stream, 1, &kernel);
    const kind_form form = form_of(f->recipe.kind);
    fill_problem p = {.recipe = f->recipe,
                      .y = f->y,
                      .n = f->n,
                      .offset = f->offset,
                      .base = f->offset / form.values * form.words,
                      .key = source->key,
                      .subsequence = source->subsequence,
                      .dimensions = divider_of(source->dimensions)};
    if (pumice_has_counter(engine))
        p.base -= p.base % ROW_WORDS;
    const uint64_t end = (f->offset + (uint64_t)f->n + form.values - 1) / form.values * form.words;
    choose_spans(stream_settings_of(stream)->gpu, engine, end - p.base, &p);

    if (pumice_is_sobol(engine)) {
        TRY(random_table_begin_sobol(stream, source));
    } else if (is_twister(engine)) {
        word_reader *reader = source->readers[0];
        (*ISA_SELECT(twister_seek))(source, reader, p.base);
        memcpy(p.twister, reader->words + (p.base - reader->first), sizeof p.twister);
        if (p.spans == 1)
            return gpu_launch(stream, &kernel, 1, &p);
        const int levels = (int)p.level + 64 - __builtin_clzll((uint64_t)p.spans - 1);
        TRY(table_begin(stream, source, (*ISA_SELECT(twister_jumps))(engine, levels),
                        sizeof(uint64_t[POLYNOMIAL_WORDS]) * (size_t)levels));
    } else {
        p.state =
            pumice_has_counter(engine) ? p.state : pumice_recurrence_skip(engine, p.base, source->start);
        return gpu_launch(stream, &kernel, p.spans, &p);
    }
    p.table = source->device_table;
    return random_table_end(stream, source, gpu_launch(stream, &kernel, p.spans, &p));
}

/* Each distribution with the default engine, and each other engine's words. The rest compile on first use. */
pumice_status random_list_kernels(gpu_batch *batch)
{
    for (int kind = 0; kind < PERMUTATION; kind++) {
        const bool is_quasi = kind == TOP_BITS || (kind >= QUANTILE_32 && kind <= LOG_QUANTILE_64);
        const gpu_kernel kernel = fill_kernel(is_quasi ? PUMICE_SOBOL32 : PUMICE_PHILOX, kind);
        TRY(gpu_batch_add(batch, 1, &kernel));
    }
    for (int engine = PUMICE_PHILOX + 1; engine <= PUMICE_SOBOL32; engine++) {
        const gpu_kernel kernel = fill_kernel(engine, BITS_32);
        TRY(gpu_batch_add(batch, 1, &kernel));
    }
    TRY(rates_list_kernels(batch));
    TRY(permutation_list_kernels(batch));
    return ordering_list_kernels(batch);
}
