/* Reading and writing vectors of VECTOR elements of any type, as numbers of the type REAL. */
#include "nn/pointwise/kernels/layout.h"
#include "runtime/gpu/kernels/maths.h"

#if REAL == TYPE_F64
typedef double real;
#else
typedef float real;
#endif

/* Adds to each of `count` tensors' offsets that of a row. */
ALWAYS_INLINE void find_row(const row_loops *rows, int count, const operand *tensors, int64_t row,
                            int64_t *offsets)
{
    ROLLED
    for (int level = 0; level < (int)rows->depth; level++) {
        const int64_t index = level + 1 < (int)rows->depth ? divide(&row, &rows->extents[level]) : row;
        UNROLLED
        for (int t = 0; t < count; t++)
            offsets[t] += index * tensors[t].strides[level];
    }
}

/* Moves `*part` into `*total`, and leaves in it what the rounding lost, as Kahan's sum does. */
#define CARRY(type, total, part)                                                                             \
    do {                                                                                                     \
        const type carried = *(total) + *(part);                                                             \
        const type dropped = *(part) - (carried - *(total));                                                 \
        *(part) = isfinite(dropped) ? dropped : 0;                                                           \
        *(total) = carried;                                                                                  \
    } while (0)

/* Element `i` of some words. */
ALWAYS_INLINE real unpack(int type, const uint32_t *words, int i)
{
    if (type == TYPE_F64) {
        double number;
        __builtin_memcpy(&number, words + 2 * i, sizeof number);
        return (real)number;
    }
    if (type == TYPE_F32)
        return pumice_f32_from_bits(words[i]);
    if (type == TYPE_F16)
        return from_f16((uint16_t)(words[i / 2] >> i % 2 * 16));
    return pumice_f32_from_bits(i % 2 == 0 ? words[i / 2] << 16 : words[i / 2] & 0xffff0000U);
}

/* These two add to words that start as zeros. */
ALWAYS_INLINE void pack(int type, real value, uint32_t *words, int i)
{
    if (type == TYPE_F64) {
        const double number = value;
        __builtin_memcpy(words + 2 * i, &number, sizeof number);
    } else if (type == TYPE_F32) {
        words[i] = pumice_f32_bits((float)value);
    } else {
        const uint32_t bits = type == TYPE_F16    ? to_f16((float)value)
                              : type == TYPE_BF16 ? to_bf16((float)value)
                                                  : pumice_f32_bits((float)value) >> 16;
        words[i / 2] |= bits << i % 2 * 16;
    }
}

ALWAYS_INLINE void read_element(int bytes, const char *from, uint32_t *words, int i)
{
    if (bytes == 2) {
        words[i / 2] |= (uint32_t) * (const uint16_t *)from << i % 2 * 16;
    } else if (bytes == 4) {
        words[i] = *(const uint32_t *)from;
    } else {
        const half_chunk both = *(const half_chunk *)from;
        words[2 * i] = both.words[0];
        words[2 * i + 1] = both.words[1];
    }
}

ALWAYS_INLINE void write_element(int bytes, const uint32_t *words, int i, char *to)
{
    if (bytes == 2) {
        *(uint16_t *)to = (uint16_t)(words[i / 2] >> i % 2 * 16);
    } else if (bytes == 4) {
        *(uint32_t *)to = words[i];
    } else {
        const half_chunk both = {{words[2 * i], words[2 * i + 1]}};
        *(half_chunk *)to = both;
    }
}

ALWAYS_INLINE void read_chunks(int count, const chunk *from, uint32_t *words)
{
    UNROLLED
    for (int c = 0; c < count; c++) {
        const chunk part = from[c];
        UNROLLED
        for (int w = 0; w < 4; w++)
            words[4 * c + w] = part.words[w];
    }
}

/* In place of a count: all the elements are there, adjacent and aligned. */
enum { WHOLE_VECTOR = -1 };

/* Whether `most` elements can move in pieces of 16 bytes, or one of 8. */
ALWAYS_INLINE bool is_wide(int bytes, int most, const char *address, int64_t stride, int count)
{
    return count == WHOLE_VECTOR || (stride == 1 && count == most &&
                                     ((uint32_t)(uintptr_t)address & (bytes * most > 8 ? 15 : 7)) == 0);
}

/* Reads the first `count` of `most` elements. */
ALWAYS_INLINE void read_words(int bytes, int most, const char *from, int64_t stride, int count,
                              uint32_t *words)
{
    if (!is_wide(bytes, most, from, stride, count)) {
        UNROLLED
        for (int i = 0; i < most && i < count; i++, from += stride * bytes)
            read_element(bytes, from, words, i);
    } else if (bytes * most == 8) {
        read_element(8, from, words, 0);
    } else {
        read_chunks(bytes * most / 16, (const chunk *)from, words);
    }
}

ALWAYS_INLINE void load_as(int type, const void *data, int64_t offset, int64_t stride, int count, real *v)
{
    uint32_t words[2 * VECTOR] = {0};
    const char *from = (const char *)data + offset * TYPE_BYTES(type);
    read_words(TYPE_BYTES(type), VECTOR, from, stride, stride == 0 && count > 0 ? 1 : count, words);
    UNROLLED
    for (int i = 0; i < VECTOR; i++)
        v[i] = stride == 0 ? unpack(type, words, 0) : unpack(type, words, i);
}

/* `count` elements along a tensor's columns. The rest of the vector is of no use. */
ALWAYS_INLINE void load_vector(int type, const operand *t, int64_t offset, int count, real *v)
{
    if (type != TYPE_ANY) {
        load_as(type, t->data, offset, t->column_stride, count, v);
    } else if (t->data == NULL) {
        UNROLLED
        for (int i = 0; i < VECTOR; i++)
            v[i] = t->otherwise;
    } else if (t->type == TYPE_F32) {
        load_as(TYPE_F32, t->data, offset, t->column_stride, count, v);
    } else if (t->type == TYPE_F16) {
        load_as(TYPE_F16, t->data, offset, t->column_stride, count, v);
    } else {
        load_as(TYPE_BF16, t->data, offset, t->column_stride, count, v);
    }
}

ALWAYS_INLINE void store_as(int type, void *data, int64_t offset, int64_t stride, int count, const real *v)
{
    const int bytes = TYPE_BYTES(type);
    char *to = (char *)data + offset * bytes;
    uint32_t words[2 * VECTOR] = {0};
    UNROLLED
    for (int i = 0; i < VECTOR; i++)
        pack(type, v[i], words, i);
    if (!is_wide(bytes, VECTOR, to, stride, count)) {
        UNROLLED
        for (int i = 0; i < VECTOR && i < count; i++, to += stride * bytes)
            write_element(bytes, words, i, to);
    } else if (bytes * VECTOR == 8) {
        write_element(8, words, 0, to);
    } else {
        UNROLLED
        for (int c = 0; c < bytes * VECTOR / 16; c++) {
            const chunk part = {{words[4 * c], words[4 * c + 1], words[4 * c + 2], words[4 * c + 3]}};
            ((chunk *)to)[c] = part;
        }
    }
}

ALWAYS_INLINE void store_vector(int type, const operand *t, int64_t offset, int count, const real *v)
{
    if (type != TYPE_ANY)
        store_as(type, t->data, offset, t->column_stride, count, v);
    else if (t->type == TYPE_F32)
        store_as(TYPE_F32, t->data, offset, t->column_stride, count, v);
    else if (t->type == TYPE_F16)
        store_as(TYPE_F16, t->data, offset, t->column_stride, count, v);
    else
        store_as(TYPE_BF16, t->data, offset, t->column_stride, count, v);
}
