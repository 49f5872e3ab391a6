/* Sobol's direction numbers, and their scrambling.
 *
 * joe_kuo.bin holds Joe and Kuo's set new-joe-kuo-6.21201, under the licence in NOTICE, from the second
 * dimension on. It is a string of bits, each byte's and each number's lowest first. A dimension has 18 bits
 * for its primitive polynomial without the constant term, and then k - 1 bits for each m_k without its lowest
 * bit. */
#include "random/generator.h"

#include <stdlib.h>

__asm__(".pushsection .rodata\n"
        ".globl joe_kuo\n.hidden joe_kuo\n"
        "joe_kuo: .incbin \"" SOBOL_DATA "\"\n"
        ".popsection");
extern const uint8_t joe_kuo[] __attribute__((visibility("hidden")));

enum { BITS = PUMICE_SOBOL_NUMBERS - 1, LEAST_ROW = 128 };

/* With a lowest bit of 1 put back. */
static uint64_t read_odd(int64_t *place, int bits)
{
    uint64_t number = 1;
    for (int k = 1; k <= bits; k++, ++*place)
        number |= (uint64_t)(joe_kuo[*place / 8] >> *place % 8 & 1) << k;
    return number;
}

static void read_directions(int64_t *place, uint64_t *v)
{
    const uint64_t polynomial = read_odd(place, 18);
    const int degree = 63 - __builtin_clzll(polynomial);
    for (int k = 0; k < BITS; k++) {
        v[k] = k < degree ? read_odd(place, k) << (BITS - 1 - k) : v[k - degree] >> degree;
        for (int back = 1; back <= degree && k >= degree; back++)
            v[k] ^= v[k - back] & -(polynomial >> (degree - back) & 1);
    }
}

/* Matousek's linear scrambling: each bit of a direction also flips lower ones at random. */
static void scramble(const uint64_t *noise, uint64_t *v)
{
    for (int k = 0; k < BITS; k++)
        for (uint64_t left = v[k]; left != 0; left &= left - 1)
            v[k] ^= noise[__builtin_ctzll(left)] & ((left & -left) - 1);
}

static void randomise(const random_source *source, int64_t dimension, uint64_t *numbers)
{
    const bool scrambles = source->engine >= PUMICE_SCRAMBLED_SOBOL32;
    uint64_t noise[BITS];
    for (int k = 0; k < (scrambles ? BITS : 1); k += 2)
        pumice_derive(source->seed, source->subsequence, PUMICE_FOR_SCRAMBLING,
                      (uint64_t)(dimension * BITS + k), (uint32_t *)(noise + k));
    numbers[0] = scrambles || source->subsequence != 0 ? noise[0] : 0; /* the lowest bit has no use for it */
    if (scrambles)
        scramble(noise, numbers + 1);
    for (int k = 0; k < PUMICE_SOBOL_NUMBERS && pumice_sobol_middle(source->engine) != 0; k++)
        numbers[k] &= ~(uint64_t)UINT32_MAX;
}

static pumice_status lay_out_rows(random_source *source)
{
    sobol_rows *rows = &source->sobol;
    int point_bits = 0;
    while (source->dimensions << point_bits < LEAST_ROW)
        point_bits++;
    rows->length = source->dimensions << point_bits;
    const size_t plane = whole_lines((size_t)rows->length * PUMICE_SOBOL_NUMBERS * sizeof(uint32_t));
    rows->by_width[0] = aligned_alloc(CACHE_LINE, 3 * plane);
    if (rows->by_width[0] == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "generator: no memory for %" PRId64 " dimensions",
                    source->dimensions);
    rows->by_width[1] = rows->by_width[0] + plane / sizeof(uint32_t);
    for (int64_t j = 0; j < rows->length; j++) {
        const uint64_t *numbers = source->sobol_numbers + j % source->dimensions * PUMICE_SOBOL_NUMBERS;
        for (int row = 0; row + point_bits < PUMICE_SOBOL_NUMBERS; row++) {
            const uint64_t x = row == 0
                                   ? pumice_sobol_coordinate(numbers, (uint64_t)(j / source->dimensions))
                                   : numbers[row + point_bits] ^ (point_bits > 0 ? numbers[point_bits] : 0);
            rows->by_width[0][row * rows->length + j] = (uint32_t)(x >> 32);
            ((uint64_t *)rows->by_width[1])[row * rows->length + j] = x;
        }
    }
    return PUMICE_OK;
}

pumice_status sobol_start(random_source *source)
{
    source->sobol_numbers = calloc((size_t)source->dimensions * PUMICE_SOBOL_NUMBERS, sizeof(uint64_t));
    if (source->sobol_numbers == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "generator: no memory for %" PRId64 " dimensions",
                    source->dimensions);
    int64_t place = 0;
    for (int64_t dimension = 0; dimension < source->dimensions; dimension++) {
        uint64_t *numbers = source->sobol_numbers + dimension * PUMICE_SOBOL_NUMBERS;
        for (int k = 0; k < BITS && dimension == 0; k++)
            numbers[1 + k] = UINT64_C(1) << (BITS - 1 - k);
        if (dimension > 0)
            read_directions(&place, numbers + 1);
        randomise(source, dimension, numbers);
    }
    return source->ordering == PUMICE_NATIVE_ORDERING ? lay_out_rows(source) : PUMICE_OK;
}
