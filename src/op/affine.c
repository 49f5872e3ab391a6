/* Recognising the epilogues that networks mostly have, which kernels apply without a program. */
#include "op/program.h"

#include <math.h>

/* If `*step` is `code` applied to a leaf of kind `leaf`, returns that and moves to the other argument. */
static const program_step *peel(const program *p, const program_step **step, step_code code, step_code leaf)
{
    for (int side = 1; side >= 0 && (*step)->code == code; side--) {
        const program_step *argument = &p->steps[(*step)->args[side]];
        if (argument->code == leaf) {
            *step = &p->steps[(*step)->args[1 - side]];
            return argument;
        }
    }
    return NULL;
}

bool program_is_affine(const program *code, affine_program *parts)
{
    *parts = (affine_program){.scale = -1, .addends = {-1, -1}, .low = -INFINITY, .high = INFINITY};
    if (code->count == 0)
        return true;
    const program_step *step = &code->steps[code->count - 1];
    const program_step *leaf = peel(code, &step, STEP_MIN, STEP_CONSTANT);
    parts->high = leaf != NULL ? (float)leaf->constant : parts->high;
    leaf = peel(code, &step, STEP_MAX, STEP_CONSTANT);
    parts->low = leaf != NULL ? (float)leaf->constant : parts->low;
    for (int i = 1; i >= 0 && (leaf = peel(code, &step, STEP_ADD, STEP_OPERAND)) != NULL; i--)
        parts->addends[i] = leaf->args[0];
    leaf = peel(code, &step, STEP_MULTIPLY, STEP_OPERAND);
    parts->scale = leaf != NULL ? leaf->args[0] : -1;
    return step->code == STEP_RESULT && !isnan(parts->low) && !isnan(parts->high);
}
