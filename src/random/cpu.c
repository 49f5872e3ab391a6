/* A fill on the CPU: dealing it out to workers. */
#include "random/generator.h"
#include "runtime/cpu/parallel.h"
#include "runtime/stream.h"

enum { MOST_LEVELS = 6, TASKS_PER_WORKER = 8 };

static void prepare_poisson(double rate, poisson_table *table)
{
    uint32_t sums[1 << MOST_LEVELS];
    double term = pumice_exp_f64(-rate);
    double sum = term;
    for (int k = 0; k < COUNT_OF(sums); pumice_poisson_next_sum(rate, ++k, &term, &sum))
        sums[k] = (uint32_t)fmin(sum * 0x1p32, UINT32_MAX);
    int levels = 4;
    while (levels < MOST_LEVELS && sums[(1 << levels) - 2] < UINT32_MAX - 1024)
        levels++;
    for (int level = 0; level < levels; level++)
        for (int k = 0; k < 1 << level; k++)
            table->thresholds[level][k] = sums[((2 * k + 1) << (levels - 1 - level)) - 1];
    table->rate = rate;
    table->levels = levels;
}

typedef struct fill_job {
    const random_fill *f;
    int64_t part_size;
} fill_job;

/* With an engine that has a state, each part seeks from the generator's, and the last one's is kept. */
static void fill_part(void *context, int64_t part, int worker)
{
    (void)worker;
    const fill_job *job = context;
    word_reader *const *readers = job->f->generator->source->readers;
    const int64_t end = min64((part + 1) * job->part_size, job->f->n);
    word_reader own;
    word_reader *reader = end == job->f->n ? readers[1] : &own;
    if (readers[0] != NULL)
        *reader = *readers[0];
    (*ISA_SELECT(random_fill_part))(job->f, reader, part * job->part_size, end);
}

/* A worker is worth so many microseconds of work, for the seek that it has to make. */
static int workers_for(pumice_stream *stream, const random_fill *f)
{
    const pumice_engine engine = f->generator->source->engine;
    const int kind = f->recipe.kind;
    const double nanoseconds = kind == GAMMA || kind == LARGE_POISSON || kind == POISSON_EACH ? 5
                               : kind > UNIFORM_64                                            ? 0.3
                                                                                              : 0.1;
    const double microseconds = is_twister(engine) ? 400 : f->generator->source->readers[0] != NULL ? 30 : 1;
    return cpu_workers_for(stream_settings_of(stream)->threads,
                           1e-9 * nanoseconds * (double)f->n / microseconds);
}

void random_fill_on_cpu(pumice_stream *stream, const random_fill *f)
{
    word_reader **readers = f->generator->source->readers;
    if (f->recipe.kind == SMALL_POISSON && f->generator->poisson.rate != f->recipe.first)
        prepare_poisson(f->recipe.first, &f->generator->poisson);
    const int workers = f->n > 256 ? workers_for(stream, f) : 1;
    if (workers == 1) {
        (*ISA_SELECT(random_fill_part))(f, readers[0], 0, f->n);
        return;
    }
    const int64_t parts = (int64_t)workers * (readers[0] == NULL && f->n > 1 << 18 ? TASKS_PER_WORKER : 1);
    fill_job job = {f, round_up(ceil_div(f->n, parts), 256)};
    cpu_parallel(stream, workers, ceil_div(f->n, job.part_size), fill_part, &job);
    word_reader *spare = readers[0];
    readers[0] = readers[1];
    readers[1] = spare;
}
