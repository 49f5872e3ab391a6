/* Building, printing and evaluating pointwise programs. */
#include "op/program.h"

#include "op/step_f64.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

const char *const step_names[STEP_CODES] = {
    [STEP_ADD] = "+",
    [STEP_SUBTRACT] = "-",
    [STEP_MULTIPLY] = "*",
    [STEP_DIVIDE] = "/",
    [STEP_LESS] = "<",
    [STEP_LESS_EQUAL] = "<=",
    [STEP_EQUAL] = "==",
    [STEP_NOT_EQUAL] = "!=",
    [STEP_MIN] = "min",
    [STEP_MAX] = "max",
    [STEP_POW] = "pow",
    [STEP_LEAKY_RELU] = "leaky_relu",
    [STEP_ELU] = "elu",
    [STEP_WHERE] = "where",
    [STEP_NEGATE] = "-",
    [STEP_ABS] = "abs",
    [STEP_SQRT] = "sqrt",
    [STEP_RSQRT] = "rsqrt",
    [STEP_HARDSIGMOID] = "hardsigmoid",
    [STEP_HARDSWISH] = "hardswish",
    [STEP_EXP] = "exp",
    [STEP_EXPM1] = "expm1",
    [STEP_LOG] = "log",
    [STEP_LOG1P] = "log1p",
    [STEP_TANH] = "tanh",
    [STEP_ERF] = "erf",
    [STEP_SIGMOID] = "sigmoid",
    [STEP_SILU] = "silu",
    [STEP_GELU] = "gelu",
    [STEP_GELU_TANH] = "gelu_tanh",
    [STEP_MISH] = "mish",
    [STEP_SOFTPLUS] = "softplus",
};

double step_evaluate(step_code operation, double first, double second, double third)
{
    return step_f64(operation, first, second, third);
}

double program_evaluate(const program *code, double result, const double *operands)
{
    double values[PROGRAM_MAX_STEPS];
    double value = result;
    for (int i = 0; i < code->count; i++) {
        const program_step *step = &code->steps[i];
        double args[3] = {0};
        for (int arg = 0; arg < step_arity(step->code); arg++)
            args[arg] = values[step->args[arg]];
        value = step->code == STEP_RESULT     ? result
                : step->code == STEP_OPERAND  ? operands[step->args[0]]
                : step->code == STEP_CONSTANT ? step->constant
                                              : step_evaluate(step->code, args[0], args[1], args[2]);
        values[i] = value;
    }
    return value;
}

/* Constants compare by their bits, so that NaN equals itself and the two zeros differ. */
static uint64_t constant_bits(const program_step *step)
{
    uint64_t bits;
    memcpy(&bits, &step->constant, sizeof bits);
    return bits;
}

static int append(program *code, program_step step)
{
    for (int i = 0; i < code->count; i++) {
        const program_step *old = &code->steps[i];
        if (old->code == step.code && memcmp(old->args, step.args, sizeof step.args) == 0 &&
            constant_bits(old) == constant_bits(&step))
            return i;
    }
    if (code->count == PROGRAM_MAX_STEPS)
        return PROGRAM_FULL;
    code->steps[code->count] = step;
    return code->count++;
}

int program_result(program *code)
{
    return append(code, (program_step){.code = STEP_RESULT});
}

int program_operand(program *code, int number)
{
    return append(code, (program_step){.code = STEP_OPERAND, .args = {(uint8_t)number}});
}

int program_constant(program *code, double value)
{
    return append(code, (program_step){.code = STEP_CONSTANT, .constant = value});
}

int program_apply(program *code, step_code operation, int first, int second, int third)
{
    const int args[3] = {first, second, third};
    program_step step = {.code = (uint8_t)operation};
    double constants[3] = {0};
    bool folds = true;
    for (int arg = 0; arg < step_arity(operation); arg++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): no step takes more than three */
        if (args[arg] == PROGRAM_FULL)
            return PROGRAM_FULL;
        step.args[arg] = (uint8_t)args[arg];
        constants[arg] = code->steps[args[arg]].constant;
        folds = folds && code->steps[args[arg]].code == STEP_CONSTANT;
    }
    if (folds)
        return program_constant(code, step_evaluate(operation, constants[0], constants[1], constants[2]));
    const double exponent = operation == STEP_POW ? constants[1] : 0; /* zero unless it is a constant */
    if (exponent == 2 || exponent == 3) {
        const int square = program_apply(code, STEP_MULTIPLY, first, first, 0);
        return exponent == 2 ? square : program_apply(code, STEP_MULTIPLY, square, first, 0);
    }
    if (fabs(exponent) == 0.5)
        return program_apply(code, exponent > 0 ? STEP_SQRT : STEP_RSQRT, first, 0, 0);
    if (exponent == -1)
        return program_apply(code, STEP_DIVIDE, program_constant(code, 1), first, 0);
    return append(code, step);
}

