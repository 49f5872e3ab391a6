/* Portable kernels on a GPU: their text as source, their launch, and the end of a reduction. */
#include "base/size.h"
#include "base/status.h"
#include "parallel/kernels/range.h"
#include "parallel/launch.h"
#include "runtime/gpu/kernel.h"
#include "runtime/stream.h"

#include <ctype.h>
#include <pumice/group.h>
#include <string.h>

enum {
    USUAL_THREADS = 256,
    MOST_PARTS = 2048,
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

#define EXPANDED(...) PUMICE_TEXT(__VA_ARGS__)

/* What the host's macros become, and what a GPU needs in their place. */
static const char *const replacements[][2] = {
    {"((void *)0)", "nullptr"}, {"((void*)0)", "nullptr"}, {EXPANDED(PUMICE_SCRATCH), "SHARED"}};

static const char *write_replacement(const char *text, FILE *source)
{
    for (int i = 0; i < COUNT_OF(replacements); i++) {
        if (strncmp(text, replacements[i][0], strlen(replacements[i][0])) == 0) {
            fprintf(source, "%s ", replacements[i][1]);
            return text + strlen(replacements[i][0]);
        }
    }
    return NULL;
}

/* Copies the user's C, with those replaced and with reserved names changed. */
static void write_text(const char *text, FILE *source)
{
    while (*text != '\0') {
        const char *rest = write_replacement(text, source);
        if (rest != NULL) {
            text = rest;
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
    fputs(" };\ntypedef ", source);
    write_text(kernel->combine != NULL ? kernel->result_type : "void", source);
    fputs(" pumice_term;\n", source);
}

static void write_operation(const pumice_kernel *kernel, FILE *source)
{
#define FORMULAS(name)                                                                                       \
    {                                                                                                        \
#name, EXPANDED(PUMICE_IDENTITY_##name(pumice_term)), EXPANDED(PUMICE_COMBINE_##name(a, b))          \
    }
    static const char *const built_in[][3] = {FORMULAS(sum), FORMULAS(product), FORMULAS(min),
                                              FORMULAS(max), FORMULAS(argmin),  FORMULAS(argmax)};
    for (int i = 0; i < COUNT_OF(built_in); i++) {
        if (strcmp(kernel->operation, built_in[i][0]) == 0) {
            fprintf(source,
                    "ALWAYS_INLINE pumice_term pumice_identity(void) { return %s; }\n"
                    "ALWAYS_INLINE pumice_term pumice_join(pumice_term a, pumice_term b) { return "
                    "(pumice_term)%s; }\n"
                    "#define SECOND_WINS(a, b, extreme) %s\n",
                    built_in[i][1], built_in[i][2], EXPANDED(PUMICE_SECOND_WINS(a, b, extreme)));
            return;
        }
    }
    fprintf(source,
            "ALWAYS_INLINE pumice_term pumice_identity(void) { return %s_pumice_neutral(); }\n"
            "ALWAYS_INLINE pumice_term pumice_join(pumice_term pumice_a, pumice_term pumice_b) { return ",
            kernel->operation);
    write_text(kernel->operation, source);
    fprintf(source,
            "(pumice_a, pumice_b); }\n"
            "static_assert(sizeof(pumice_term) == %zu, \"the result has another size on the host\");\n",
            kernel->result_bytes);
}

static bool draws_random_values(const pumice_kernel *kernel)
{
    bool draws = strstr(kernel->body, "pumice_rng") != NULL;
    for (const pumice_shared_text *t = *kernel->shared; t != NULL; t = t->next)
        draws |= strstr(t->text, "pumice_rng") != NULL;
    for (const pumice_kernel_parameter *p = kernel->parameters(); p->name != NULL; p++)
        draws |= strstr(p->type, "pumice_rng") != NULL;
    return draws;
}

static void write_kernel(const gpu_kernel *variant, FILE *source)
{
    const pumice_kernel *kernel = variant->detail;
    if (draws_random_values(kernel))
        fputs("#include \"parallel/kernels/rng.h\"\n", source);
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

static bool runs_in_groups(const pumice_kernel *kernel)
{
    return kernel->operation != NULL && strcmp(kernel->operation, "group") == 0;
}

/* By its text, since after a dlclose another kernel may have its address. */
gpu_kernel kernel_for_gpu(const pumice_kernel *kernel)
{
    static const gpu_template loop = {
        "parallel/kernels/loop.h", {"PUMICE_RANK", "PUMICE_IN_GROUPS"}, name_kernel, write_kernel};
    static const gpu_template reduction = {
        "parallel/kernels/reduction.h", {"PUMICE_RANK", "PUMICE_FINDS_INDEX"}, name_kernel, write_kernel};
    const bool reduces = kernel->combine != NULL;
    gpu_kernel variant = {
        .from = reduces ? &reduction : &loop,
        .threads = USUAL_THREADS,
        .settings = {kernel->rank, reduces ? kernel_finds_index(kernel) : runs_in_groups(kernel)},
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

typedef struct launch {
    pumice_range range;
    unsigned char arguments[MOST_ARGUMENT_BYTES];
} launch;

static pumice_status launch_groups(pumice_stream *stream, const kernel_call *call, const gpu_kernel *variant,
                                   int64_t groups, const launch *l)
{
    const int most = call->settings.most_groups;
    return gpu_launch(stream, variant, most > 0 ? min64(groups, most) : groups, l);
}

/* Each part is a whole subtree. For a result of its own the host joins them, which saves a launch and a copy.
 */
static pumice_status reduce(pumice_stream *stream, const kernel_call *call, const gpu_kernel *variant,
                            void *partials, launch *l)
{
    const int64_t round_terms = (int64_t)variant->threads / PUMICE_REDUCTION_LANES * PUMICE_REDUCTION_BLOCK;
    pumice_range *range = &l->range;
    const int64_t most_parts = min64(MOST_PARTS, KERNEL_PARTIAL_BYTES / (int64_t)call->kernel->result_bytes);
    while (ceil_div(range->count, range->rounds * round_terms) > most_parts)
        range->rounds *= 2;
    range->parts = max64(ceil_div(range->count, range->rounds * round_terms), 1);
    if (call->settings.result_on_device) {
        range->partials = partials;
        range->starts_from_result = call->settings.start_from_result;
        range->result = call->result;
        TRY(launch_groups(stream, call, variant, range->parts, l));
        range->joins = true;
        return range->parts > 1 ? gpu_launch(stream, variant, 1, l) : PUMICE_OK;
    }
    TRY(gpu_mailbox(stream, &range->partials));
    TRY(launch_groups(stream, call, variant, range->parts, l));
    if (gpu_is_rehearsing(stream))
        return PUMICE_OK;
    TRY(stream_finish(stream));
    kernel_join_partials(call, range->parts, range->partials);
    return PUMICE_OK;
}

pumice_status kernel_run_on_gpu(pumice_stream *stream, const kernel_call *call, void *partials)
{
    const pumice_kernel *kernel = call->kernel;
    launch l;
    l.range = (pumice_range){.count = kernel_index_count(kernel, call->extents), .rounds = 1};
    for (int axis = 0; axis < kernel->rank; axis++) {
        if (axis > 0)
            l.range.extents[axis] = divider_of(call->extents[axis]);
        l.range.firsts[axis] = kernel_first(call, axis);
        l.range.steps[axis] = kernel_step(call, axis);
    }
    memcpy(l.arguments, call->arguments, kernel->argument_bytes);
    gpu_kernel variant = kernel_for_gpu(kernel);
    if (call->settings.group_size > 0)
        variant.threads = call->settings.group_size;
    if (call->result != NULL)
        return reduce(stream, call, &variant, partials, &l);
    return launch_groups(stream, call, &variant,
                         ceil_div(l.range.count, runs_in_groups(kernel) ? 1 : variant.threads), &l);
}
