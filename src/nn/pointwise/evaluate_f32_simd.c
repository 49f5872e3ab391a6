/* Running a program in f32: each step sweeps a tile that fits in L1.
 *
 * A value that repeats along rows or columns is held once, so broadcast work is done once. */
#include "nn/pointwise/sweep.h"
#include "simd/simd.h"

/* In floats. Short programs have larger tiles, and the smallest still holds one whole transposition. */
enum { LARGE_TILE = 4096, TILE = 1024, SMALL_TILE = 256, SCRATCH = PROGRAM_MAX_STEPS * SMALL_TILE };

/* A value that repeats along rows is f32 with its rows adjacent, so that steps can sweep down it. */
static bool is_read_in_place(const block *b)
{
    return b->column_stride == 1 || (b->column_stride == 0 && b->dtype == PUMICE_F32 && b->row_stride <= 1);
}

/* Steps are run as seldom as they can be: for a band of rows if they do not vary along a row, for a strip of
 * columns if they vary only so, and otherwise for each tile. */
typedef enum pace { EACH_BAND, EACH_STRIP, EACH_TILE, PACES } pace;

/* A step as it is run. */
typedef struct task {
    uint8_t step, code, args[3];
} task;

typedef struct evaluation {
    const program *code;
    const block *blocks;
    int64_t band, height, width;
    bool direct; /* the last step writes the output itself */
    int counts[PACES];
    task tasks[PACES][PROGRAM_MAX_STEPS];
    block values[PROGRAM_MAX_STEPS];
} evaluation;

/* Gives each step its pace, and its value a place in `scratch`. */
static void schedule(evaluation *e, float *scratch)
{
    for (int i = 0; i < e->code->count; i++) {
        const program_step *step = &e->code->steps[i];
        const block *source = step->code < STEP_CONSTANT ? &e->blocks[block_read_by(step)] : NULL;
        const bool writes_output = e->direct && i == e->code->count - 1;
        bool by_row = writes_output || (source != NULL && source->row_stride != 0);
        bool by_column = writes_output || (source != NULL && source->column_stride != 0);
        for (int arg = 0; arg < step_arity(step->code); arg++) {
            by_row |= e->values[step->args[arg]].row_stride != 0;
            by_column |= e->values[step->args[arg]].column_stride != 0;
        }
        const pace when = !by_column ? EACH_BAND : by_row ? EACH_TILE : EACH_STRIP;
        if (step->code == STEP_CONSTANT)
            *scratch = (float)step->constant;
        else
            e->tasks[when][e->counts[when]++] =
                (task){(uint8_t)i, step->code, {step->args[0], step->args[1], step->args[2]}};
        if (source != NULL && is_read_in_place(source)) {
            e->values[i] = *source;
        } else {
            const int64_t pitch = by_column ? e->width : 1;
            e->values[i] = (block){scratch, PUMICE_F32, by_row ? pitch : 0, by_column};
            scratch += round_up(!by_row ? pitch : by_column ? e->height * pitch : e->band, VF32_LANES);
        }
    }
}

static int readers(const program *code, int step)
{
    int count = 0;
    for (int i = step + 1; i < code->count; i++)
        for (int arg = 0; arg < step_arity(code->steps[i].code); arg++)
            count += code->steps[i].args[arg] == step;
    return count;
}

/* Merges each tile's product into a sum that follows it and is its only reader. */
static void merge_products(evaluation *e)
{
    task *tasks = e->tasks[EACH_TILE];
    int count = 0;
    for (int k = 0; k < e->counts[EACH_TILE]; k++) {
        const task t = tasks[k];
        task *before = &tasks[max64(count - 1, 0)];
        if (count > 0 && t.code == STEP_ADD && before->code == STEP_MULTIPLY &&
            (t.args[0] == before->step || t.args[1] == before->step) && readers(e->code, before->step) == 1)
            *before = (task){t.step,
                             STEP_MULTIPLY_ADD,
                             {before->args[0], before->args[1], t.args[t.args[0] == before->step]}};
        else
            tasks[count++] = t;
    }
    e->counts[EACH_TILE] = count;
}