int program_splice(program *code, const program *source, int result, const int *operands)
{
    int moved[PROGRAM_MAX_STEPS] = {0};
    int value = result;
    for (int i = 0; i < source->count; i++) {
        const program_step *step = &source->steps[i];
        const uint8_t *args = step->args;
        if (step->code == STEP_RESULT)
            value = result;
        else if (step->code == STEP_OPERAND)
            value = operands[args[0]];
        else if (step->code == STEP_CONSTANT)
            value = program_constant(code, step->constant);
        else
            value = program_apply(code, step->code, moved[args[0]], moved[args[1]], moved[args[2]]);
        moved[i] = value;
    }
    return value;
}

bool program_finish(program *code, int value)
{
    if (value == PROGRAM_FULL)
        return false;
    bool needed[PROGRAM_MAX_STEPS] = {false};
    needed[value] = code->steps[value].code != STEP_RESULT;
    for (int i = value; i >= 0; i--)
        for (int arg = 0; needed[i] && arg < step_arity(code->steps[i].code); arg++)
            needed[code->steps[i].args[arg]] = true;

    uint8_t moved[PROGRAM_MAX_STEPS] = {0};
    code->count = 0;
    for (int i = 0; i <= value; i++) {
        if (!needed[i])
            continue;
        program_step step = code->steps[i];
        for (int arg = 0; arg < step_arity(step.code); arg++)
            step.args[arg] = moved[step.args[arg]];
        moved[i] = (uint8_t)code->count;
        code->steps[code->count++] = step;
    }
    return true;
}

typedef struct printer {
    const program *code;
    char *at;
    size_t room; /* counting the terminator */
} printer;

static void print_text(printer *p, const char *text)
{
    const size_t length = strnlen(text, p->room - 1);
    memcpy(p->at, text, length);
    p->at += length;
    p->room -= length;
}

/* `context` is how tightly the surroundings bind: 0 not at all, then comparisons, sums and products. */
static void print_step(printer *p, int number, int context)
{
    if (p->room == 1) /* shared steps are spelled out, so the whole text can be exponentially long */
        return;
    const program_step *step = &p->code->steps[number];
    if (step->code == STEP_CONSTANT) {
        char text[32];
        (void)snprintf(text, sizeof text, "%.9g", step->constant);
        print_text(p, text);
    } else if (step->code < STEP_CONSTANT) {
        print_text(p, (char[]){(char)(step->code == STEP_RESULT ? 'x' : 'a' + step->args[0]), '\0'});
    } else if (step->code < STEP_MIN) {
        const int binding = step->code >= STEP_LESS ? 1 : step->code >= STEP_MULTIPLY ? 3 : 2;
        print_text(p, binding <= context ? "(" : "");
        print_step(p, step->args[0], binding == 1 ? 1 : binding - 1);
        print_text(p, " ");
        print_text(p, step_names[step->code]);
        print_text(p, " ");
        print_step(p, step->args[1], binding);
        print_text(p, binding <= context ? ")" : "");
    } else {
        print_text(p, step_names[step->code]);
        for (int arg = 0; arg < step_arity(step->code); arg++) {
            print_text(p, arg == 0 ? "(" : ", ");
            print_step(p, step->args[arg], 0);
        }
        print_text(p, ")");
    }
}

void program_print(const program *code, char *text, size_t size)
{
    printer p = {code, text, size};
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    const locale_t callers = uselocale(plain);
    if (code->count == 0)
        print_text(&p, "x");
    else
        print_step(&p, code->count - 1, 0);
    text[size - p.room] = '\0';
    uselocale(callers);
    freelocale(plain);
}
