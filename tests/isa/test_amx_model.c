/* The AMX model: its decoder against the assembler, and its results and faults. On a processor with AMX the
 * latter run on the hardware, which checks what these tests expect of the model. */
#include "isa/amx_decode.h"
#include "support/child.h"
#include "support/harness.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

/* Each record is an amx_instruction, then the assembler's encoding of it. */
__asm__(
    ".pushsection .rodata\n"
    ".macro record operation, tile, left, right, base, index, scale, fs, short, displacement, text:vararg\n"
    "  .byte 2f - 1f, \\operation, \\tile, \\left, \\right, \\base, \\index, \\scale, \\fs, \\short\n"
    "  .long \\displacement\n"
    "1: \\text\n"
    "2:\n"
    ".endm\n"
    ".macro moves t, base, index, scale, fs, short, d, address:vararg\n"
    "  record 3, \\t, 0, 0, \\base, \\index, \\scale, \\fs, \\short, \\d, tileloadd \\address, %tmm\\t\n"
    "  record 4, \\t, 0, 0, \\base, \\index, \\scale, \\fs, \\short, \\d, tileloaddt1 \\address, %tmm\\t\n"
    "  record 5, \\t, 0, 0, \\base, \\index, \\scale, \\fs, \\short, \\d, tilestored %tmm\\t, \\address\n"
    ".endm\n"
    ".macro uses t, base, index, scale, fs, short, d, address:vararg\n"
    "  record 0, 0, 0, 0, \\base, \\index, \\scale, \\fs, \\short, \\d, ldtilecfg \\address\n"
    "  moves \\t, \\base, \\index, \\scale, \\fs, \\short, \\d, \\address\n"
    ".endm\n"
    ".set .Lnext, 0\n"
    ".irp r, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
    "  .set .L\\r, .Lnext\n"
    "  .set .Lnext, .Lnext + 1\n"
    ".endr\n"
    "encodings:\n"
    "record 1, 0, 0, 0, 16, 16, 0, 0, 0, 0, tilerelease\n"
    ".irp t, 0,1,2,3,4,5,6,7\n"
    "  record 2, \\t, 0, 0, 16, 16, 0, 0, 0, 0, tilezero %tmm\\t\n"
    "  uses \\t, 9, 10, 2, 0, 0, 64, 64(%r9,%r10,2)\n"
    "  .irp a, 0,1,2,3,4,5,6,7\n"
    "    .irp b, 0,1,2,3,4,5,6,7\n"
    "      .if (\\t - \\a) * (\\t - \\b) * (\\a - \\b)\n"
    "        record 6, \\t, \\a, \\b, 16, 16, 0, 0, 0, 0, tdpbf16ps %tmm\\b, %tmm\\a, %tmm\\t\n"
    "      .endif\n"
    "    .endr\n"
    "  .endr\n"
    ".endr\n"
    ".irp d, 0,127,-128,128,-70000\n"
    "  record 0, 0, 0, 0, 17, 16, 0, 0, 0, \\d, ldtilecfg \\d(%rip)\n"
    "  uses 1, 16, 16, 0, 1, 0, \\d, %fs:\\d\n"
    "  uses 2, 16, 13, 8, 0, 0, \\d, \\d(,%r13,8)\n"
    "  uses 3, 3, 1, 4, 0, 1, \\d, \\d(%ebx,%ecx,4)\n"
    "  .irp b, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
    "    uses 4, .L\\b, 16, 0, 0, 0, \\d, \\d(%\\b)\n"
    "    .irp i, rax,rcx,rdx,rbx,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
    "      .irp s, 1,2,4,8\n"
    "        uses 5, .L\\b, .L\\i, \\s, 0, 0, \\d, \\d(%\\b,%\\i,\\s)\n"
    "      .endr\n"
    "    .endr\n"
    "  .endr\n"
    ".endr\n"
    ".byte 0\n"
    ".macro other text:vararg\n"
    "  .byte 2f - 1f\n"
    "1: \\text\n"
    "2:\n"
    ".endm\n"
    "other_encodings:\n"
    "other sttilecfg (%rax)\n"
    "other tdpbssd %tmm2, %tmm1, %tmm0\n"
    "other tdpbuud %tmm2, %tmm1, %tmm0\n"
    "other vfmadd231ps %xmm2, %xmm1, %xmm0\n"
    "other vblendvpd %xmm3, (%rax,%rbx), %xmm0, %xmm0\n"
    "other vsubss %xmm2, %xmm1, %xmm0\n"
    "other ud2\n"
    ".byte 0\n"
    ".popsection\n");
extern const uint8_t encodings[], other_encodings[];

static void decoder_agrees_with_the_assembler(void **unused)
{
    (void)unused;
    int count = 0;
    amx_instruction decoded;
    for (const uint8_t *record = encodings; *record; record += sizeof decoded + *record, count++) {
        assert_true(amx_decode(record + sizeof decoded, &decoded));
        assert_memory_equal(&decoded, record, sizeof decoded);
    }
    assert_int_equal(count, 1 + 8 * (5 + 7 * 6) + 5 * (13 + 16 * 4 * (1 + 15 * 4)));
    for (const uint8_t *record = other_encodings; *record; record += 1 + *record)
        assert_false(amx_decode(record + 1, &decoded));
}

typedef struct problem {
    struct {
        uint8_t palette, start_row, reserved[14];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } config;
    uint16_t a[16][32], b[16][16][2];
    float c[16][16];
} problem;

static problem problem_of(int m, int n, int pairs)
{
    return (problem){.config = {.palette = 1, .row_bytes = {4 * n, 4 * pairs, 4 * n}, .rows = {m, m, pairs}}};
}

