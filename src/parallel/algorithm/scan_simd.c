/* Prefix sums on the CPU, reading memory once. A worker scans a chunk of tiles while it totals its next
 * chunk, which then waits in its cache. Vectors stand for the bits of any of the types. */
#include "parallel/algorithm/scan.h"
#include "runtime/cpu/parallel.h"
#include "simd/simd.h"

#include <string.h>

/* A step has runs enough to hide the latency of shuffles. */
enum { STEP_WORDS = 64, STEP_VECTORS = STEP_WORDS / VF32_LANES };

ALWAYS_INLINE int words_of(pumice_number type)
{
    return (int)number_bytes(type) / 4;
}

ALWAYS_INLINE vf32 add(pumice_number type, vf32 a, vf32 b)
{
    return type == PUMICE_NUMBER_F32   ? a + b
           : type == PUMICE_NUMBER_F64 ? (vf32)((vf64)a + (vf64)b)
           : type == PUMICE_NUMBER_U32 ? (vf32)((vu32)a + (vu32)b)
                                       : (vf32)((vu64)a + (vu64)b);
}

ALWAYS_INLINE vf32 last_of(pumice_number type, vf32 v)
{
    const int words = words_of(type);
    return vshuffle(v, VF32_LANES - words + (vlane_numbers() & (words - 1)));
}

ALWAYS_INLINE vf32 node_at(pumice_number type, const void *tree, int64_t node)
{
    return words_of(type) == 1 ? vsplat(((const float *)tree)[node])
                               : (vf32)vsplat64(((const double *)tree)[node]);
}

ALWAYS_INLINE void set_node(pumice_number type, void *tree, int64_t node, vf32 value)
{
    memcpy((char *)tree + node * number_bytes(type), &value, number_bytes(type));
}

/* The zeros that the lower halves take in can only change the sign of a zero, as the sum before the run does.
 */
ALWAYS_INLINE void scan_runs(pumice_number type, vf32 runs[STEP_VECTORS])
{
    const int words = words_of(type);
    const vi32 lane = vlane_numbers();
    UNROLLED
    for (int half = words; half < VF32_LANES; half *= 2) {
        const vi32 source = (lane & -2 * half) + half - words + (lane & (words - 1));
        UNROLLED
        for (int v = 0; v < STEP_VECTORS; v++)
            runs[v] = add(type, runs[v], vshuffle_where((lane & half) != 0, runs[v], source));
    }
    UNROLLED
    for (int half = 1; half < SCAN_RUN * words / VF32_LANES; half *= 2) {
        UNROLLED
        for (int v = 0; v < STEP_VECTORS; v++)
            if (v & half)
                runs[v] = add(type, runs[v], last_of(type, runs[(v & -2 * half) + half - 1]));
    }
}

/* Writes the results of `words` words, up to a step, and adds them to `sum`. */
ALWAYS_INLINE void write_step(pumice_number type, bool exclusive, bool streams, const float *x, int64_t words,
                              vf32 offset, vf32 *sum, float *y)
{
    const int run = SCAN_RUN * words_of(type) / VF32_LANES;
    vf32 runs[STEP_VECTORS];
    UNROLLED
    for (int64_t v = 0; v < STEP_VECTORS; v++)
        runs[v] = words > v * VF32_LANES
                      ? vload_as(x + v * VF32_LANES, PUMICE_F32, min64(words - v * VF32_LANES, VF32_LANES))
                      : vsplat(0);
    scan_runs(type, runs);
    vf32 before = offset;
    vf32 earlier = offset;
    UNROLLED
    for (int64_t v = 0; v < STEP_VECTORS; v++) {
        if (v % run == 0) {
            before = add(type, offset, *sum);
            *sum = add(type, *sum, last_of(type, runs[v + run - 1]));
            earlier = vsplat(0);
        }
        const vf32 turned = vshuffle(runs[v], (vlane_numbers() - words_of(type)) & (VF32_LANES - 1));
        const vf32 result = add(
            type, before, exclusive ? vselect(vlane_numbers() < words_of(type), earlier, turned) : runs[v]);
        earlier = turned;
        if (streams)
            vstore_streaming(y + v * VF32_LANES, result);
        else if (words > v * VF32_LANES)
            vstore_as(y + v * VF32_LANES, PUMICE_F32, result, min64(words - v * VF32_LANES, VF32_LANES));
    }
}

ALWAYS_INLINE vf32 offset_of(pumice_number type, const void *tree, int64_t tile)
{
    vf32 offset = vsplat(0);
    for (; tile > 0; tile &= tile - 1)
        offset = add(type, offset, node_at(type, tree, tile - 1));
    return offset;
}

ALWAYS_INLINE vf32 fold_lanes(pumice_number type, int vectors, vf32 *lanes)
{
    UNROLLED
    for (int half = vectors / 2; half > 0; half /= 2) {
        UNROLLED
        for (int v = 0; v < half; v++)
            lanes[v] = add(type, lanes[v], lanes[v + half]);
    }
    UNROLLED
    for (int half = VF32_LANES / 2; half >= words_of(type); half /= 2)
        lanes[0] = add(type, lanes[0], vshuffle(lanes[0], vlane_numbers() ^ half));
    return lanes[0];
}

