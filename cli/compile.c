/* pumice compile. */
#include "cli.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct listing {
    const options *given;
    int count, status;
} listing;

static void write_file(listing *l, const char *kernel, const char *extension, const void *data, size_t bytes)
{
    char *path = NULL;
    (void)allocated(asprintf(&path, "%s/%s.%s", l->given->out, kernel, extension) < 0 ? NULL : path);
    FILE *file = fopen(path, "we");
    bool written = file != NULL && fwrite(data, 1, bytes, file) == bytes;
    written = file != NULL && fclose(file) == 0 && written;
    if (!written)
        l->status = complain(STATUS_FAILED, "cannot write %s: %s", path, strerror(errno));
    free(path);
}

static void add_known(json_object *object, const char *key, int32_t count)
{
    if (count < 0)
        json_add_text(object, key, NULL);
    else
        json_add_count(object, key, count);
}

static void show_binary(const pumice_binary *b, void *context)
{
    listing *l = context;
    const pumice_kernel_resources *r = &b->resources;
    if (l->given->out != NULL && l->status == STATUS_RIGHT)
        write_file(l, b->kernel, b->format, b->code, b->bytes - (strcmp(b->format, "ptx") == 0));
    if (l->given->out != NULL && l->status == STATUS_RIGHT)
        write_file(l, b->kernel, "cpp", b->source, strlen(b->source));
    if (l->given->json) {
        json_object *object = allocated(json_object_new_object());
        json_add_text(object, "kernel", b->kernel);
        json_add_text(object, "target", b->target);
        add_known(object, "registers", r->registers);
        add_known(object, "spills", r->spill_bytes);
        add_known(object, "shared_bytes", r->shared_bytes);
        json_add_count(object, "bytes", (int64_t)b->bytes);
        json_print(object);
        return;
    }
    if (l->count++ == 0)
        printf("%-32s %9s %6s %6s  for %s\n", "kernel", "registers", "spills", "shared", b->target);
    if (r->registers < 0)
        printf("%-32s %9s %6s %6s\n", b->kernel, "-", "-", "-");
    else
        printf("%-32s %9d %6d %6d\n", b->kernel, r->registers, r->spill_bytes, r->shared_bytes);
}

static bool make_folder(const char *path)
{
    char *parent = allocated(strdup(path));
    for (char *slash = parent; *slash != '\0' && (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        (void)mkdir(parent, 0777);
    }
    free(parent);
    struct stat about;
    return mkdir(path, 0777) == 0 || (errno == EEXIST && stat(path, &about) == 0 && S_ISDIR(about.st_mode));
}

int command_compile(const options *given)
{
    const char *arch = given->arch;
    if (arch == NULL) {
        pumice_device *device = NULL;
        if (pumice_device_find(given->device, &device) != PUMICE_OK)
            return complain(STATUS_BAD_INPUT, "%s", pumice_last_error());
        if (pumice_device_describe(device)->wave == 0)
            return complain(STATUS_BAD_INPUT,
                            "the device is not a GPU, so name a chip: --arch sm_90, --arch gfx1151");
        arch = pumice_device_describe(device)->isa;
    }
    if (given->out != NULL && !make_folder(given->out))
        return complain(STATUS_BAD_INPUT, "cannot make the folder \"%s\": %s", given->out, strerror(errno));
    listing l = {.given = given};
    const pumice_status status = pumice_gpu_compile(arch, show_binary, &l);
    if (status != PUMICE_OK)
        return complain(status == PUMICE_INVALID ? STATUS_BAD_INPUT : STATUS_FAILED, "%s",
                        pumice_last_error());
    const pumice_compile_counts counts = pumice_gpu_compile_counts();
    if (!given->json)
        printf("%d compiled and %d read from the cache, in %.1f s\n", (int)counts.compiled,
               (int)counts.cached, counts.seconds);
    return l.status;
}
