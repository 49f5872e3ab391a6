/* The vector solver of reductions: cutting the work into pieces.
 *
 * Where outputs are too few to share among threads, the terms are cut into parts whose results a second pass
 * combines. The cut depends on the shape alone, so no bit depends on the thread count. */
#include "base/size.h"
#include "nn/pointwise/pointwise.h"
#include "nn/reduce/reduce.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"

enum { TASK_ELEMENTS = 1 << 14, ENOUGH_TASKS = 64, FEWEST_PART_TERMS = 256 };
enum { X, Y };

/* Runs this short are transposed first, since folding a vector's lanes for each would cost more. */
enum { SHORT_RUN = 16, TRANSPOSED_ELEMENTS = 4096 };

typedef struct job {
    pumice_reduce_mode mode;
    const pumice_tensor *x, *y;
    loop_nest lines, runs;
    loop line, run; /* the innermost of the kept and of the reduced loops */
    bool transposes;
    bool along; /* vectors lie along the run, rather than along the line */
    int64_t terms, width, groups_per_line, groups, groups_per_task, parts;
    float *partials; /* [group][part][width] */
} job;

static void plan(const node *n, reduce_attributes what, job *j)
{
    j->mode = what.mode;
    j->x = n->inputs;
    j->y = &n->output;
    loops_make(2, (const pumice_tensor *[]){j->x, j->y}, ~what.axes, &j->lines);
    loops_make(1, &j->x, what.axes, &j->runs);
    j->terms = loops_count(&j->runs);
    j->line = loops_take_innermost(&j->lines);
    j->run = loops_take_innermost(&j->runs);
    j->along = j->run.strides[X] == 1;

    const int64_t terms = max64(j->terms, 1);
    j->transposes = j->along && j->runs.depth == 0 && terms <= SHORT_RUN && j->line.extent >= SHORT_RUN;
    const int64_t fitting =
        j->transposes ? TRANSPOSED_ELEMENTS / terms / SHORT_RUN * SHORT_RUN : ceil_div(TASK_ELEMENTS, terms);
    const int64_t widest = j->along ? min64(fitting, REDUCE_MAX_OUTPUTS) : REDUCE_MAX_OUTPUTS;
    j->groups_per_line = ceil_div(j->line.extent, widest);
    j->width = j->along ? widest : round_up(ceil_div(j->line.extent, j->groups_per_line), CACHE_LINE);
    j->width = min64(j->width, j->line.extent);
    j->groups = j->groups_per_line * loops_count(&j->lines);
    j->groups_per_task = ceil_div(TASK_ELEMENTS, j->width * terms);
    j->parts = max64(1, min64(ceil_div(ENOUGH_TASKS, j->groups),
                              min64(terms / FEWEST_PART_TERMS, j->width * terms / TASK_ELEMENTS)));
}

const char *reduce_vector_prepare(const node *n, reduce_attributes what, solution *s)
{
    if (n->inputs[0].dtype == PUMICE_F64 || n->output.dtype == PUMICE_F64)
        return "it works in f32";
    job j;
    plan(n, what, &j);
    if (j.terms == 0 || (!j.along && j.line.strides[X] != 1))
        return "no axis of x is contiguous";
    *SOLUTION_STATE(reduce_attributes, s) = what;
    s->seconds = (double)tensor_count(j.x) * 4e-11;
    s->workers = cpu_workers_for(s->workers, s->seconds);
    s->workspace_bytes = j.parts > 1 ? (size_t)(j.groups * j.parts * j.width) * sizeof(float) : 0;
    return NULL;
}

/* Describes all of a group's terms, and where its outputs go. */
static reduce_piece locate(const job *j, int64_t group, block *y)
{
    const int64_t start = group % j->groups_per_line * j->width;
    int64_t offsets[2];
    loops_offsets(&j->lines, group / j->groups_per_line, offsets);
    *y = (block){element_at(j->y->data, j->y->dtype, offsets[Y] + start * j->line.strides[Y]), j->y->dtype, 0,
                 j->line.strides[Y]};
    return (reduce_piece){.mode = j->mode,
                          .x = element_at(j->x->data, j->x->dtype, offsets[X] + start * j->line.strides[X]),
                          .dtype = j->x->dtype,
                          .outputs = min64(j->width, j->line.extent - start),
                          .output_stride = j->line.strides[X],
                          .runs = &j->runs,
                          .run_length = j->run.extent,
                          .run_stride = j->run.strides[X],
                          .end = j->terms,
                          .scale = j->mode == PUMICE_REDUCE_MEAN ? 1 / (double)j->terms : 1};
}

static piece_reducer *reducer(bool along)
{
    return along ? ISA_SELECT(reduce_along) : ISA_SELECT(reduce_across);
}

static void part_task(void *context, int64_t task, int worker)
{
    (void)worker;
    const job *j = context;
    const int64_t group = task % j->groups;
    const int64_t part = task / j->groups;
    block y;
    reduce_piece piece = locate(j, group, &y);
    const int64_t lines = ceil_div(j->terms, CACHE_LINE);
    piece.first = even_split(lines, j->parts, part) * CACHE_LINE;
    piece.end = min64(j->terms, even_split(lines, j->parts, part + 1) * CACHE_LINE);
    reducer(j->along)(&piece, j->partials + (group * j->parts + part) * j->width);
}

/* Redirects a piece to a matrix with one term in each row. */
static void read_matrix(reduce_piece *piece, const float *matrix, int64_t rows, int64_t row_stride)
{
    static const loop_nest once = {.tensor_count = 1};
    piece->x = matrix;
    piece->dtype = PUMICE_F32;
    piece->output_stride = 1;
    piece->runs = &once;
    piece->run_length = piece->end = rows;
    piece->run_stride = row_stride;
}

static void output_task(void *context, int64_t task, int worker)
{
    (void)worker;
    const job *j = context;
    const int64_t end = min64(j->groups, (task + 1) * j->groups_per_task);
    for (int64_t group = task * j->groups_per_task; group < end; group++) {
        alignas(CACHE_LINE) float transposed[TRANSPOSED_ELEMENTS];
        alignas(CACHE_LINE) float results[REDUCE_MAX_OUTPUTS];
        block y;
        reduce_piece piece = locate(j, group, &y);
        if (j->parts > 1) {
            read_matrix(&piece, j->partials + group * j->parts * j->width, j->parts, j->width);
            piece.scale = 1;
        } else if (j->transposes) {
            program_run_block(&program_copy, &(block){(void *)piece.x, piece.dtype, 1, piece.output_stride},
                              0, NULL, &(block){transposed, PUMICE_F32, j->width, 1}, j->terms,
                              piece.outputs);
            read_matrix(&piece, transposed, j->terms, j->width);
        }
        reducer(j->along && !j->transposes && j->parts == 1)(&piece, results);
        program_run_block(&program_copy, &(block){results, PUMICE_F32, 0, 1}, 0, NULL, &y, 1, piece.outputs);
    }
}

pumice_status reduce_vector_run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                                void *workspace)
{
    (void)packed;
    job j;
    plan(n, *SOLUTION_STATE(const reduce_attributes, s), &j);
    j.partials = workspace;
    if (j.parts > 1)
        cpu_parallel(stream, s->workers, j.groups * j.parts, part_task, &j);
    cpu_parallel(stream, j.parts > 1 ? 1 : s->workers, ceil_div(j.groups, j.groups_per_task), output_task,
                 &j);
    return PUMICE_OK;
}
