/* Modules: the shared objects that the stand-in compilers make. */
#include "core.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool runs_on(const char *target, const char *arch)
{
    static const char *const generic[][2] = {
        {"gfx10-3-generic", "gfx103?"}, {"gfx11-generic", "gfx11[05]?"}, {"gfx12-generic", "gfx120?"}};
    for (int i = 0; i < COUNT_OF(generic); i++)
        if (strcmp(target, generic[i][0]) == 0)
            return fnmatch(generic[i][1], arch, 0) == 0;
    if (*arch == 'g')
        return strcmp(target, arch) == 0 ||
               (strchr(target, ':') == NULL && strncmp(target, arch, strcspn(arch, ":")) == 0);
    const long built = strtol(target + strcspn(target, "0123456789"), NULL, 10);
    const long present = strtol(arch + strlen("sm_"), NULL, 10);
    return *target == 'c' ? built <= present : *target == 's' && built == present;
}

int module_load(chip *on, const void *image, module **loaded)
{
    image_header header;
    if (strcmp(image, "gpusim") != 0) {
        if (setting("GPUSIM_IDLE", NULL) == NULL)
            return ERROR_IMAGE;
        *loaded =
            object_make(MODULE, on, sizeof **loaded); /* a real compiler's, whose kernels will do nothing */
        return 0;
    }
    memcpy(&header, image, sizeof header);
    if (!runs_on(header.target, on->arch))
        return ERROR_OTHER_CHIP;
    /* The file stays open, since the loader knows a library by its path. */
    module *m = object_make(MODULE, on, sizeof *m);
    char path[64];
    m->file = memfd_create("gpusim-module", MFD_CLOEXEC);
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", m->file);
    if (write(m->file, (const char *)image + sizeof header, header.bytes) != (ssize_t)header.bytes ||
        (m->library = dlopen(path, RTLD_NOW)) == NULL)
        complain("cannot load a module: %s", dlerror());
    *(struct gpusim_machine **)dlsym(m->library, "gpusim") = &machine;
    char **shared = dlsym(m->library, "gpusim_shared_range");
    m->shared = shared[0];
    m->shared_bytes = (size_t)(shared[1] - shared[0]);
    if (m->shared_bytes > (size_t)on->attributes.most_shared_bytes) {
        module_unload(m);
        return ERROR_IMAGE;
    }
    *loaded = m;
    return 0;
}

int module_function(module *m, const char *name, function **found)
{
    char symbol[256];
    (void)snprintf(symbol, sizeof symbol, "gpusim_entry_%s", name);
    const struct gpusim_entry *entry = m->library != NULL ? dlsym(m->library, symbol) : NULL;
    if (entry == NULL && m->library != NULL)
        return ERROR_NOT_FOUND;
    function *f = object_make(FUNCTION, m->base.chip, sizeof *f);
    f->from = m;
    f->entry = entry;
    (void)snprintf(f->name, sizeof f->name, "%s", name);
    *found = f;
    return 0;
}

void module_unload(module *m)
{
    streams_finish(m->base.chip);
    if (m->library != NULL) {
        dlclose(m->library);
        close(m->file);
    }
    object_end(&m->base);
}
