/* Cutting a product into tiles for a GPU, and launching them. */
#include "nn/matmul/tiles.h"

#include "base/status.h"
#include "op/tensor.h"
#include "runtime/stream.h"

#include <math.h>

enum { SMALL_TILE = 64, LARGE_TILE = 128, BAND_SHIFT = 3 };

/* A product with too few tiles for the chip has its sums cut into slices, down to FEWEST_SLICE_STEPS. So does
 * one whose sums are so long that a single accumulator would drift. */
enum { BLOCKS_PER_MULTIPROCESSOR = 2, FEWEST_SLICE_STEPS = 8, MOST_SLICE_TERMS = 1 << 17 };

enum { SETTING_ELEMENT, SETTING_TILE, SETTING_READS, SETTING_MATRIX };

static bool has_matrix_path(const gpu_traits *gpu, pumice_dtype dtype)
{
    if (gpu->family == FAMILY_AMD_PLAIN || gpu->family == FAMILY_NVIDIA_PLAIN)
        return false;
    return dtype == PUMICE_F16 || (dtype == PUMICE_BF16 && gpu->family != FAMILY_TURING);
}

static pumice_dtype sum_type(pumice_dtype dtype)
{
    return dtype == PUMICE_F64 ? PUMICE_F64 : PUMICE_F32;
}

static void name_kernel(const gpu_kernel *kernel, FILE *text)
{
    static const char *const reads[] = {"matmul", "matmul_across", "conv", "gather"};
    const int32_t *settings = kernel->settings;
    const program_form *form = kernel->detail;
    fprintf(text, "%s_%s_%s%d", reads[settings[SETTING_READS]], pumice_dtype_name(settings[SETTING_ELEMENT]),
            settings[SETTING_MATRIX] ? "matrix" : "fma", settings[SETTING_TILE]);
    if (form->types[0] != settings[SETTING_ELEMENT])
        fprintf(text, "_to_%s", pumice_dtype_name(form->types[0]));
    program_name(kernel, text);
}

/* Sums that are made in blocks take twice the registers, which the large tile has only for f32. */
static bool has_large_tile(pumice_dtype dtype, pumice_dtype output)
{
    return dtype == PUMICE_F32 || (dtype_size(dtype) == 2 && dtype_size(output) == 2);
}

/* All that a product may need, whatever its size. */
enum { KERNEL_SLICES, KERNEL_GATHERS, KERNEL_SMALL, KERNEL_LARGE, KERNEL_KINDS };

static int kernels_for(const gpu_traits *gpu, pumice_dtype dtype, int reads, const program_form *form,
                       gpu_kernel *kernels)
{
    static const gpu_template from = {
        "nn/matmul/kernels/product.h", {"ELEMENT", "TILE", "READS", "MATRIX"}, name_kernel, program_write};
    kernels[KERNEL_SLICES] = slices_kernel(form, sum_type(dtype));
    for (int kind = KERNEL_GATHERS; kind <= KERNEL_LARGE; kind++) {
        const bool small = kind != KERNEL_LARGE;
        /* Ampere has the registers for four waves to share the large tile, which halves what each reads of a
         * stage. */
        const bool four_waves =
            small ? dtype != PUMICE_F64 : has_matrix_path(gpu, dtype) && gpu->family == FAMILY_AMPERE;
        kernels[kind] = (gpu_kernel){.from = &from,
                                     .threads = four_waves ? 4 * gpu->wave : 256,
                                     .settings = {dtype, small ? SMALL_TILE : LARGE_TILE,
                                                  kind == KERNEL_GATHERS ? READS_GATHERED : reads,
                                                  has_matrix_path(gpu, dtype)}};
        kernel_take_program(&kernels[kind], form);
    }
    return has_large_tile(dtype, form->types[0]) ? KERNEL_KINDS : KERNEL_LARGE;
}

pumice_status tiles_list_kernels(const gpu_traits *gpu, int reads, gpu_batch *batch)
{
    for (pumice_dtype dtype = PUMICE_F32; dtype <= PUMICE_BF16; dtype++) {
        const program_form form = epilogue_usual_form(dtype);
        gpu_kernel kernels[KERNEL_KINDS];
        TRY(gpu_batch_add(batch, kernels_for(gpu, dtype, reads, &form, kernels), kernels));
    }
    return PUMICE_OK;
}

typedef struct tiling {
    int64_t tile, padded_depth, slices, slice_steps;
} tiling;

static int64_t tile_count(const tile_problem *t, int64_t tile)
{
    return t->batches * ceil_div(t->rows, tile) * ceil_div(t->columns, tile);
}

static tiling choose_tiling(const gpu_traits *gpu, const tile_problem *t)
{
    /* A large tile does the work of four small ones in the time of three. */
    const bool large = !t->gathers && has_large_tile(t->dtype, t->output) &&
                       tile_count(t, LARGE_TILE) >= gpu->multiprocessors &&
                       3 * tile_count(t, LARGE_TILE) < tile_count(t, SMALL_TILE);
    const int64_t chunk = CHUNK_BYTES / dtype_size(t->dtype);
    tiling chosen = {.tile = large ? LARGE_TILE : SMALL_TILE, .padded_depth = round_up(t->depth, chunk)};
    const int64_t steps = ceil_div(t->taps * chosen.padded_depth, STEP_CHUNKS * chunk);
    const int64_t filling = BLOCKS_PER_MULTIPROCESSOR * gpu->multiprocessors / tile_count(t, SMALL_TILE);
    const int64_t slices = max64(min64(filling, steps / FEWEST_SLICE_STEPS),
                                 ceil_div(t->taps * chosen.padded_depth, MOST_SLICE_TERMS));
    chosen.slice_steps = ceil_div(steps, max64(slices, 1));
    chosen.slices = steps > 0 ? ceil_div(steps, chosen.slice_steps) : 1;
    return chosen;
}