static void accumulate(problem *p)
{
    __asm__ volatile("tileloadd (%0,%3,1), %%tmm0\n"
                     "tileloadd (%1,%4,4), %%tmm1\n"
                     "nop\n"
                     "tileloaddt1 (%2,%3,1), %%tmm2\n"
                     "tdpbf16ps %%tmm2, %%tmm1, %%tmm0\n"
                     "tilestored %%tmm0, (%0,%3,1)"
                     :
                     : "r"(p->c), "r"(p->a), "r"(p->b), "r"(64L), "r"(16L)
                     : "memory");
}

static void solve(void *p)
{
    __asm__ volatile("ldtilecfg %0" : : "m"(((problem *)p)->config));
    accumulate(p);
    __asm__ volatile("tilerelease");
}

static void products_of_every_shape_are_exact_on_small_integers(void **unused)
{
    (void)unused;
    rng r = {1};
    for (int shape = 0; shape < 16 * 16 * 16; shape += 7) {
        const int m = shape % 16 + 1, n = shape / 16 % 16 + 1, pairs = shape / 256 + 1;
        problem p = problem_of(m, n, pairs);
        for (int i = 0; i < 512; i++) {
            p.a[i / 32][i % 32] = pumice_f32_to_bf16((float)random_between(&r, -99, 99));
            p.b[i / 32][i % 16][i / 16 % 2] = pumice_f32_to_bf16((float)random_between(&r, -99, 99));
            p.c[i / 32][i % 16] = (float)random_between(&r, -99, 99);
        }
        problem expected = p;
        for (int i = 0; i < m * n; i++)
            for (int k = 0; k < 2 * pairs; k++)
                expected.c[i / n][i % n] +=
                    pumice_bf16_to_f32(p.a[i / n][k]) * pumice_bf16_to_f32(p.b[k / 2][i % n][k % 2]);
        solve(&p);
        assert_memory_equal(p.c, expected.c, sizeof p.c);
    }
}

static float multiply_add(float a, float b, float c)
{
    problem p = problem_of(1, 1, 1);
    p.a[0][1] = pumice_f32_to_bf16(a);
    p.b[0][0][1] = pumice_f32_to_bf16(b);
    p.c[0][0] = c;
    solve(&p);
    return p.c[0][0];
}

static void subnormals_flush_and_rounding_ignores_the_threads_mode(void **unused)
{
    (void)unused;
    assert_true(multiply_add(0x1p-130F, 0x1p100F, 0) == 0);
    assert_true(multiply_add(0x1p-70F, 0x1p-70F, 0) == 0);
    assert_true(multiply_add(0, 0, 0x1p-140F) == 0);
    assert_true(isnan(multiply_add(INFINITY, 0, 1)));
    fesetround(FE_UPWARD);
    const float down_to_even = multiply_add(1, 0x1p-24F, 1);
    const float up_to_even = multiply_add(3, 0x1p-24F, 1);
    const float own_sum = down_to_even + 0x1p-30F;
    __asm__ volatile("" : : "x"(own_sum));
    fesetround(FE_TONEAREST);
    assert_true(down_to_even == 1 && up_to_even == 1 + 0x1p-22F && own_sum > 1);
}

static void tilezero_clears_and_a_thread_local_config_loads(void **unused)
{
    (void)unused;
    static _Thread_local problem p;
    p = problem_of(2, 1, 1);
    p.c[0][0] = p.c[1][0] = p.c[2][0] = p.c[0][1] = 5;
    __asm__ volatile(
        "ldtilecfg %2; tileloadd (%0,%1), %%tmm0; tilezero %%tmm0; tilestored %%tmm0, (%0,%1); tilerelease"
        :
        : "r"(p.c), "r"(64L), "m"(p.config)
        : "memory");
    assert_true(p.c[0][0] == 0 && p.c[1][0] == 0 && p.c[2][0] == 5 && p.c[0][1] == 5);
}

static void accumulate_after_release(void *p)
{
    solve(p);
    accumulate(p);
}

static void *accumulate_on_thread(void *p)
{
    accumulate(p);
    return NULL;
}

static void configure_here_and_accumulate_there(void *p)
{
    pthread_t thread;
    pthread_create(&thread, NULL, accumulate_on_thread, p);
    __asm__ volatile("ldtilecfg %0" : : "m"(((problem *)p)->config));
    pthread_join(thread, NULL);
}

static void misuse_faults(void **unused)
{
    (void)unused;
    problem p = problem_of(4, 4, 4);
    assert_false(dies_in_child(solve, &p));
    assert_true(dies_in_child(accumulate_after_release, &p));
    assert_true(dies_in_child(configure_here_and_accumulate_there, &p));
    for (int fault = 0; fault < 7; fault++) {
        p = problem_of(4, 4, 4);
        uint8_t *const spoilt[] = {&p.config.palette,
                                   &p.config.reserved[3],
                                   &p.config.rows[0],
                                   &p.config.rows[2],
                                   &p.config.rows[5],
                                   &p.config.rows[9],
                                   (uint8_t *)&p.config.row_bytes[2]};
        *spoilt[fault] += 4;
        assert_true(dies_in_child(solve, &p));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decoder_agrees_with_the_assembler),
        cmocka_unit_test(products_of_every_shape_are_exact_on_small_integers),
        cmocka_unit_test(subnormals_flush_and_rounding_ignores_the_threads_mode),
        cmocka_unit_test(tilezero_clears_and_a_thread_local_config_loads),
        cmocka_unit_test(misuse_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
