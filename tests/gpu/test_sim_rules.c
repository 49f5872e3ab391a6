/* The simulator itself, through the vendors' interfaces: that it is as strict as it says. */
#include "device.h"

#include "gpusim/extras.h"
#include "gpusim/gpusim.h"
#include "support/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static gpu_device *gpu;
static const driver_calls *call;
static extra_calls extra;

/* Each block but the last waits for the next, which only a scheduler that sets blocks aside can satisfy. */
static const char source[] =
    "#ifdef GPUSIM_SM\n"
    "#define THREAD threadIdx.x\n#define BLOCK blockIdx.x\n#define LOAD __nv_atomic_load_n\n#define SYNC "
    "__syncthreads\n"
    "#else\n"
    "#define THREAD __builtin_amdgcn_workitem_id_x()\n#define BLOCK __builtin_amdgcn_workgroup_id_x()\n"
    "#define LOAD __hip_atomic_load\n#define SYNC __builtin_amdgcn_s_barrier\n"
    "#endif\n"
    "extern \"C\" __global__ void __launch_bounds__(128) put(int *x, int value) { *x = value; }\n"
    "extern \"C\" __global__ void order(int *x, int) { x[1 + x[0]++] = THREAD; }\n"
    "extern \"C\" __global__ void relay(int *x, int step) {\n"
    "    __shared__ int own;\n"
    "    if (THREAD == 0) {\n"
    "        own = BLOCK;\n"
    "        while (LOAD(&x[BLOCK + 1], 0, 0) == 0) {}\n"
    "    }\n"
    "    SYNC();\n"
    "    if (THREAD == 1) x[own] = x[own + 1] + step;\n"
    "}\n";

static int start(void **state)
{
    (void)state;
    intptr_t previous = 0;
    gpu = (gpu_device *)test_device();
    call = &gpu->vendor->call;
    const char *const *names = gpu->vendor == &cuda_vendor ? (const char *[]){EXTRA_CALLS(AS_CUDA_NAME) NULL}
                                                           : (const char *[]){EXTRA_CALLS(AS_HIP_NAME) NULL};
    return !library_bind(gpu->vendor->driver.handle, names, &extra) || gpu_enter(gpu, &previous) != PUMICE_OK;
}

static int launch(const char *name, unsigned blocks, unsigned threads, void *stream, int *x, int value)
{
    static void *module;
    void *function = NULL;
    if (module == NULL) {
        gpu_binary binary;
        assert_ok(binary_obtain(&gpu->target, "rules", source, &binary));
        assert_int_equal(call->module_load(&module, binary.code), 0);
        free(binary.code);
    }
    assert_int_equal(call->module_function(&function, module, name), 0);
    return call->launch(function, blocks, 1, 1, threads, 1, 1, 0, stream, (void *[]){(void *)&x, &value},
                        NULL);
}

static int *zeros(size_t count)
{
    void *x = NULL;
    assert_int_equal(call->alloc_pinned(&x, count * sizeof(int), 0), 0);
    return memset(x, 0, count * sizeof(int));
}

static void work_is_pending_until_waited_for_or_queried(void **state)
{
    (void)state;
    int *x = zeros(2);
    void *other = NULL;
    assert_int_equal(call->stream_create(&other, STREAM_NON_BLOCKING), 0);
    assert_int_equal(launch("put", 1, 1, NULL, x, 5), 0);
    assert_int_equal(launch("put", 1, 1, other, x + 1, 6), 0);
    assert_true(x[0] == 0 && x[1] == 0);
    assert_int_equal(call->stream_wait(NULL), 0);
    assert_true(x[0] == 5 && x[1] == 0);
    assert_int_equal(extra.stream_query(other), DRIVER_NOT_READY);
    assert_int_equal(extra.stream_query(other), 0);
    assert_int_equal(x[1], 6);
    assert_int_equal(call->stream_destroy(other), 0);
    assert_int_equal(call->stream_wait(other), ERROR_HANDLE);
}