size_t tiles_workspace(const gpu_traits *gpu, const tile_problem *t)
{
    const tiling chosen = choose_tiling(gpu, t);
    const double filled = (double)BLOCKS_PER_MULTIPROCESSOR * gpu->multiprocessors * SMALL_TILE * SMALL_TILE;
    const double sums = (double)t->batches * (double)t->rows * (double)slices_pitch(t->columns);
    const double most = fmax(filled, chosen.slices > 1 ? (double)chosen.slices * sums : 0);
    return (size_t)fmin(most, (double)MAX_ELEMENTS) * (size_t)dtype_size(sum_type(t->dtype));
}

double tiles_seconds(const gpu_traits *gpu, const tile_problem *t)
{
    const tiling chosen = choose_tiling(gpu, t);
    const double rate = has_matrix_path(gpu, t->dtype) ? 2e12 : t->dtype == PUMICE_F64 ? 3e10 : 3e11;
    const double tiles = (double)tile_count(t, chosen.tile);
    const double terms = (double)t->taps * (double)chosen.padded_depth;
    const double busy = fmin(tiles * (double)chosen.slices, gpu->multiprocessors);
    const double elements =
        (double)t->batches * ((double)t->rows * (double)(t->depth + t->columns) + terms * (double)t->columns);
    return GPU_LAUNCH_SECONDS * (chosen.slices > 1 ? 2 : 1) +
           fmax(2 * tiles * (double)(chosen.tile * chosen.tile) * terms * (t->gathers ? 3 : 1) /
                    (rate * busy),
                gpu_memory_seconds(gpu, elements * (double)dtype_size(t->dtype)));
}

pumice_status tiles_launch(pumice_stream *stream, const node *n, int column_axis, const tile_problem *problem,
                           product_arguments *p, void *workspace)
{
    tile_problem found = *problem;
    const tile_problem *t = &found;
    found.gathers |= !is_on_chunk(p->inputs[0].data) || !is_on_chunk(p->inputs[1].data);
    const gpu_traits *gpu = stream_settings_of(stream)->gpu;
    program_form form;
    gpu_kernel kernels[KERNEL_KINDS];
    epilogue_describe(n, column_axis, &form, &p->e);
    TRY(gpu_require(stream, kernels_for(gpu, t->dtype, t->reads, &form, kernels), kernels));

    const tiling chosen = choose_tiling(gpu, t);
    const int64_t down = ceil_div(t->rows, chosen.tile);
    const int64_t across = ceil_div(t->columns, chosen.tile);
    const int64_t all_columns = n->output.shape[column_axis];
    for (int i = 0; t->reads != READS_WINDOWS && i < COUNT_OF(p->axes); i++)
        p->axes[i] = (window_axis){.output = divider_of(1), .window = divider_of(1), .input = 1};
    p->rows = t->rows;
    p->columns = t->columns;
    p->depth = t->depth;
    p->taps = t->depth > 0 ? t->taps : 0;
    p->padded_depth = divider_of(chosen.padded_depth);
    p->band_shift = min64(down, across) > 2 << BAND_SHIFT ? BAND_SHIFT : 0;
    p->tiles_across = divider_of(across);
    p->bands = divider_of(ceil_div(down, INT64_C(1) << p->band_shift));
    p->slices = divider_of(chosen.slices);
    p->slice_steps = chosen.slice_steps;
    p->tasks = (t->batches * chosen.slices * p->bands.value * across) << p->band_shift;
    p->partials = workspace;
    p->slice_rows = tensor_count(&n->output) / all_columns;
    p->pitch = slices_pitch(all_columns);
    TRY(gpu_launch(stream,
                   &kernels[t->gathers                  ? KERNEL_GATHERS
                            : chosen.tile == SMALL_TILE ? KERNEL_SMALL
                                                        : KERNEL_LARGE],
                   p->tasks, p));
    if (chosen.slices == 1)
        return PUMICE_OK;
    return slices_launch(stream, &kernels[KERNEL_SLICES], &p->e, workspace, chosen.slices, p->slice_rows,
                         all_columns);
}

bool lies_in_chunks(const pumice_tensor *t, int axis)
{
    bool lies = t->shape[axis] == 1 || t->strides[axis] == 1;
    for (int other = 0; other < t->rank; other++)
        lies &= other == axis || t->shape[other] == 1 ||
                t->strides[other] * dtype_size(t->dtype) % CHUNK_BYTES == 0;
    return lies;
}

pumice_tensor chunked_like(const pumice_tensor *t, int axis, const void *data)
{
    pumice_tensor chunked = *t;
    chunked.data = (void *)data;
    chunked.strides[axis] = 1;
    int64_t stride = round_up(t->shape[axis], CHUNK_BYTES / dtype_size(t->dtype));
    for (int other = t->rank - 1; other >= 0; other--) {
        if (other == axis || t->strides[other] == 0)
            continue;
        chunked.strides[other] = stride;
        stride *= t->shape[other];
    }
    return chunked;
}

pumice_status chunked_copy(pumice_stream *stream, const pumice_tensor *t, int axis, void *data)
{
    pumice_tensor from = *t;
    for (int other = 0; other < t->rank; other++)
        if (other != axis && t->strides[other] == 0)
            from.shape[other] = min64(t->shape[other], 1);
    const pumice_tensor to = chunked_like(&from, axis, data);
    return copy_launch(stream, &from, &to);
}
