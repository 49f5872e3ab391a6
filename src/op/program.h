/* The pointwise program: the one form of broadcast arithmetic, activations and epilogues. */
#ifndef SRC_OP_PROGRAM_H
#define SRC_OP_PROGRAM_H

#include "op/step.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How many earlier steps a step reads. */
static inline int step_arity(step_code code)
{
    return code < STEP_ADD ? 0 : code < STEP_WHERE ? 2 : code == STEP_WHERE ? 3 : 1;
}

/* As expressions spell them. Those before STEP_MIN stand between their arguments. */
extern const char *const step_names[STEP_CODES];

typedef struct program_step {
    uint8_t code;
    uint8_t args[3]; /* earlier steps; those beyond the arity are zero */
    double constant;
} program_step;

enum { PROGRAM_MAX_STEPS = 48, PROGRAM_FULL = -1 };

/* Its value is that of the last step. With no steps, it is the result unchanged. */
typedef struct program {
    int count;
    program_step steps[PROGRAM_MAX_STEPS];
} program;

/* Building. Start from `count = 0` and end with program_finish. Each call returns the number of the step
 * that holds its value, reusing an equal step and folding constants. It returns PROGRAM_FULL if there is no
 * room or an argument is PROGRAM_FULL, so one check at the end is enough. */
int program_result(program *code);
int program_operand(program *code, int number);
int program_constant(program *code, double value);

/* Arguments beyond the arity are ignored. */
int program_apply(program *code, step_code operation, int first, int second, int third);

/* Appends another program, in which the result becomes step `result` and operand i step `operands[i]`. */
int program_splice(program *code, const program *source, int result, const int *operands);

/* Makes step `value` the program's value and drops the steps that it does not need, which may leave none.
 * False if `value` is PROGRAM_FULL. */
bool program_finish(program *code, int value);

/* min(max(result * scale + addends[0] + addends[1], low), high). The first three are operands, or -1. */
typedef struct affine_program {
    int scale, addends[2];
    float low, high;
} affine_program;

bool program_is_affine(const program *code, affine_program *parts);

/* Writes it as an expression, cut short to fit `size`, which is at least one. */
void program_print(const program *code, char *text, size_t size);

/* The reference, in f64: one step that has arguments, and one element of a program. */
double step_evaluate(step_code operation, double first, double second, double third);
double program_evaluate(const program *code, double result, const double *operands);

#endif
