/* Portable kernels on a GPU: their text as source, their launch, and the end of a reduction. */
#include "base/size.h"
#include "base/status.h"
#include "parallel/kernels/range.h"
#include "parallel/launch.h"
#include "runtime/gpu/kernel.h"
#include "runtime/stream.h"

#include <ctype.h>
#include <string.h>

enum {
    THREADS = 256,
    ROUND_TERMS = THREADS / PUMICE_REDUCTION_LANES * PUMICE_REDUCTION_BLOCK,
    MOST_PARTS = GPU_MAILBOX_BYTES / sizeof(uint64_t),
    MOST_ARGUMENT_BYTES = 1024,
};

/* Names in C, but not to a GPU's compiler, or not after the prelude. */
static const char *const reserved[] = {"new",       "delete",  "this",     "class",   "template", "typename",
                                       "namespace", "using",   "operator", "private", "public",   "protected",
                                       "friend",    "virtual", "explicit", "export",  "mutable",  "try",
                                       "catch",     "throw",   "typeid",   "FAMILY",  "WAVE",     "THREADS",
                                       "ENTRY",     "NVIDIA",  "KERNEL",   "SHARED",  "UNROLLED", "ROLLED"};

static bool is_name_part(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Copies the user's C, with reserved names changed and with a NULL that converts to any pointer. */
static void write_text(const char *text, FILE *source)
{
    while (*text != '\0') {
        if (strncmp(text, "((void *)0)", 11) == 0 || strncmp(text, "((void*)0)", 10) == 0) {
            fputs("nullptr", source);
            text = strchr(text, '0') + 2;
            continue;
        }
        size_t length = 1;
        while (is_name_part(text[0]) && is_name_part(text[length]))
            length++;
        for (int i = 0; i < COUNT_OF(reserved); i++)
            if (strlen(reserved[i]) == length && strncmp(text, reserved[i], length) == 0)
                fputs("pumice_name_", source);
        fwrite(text, 1, length, source);
        text += length;
    }
}

static void write_shared_texts(const pumice_shared_text *list, FILE *source)
{
    for (int32_t written = -1;;) {
        const pumice_shared_text *next = NULL;
        for (const pumice_shared_text *t = list; t != NULL; t = t->next)
            if (t->order > written && (next == NULL || t->order < next->order))
                next = t;
        if (next == NULL)
            return;
        if (strncmp(next->text, "typedef ", strlen("typedef ")) != 0)
            fputs("ALWAYS_INLINE ", source);
        write_text(next->text, source);
        fputc('\n', source);
        written = next->order;
    }
}

/* Each index is declared by putting its type before it in the list. */
static void write_body(const pumice_kernel *kernel, FILE *source)
{
    fprintf(source, "ALWAYS_INLINE pumice_term pumice_body(");
    for (const char *name = kernel->indices; *name != '\0';) {
        char index[256];
        const size_t length = strcspn(name, ",");
        (void)snprintf(index, sizeof index, "%sconst int64_t %.*s", name == kernel->indices ? "" : ", ",
                       (int)length, name);
        write_text(index, source);
        name += length + (name[length] == ',');
    }
    const pumice_kernel_parameter *parameters = kernel->parameters();
    for (int i = 0; parameters[i].name != NULL; i++) {
        fprintf(source, ", const pumice_type_%d &", i);
        write_text(parameters[i].name, source);
    }
    fprintf(source, ")\n#line %d \"", kernel->line);
    for (const char *c = kernel->file; *c != '\0'; c++)
        fputc(isprint((unsigned char)*c) && *c != '"' && *c != '\\' ? *c : '_', source);
    fputs("\"\n", source);
    write_text(kernel->body, source);

    fputs("\nALWAYS_INLINE pumice_term pumice_call(const pumice_arguments *a, const int64_t *i)\n"
          "{ return pumice_body(i[0]",
          source);
    for (int axis = 1; axis < kernel->rank; axis++)
        fprintf(source, ", i[%d]", axis);
    for (int i = 0; parameters[i].name != NULL; i++)
        fprintf(source, ", a->field_%d", i);
    fputs("); }\n", source);
}

static void write_types(const pumice_kernel *kernel, FILE *source)
{
    const pumice_kernel_parameter *parameters = kernel->parameters();
    for (int i = 0; parameters[i].name != NULL; i++) {
        fputs("typedef ", source);
        write_text(parameters[i].type, source);
        fprintf(source, " pumice_type_%d;\n", i);
        fprintf(source,
                "static_assert(sizeof(pumice_type_%d) == %zu, \"%s has another size on the host\");\n", i,
                parameters[i].size, parameters[i].name);
    }
    fputs("struct pumice_arguments {", source);
    for (int i = 0; parameters[i].name != NULL; i++)
        fprintf(source, " pumice_type_%d field_%d;", i, i);
    fprintf(source, " };\ntypedef %s pumice_term;\n", kernel->combine != NULL ? kernel->result_type : "void");
}

/* The host's loop gives the identity when it has no terms. */
static uint64_t identity_of(const pumice_kernel *kernel)
{
    static const int64_t nothing[PUMICE_KERNEL_MAX_RANK];
    static const uint64_t arguments[MOST_ARGUMENT_BYTES / sizeof(uint64_t)];
    uint64_t identity = 0;
    kernel_run_on_cpu(NULL, 1, kernel, nothing, arguments, &identity);
    return identity;
}

#define EXPANDED(...) PUMICE_TEXT(__VA_ARGS__)

static void write_operation(const pumice_kernel *kernel, FILE *source)
{
    static const char *const formulas[][2] = {{"sum", EXPANDED(PUMICE_COMBINE_sum(a, b))},
                                              {"product", EXPANDED(PUMICE_COMBINE_product(a, b))},
                                              {"min", EXPANDED(PUMICE_COMBINE_min(a, b))},
                                              {"max", EXPANDED(PUMICE_COMBINE_max(a, b))}};
    for (int i = 0; i < COUNT_OF(formulas); i++)
        if (strcmp(kernel->operation, formulas[i][0]) == 0)
            fprintf(source,
                    "ALWAYS_INLINE pumice_term pumice_combine(pumice_term a, pumice_term b)\n"
                    "{ return (pumice_term)%s; }\n",
                    formulas[i][1]);
    fprintf(source,
            "ALWAYS_INLINE pumice_term pumice_identity(void)\n"
            "{ const uint64_t bits = %" PRIu64
            "U; pumice_term t; __builtin_memcpy(&t, &bits, sizeof t); return t; }\n",
            identity_of(kernel));
}

static void write_kernel(const gpu_kernel *variant, FILE *source)
{
    const pumice_kernel *kernel = variant->detail;
    fputs("#include \"parallel/kernels/from_c.h\"\nnamespace user {\n", source);
    write_shared_texts(*kernel->shared, source);
    write_types(kernel, source);
    if (kernel->combine != NULL)
        write_operation(kernel, source);
    write_body(kernel, source);
    fputs("}\n", source);
}

static void name_kernel(const gpu_kernel *variant, FILE *text)
{
    fputs("kernel_", text);
    for (const char *c = ((const pumice_kernel *)variant->detail)->name; *c != '\0'; c++)
        fputc((unsigned char)*c < 0x80 && is_name_part(*c) ? *c : '_', text);
}

/* By its text, since after a dlclose another kernel may have its address. */
gpu_kernel kernel_for_gpu(const pumice_kernel *kernel)
{
    static const gpu_template from = {
        "parallel/kernels/launch.h", {"PUMICE_RANK", "PUMICE_REDUCES"}, name_kernel, write_kernel};
    gpu_kernel variant = {.from = &from,
                          .threads = THREADS,
                          .settings = {kernel->rank, kernel->combine != NULL},
                          .detail = kernel};
    digest *d = &variant.detail_digest;
    const char *const texts[] = {kernel->name, kernel->indices, kernel->body, kernel->result_type,
                                 kernel->operation};
    for (int i = 0; i < COUNT_OF(texts) && texts[i] != NULL; i++)
        digest_add_text(d, texts[i]);
    for (const pumice_kernel_parameter *p = kernel->parameters(); p->name != NULL; p++) {
        digest_add_text(d, p->type);
        digest_add_text(d, p->name);
    }
    for (const pumice_shared_text *t = *kernel->shared; t != NULL; t = t->next)
        digest_add_text(d, t->text);
    return variant;
}

pumice_status kernel_run_on_gpu(pumice_stream *stream, const pumice_kernel *kernel, const int64_t *extents,
                                const void *arguments, void *result)
{
    struct {
        pumice_range range;
        unsigned char arguments[MOST_ARGUMENT_BYTES];
    } launch;
    pumice_range *range = &launch.range;
    *range = (pumice_range){.count = kernel_index_count(kernel, extents), .rounds = 1};
    for (int axis = 1; axis < kernel->rank; axis++)
        range->extents[axis] = divider_of(extents[axis]);
    memcpy(launch.arguments, arguments, kernel->argument_bytes);
    const gpu_kernel variant = kernel_for_gpu(kernel);
    if (result == NULL)
        return gpu_launch(stream, &variant, ceil_div(range->count, THREADS), &launch);

    /* Each part is a whole subtree, and the host joins them, which saves a launch and a copy. */
    while (ceil_div(range->count, range->rounds * ROUND_TERMS) > MOST_PARTS)
        range->rounds *= 2;
    const int64_t parts = ceil_div(range->count, range->rounds * ROUND_TERMS);
    TRY(gpu_mailbox(stream, &range->partials));
    TRY(gpu_launch(stream, &variant, parts, &launch));
    if (gpu_is_rehearsing(stream))
        return PUMICE_OK;
    TRY(stream_finish(stream));
    uint64_t *partials = range->partials;
    if (parts == 0)
        partials[0] = identity_of(kernel);
    kernel_join_partials(kernel, parts, partials, result);
    return PUMICE_OK;
}
