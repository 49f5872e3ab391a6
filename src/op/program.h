/* The pointwise program: the one form of broadcast arithmetic, activations and epilogues. */
#ifndef SRC_OP_PROGRAM_H
#define SRC_OP_PROGRAM_H

#include <stdint.h>

/* MIN and MAX give NaN if either argument is NaN. relu(x) is MAX(x, 0), and a clamp MIN(MAX(x, low), high).
 */
typedef enum step_code {
    STEP_RESULT,   /* the element that the node's own operation produced */
    STEP_OPERAND,  /* operand number args[0] */
    STEP_CONSTANT, /* `constant` */
    STEP_ADD,
    STEP_SUBTRACT,
    STEP_MULTIPLY,
    STEP_DIVIDE,
    STEP_MIN,
    STEP_MAX,
} step_code;

typedef struct program_step {
    uint8_t code;
    uint8_t args[3]; /* earlier steps */
    double constant;
} program_step;

enum { PROGRAM_MAX_STEPS = 48 };

/* Its value is that of the last step. With no steps, it is the result unchanged. */
typedef struct program {
    int count;
    program_step steps[PROGRAM_MAX_STEPS];
} program;

/* The reference: one element, in f64. */
double program_evaluate(const program *code, double result, const double *operands);

#endif
