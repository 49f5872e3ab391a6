/* Expressions as text, and building programs. */
#include "support/harness.h"

#include "nn/pointwise/parse.h"
#include "nn/pointwise/pointwise.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static pumice_status parse(const char *text, program *code)
{
    code->count = 0;
    const expression_scope scope = {"test", true, program_result(code), 0, 3};
    return expression_parse(text, &scope, code);
}

static void assert_prints(const program *code, const char *expected)
{
    char text[256];
    program_print(code, text, sizeof text);
    assert_string_equal(text, expected);
}

static void reads_the_grammar(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double value; /* with x = 10, a = 2, b = -3 and c = 0.5 */
    } cases[] = {
        {"x", 10},
        {"a + b * c", 0.5},
        {"(a + b) * c", -0.5},
        {"x - a - b", 11},
        {"x / a / c", 10},
        {"-a * -b", -6},
        {"a - - + -b", 5},
        {" \t\r\n a\n+1 ", 3},
        {"1e2 + .5 + 2. + 0x1.8p1 + 1E-1 * x", 106.5},
        {"a < b", 0},
        {"a > b", 1},
        {"a <= 2", 1},
        {"b >= a", 0},
        {"a + 8 == x", 1},
        {"nan != nan", 1},
        {"(a > b) * x", 10},
        {"where(a > b, c, x)", 0.5},
        {"where(0, c, x)", 10},
        {"clamp(b, -inf, a)", -3},
        {"clamp(x, a, b)", -3},
        {"relu(b) + relu6(x)", 6},
        {"pow(b, 2) + pow(b, 3) + pow(a, b)", -17.875},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        program code;
        assert_ok(parse(cases[i].text, &code));
        const double value = program_evaluate(&code, 10, VALUES(2, -3, 0.5));
        if (value != cases[i].value)
            fail_msg("%s gives %g, not %g", cases[i].text, value, cases[i].value);
    }
}

static void keeps_canonical_forms(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"relu(x+a)", "max(x + a, 0)"},
        {"relu6(x)", "min(max(x, 0), 6)"},
        {"clamp(x*a+b, -1, 1/4)", "min(max(x * a + b, -1), 0.25)"},
        {"a-(b-c)/(a*b)", "a - (b - c) / (a * b)"},
        {"(a>b)==c", "(b < a) == c"},
        {"pow(a, 0.5) + pow(b, -0.5) * pow(c, -1)", "sqrt(a) + rsqrt(b) * (1 / c)"},
        {"((x))", "x"},
    };
    program code;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(parse(cases[i][0], &code));
        assert_prints(&code, cases[i][1]);
    }
    assert_int_equal(code.count, 0);
    assert_ok(parse("exp(a + 1) * exp(a + 1)", &code));
    assert_int_equal(code.count, 5);
}

static void names_the_place_and_cause_of_an_error(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "the expression ends, at character 1"},
        {"a +", "the expression ends, at character 4 of \"a +\""},
        {"a b", "expected an operator but found 'b', at character 3"},
        {"(a", "')' but the expression ends"},
        {"a)", "found ')', at character 2"},
        {"a ** 2", "found '*', at character 4"},
        {"a = b", "found '='"},
        {"a + Relu(a)", "unknown name 'Relu', at character 5"},
        {"relu a", "expected '(' after a function's name"},
        {"min(a)", "min takes 2 arguments, not 1"},
        {"exp(a, b, c, a, b)", "exp takes 1 argument, not 5"},
        {"a + d", "d is operand number 4, but the operand count is 3"},
        {"1.5f", "malformed number"},
        {"1e", "malformed number"},
        {"1.2.3", "malformed number"},
        {".", "malformed number"},
        {"1,5", "found ','"},
        {"1e999", "too large"},
        {"a < b < c", "do not chain"},
        {"a \xe2\x88\x92 b", "byte 0xe2, which is not printable ASCII, at character 3 of \"a ...\""},
    };
    program code;
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_refused(parse(cases[i][0], &code), cases[i][1]);
    assert_refused(parse(NULL, &code), "NULL");
}

