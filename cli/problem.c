/* Reading a driver line's operation, type and flags. */
#include "problem.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ITERATIONS = 1000000 };

/* All of the driver's operations, so that one Pumice lacks is told from a typing error. */
static const struct {
    const char *name;
    const operation *operation;
} operations[] = {{"conv", &conv_operation},
                  {"gemm", &gemm_operation},
                  {"activ", NULL},
                  {"adam", NULL},
                  {"adamw", NULL},
                  {"addlayernorm", NULL},
                  {"ampadam", NULL},
                  {"ampadamw", NULL},
                  {"bnorm", NULL},
                  {"cat", NULL},
                  {"CBAInfer", NULL},
                  {"ctc", NULL},
                  {"dropout", NULL},
                  {"getitem", NULL},
                  {"glu", NULL},
                  {"groupnorm", NULL},
                  {"kthvalue", NULL},
                  {"layernorm", NULL},
                  {"lrn", NULL},
                  {"multimarginloss", NULL},
                  {"pool", NULL},
                  {"prelu", NULL},
                  {"reduce", NULL},
                  {"reducecalculation", NULL},
                  {"reduceextreme", NULL},
                  {"rnn", NULL},
                  {"rnn_seq", NULL},
                  {"rope", NULL},
                  {"softmarginloss", NULL},
                  {"softmax", NULL},
                  {"sum", NULL},
                  {"t5layernorm", NULL},
                  {"tensorop", NULL},
                  {"transformersadamw", NULL},
                  {"transformersampadamw", NULL}};

static const struct {
    const char *suffix;
    pumice_dtype dtype;
} types[] = {{"", PUMICE_F32},
             {"fp32", PUMICE_F32},
             {"fp16", PUMICE_F16},
             {"bfp16", PUMICE_BF16},
             {"fp64", PUMICE_F64},
             {"fp", PUMICE_F32},
             {"int8", PUMICE_NO_DTYPE},
             {"fp8", PUMICE_NO_DTYPE},
             {"bfp8", PUMICE_NO_DTYPE},
             {"fp16fp32", PUMICE_NO_DTYPE},
             {"bfp16fp32", PUMICE_NO_DTYPE}};

/* Flags of every operation. A result is always checked and timed, so only the first has any effect. */
static const flag common_flags[] = {{'i', FLAG_COUNT, "iter", "0"},
                                    {'V', FLAG_COUNT, "verify", "1"},
                                    {'t', FLAG_COUNT, "time", "0"},
                                    {'w', FLAG_COUNT, "wall", "0"}};

void problem_note(problem *p, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(p->message, sizeof p->message, format, arguments);
    va_end(arguments);
}

static bool read_operation(const char *word, size_t length, problem *p)
{
    for (int i = 0; i < COUNT_OF(operations); i++) {
        const size_t stem = strlen(operations[i].name);
        if (length < stem || strncasecmp(word, operations[i].name, stem) != 0)
            continue;
        for (int k = 0; k < COUNT_OF(types); k++) {
            if (strlen(types[k].suffix) != length - stem ||
                strncasecmp(word + stem, types[k].suffix, length - stem) != 0)
                continue;
            *p = (problem){
                .name = operations[i].name, .operation = operations[i].operation, .dtype = types[k].dtype};
            return true;
        }
    }
    return false;
}

bool is_operation(const char *word, size_t length)
{
    problem unused;
    return read_operation(word, length, &unused);
}

/* The operation's own flags are numbered first. */
static const flag *flag_at(const operation *op, int number)
{
    return number < op->flag_count ? &op->flags[number] : &common_flags[number - op->flag_count];
}

static bool read_value(const flag *f, const char *word, const char *text, flag_value *value, problem *p)
{
    char *end = NULL;
    value->text = text;
    value->number = strtod(text, &end);
    if ((f->kind == FLAG_COUNT || f->kind == FLAG_BATCH) &&
        (!parse_count(text, &value->count) || value->count > INT64_C(1) << 48))
        return problem_refuse(p, "%s takes a whole number from 0 to 2^48, not \"%.40s\"", word, text);
    if (f->kind == FLAG_NUMBER && (*end != '\0' || !isfinite(value->number)))
        return problem_refuse(p, "%s takes a finite number, not \"%.40s\"", word, text);
    return true;
}

static bool names_flag(const char *word, const flag *f)
{
    return word[0] == '-' &&
           (word[1] == '-' ? strcmp(word + 2, f->name) == 0 : word[1] == f->letter && word[2] == '\0');
}

static bool read_flags(char *words, int64_t batch, flag_value *values, problem *p)
{
    const operation *op = p->operation;
    const int count = op->flag_count + COUNT_OF(common_flags);
    for (int i = 0; i < count; i++)
        read_value(flag_at(op, i), "", flag_at(op, i)->initial, &values[i], p);
    while (words != NULL) {
        const char *word = strsep(&words, " ");
        const char *text = strsep(&words, " ");
        int i = 0;
        while (i < count && !names_flag(word, flag_at(op, i)))
            i++;
        if (i == count)
            return problem_refuse(p, "%s has no flag \"%.40s\"", p->name, word);
        if (text == NULL)
            return problem_refuse(p, "%s needs a value", word);
        if (!read_value(flag_at(op, i), word, text, &values[i], p))
            return false;
    }
    for (int i = 0; i < op->flag_count; i++) {
        if (op->flags[i].kind == FLAG_BATCH && batch > 0)
            values[i].count = batch;
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): every flag was given its initial text */
        if (op->flags[i].kind == FLAG_LACKING && strcmp(values[i].text, op->flags[i].initial) != 0)
            problem_note(p, "--%s is not supported", op->flags[i].name);
    }
    p->iterations = values[op->flag_count].count;
    return p->iterations <= MAX_ITERATIONS || problem_refuse(p, "--iter may be at most %d", MAX_ITERATIONS);
}

bool problem_read(char *words, int64_t batch, problem *p)
{
    const size_t length = strcspn(words, " ");
    const char *word = strsep(&words, " ");
    if (!read_operation(word, length, p))
        return problem_refuse(p, "there is no operation \"%.40s\"", word);
    if (p->operation == NULL)
        return problem_lacks(p, "%s lines are not supported", p->name);
    if (p->dtype == PUMICE_NO_DTYPE)
        problem_note(p, "the type %s is not supported", word + strlen(p->name));
    flag_value values[MAX_FLAGS] = {0};
    return read_flags(words, batch, values, p) && p->operation->read(values, p);
}

void strides_in_order(const pumice_tensor *t, const int32_t *order, int64_t *strides)
{
    int64_t stride = 1;
    for (int i = t->rank - 1; i >= 0; i--) {
        strides[order[i]] = stride;
        stride *= t->shape[order[i]];
    }
}

bool problem_add_input(problem *p, int32_t rank, const int64_t *shape, const int32_t *order)
{
    pumice_tensor *t = &p->inputs[p->input_count++];
    if (pumice_tensor_init(NULL, p->dtype, rank, shape, NULL, t) != PUMICE_OK)
        return problem_refuse(p, "%s", pumice_last_error());
    strides_in_order(t, order, t->strides);
    return true;
}
