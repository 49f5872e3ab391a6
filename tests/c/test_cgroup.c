/* Reading control groups, on made-up trees. */
#include "runtime/cpu/cgroup.h"
#include "support/harness.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define VERSION_2 "30 23 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

static int make_root(void **root)
{
    *root = strdup(P_tmpdir "/pumice-cgroup-XXXXXX");
    return !*root || !mkdtemp(*root);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int remove_root(void **root)
{
    const int failed = nftw(*root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(*root);
    return failed;
}

static void put(const char *root, const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = strchr(path + strlen(root) + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void assert_limits(const char *root, int64_t cores, int64_t memory_bytes)
{
    const cgroup_limits limits = cgroup_read_limits(root);
    assert_int_equal(limits.cores, cores);
    assert_int_equal(limits.memory_bytes, memory_bytes);
}

static void version_2_takes_the_tightest_ancestor(void **root)
{
    put(*root, "proc/self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" VERSION_2);
    put(*root, "proc/self/cgroup", "0::/pods/a:b/job\n");
    put(*root, "cg/pods/a:b/job/cpu.max", "max 100000\n");
    put(*root, "cg/pods/a:b/job/memory.max", "max\n");
    put(*root, "cg/pods/other/cpu.max", "1000 100000\n");
    assert_limits(*root, INT64_MAX, INT64_MAX);
    put(*root, "cg/pods/a:b/cpu.max", "800000 100000\n");
    put(*root, "cg/pods/cpu.max", "250000 100000\n");
    put(*root, "cg/pods/a:b/job/memory.max", "8589934592\n");
    assert_limits(*root, 3, INT64_C(8) << 30);
    put(*root, "cg/cpu.max", "5000 100000\n");
    assert_limits(*root, 1, INT64_C(8) << 30);
}

static void version_1_uses_each_controllers_own_group(void **root)
{
    put(*root, "proc/self/mountinfo",
        VERSION_2 "31 23 0:27 / /set rw - cgroup cgroup rw,cpuset\n"
                  "32 23 0:28 / /cpu rw shared:5 master:1 - cgroup cgroup rw,cpu,cpuacct\n"
                  "33 23 0:29 / /memory rw - cgroup cgroup rw,memory\n");
    put(*root, "proc/self/cgroup", "5:cpuset:/x\n4:memory:/m\n3:cpu,cpuacct:/c\n1:name=systemd:/x\n0::/\n");
    put(*root, "cpu/cpu.cfs_quota_us", "-1\n");
    put(*root, "cpu/cpu.cfs_period_us", "100000\n");
    put(*root, "cpu/c/cpu.cfs_quota_us", "200000\n");
    put(*root, "cpu/c/cpu.cfs_period_us", "50000\n");
    put(*root, "cpu/x/cpu.cfs_quota_us", "1\n");
    put(*root, "cpu/x/cpu.cfs_period_us", "1\n");
    put(*root, "memory/memory.limit_in_bytes", "9223372036854771712\n");
    put(*root, "memory/m/memory.limit_in_bytes", "1048576\n");
    assert_limits(*root, 4, 1 << 20);
}

static void a_container_sees_its_own_group_at_the_mount(void **root)
{
    put(*root, "proc/self/mountinfo", "30 23 0:26 /docker/abc /cg ro - cgroup2 cgroup2 rw\n");
    put(*root, "cg/cpu.max", "600000 100000\n");
    put(*root, "cg/inner/cpu.max", "200000 100000\n");
    put(*root, "proc/self/cgroup", "0::/docker/abc\n");
    assert_limits(*root, 6, INT64_MAX);
    put(*root, "proc/self/cgroup", "0::/docker/abc/inner\n");
    assert_limits(*root, 2, INT64_MAX);
}

static void missing_or_damaged_files_mean_no_limit(void **root)
{
    assert_limits(*root, INT64_MAX, INT64_MAX);
    put(*root, "proc/self/mountinfo", "\n - \n1 2 - cgroup\n" VERSION_2);
    assert_limits(*root, INT64_MAX, INT64_MAX);
    put(*root, "proc/self/cgroup", "nonsense\n0:\n0::/\n");
    put(*root, "cg/cpu.max", "100000 0\n");
    put(*root, "cg/memory.max", "");
    assert_limits(*root, INT64_MAX, INT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(version_2_takes_the_tightest_ancestor, make_root, remove_root),
        cmocka_unit_test_setup_teardown(version_1_uses_each_controllers_own_group, make_root, remove_root),
        cmocka_unit_test_setup_teardown(a_container_sees_its_own_group_at_the_mount, make_root, remove_root),
        cmocka_unit_test_setup_teardown(missing_or_damaged_files_mean_no_limit, make_root, remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