static void refuses_what_passes_a_limit(void **state)
{
    (void)state;
    char text[5000] = {0};
    program code;
    memset(text, ' ', 4096);
    text[33] = 'a';
    memset(text + 1, '(', 32);
    memset(text + 34, ')', 32);
    assert_ok(parse(text, &code));
    text[0] = '(';
    text[66] = ')';
    assert_refused(parse(text, &code), "more than 32 levels");
    text[4096] = ' ';
    assert_refused(parse(text, &code), "longer than 4096");

    for (size_t i = 0; i < PROGRAM_MAX_STEPS; i++)
        memcpy(text + 2 * i, "+x", 3);
    assert_ok(parse(text, &code));
    memcpy(text + strlen(text), "+x", 3);
    assert_refused(parse(text, &code), "more than 48 distinct");
}

/* Whatever parses must print as text that means the same. */
static void survives_random_text(void **state)
{
    (void)state;
    static const char *const words[] = {"a", "b",  "x", "2", "0.5", "+", "-", "*",    "/",
                                        "<", "==", "(", ")", ")",   ",", " ", "max(", "tanh("};
    rng r = {1};
    int accepted = 0;
    for (int trial = 0; trial < 100000; trial++) {
        char text[256] = "";
        for (int64_t n = random_between(&r, 1, 7), length = 0; n > 0; n--)
            length += snprintf(text + length, 8, "%s", words[random_between(&r, 0, COUNT_OF(words) - 1)]);
        program code;
        if (parse(text, &code) != PUMICE_OK)
            continue;
        accepted++;
        const double value = program_evaluate(&code, 0.3, VALUES(1.7, -2.9, 0));
        program_print(&code, text, sizeof text);
        assert_ok(parse(text, &code));
        const double again = program_evaluate(&code, 0.3, VALUES(1.7, -2.9, 0));
        assert_true(fabs(again - value) <= 1e-7 * (1 + fabs(value)) || again == value ||
                    (isnan(again) && isnan(value)));
    }
    assert_true(accepted > 1000);
}

static void splices_one_program_into_another(void **state)
{
    (void)state;
    program inner;
    program outer;
    assert_ok(parse("x * a + b", &inner));
    assert_ok(parse("relu(a + x) - b", &outer));
    const int operands[] = {program_operand(&inner, 2), program_constant(&inner, 4)};
    assert_true(program_finish(&inner, program_splice(&inner, &outer, 4, operands)));
    assert_prints(&inner, "max(c + (x * a + b), 0) - 4");

    int value = inner.count - 1;
    while (inner.count < PROGRAM_MAX_STEPS)
        value = program_apply(&inner, STEP_MULTIPLY, value, value, 0);
    char text[6];
    program_print(&inner, text, sizeof text);
    assert_string_equal(text, "(max(");
    assert_false(program_finish(&inner, program_splice(&inner, &outer, value, operands)));
}

static void puts_the_bias_before_the_epilogue(void **state)
{
    (void)state;
    const pumice_tensor t = test_values(PUMICE_F32, SHAPE(1), VALUES(1));
    node n;
    node_init(&n, &pointwise_op);
    assert_ok(node_set_epilogue(&n, NULL, &(pumice_epilogue){0}));
    assert_int_equal(n.epilogue.count, 0);
    assert_refused(node_set_epilogue(&n, NULL, &(pumice_epilogue){NULL, 1, &t}), "no expression");
    assert_ok(node_set_epilogue(&n, &t, &(pumice_epilogue){"relu(x + a)", 1, &t}));
    assert_int_equal(node_operand_count(&n), 2);
    assert_prints(&n.epilogue, "max(x + a + b, 0)");
    test_release();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_grammar),
        cmocka_unit_test(keeps_canonical_forms),
        cmocka_unit_test(names_the_place_and_cause_of_an_error),
        cmocka_unit_test(refuses_what_passes_a_limit),
        cmocka_unit_test(survives_random_text),
        cmocka_unit_test(splices_one_program_into_another),
        cmocka_unit_test(puts_the_bias_before_the_epilogue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
