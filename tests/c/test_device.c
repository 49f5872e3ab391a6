/* Finding the CPU device under each environment. The library reads that once, so every case runs in a child,
 * and this process never touches a device. */
#include "runtime/cpu/isa.h"
#include "support/child.h"
#include "support/harness.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct setting {
    const char *variable, *value;
    const char *message; /* part of the error */
} setting;

static const pumice_device_info *default_device(void)
{
    pumice_device *device;
    child_expect(pumice_device_find(NULL, &device) == PUMICE_OK);
    return pumice_device_describe(device);
}

static void list_and_find(void *unused)
{
    (void)unused;
    setenv("CUDA_VISIBLE_DEVICES", "-1", 1); /* HIP heeds it too */
    pumice_device *listed[2] = {0};
    pumice_device *named;
    int32_t count;
    child_expect(pumice_device_list(0, NULL, &count) == PUMICE_OK && count == 1);
    child_expect(pumice_device_list(2, listed, &count) == PUMICE_OK && listed[1] == NULL);
    child_expect(pumice_device_find("cpu", &named) == PUMICE_OK && named == listed[0]);
    child_expect(pumice_device_list(-1, listed, &count) == PUMICE_INVALID);
    child_expect(pumice_device_find("cuda:0", &named) == PUMICE_UNSUPPORTED);
    child_expect(pumice_device_find("tpu", &named) == PUMICE_INVALID &&
                 strstr(pumice_last_error(), "\"tpu\""));

    const pumice_device_info *info = default_device();
    const char *cap = getenv("PUMICE_CPU_ISA");
    child_expect(strcmp(info->name, "cpu") == 0 && strlen(info->model) > 0);
    child_expect(!cap || strcmp(info->isa, cap) == 0);
    child_expect(info->memory_bytes > 0 && info->memory_bytes / getpagesize() <= sysconf(_SC_PHYS_PAGES));
}

static void the_cpu_is_listed_and_found(void **unused)
{
    (void)unused;
    assert_true(succeeds_in_child(list_and_find, NULL));
}

static void detection_agrees_with_the_compilers(void **unused)
{
    (void)unused;
    assert_int_equal(isa_detect(ISA_GENERIC).isa, ISA_GENERIC);
#if defined(__x86_64__)
    const cpu_isa narrow =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? ISA_AVX2 : ISA_GENERIC;
    assert_int_equal(isa_detect(ISA_AVX2).isa, narrow);
    assert_false(isa_detect(ISA_AVX2).bf16_dot);
    assert_int_equal(isa_detect(ISA_AVX512).isa, __builtin_cpu_supports("avx512vl") ? ISA_AVX512 : narrow);
    assert_int_equal(isa_detect(ISA_AVX512).bf16_dot, __builtin_cpu_supports("avx512bf16") != 0);
#else
    assert_int_equal(isa_detect(ISA_AMX).isa, ISA_NEON);
#endif
}

static void expect_refusal(void *argument)
{
    const setting *s = argument;
    setenv(s->variable, s->value, 1);
    for (int attempt = 0; attempt < 2; attempt++) {
        pumice_stream *stream;
        child_expect(pumice_stream_create(NULL, &stream) != PUMICE_OK);
        child_expect(strstr(pumice_last_error(), s->variable) && strstr(pumice_last_error(), s->message));
        child_expect(pumice_stream_wait(NULL) != PUMICE_OK); /* replaces the message */
    }
}

static void bad_values_are_named(void **unused)
{
    (void)unused;
    setting settings[] = {
        {"PUMICE_NUM_THREADS", "0", "from 1 to 1024"},
        {"PUMICE_NUM_THREADS", "-2", "\"-2\""},
        {"PUMICE_NUM_THREADS", "1025", "from 1 to 1024"},
        {"PUMICE_NUM_THREADS", "4,2", "\"4,2\""},
        {"PUMICE_NUM_THREADS", "4294967297", "whole number"},
        {"PUMICE_CPU_ISA", "sse2", "generic"},
        {"PUMICE_CPU_ISA", isa_is_compiled(ISA_NEON) ? "avx2" : "neon", "on this architecture"},
        {"PUMICE_DEVICE", "gpu", "\"gpu\""},
        {"PUMICE_DEVICE", "hip:60", "\"hip:60\" cannot be used"},
        {"PUMICE_DEVICE", "cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu", "longer"},
    };
    for (int i = 0; i < COUNT_OF(settings); i++)
        assert_true(succeeds_in_child(expect_refusal, &settings[i]));
}

static void expect_untidy_values(void *unused)
{
    (void)unused;
    setenv("PUMICE_NUM_THREADS", " 5\r", 1);
    setenv("PUMICE_CPU_ISA", "GENERIC ", 1);
    setenv("PUMICE_DEVICE", "CPU\n", 1);
    child_expect(default_device()->threads == 5 && strcmp(default_device()->isa, "generic") == 0);
}

static void case_and_white_space_are_ignored(void **unused)
{
    (void)unused;
    assert_true(succeeds_in_child(expect_untidy_values, NULL));
}

static void expect_one_thread_on_one_core(void *unused)
{
    (void)unused;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    child_expect(sched_setaffinity(0, sizeof one, &one) == 0);
    setenv("PUMICE_NUM_THREADS", "", 1);
    child_expect(default_device()->threads == 1);
}

static void threads_follow_affinity(void **unused)
{
    (void)unused;
    assert_true(succeeds_in_child(expect_one_thread_on_one_core, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cpu_is_listed_and_found), cmocka_unit_test(detection_agrees_with_the_compilers),
        cmocka_unit_test(bad_values_are_named),        cmocka_unit_test(case_and_white_space_are_ignored),
        cmocka_unit_test(threads_follow_affinity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
