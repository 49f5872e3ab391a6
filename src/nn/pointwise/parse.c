/* Reading an expression into a program, by recursive descent.
 *
 * Each reader returns a step, or PROGRAM_FULL after a failure. Only the first failure sets the message. */
#include "nn/pointwise/parse.h"

#include "base/size.h"
#include "base/status.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LENGTH = 4096, MAX_DEPTH = 32, SHOWN_LENGTH = 120, FAILED = PROGRAM_FULL };

/* Functions that are written out in other steps. */
enum { CALL_RELU = STEP_CODES, CALL_RELU6, CALL_CLAMP, CALL_END };

typedef struct parser {
    const char *text, *at;
    const expression_scope *scope;
    program *code;
    int depth;
    bool failed;
} parser;

__attribute__((format(printf, 3, 4), cold)) static int refuse(parser *p, const char *where,
                                                              const char *format, ...)
{
    if (!p->failed) {
        char cause[160];
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(cause, sizeof cause, format, arguments);
        va_end(arguments);
        /* Only ASCII is quoted, so that the message is valid text wherever the quotation ends. */
        int shown = 0;
        while (shown < SHOWN_LENGTH && p->text[shown] != '\0' && (unsigned char)p->text[shown] < 0x80)
            shown++;
        set_error("%s: %s, at character %d of \"%.*s%s\"", p->scope->op, cause, (int)(where - p->text) + 1,
                  shown, p->text, p->text[shown] != '\0' ? "..." : "");
    }
    p->failed = true;
    return FAILED;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_in_name(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

static char peek(parser *p)
{
    while (*p->at == ' ' || (*p->at >= '\t' && *p->at <= '\r'))
        p->at++;
    return *p->at;
}

static bool accept(parser *p, char wanted)
{
    if (p->failed || peek(p) != wanted)
        return false;
    p->at++;
    return true;
}

static int expected(parser *p, const char *what)
{
    const unsigned char found = (unsigned char)peek(p);
    if (found == '\0')
        return refuse(p, p->at, "expected %s but the expression ends", what);
    if (found < ' ' || found > '~')
        return refuse(p, p->at, "expected %s but found byte 0x%02x, which is not printable ASCII", what,
                      found);
    return refuse(p, p->at, "expected %s but found '%c'", what, found);
}

static bool is_named(const char *name, size_t length, const char *candidate)
{
    return name[0] == candidate[0] && strncmp(name, candidate, length) == 0 && candidate[length] == '\0';
}

static int find_function(const char *name, size_t length)
{
    static const char *const written_out[CALL_END - STEP_CODES] = {"relu", "relu6", "clamp"};
    for (int call = CALL_END - 1; call >= STEP_MIN; call--)
        if (is_named(name, length, call < STEP_CODES ? step_names[call] : written_out[call - STEP_CODES]))
            return call;
    return -1;
}

static int read_comparison(parser *p);

static int read_call(parser *p, const char *name, int length, int call)
{
    const int arity = call == CALL_CLAMP ? 3 : call >= STEP_CODES ? 1 : step_arity(call);
    int args[3] = {0};
    int count = 0;
    if (!accept(p, '('))
        return expected(p, "'(' after a function's name");
    do {
        args[min64(count++, 2)] = read_comparison(p);
    } while (accept(p, ','));
    if (!accept(p, ')'))
        return expected(p, "an operator, ',' or ')'");
    if (count != arity)
        return refuse(p, name, "%.*s takes %d argument%s, not %d", length, name, arity, arity > 1 ? "s" : "",
                      count);
    if (call < STEP_CODES)
        return program_apply(p->code, call, args[0], args[1], args[2]);
    const int low = call == CALL_CLAMP ? args[1] : program_constant(p->code, 0);
    const int raised = program_apply(p->code, STEP_MAX, args[0], low, 0);
    if (call == CALL_RELU)
        return raised;
    return program_apply(p->code, STEP_MIN, raised,
                         call == CALL_CLAMP ? args[2] : program_constant(p->code, 6), 0);
}

static int read_name(parser *p)
{
    const expression_scope *scope = p->scope;
    const char *name = p->at;
    while (is_in_name(*p->at))
        p->at++;
    const int length = (int)(p->at - name);
    if (length == 1 && *name == 'x')
        return scope->has_result
                   ? scope->result
                   : refuse(p, name, "x exists only in an epilogue; operands are a, b, and so on");
    if (length == 1 && *name >= 'a' && *name <= 'h') {
        if (*name - 'a' >= scope->operand_count)
            return refuse(p, name, "%c is operand number %d, but the operand count is %d", *name,
                          *name - 'a' + 1, scope->operand_count);
        return program_operand(p->code, scope->first_operand + *name - 'a');
    }
    if (is_named(name, (size_t)length, "inf") || is_named(name, (size_t)length, "nan"))
        return program_constant(p->code, *name == 'i' ? INFINITY : NAN);
    const int call = find_function(name, (size_t)length);
    if (call < 0)
        return refuse(p, name, "unknown name '%.*s'", (int)min64(length, 40), name);
    return read_call(p, name, length, call);
}

static int read_number(parser *p)
{
    const char *start = p->at;
    char *end = NULL;
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* built in, so nothing is allocated */
    const double value = strtod_l(start, &end, plain);
    freelocale(plain);
    p->at = end;
    if (end == start || is_in_name(*end) || *end == '.')
        return refuse(p, start, "malformed number");
    if (isinf(value))
        return refuse(p, start, "the number is too large for f64");
    return program_constant(p->code, value);
}

static int read_factor(parser *p)
{
    bool negative = false;
    for (; peek(p) == '-' || *p->at == '+'; p->at++)
        negative ^= *p->at == '-';
    int value = FAILED;
    if (is_digit(*p->at) || *p->at == '.') {
        value = read_number(p);
    } else if (is_in_name(*p->at)) {
        value = read_name(p);
    } else if (accept(p, '(')) {
        value = read_comparison(p);
        if (!accept(p, ')'))
            return expected(p, "an operator or ')'");
    } else {
        return expected(p, "a name, a number or '('");
    }
    return negative ? program_apply(p->code, STEP_NEGATE, value, 0, 0) : value;
}

static int read_product(parser *p)
{
    int value = read_factor(p);
    while (accept(p, '*') || accept(p, '/')) {
        const step_code operation = p->at[-1] == '*' ? STEP_MULTIPLY : STEP_DIVIDE;
        value = program_apply(p->code, operation, value, read_factor(p), 0);
    }
    return value;
}

static int read_sum(parser *p)
{
    int value = read_product(p);
    while (accept(p, '+') || accept(p, '-')) {
        const step_code operation = p->at[-1] == '+' ? STEP_ADD : STEP_SUBTRACT;
        value = program_apply(p->code, operation, value, read_product(p), 0);
    }
    return value;
}

static bool at_comparison(parser *p)
{
    const char sign = peek(p);
    return !p->failed && (sign == '<' || sign == '>' || ((sign == '=' || sign == '!') && p->at[1] == '='));
}

static int read_comparison(parser *p)
{
    if (++p->depth > MAX_DEPTH + 1)
        return refuse(p, p->at, "more than %d levels of nesting", MAX_DEPTH);
    int value = read_sum(p);
    if (at_comparison(p)) {
        const char sign = p->at[0];
        const bool or_equal = p->at[1] == '=';
        p->at += or_equal ? 2 : 1;
        const int right = read_sum(p);
        if (at_comparison(p))
            return refuse(p, p->at, "comparisons do not chain; add parentheses");
        const step_code operation = sign == '='   ? STEP_EQUAL
                                    : sign == '!' ? STEP_NOT_EQUAL
                                    : or_equal    ? STEP_LESS_EQUAL
                                                  : STEP_LESS;
        value =
            program_apply(p->code, operation, sign == '>' ? right : value, sign == '>' ? value : right, 0);
    }
    p->depth--;
    return value;
}

pumice_status expression_parse(const char *text, const expression_scope *scope, program *code)
{
    if (text == NULL)
        return fail(PUMICE_INVALID, "%s: the expression is NULL", scope->op);
    if (strnlen(text, MAX_LENGTH + 1) > MAX_LENGTH)
        return fail(PUMICE_INVALID, "%s: the expression is longer than %d characters", scope->op, MAX_LENGTH);
    parser p = {.text = text, .at = text, .scope = scope, .code = code};
    const int value = read_comparison(&p);
    if (peek(&p) != '\0')
        expected(&p, "an operator");
    if (p.failed)
        return PUMICE_INVALID;
    if (!program_finish(code, value))
        return fail(PUMICE_INVALID,
                    "%s: the expression has more than %d distinct names, numbers and operations", scope->op,
                    PROGRAM_MAX_STEPS);
    return PUMICE_OK;
}