/* Where the rows and columns of the work at hand lie. */
typedef struct region {
    int64_t band_start, row, column, rows, columns;
} region;

ALWAYS_INLINE block value_in(const evaluation *e, int step, const region *r)
{
    const block *value = &e->values[step];
    return value->column_stride == 0 ? block_from(value, r->row - r->band_start, 0) : *value;
}

ALWAYS_INLINE void run_steps(evaluation *e, pace when, const region *r)
{
    for (int k = 0; k < e->counts[when]; k++) {
        const task *t = &e->tasks[when][k];
        block *value = &e->values[t->step];
        const int64_t rows = value->row_stride != 0 ? r->rows : 1;
        if (t->code < STEP_CONSTANT) {
            const block source =
                block_from(&e->blocks[block_read_by(&e->code->steps[t->step])], r->row, r->column);
            if (is_read_in_place(&source))
                value->data = source.data;
            else
                ISA_SYMBOL(move_block)(&source, value, rows, r->columns);
            continue;
        }
        block args[3];
        for (int arg = 0; arg < sweep_arity(t->code); arg++)
            args[arg] =
                when == EACH_BAND ? block_transposed(&e->values[t->args[arg]]) : value_in(e, t->args[arg], r);
        if (when == EACH_BAND)
            ISA_SYMBOL(sweeps)[t->code](args, &(block){value->data, PUMICE_F32, 0, 1}, 1, rows);
        else
            ISA_SYMBOL(sweeps)[t->code](args, value, rows, r->columns);
    }
}

static void run_tile(evaluation *e, const region *r)
{
    const int last = e->code->count - 1;
    const block output = block_from(&e->blocks[BLOCK_OUTPUT], r->row, r->column);
    if (e->direct)
        e->values[last] = output;
    run_steps(e, EACH_TILE, r);
    if (!e->direct) {
        const block value = value_in(e, last, r);
        ISA_SYMBOL(move_block)(&value, &output, r->rows, r->columns);
    }
}

static void choose_tile(evaluation *e, int count, int64_t rows, int64_t columns)
{
    bool transposes = false;
    for (int i = 0; i < count; i++)
        transposes |= block_runs_down_columns(&e->blocks[i]);
    const int steps = e->code->count;
    const int64_t tile = steps * LARGE_TILE <= SCRATCH && !transposes ? LARGE_TILE
                         : steps * TILE <= SCRATCH                    ? TILE
                                                                      : SMALL_TILE;
    const int64_t widest = !transposes            ? tile
                           : rows <= FEW_CHANNELS ? tile / FEW_CHANNELS
                                                  : tile / VF32_LANES;
    e->width = min64(round_up(columns, VF32_LANES), widest);
    e->height = tile / e->width;
    if (transposes && e->height > VF32_LANES)
        e->height -= e->height % VF32_LANES;
    e->band = min64(tile / e->height * e->height, rows);
}

void ISA_SYMBOL(evaluate_f32)(const program *code, int count, const block *blocks, int64_t rows,
                              int64_t columns)
{
    alignas(CACHE_LINE) float scratch[SCRATCH];
    evaluation e; /* not cleared: it is large, and tiles can be small */
    e.code = code;
    e.blocks = blocks;
    e.direct = blocks[BLOCK_OUTPUT].column_stride == 1 && step_arity(code->steps[code->count - 1].code) > 0;
    e.counts[EACH_BAND] = e.counts[EACH_STRIP] = e.counts[EACH_TILE] = 0;
    choose_tile(&e, count, rows, columns);
    schedule(&e, scratch);
    merge_products(&e);
    for (int64_t start = 0; start < rows; start += e.band) {
        const int64_t end = min64(rows, start + e.band);
        run_steps(&e, EACH_BAND, &(region){start, start, 0, end - start, 1});
        for (int64_t column = 0; column < columns; column += e.width) {
            const int64_t width = min64(columns - column, e.width);
            run_steps(&e, EACH_STRIP, &(region){start, start, column, 1, width});
            for (int64_t row = start; row < end; row += e.height)
                run_tile(&e, &(region){start, row, column, min64(end - row, e.height), width});
        }
    }
}
