/* A worker's part of a fill, a batch at a time: words, their values, and those in the output's type. */
#include "random/values_simd.h"

#include <string.h>

PUMICE_INLINE void convert_all(int from, int to, uint64_t low, const void *restrict values, int64_t count,
                               void *restrict y)
{
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits =
            type_bytes(from) == 8 ? ((const uint64_t *)values)[i] : ((const uint32_t *)values)[i];
        store_bits(to, converted(from, to, low, bits), y, i);
    }
}

#define CONVERSION(source, target)                                                                           \
    if (from == (source) && to == (target))                                                                  \
    convert_all(source, target, low, values, count, y)
#define CONVERSIONS(source, a, b, c, d)                                                                      \
    CONVERSION(source, a);                                                                                   \
    CONVERSION(source, b);                                                                                   \
    CONVERSION(source, c);                                                                                   \
    CONVERSION(source, d)

PUMICE_EXACT_ATTRIBUTE static void convert(int from, int to, uint64_t low, const void *values, int64_t count,
                                           void *y)
{
    for (int64_t i = 0; from == AS_F32 && i < count; i += VF32_LANES)
        vstore_as((uint16_t *)y + i, to == AS_F16 ? PUMICE_F16 : PUMICE_BF16,
                  vload((const float *)values + i), min64(count - i, VF32_LANES));
    CONVERSIONS(AS_F64, AS_F32, AS_F64, AS_F16, AS_BF16);
    CONVERSIONS(AS_32_BITS, AS_8_BITS, AS_16_BITS, AS_32_BITS, AS_64_BITS);
    CONVERSIONS(AS_64_BITS, AS_8_BITS, AS_16_BITS, AS_32_BITS, AS_64_BITS);
}

/* y starts a cache line, unless there is less than one to copy. */
static void copy_past_caches(const char *values, int64_t bytes, char *y)
{
    const int64_t whole = bytes & -CACHE_LINE;
    for (int64_t i = 0; i < whole; i += VECTOR_BYTES)
        vstore_streaming((float *)(y + i), vload(values + i));
    memcpy(y + whole, values + whole, (size_t)(bytes - whole));
}

typedef struct rooms {
    alignas(64) uint32_t words[BATCH_WORDS + 4 * GROUP_STEP + WORD_SLACK];
    alignas(64) uint64_t values[BATCH_WORDS + 2 * GROUP_STEP], converted[BATCH_WORDS];
} rooms;

ALWAYS_INLINE void fill_batch(const random_fill *f, word_reader *reader, int64_t begin, int64_t count,
                              bool streams, rooms *room)
{
    const fill_recipe *r = &f->recipe;
    const kind_form form = form_of(r->kind);
    const int64_t bytes = type_bytes(r->type);
    const int value_bits = form.values / 2;
    const uint64_t first = f->offset + (uint64_t)begin;
    const int64_t early = (int64_t)first & (form.values - 1);
    batch b = {.group = first >> value_bits,
               .groups = (early + count + form.values - 1) >> value_bits,
               .element = begin};
    b.words = ISA_SYMBOL(random_words)(f->generator->source, reader, form.words, b.group * form.words,
                                       b.groups * form.words, room->words);

    char *y = (char *)f->y + begin * bytes;
    const bool converts = form.type != r->type || r->low != 0;
    const char *values = (const char *)b.words;
    if (r->kind > BITS_64) {
        const bool is_whole = b.groups % GROUP_STEP == 0;
        const bool is_direct = is_whole && !streams && !converts && b.groups << value_bits == count;
        for (int k = 0; !is_whole && k < GROUP_STEP * form.words; k += VF32_LANES) /* which no value doubts */
            vstore((uint32_t *)b.words + b.groups * form.words + k, (vf32)((vu32){0} + 0x12345679));
        ISA_SYMBOL(random_values)[r->kind](f, &b, is_direct ? (void *)y : room->values);
        if (is_direct)
            return;
        values = (const char *)room->values;
    }
    values += early * type_bytes(form.type);
    if (converts)
        convert(form.type, r->type, r->low, values, count, streams ? (void *)room->converted : y);
    if (streams)
        copy_past_caches(converts ? (const char *)room->converted : values, count * bytes, y);
    else if (!converts)
        memcpy(y, values, (size_t)(count * bytes));
}

void ISA_SYMBOL(random_fill_part)(const random_fill *f, word_reader *reader, int64_t begin, int64_t end)
{
    const kind_form form = form_of(f->recipe.kind);
    const int64_t bytes = type_bytes(f->recipe.type);
    const bool streams = is_worth_streaming(NULL, f->n * bytes);
    const int64_t size = (int64_t)(BATCH_WORDS >> form.words / 2) * form.values;
    rooms room;
    while (begin < end) {
        const int64_t to_line =
            streams ? (int64_t)(-((uintptr_t)f->y + begin * bytes) % CACHE_LINE) / bytes : 0;
        const int64_t count = min64(end - begin, to_line > 0 ? to_line : size);
        fill_batch(f, reader, begin, count, streams, &room);
        begin += count;
    }
    if (streams)
        vfinish_streaming();
}
