/* The recurrences on the CPU. Each lane steps through a stretch of the one stream, and then jumps past the
 * other lanes' stretches, so the words do not depend on the width of a vector. */
#include "random/generator.h"
#include "simd/simd.h"

enum { TILE = VF32_LANES * LANE_STEPS };

/* Adding it rounds to an integer, which then fills the low bits. */
#define ROUNDER 0x1.8p52

/* Congruent to p, and about half the modulus from zero at most. */
ALWAYS_INLINE vf64 reduced(vf64 p, double modulus)
{
    const vf64 quotient = vfma64(p, vsplat64(1 / modulus), vsplat64(ROUNDER)) - ROUNDER;
    return vfma64(quotient, vsplat64(-modulus), p);
}

/* An MRG's word in doubles: the even lanes, and the odd ones. */
typedef struct doubles {
    vf64 of[2];
} doubles;

ALWAYS_INLINE doubles doubles_from(vu32 words)
{
    const vu64 rounder = (vu64)vsplat64(ROUNDER);
    return (doubles){{(vf64)(((vu64)words & UINT32_MAX) | rounder) - ROUNDER,
                      (vf64)((vu64)words >> 32 | rounder) - ROUNDER}};
}

/* From what `reduced` gave. */
ALWAYS_INLINE vu32 residues_of(doubles x, uint32_t modulus)
{
    const vu32 words = (vu32)(((vu64)(x.of[0] + ROUNDER) & UINT32_MAX) | (vu64)(x.of[1] + ROUNDER) << 32);
    return words + (modulus & (vu32)((vi32)words >> 31));
}

/* The products are exact in doubles. */
ALWAYS_INLINE vu32 step_mrg32k3a(doubles *s)
{
    doubles first;
    doubles second;
    UNROLLED
    for (int i = 0; i < 2; i++) {
        first.of[i] = reduced(vfma64(s[1].of[i], vsplat64(1403580), s[0].of[i] * -810728), PUMICE_MRG32_M1);
        second.of[i] = reduced(vfma64(s[5].of[i], vsplat64(527612), s[3].of[i] * -1370589), PUMICE_MRG32_M2);
    }
    s[0] = s[1], s[1] = s[2], s[2] = first, s[3] = s[4], s[4] = s[5], s[5] = second;
    const vu32 a = residues_of(first, PUMICE_MRG32_M1);
    const vu32 b = residues_of(second, PUMICE_MRG32_M2);
    const vu32 result = a + ~b + (PUMICE_MRG32_M1 & (vu32)(a <= b));
    return PUMICE_MRG32_WORD(result);
}

/* Each factor comes in two halves, which keeps the sums exact. */
static void jump_mrg(const random_source *source, const doubles *s, word_reader *reader)
{
    for (int k = 0; k < 6; k++) {
        const uint32_t modulus = pumice_mrg_modulus(source->engine, k / 3);
        doubles sum;
        for (int i = 0; i < 2; i++) {
            vf64 high = {0};
            vf64 low = {0};
            for (int j = 0; j < 3; j++) {
                high += s[k / 3 * 3 + j].of[i] * (double)(source->tile_columns[j].w[k] >> 16);
                low += s[k / 3 * 3 + j].of[i] * (double)(source->tile_columns[j].w[k] & 0xffff);
            }
            sum.of[i] = reduced(reduced(high, modulus) * 65536 + low, modulus);
        }
        vstore(reader->lanes[k], (vf32)residues_of(sum, modulus));
    }
}

ALWAYS_INLINE vu32 step(int engine, vu32 *s, doubles *wide)
{
    vu32 word;
    if (engine == PUMICE_XORWOW)
        PUMICE_XORWOW_STEP(vu32, s, word);
    else if (engine == PUMICE_LFSR113)
        PUMICE_LFSR113_STEP(vu32, s, word);
    else if (engine == PUMICE_MRG31K3P)
        PUMICE_MRG31K3P_STEP(vu32, s, word);
    else
        word = step_mrg32k3a(wide);
    return word;
}

ALWAYS_INLINE void make_tile(int engine, const random_source *source, word_reader *reader)
{
    vu32 s[6];
    doubles wide[6];
    UNROLLED
    for (int k = 0; k < 6; k++) {
        s[k] = (vu32)vload(reader->lanes[k]);
        wide[k] = doubles_from(s[k]);
    }
    for (int first = 0; first < LANE_STEPS; first += VF32_LANES) {
        vf32 rows[VF32_LANES];
        UNROLLED
        for (int k = 0; k < VF32_LANES; k++)
            rows[k] = (vf32)step(engine, s, wide);
        vtranspose(rows);
        UNROLLED
        for (int64_t lane = 0; lane < VF32_LANES; lane++)
            vstore(reader->words + lane * LANE_STEPS + first, rows[lane]);
    }
    if (pumice_is_mrg(engine)) {
        doubles ends[6];
        UNROLLED
        for (int k = 0; k < 6; k++)
            ends[k] = engine == PUMICE_MRG32K3A ? wide[k] : doubles_from(s[k]);
        jump_mrg(source, ends, reader);
        return;
    }
    if (engine == PUMICE_XORWOW)
        PUMICE_JUMP_BITS(vu32, PUMICE_XORWOW_STEP, 160, source->tile_jump, s);
    else
        PUMICE_JUMP_BITS(vu32, PUMICE_LFSR113_STEP, 113, source->tile_jump, s);
    UNROLLED
    for (int k = 0; k < 6; k++)
        vstore(reader->lanes[k], (vf32)s[k]);
}

void ISA_SYMBOL(recurrence_start)(random_source *source)
{
    source->start = pumice_recurrence_start(source->engine, source->seed, source->subsequence);
    source->lane_jump = pumice_steps(source->engine, LANE_STEPS);
    source->tile_jump = pumice_steps(source->engine, TILE - LANE_STEPS);
    for (int j = 0; j < 3; j++) {
        pumice_six unit = {{0}};
        unit.w[j] = unit.w[3 + j] = 1;
        source->tile_columns[j] = pumice_jump(source->engine, source->tile_jump, unit);
    }
}

uint64_t ISA_SYMBOL(recurrence_seek)(const random_source *source, word_reader *reader, uint64_t position)
{
    const uint64_t first = position - position % TILE;
    if (reader->is_started && reader->first == first)
        return first + TILE;
    if (!reader->is_started || reader->first + TILE != first) {
        pumice_six state = pumice_recurrence_skip(source->engine, first, source->start);
        for (int lane = 0; lane < VF32_LANES; lane++) {
            for (int k = 0; k < 6; k++)
                reader->lanes[k][lane] = state.w[k];
            state = pumice_jump(source->engine, source->lane_jump, state);
        }
    }
    PUMICE_WITH_RECURRENCE(source->engine, make_tile, source, reader);
    reader->is_started = true;
    reader->first = first;
    return first + TILE;
}