static void launch_limits_are_enforced(void **state)
{
    (void)state;
    int *x = zeros(1);
    assert_int_equal(launch("put", 0, 1, NULL, x, 0), ERROR_VALUE);
    assert_int_equal(launch("put", 1, 129, NULL, x, 0), ERROR_VALUE);
    assert_int_equal(launch("order", 1, 1025, NULL, x, 0), ERROR_VALUE);
    assert_int_equal(launch("put", gpu->vendor == &hip_vendor ? 1U << 25 : 1U << 31, 128, NULL, x, 0),
                     ERROR_VALUE);
}

static void touch(void *address)
{
    *(volatile int *)address = 1;
}

static void the_host_cannot_touch_device_memory(void **state)
{
    (void)state;
    void *x = NULL;
    assert_int_equal(call->alloc(&x, 256), 0);
    assert_int_equal(launch("put", 1, 1, NULL, x, 5), 0);
    assert_int_equal(call->stream_wait(NULL), 0);
    assert_true(dies_in_child(touch, x));
    assert_true(succeeds_in_child(touch, zeros(1)));
}

static void threads_run_in_both_orders(void **state)
{
    (void)state;
    int *x = zeros(1 + 2 * 128);
    assert_int_equal(launch("order", 2, 128, NULL, x, 0), 0);
    assert_int_equal(call->stream_wait(NULL), 0);
    assert_true(x[0] == 256 && x[1] + x[1 + 128] == 127 && x[1] % 127 == 0);
}

static void blocks_and_streams_interleave_at_polling_loads(void **state)
{
    (void)state;
    int *x = zeros(9);
    void *other = NULL;
    assert_int_equal(call->stream_create(&other, STREAM_NON_BLOCKING), 0);
    assert_int_equal(launch("relay", 8, 64, NULL, x, 10), 0);
    assert_int_equal(launch("put", 1, 1, other, x + 8, 1), 0);
    assert_int_equal(call->stream_wait(NULL), 0);
    assert_int_equal(x[0], 81);
}

/* This program again, as the other process: it opens the handle on its standard input, and writes to it. */
static int peer(void)
{
    ipc_handle handle;
    void *x = NULL;
    return start(NULL) || read(STDIN_FILENO, &handle, sizeof handle) != sizeof handle ||
           extra.ipc_open(&x, handle, 1) || launch("put", 1, 1, NULL, (int *)x + 1, 40) ||
           call->stream_wait(NULL) || extra.ipc_close(x);
}

static void processes_share_device_memory(void **state)
{
    (void)state;
    void *x = NULL;
    ipc_handle handle;
    int ends[2];
    int found = 0;
    assert_int_equal(call->alloc(&x, 256), 0);
    assert_int_equal(launch("put", 1, 1, NULL, (int *)x + 1, 0) || call->stream_wait(NULL), 0);
    assert_int_equal(extra.ipc_export(&handle, x), 0);
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    assert_int_equal(write(ends[1], &handle, sizeof handle), sizeof handle);

    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int status = 1;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    assert_int_equal(
        posix_spawn(&child, "/proc/self/exe", &actions, NULL, (char *[]){"test", "peer", NULL}, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    assert_int_equal(launch("relay", 1, 64, NULL, x, 2), 0);
    assert_int_equal(gpu->vendor->copy(&found, x, sizeof found, NULL) || call->stream_wait(NULL), 0);
    assert_int_equal(found, 42);
    assert_true(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    (void)argv;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_is_pending_until_waited_for_or_queried),
        cmocka_unit_test(launch_limits_are_enforced),
        cmocka_unit_test(the_host_cannot_touch_device_memory),
        cmocka_unit_test(threads_run_in_both_orders),
        cmocka_unit_test(blocks_and_streams_interleave_at_polling_loads),
        cmocka_unit_test(processes_share_device_memory),
    };
    return argc > 1 ? peer() : cmocka_run_group_tests(tests, start, NULL);
}
