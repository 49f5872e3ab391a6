/* Putting together a kernel's source as one text, which is then all that its binary depends on.
 *
 * An #include of an embedded file is replaced by that file, the first time. Any other is dropped, since the
 * prelude stands in for the host's headers. */
#include "runtime/gpu/source.h"

#include "base/status.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FILES = 256 };

/* The file that a line of the form `#include "name"` names, or one with a NULL name. */
static const embedded_file *included_by(const char *line)
{
    const char *name = line + strlen("#include \"");
    const size_t length = strcspn(name, "\">\n");
    const embedded_file *file = embedded_files;
    while (file->name != NULL && (strlen(file->name) != length || strncmp(file->name, name, length) != 0))
        file++;
    return file;
}

/* NOLINTNEXTLINE(misc-no-recursion): each file is entered once */
static void expand(const char *name, const char *text, bool *seen, FILE *source)
{
    fprintf(source, "#line 1 \"%s\"\n", name);
    for (int number = 1; *text != '\0'; number++) {
        const size_t length = strcspn(text, "\n");
        if (strncmp(text, "#include ", strlen("#include ")) == 0) {
            const embedded_file *file = included_by(text);
            if (file->name != NULL && !seen[file - embedded_files]) {
                seen[file - embedded_files] = true;
                expand(file->name, file->text, seen, source);
                fprintf(source, "#line %d \"%s\"\n", number, name);
            }
        } else {
            fwrite(text, 1, length, source);
        }
        fputc('\n', source);
        text += length + (text[length] == '\n');
    }
}

/* The namespace keeps every name apart from those that the compiler declares. */
static void write_outline(const gpu_traits *gpu, const gpu_kernel *kernel, const char *name, FILE *outline)
{
    const gpu_template *from = kernel->from;
    fprintf(outline, "#define FAMILY %d\n#define WAVE %d\n#define THREADS %d\n#define ENTRY %s\n",
            gpu->family, gpu->wave, kernel->threads, name);
    for (int i = 0; i < GPU_MAX_SETTINGS && from->settings[i] != NULL; i++)
        fprintf(outline, "#define %s %d\n", from->settings[i], kernel->settings[i]);
    fputs("namespace pumice {\n#include \"runtime/gpu/kernels/prelude.h\"\n", outline);
    if (from->write != NULL)
        from->write(kernel, outline);
    fprintf(outline, "#include \"%s\"\n}\n", from->file);
}

static bool closes_well(FILE *text)
{
    const bool failed = ferror(text) != 0;
    return fclose(text) == 0 && !failed;
}

pumice_status source_make(const gpu_traits *gpu, const gpu_kernel *kernel, char *name, char **source)
{
    char *outline = NULL;
    char *whole = NULL;
    size_t length = 0;
    memset(name, 0, GPU_NAME_BYTES);
    FILE *text = fmemopen(name, GPU_NAME_BYTES - 1, "w");
    if (text != NULL) {
        kernel->from->name(kernel, text);
        fclose(text);
        text = open_memstream(&outline, &length);
    }
    if (text != NULL) {
        write_outline(gpu, kernel, name, text);
        text = closes_well(text) && outline != NULL ? open_memstream(&whole, &length) : NULL;
    }
    if (text != NULL)
        expand("generated", outline, (bool[MAX_FILES]){false}, text);
    const bool made = text != NULL && closes_well(text) && whole != NULL;
    free(outline);
    if (!made) {
        free(whole);
        return fail(PUMICE_OUT_OF_MEMORY, "no memory for the source of a kernel of %s", kernel->from->file);
    }
    *source = whole;
    return PUMICE_OK;
}
