/* Finding and loading the vendors' shared libraries. */
#include "runtime/gpu/library.h"

#include "base/size.h"
#include "base/status.h"
#include "runtime/environment.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *variables[2];
    const char *under_root, *under_packages, *usual;
} makers[] = {
    [MADE_BY_NVIDIA] = {{"CUDA_HOME", "CUDA_PATH"}, "/lib{64,}", "/nvidia/*/lib", "/usr/local/cuda{,-*}"},
    [MADE_BY_AMD] = {{"ROCM_PATH", "HIP_PATH"}, "/lib{,64}", "/{_rocm_sdk_core,torch}/lib", "/opt/rocm{,-*}"},
};

static bool try_file(const library_search *search, const char *name, library *found)
{
    void *handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (handle == NULL) {
        /* A name that the loader does not know is no news, unlike a library that lacks a dependency. */
        const char *reason = dlerror();
        if (strchr(name, '/') != NULL || strncmp(reason, name, strlen(name)) != 0)
            set_error("%s does not load: %s", name, reason);
        return false;
    }
    struct link_map *map = NULL;
    if (!search->accept(handle) || dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) != 0) {
        set_error("%s will not do: %s", name, pumice_last_error());
        return false;
    }
    found->handle = handle;
    (void)snprintf(found->path, sizeof found->path, "%s", map->l_name);
    return true;
}

/* Whether the file is `stem`.so, with a number in range or none. */
static bool is_wanted(const library_search *search, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    const size_t length = strlen(search->stem);
    if (strncmp(name, search->stem, length) != 0 || strncmp(name + length, ".so", 3) != 0)
        return false;
    const char *suffix = name + length + 3;
    const long number = *suffix == '.' ? strtol(suffix + 1, NULL, 10) : search->newest;
    return number >= search->oldest && number <= search->newest;
}

typedef struct held_search {
    const library_search *search;
    char path[PATH_MAX];
} held_search;

static int look_at_held(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    held_search *held = context;
    return is_wanted(held->search, info->dlpi_name) &&
           snprintf(held->path, sizeof held->path, "%s", info->dlpi_name) > 0;
}

bool library_is_held(const char *stem)
{
    held_search held = {.search = &(library_search){.stem = stem, .newest = INT_MAX}};
    return dl_iterate_phdr(look_at_held, &held) != 0;
}

static int later_first(const void *a, const void *b)
{
    return strverscmp(*(char *const *)b, *(char *const *)a);
}

/* Tries the folders named by `length` characters of `root`, taken as they are, and then two patterns. */
static bool try_folders(const library_search *search, const char *root, size_t length, const char *middle,
                        const char *end, library *found)
{
    char pattern[2 * PATH_MAX + 256];
    if (root == NULL || length >= PATH_MAX)
        return false;
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[]{},\\", root[i]) != NULL)
            pattern[used++] = '\\';
        pattern[used++] = root[i];
    }
    (void)snprintf(pattern + used, sizeof pattern - used, "%s%s/%s.so*", middle, end, search->stem);
    glob_t files;
    bool loaded = false;
    if (glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &files) == 0) {
        qsort((void *)files.gl_pathv, files.gl_pathc, sizeof *files.gl_pathv, later_first);
        for (size_t i = 0; i < files.gl_pathc && !loaded; i++)
            loaded = is_wanted(search, files.gl_pathv[i]) && try_file(search, files.gl_pathv[i], found);
    }
    globfree(&files);
    return loaded;
}

static bool try_variable(const library_search *search, const char *variable, const char *middle,
                         const char *end, library *found)
{
    const char *root = environment_path(variable);
    return root != NULL && try_folders(search, root, strlen(root), middle, end, found);
}

static bool try_loader(const library_search *search, library *found)
{
    for (int number = search->newest; number >= search->oldest - 1; number--) {
        char name[64];
        (void)snprintf(name, sizeof name, number >= search->oldest ? "%s.so.%d" : "%s.so", search->stem,
                       number);
        if (try_file(search, name, found))
            return true;
    }
    return false;
}

/* The packages beside Pumice's own, then those of the active environment, the user and the system. */
static bool try_pip(const library_search *search, library *found)
{
#define PACKAGES "/lib/python3*/{site,dist}-packages"
    const char *end = makers[search->maker].under_packages;
    Dl_info self;
    const char *packages = dladdr(makers, &self) != 0 ? strstr(self.dli_fname, "-packages/pumice/") : NULL;
    return (packages != NULL && try_folders(search, self.dli_fname, (size_t)(packages - self.dli_fname),
                                            "-packages", end, found)) ||
           try_variable(search, "VIRTUAL_ENV", PACKAGES, end, found) ||
           try_variable(search, "CONDA_PREFIX", PACKAGES, end, found) ||
           try_variable(search, "HOME", "/.local" PACKAGES, end, found) ||
           try_folders(search, "", 0, "/usr{/local,}" PACKAGES, end, found);
}

bool library_find(const library_search *search, library *found)
{
    set_error("%s", "");
    held_search held = {.search = search};
    if (dl_iterate_phdr(look_at_held, &held) != 0 && try_file(search, held.path, found))
        return true;
    const char *slash = search->beside != NULL ? strrchr(search->beside, '/') : NULL;
    if (slash != NULL && try_folders(search, search->beside, (size_t)(slash - search->beside), "", "", found))
        return true;
    const char *under_root = makers[search->maker].under_root;
    for (int i = 0; i < COUNT_OF(makers->variables); i++)
        if (try_variable(search, makers[search->maker].variables[i], "", under_root, found))
            return true;
    return try_loader(search, found) || try_variable(search, "CONDA_PREFIX", "", "/lib", found) ||
           try_pip(search, found) ||
           try_folders(search, "", 0, makers[search->maker].usual, under_root, found);
}

bool library_bind(void *handle, const char *const *names, void *table)
{
    for (void **entry = table; *names != NULL; names++, entry++) {
        *entry = dlsym(handle, *names);
        if (*entry == NULL)
            return fail(false, "it has no %s", *names);
    }
    return true;
}

/* Its size and its start, where the linker puts the build's id and the addresses of its symbols. */
void library_identify(const library *l, digest *identity)
{
    char start[16 << 10];
    const int file = open(l->path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = read(file, start, sizeof start);
    const off_t size = lseek(file, 0, SEEK_END);
    if (file >= 0)
        close(file);
    if (length > 0)
        digest_add(identity, start, (size_t)length);
    else
        digest_add_text(identity, l->path);
    digest_add(identity, &size, sizeof size);
}