/* Scans a whole tile, unless `tile` is negative, and puts the total of the whole tile `ahead` in its node. */
ALWAYS_INLINE void scan_and_total(pumice_number type, bool exclusive, bool streams, const scan_problem *p,
                                  int64_t tile, int64_t ahead)
{
    const int64_t words = words_of(type);
    const int vectors = SCAN_LANES * (int)words / VF32_LANES;
    const float *next = (const float *)p->x + ahead * SCAN_TILE * words;
    const float *x = (const float *)p->x + max64(tile, 0) * SCAN_TILE * words;
    float *y = (float *)p->y + max64(tile, 0) * SCAN_TILE * words;
    const vf32 offset = offset_of(type, p->tree, tile);
    vf32 sum = vsplat(0);
    vf32 lanes[STEP_VECTORS] = {0};
    for (int64_t k = 0; k < SCAN_TILE * words; k += STEP_WORDS) {
        UNROLLED
        for (int64_t v = 0; v < STEP_VECTORS; v++)
            lanes[v % vectors] = add(type, lanes[v % vectors], vload(next + k + v * VF32_LANES));
        if (tile >= 0)
            write_step(type, exclusive, streams, x + k, STEP_WORDS, offset, &sum, y + k);
    }

    set_node(type, p->tree, ahead, fold_lanes(type, vectors, lanes));
}

/* For a tile with none to total beside it, which may be the short one at the end. */
ALWAYS_INLINE void scan_alone(pumice_number type, bool exclusive, const scan_problem *p, int64_t tile)
{
    const int64_t words = words_of(type);
    const int64_t end = min64(p->n, (tile + 1) * SCAN_TILE) * words;
    const float *x = p->x;
    float *y = p->y;
    const vf32 offset = offset_of(type, p->tree, tile);
    vf32 sum = vsplat(0);
    int64_t k = tile * SCAN_TILE * words;
    for (; end - k >= STEP_WORDS; k += STEP_WORDS)
        write_step(type, exclusive, false, x + k, STEP_WORDS, offset, &sum, y + k);
    if (k < end && MASKS_ARE_FREE) {
        write_step(type, exclusive, false, x + k, end - k, offset, &sum, y + k);
    } else if (k < end) {
        float rest[STEP_WORDS] = {0};
        memcpy(rest, x + k, (size_t)(end - k) * sizeof *x);
        write_step(type, exclusive, false, rest, STEP_WORDS, offset, &sum, rest);
        memcpy(y + k, rest, (size_t)(end - k) * sizeof *y);
    }
}

/* Turns the totals of these tiles into the tree's nodes. */
ALWAYS_INLINE void grow_tree(pumice_number type, void *tree, int64_t begin, int64_t end)
{
    for (int64_t tile = begin; tile < end; tile++) {
        vf32 node = node_at(type, tree, tile);
        for (int64_t distance = 1; tile & distance; distance *= 2)
            node = add(type, node_at(type, tree, tile - distance), node);
        set_node(type, tree, tile, node);
    }
}

/* A round scans the tiles from `first`, and totals those that are `lead` further on. */
typedef struct scan_round {
    scan_problem p;
    int64_t tiles, chunk, first, lead;
    bool streams;
} scan_round;

ALWAYS_INLINE void scan_chunk(pumice_number type, bool exclusive, const scan_round *r, int64_t chunk)
{
    const int64_t begin = r->first + chunk * r->chunk;
    for (int64_t tile = begin; tile < min64(begin + r->chunk, r->tiles); tile++) {
        const int64_t ahead = tile + r->lead;
        if (ahead >= r->tiles - 1) {
            if (tile >= 0)
                scan_alone(type, exclusive, &r->p, tile);
        } else if (tile < 0) {
            scan_and_total(type, false, false, &r->p, -1, ahead);
        } else if (r->streams) {
            scan_and_total(type, exclusive, true, &r->p, tile, ahead);
        } else {
            scan_and_total(type, exclusive, false, &r->p, tile, ahead);
        }
        if (r->lead == 0 && tile < r->tiles - 1)
            grow_tree(type, r->p.tree, tile, tile + 1);
    }
    if (r->streams)
        vfinish_streaming();
}

#define WITH_TYPE(type, function, ...)                                                                       \
    ((type) == PUMICE_NUMBER_F32   ? function(PUMICE_NUMBER_F32, __VA_ARGS__)                                \
     : (type) == PUMICE_NUMBER_F64 ? function(PUMICE_NUMBER_F64, __VA_ARGS__)                                \
     : number_bytes(type) == 4     ? function(PUMICE_NUMBER_U32, __VA_ARGS__)                                \
                                   : function(PUMICE_NUMBER_U64, __VA_ARGS__))

static void run_chunk(void *context, int64_t chunk, int worker)
{
    (void)worker;
    const scan_round *r = context;
    if (r->p.exclusive)
        WITH_TYPE(r->p.type, scan_chunk, true, r, chunk);
    else
        WITH_TYPE(r->p.type, scan_chunk, false, r, chunk);
}

void ISA_SYMBOL(scan_on_cpu)(pumice_stream *stream, int workers, const scan_problem *p)
{
    const int64_t bytes = (int64_t)number_bytes(p->type);
    const int64_t tiles = ceil_div(p->n, SCAN_TILE);
    scan_round r = {.p = *p,
                    .tiles = tiles,
                    .chunk = tiles,
                    .streams = p->x != p->y && is_worth_streaming(p->y, p->n * bytes)};
    if (workers == 1) {
        run_chunk(&r, 0, 0);
        return;
    }
    const int64_t rounds = ceil_div(tiles, workers * max64(cpu.l2_bytes / 4 / (SCAN_TILE * bytes), 1));
    r.chunk = ceil_div(tiles, workers * rounds);
    r.lead = r.chunk * workers;
    for (r.first = -r.lead; r.first < tiles; r.first += r.lead) {
        cpu_parallel(stream, workers, workers, run_chunk, &r);
        WITH_TYPE(p->type, grow_tree, p->tree, r.first + r.lead, min64(r.first + 2 * r.lead, tiles - 1));
    }
}
