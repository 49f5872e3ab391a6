/* Instructions that a wave runs together. The matrix ones take each element from the lane and the place in
 * which the hardware expects it. */
#include "core.h"

#include <math.h>
#include <pumice/half.h>
#include <string.h>

enum { A, B, D, MOST_ELEMENTS = 512 };

/* A(row, k), B(k, column) and D(row, column). */
typedef struct place {
    uint8_t row, column;
} place;

static place transposed_if(bool transposes, int line, int k)
{
    return transposes ? (place){(uint8_t)k, (uint8_t)line} : (place){(uint8_t)line, (uint8_t)k};
}

/* The lanes form 8 groups of 4, and each has pairs of neighbours. */
static place mma(int operand, int lane, int e)
{
    const int pair = lane % 4 * 2 + e % 2;
    return operand == B ? transposed_if(true, lane / 4, pair + e / 2 * 8)
                        : transposed_if(false, lane / 4 + e / 2 % 2 * 8, pair + e / 4 * 8);
}

static place mfma(int operand, int lane, int e)
{
    return transposed_if(operand != A, lane % 16, lane / 16 * 4 + e);
}

static place wmma_rdna3(int operand, int lane, int e)
{
    return transposed_if(operand != A, lane % 16, operand == D ? 2 * e + lane / 16 : e);
}

static place wmma_rdna4(int operand, int lane, int e)
{
    return transposed_if(operand != A, lane % 16,
                         operand == D ? lane / 16 * 8 + e : lane / 16 * 4 + e % 4 + e / 4 * 8);
}

static struct product {
    const char *name;
    place (*layout)(int operand, int lane, int element);
    int lanes, elements[3];
    bool tabled;
    place table[3][MOST_ELEMENTS];
} products[] = {
    [GPUSIM_MMA_K8] = {.name = "sm_75", .layout = mma, .lanes = 32, .elements = {4, 2, 4}},
    [GPUSIM_MMA_K16] = {.name = "sm_80", .layout = mma, .lanes = 32, .elements = {8, 4, 4}},
    [GPUSIM_MFMA] = {.name = "cdna3", .layout = mfma, .lanes = 64, .elements = {4, 4, 4}},
    [GPUSIM_WMMA_RDNA3] = {.name = "rdna3", .layout = wmma_rdna3, .lanes = 32, .elements = {16, 16, 8}},
    [GPUSIM_WMMA_RDNA4] = {.name = "rdna4", .layout = wmma_rdna4, .lanes = 32, .elements = {8, 8, 8}},
};

bool gpusim_layout(const char *instruction, char operand, int lane, int element, int *row, int *column)
{
    const int which = operand == 'A' ? A : operand == 'B' ? B : D;
    for (const struct product *p = products + GPUSIM_MMA_K8; p < products + COUNT_OF(products); p++) {
        if (strcmp(p->name, instruction) == 0 && lane < p->lanes && element < p->elements[which]) {
            *row = p->layout(which, lane, element).row;
            *column = p->layout(which, lane, element).column;
            return true;
        }
    }
    return false;
}

static void make_tables(struct product *p, float (*values)[1 << 16])
{
    for (int operand = A; operand <= D; operand++)
        for (int i = 0; i < p->lanes * p->elements[operand]; i++)
            p->table[operand][i] = p->layout(operand, i / p->elements[operand], i % p->elements[operand]);
    for (int bits = 0; bits < 1 << 16; bits++) {
        values[0][bits] = pumice_f16_to_f32((uint16_t)bits);
        values[1][bits] = pumice_bf16_to_f32((uint16_t)bits);
    }
    p->tabled = true;
}

static void multiply(struct product *p, const struct gpusim_operands *const *lanes)
{
    static float values[2][1 << 16];
    if (!p->tabled)
        make_tables(p, values);
    float m[3][16][16] = {{{0}}};
    for (int lane = 0; lane < p->lanes; lane++) {
        for (int operand = A; operand <= B; operand++) {
            const uint16_t *bits = operand == A ? lanes[lane]->a : lanes[lane]->b;
            const int count = p->elements[operand];
            if (count == 16 && lane >= 16 &&
                memcmp(bits, operand == A ? lanes[lane - 16]->a : lanes[lane - 16]->b, 32) != 0)
                complain("the two halves of a wave gave WMMA different operands");
            for (int e = 0; e < count && (count < 16 || lane < 16); e++) {
                const place at = p->table[operand][lane * count + e];
                m[operand][at.row][at.column] = values[lanes[0]->detail][bits[e]];
            }
        }
    }
    for (int row = 0; row < 16; row++)
        for (int k = 0; k < 16; k++)
            for (int column = 0; column < 16; column++)
                m[D][row][column] += m[A][row][k] * m[B][k][column];
    for (int lane = 0; lane < p->lanes; lane++) {
        for (int e = 0; e < p->elements[D]; e++) {
            const place at = p->table[D][lane * p->elements[D] + e];
            float *sum = (float *)lanes[lane]->d + e;
            const double exact = (double)*sum + m[D][at.row][at.column];
            *sum = (float)exact;
            if (p->layout == mma && fabsf(*sum) > fabs(exact)) /* NVIDIA truncates */
                *sum = pumice_f32_from_bits(pumice_f32_bits(*sum) - 1);
        }
    }
}

/* Lanes 8i to 8i + 7 give the rows of matrix i. A lane gets a pair from row lane / 4 of each. */
static void load_matrices(bool transposed, const struct gpusim_operands *const *lanes)
{
    for (int lane = 0; lane < 32; lane++) {
        if ((uintptr_t)lanes[lane]->a % 16 != 0)
            complain("ldmatrix was given a misaligned row");
        for (int e = 0; e < 8; e++) {
            const place at = transposed_if(transposed, lane / 4, lane % 4 * 2 + e % 2);
            ((uint16_t *)lanes[lane]->d)[e] = ((const uint16_t *)lanes[e / 2 * 8 + at.row]->a)[at.column];
        }
    }
}

void wave_execute(int lanes, const struct gpusim_operands *const *operands)
{
    const int instruction = operands[0]->instruction;
    for (int lane = 0; lane < lanes; lane++)
        if (operands[lane]->instruction != instruction)
            complain("the lanes of a wave are at different instructions");
    if (instruction == GPUSIM_PERMUTE) {
        for (int lane = 0; lane < lanes; lane++)
            *(unsigned *)operands[lane]->d =
                *(const unsigned *)operands[operands[lane]->detail & (lanes - 1)]->a;
    } else if (instruction < GPUSIM_MMA_K8) {
        load_matrices(instruction == GPUSIM_LOAD_MATRICES_TRANSPOSED, operands);
    } else {
        multiply(&products[instruction], operands);
    }
}
