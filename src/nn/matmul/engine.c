/* Which matrix engine serves which types and values. */
#include "nn/matmul/engine.h"

#include "runtime/cpu/isa.h"

#include <pumice/half.h>

ISA_DECLARE(const engine, engine_f32);
ISA_DECLARE(const engine, engine_f64);
extern const engine engine_bf16, engine_amx_bf16, engine_amx_split;

alignas(CACHE_LINE) const char zero_segment[MAX_SEGMENT_BYTES];

const engine *engine_plain(void)
{
    return ISA_SELECT(engine_f32);
}

const char *engine_find(engine_kind kind, pumice_dtype dtype, const engine **found)
{
    if (kind == ENGINE_F32 || kind == ENGINE_F64) {
        *found = dtype == PUMICE_F64 ? ISA_SELECT(engine_f64) : engine_plain();
        return NULL;
    }
#if defined(__x86_64__)
    if (kind == ENGINE_BF16 ? !cpu.bf16_dot : cpu.isa != ISA_AMX)
        return kind == ENGINE_BF16 ? "it needs AVX512-BF16" : "it needs AMX";
    if (kind == ENGINE_AMX_SPLIT ? dtype == PUMICE_F64 : dtype != PUMICE_BF16)
        return kind == ENGINE_AMX_SPLIT ? "it does not take f64" : "it takes only bf16";
    *found = kind == ENGINE_BF16       ? &engine_bf16
             : kind == ENGINE_AMX_BF16 ? &engine_amx_bf16
                                       : &engine_amx_split;
    return NULL;
#else
    return "it needs an x86 processor";
#endif
}

static void raise_to(uint32_t *shared, uint32_t value)
{
    uint32_t seen = __atomic_load_n(shared, __ATOMIC_RELAXED);
    while (seen < value &&
           !__atomic_compare_exchange_n(shared, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

void range_merge(value_range *into, const value_range *part)
{
    raise_to(&into->largest, part->largest);
    raise_to(&into->smallest_negated, part->smallest_negated);
}

bool range_is_moderate(const value_range *range)
{
    return range->largest == 0 ||
           (range->largest >= pumice_f32_bits(0x1p-36F) && range->largest <= pumice_f32_bits(0x1p40F));
}

bool engine_carries(const engine *e, const value_range *range)
{
    /* AMX flushes subnormal values, and the last bit of a float lies 2^-23 below its first. */
    return e->kind != ENGINE_AMX_SPLIT || range->largest == 0 ||
           (range_is_moderate(range) && 0U - range->smallest_negated >= pumice_f32_bits(0x1p-103F));
}
