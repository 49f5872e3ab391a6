/* Reading control groups: /proc/self/cgroup names the process's groups, and mountinfo says where they are. */
#include "runtime/cpu/cgroup.h"

#include "base/size.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_under(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* Field 0 or 1 of a file of numbers. "max", -1 and a missing file all give 0. */
static int64_t read_number(const char *folder, const char *name, int field)
{
    FILE *file = open_under(folder, name);
    if (!file)
        return 0;
    char text[64];
    char *cursor = fgets(text, sizeof text, file);
    (void)fclose(file);
    int64_t value = 0;
    for (int i = 0; cursor && i <= field; i++)
        value = strtoll(cursor, &cursor, 10);
    return max64(value, 0);
}

static void limit_cores(int64_t quota, int64_t period, cgroup_limits *limits)
{
    if (quota && period)
        limits->cores = min64(limits->cores, (quota - 1) / period + 1);
}

static void limit_memory(int64_t bytes, cgroup_limits *limits)
{
    if (bytes)
        limits->memory_bytes = min64(limits->memory_bytes, bytes);
}

/* A group has the files of only one version, and in version 1 of only some controllers. */
static void apply_group(const char *folder, cgroup_limits *limits)
{
    limit_cores(read_number(folder, "cpu.max", 0), read_number(folder, "cpu.max", 1), limits);
    limit_cores(read_number(folder, "cpu.cfs_quota_us", 0), read_number(folder, "cpu.cfs_period_us", 0),
                limits);
    limit_memory(read_number(folder, "memory.max", 0), limits);
    limit_memory(read_number(folder, "memory.limit_in_bytes", 0), limits);
}

/* Whether a list with commas holds `word`. The empty list holds the empty word. */
static bool lists(const char *list, const char *word)
{
    for (;; list++) {
        const size_t length = strcspn(list, ",");
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
        list += length;
        if (!*list)
            return false;
    }
}

/* The process's group in the hierarchy of `controller`, which is "" for version 2. The caller frees it. */
static char *find_group(const char *root, const char *controller)
{
    FILE *file = open_under(root, "proc/self/cgroup");
    if (!file)
        return NULL;
    char *line = NULL;
    char *group = NULL;
    size_t capacity = 0;
    while (!group && getline(&line, &capacity, file) > 0) {
        char *cursor = line; /* number:controllers:path */
        (void)strsep(&cursor, ":");
        const char *controllers = strsep(&cursor, ":");
        if (cursor && lists(controllers, controller))
            group = strndup(cursor, strcspn(cursor, "\n"));
    }
    free(line);
    (void)fclose(file);
    return group;
}

typedef struct mount {
    const char *top; /* the group that appears at `point`: in a container, often the container's own */
    const char *point, *type, *options;
} mount;

/* A line of mountinfo: id parent device top point flags [tags...] - type source options. */
static bool parse_mount(char *line, mount *m)
{
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    *tail = '\0';
    tail += strlen(" - ");
    for (int field = 0; field < 4; field++)
        m->top = strsep(&line, " ");
    m->point = strsep(&line, " ");
    m->type = strsep(&tail, " ");
    (void)strsep(&tail, " ");
    m->options = strsep(&tail, "\n");
    return m->point && m->options;
}

static void apply_hierarchy(const char *root, const mount *m, const char *controller, cgroup_limits *limits)
{
    char *group = find_group(root, controller);
    if (!group)
        return;
    const size_t top_length = strcmp(m->top, "/") == 0 ? 0 : strlen(m->top);
    const bool is_below = strncmp(group, m->top, top_length) == 0 && group[top_length] == '/';
    char folder[PATH_MAX];
    const int length =
        snprintf(folder, sizeof folder, "%s%s%s", root, m->point, is_below ? group + top_length : "");
    free(group);
    if (length >= (int)sizeof folder)
        return;
    char *below_point = folder + strlen(root) + strlen(m->point);
    for (char *end = folder + length; end; end = strrchr(below_point, '/')) {
        *end = '\0';
        apply_group(folder, limits);
    }
}

cgroup_limits cgroup_read_limits(const char *root)
{
    cgroup_limits limits = {INT64_MAX, INT64_MAX};
    FILE *file = open_under(root, "proc/self/mountinfo");
    if (!file)
        return limits;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        mount m;
        if (!parse_mount(line, &m))
            continue;
        if (strcmp(m.type, "cgroup2") == 0)
            apply_hierarchy(root, &m, "", &limits);
        else if (strcmp(m.type, "cgroup") == 0 && lists(m.options, "cpu"))
            apply_hierarchy(root, &m, "cpu", &limits);
        else if (strcmp(m.type, "cgroup") == 0 && lists(m.options, "memory"))
            apply_hierarchy(root, &m, "memory", &limits);
    }
    free(line);
    (void)fclose(file);
    return limits;
}
