/* The only place that reads the environment. */
#include "runtime/environment.h"

#include "base/size.h"
#include "base/status.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Copies a variable in lower case, without the white space around it. */
static pumice_status read_word(const char *variable, char *word, size_t size)
{
    const char *text = getenv(variable);
    if (!text)
        text = "";
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    if (length >= size)
        return fail(PUMICE_INVALID, "%s is \"%.40s...\", which is longer than any valid value", variable,
                    text);
    /* Not tolower, which in a Turkish locale would spoil "GENERIC". */
    for (size_t i = 0; i < length; i++)
        word[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    word[length] = '\0';
    return PUMICE_OK;
}

static pumice_status read_threads(int *threads)
{
    char word[64];
    TRY(read_word("PUMICE_NUM_THREADS", word, sizeof word));
    char *end;
    const long value = strtol(word, &end, 10);
    if (*word && (*end || value < 1 || value > MAX_THREADS))
        return fail(PUMICE_INVALID, "PUMICE_NUM_THREADS is \"%s\"; it must be a whole number from 1 to %d",
                    word, MAX_THREADS);
    *threads = (int)value;
    return PUMICE_OK;
}

static pumice_status read_isa_cap(cpu_isa *cap)
{
    char word[64];
    TRY(read_word("PUMICE_CPU_ISA", word, sizeof word));
    char choices[64] = "";
    for (int isa = ISA_AMX; isa >= ISA_GENERIC; isa--) {
        if (!isa_is_compiled((cpu_isa)isa))
            continue;
        if (!*word || strcmp(word, isa_name((cpu_isa)isa)) == 0) {
            *cap = (cpu_isa)isa;
            return PUMICE_OK;
        }
        const size_t used = strlen(choices);
        (void)snprintf(choices + used, sizeof choices - used, "%s%s", used ? ", " : "",
                       isa_name((cpu_isa)isa));
    }
    return fail(PUMICE_INVALID, "PUMICE_CPU_ISA is \"%s\"; on this architecture it must be one of %s", word,
                choices);
}

static pumice_status read_log(bool *log)
{
    char word[64];
    TRY(read_word("PUMICE_LOG", word, sizeof word));
    *log = strcmp(word, "1") == 0;
    if (*word && !*log && strcmp(word, "0") != 0)
        return fail(PUMICE_INVALID, "PUMICE_LOG is \"%s\"; it must be 0 or 1", word);
    return PUMICE_OK;
}

/* The innermost launcher comes first: torchrun under Slurm sets both. */
static int read_local_rank(void)
{
    static const char *const variables[] = {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                            "SLURM_LOCALID"};
    for (int i = 0; i < COUNT_OF(variables); i++) {
        const char *text = getenv(variables[i]);
        const long rank = text && *text ? strtol(text, NULL, 10) : -1;
        if (rank >= 0 && rank <= INT32_MAX)
            return (int)rank;
    }
    return 0;
}

const char *environment_path(const char *variable)
{
    const char *path = secure_getenv(variable);
    return path && *path ? path : NULL;
}

bool environment_cache_folder(const char *part, char *path, size_t size)
{
    static const char *const roots[][2] = {
        {"PUMICE_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/pumice"}, {"HOME", "/.cache/pumice"}};
    for (int i = 0; i < COUNT_OF(roots); i++) {
        const char *root = environment_path(roots[i][0]);
        if (root)
            return (size_t)snprintf(path, size, "%s%s/%s", root, roots[i][1], part) < size;
    }
    return false;
}

pumice_status environment_read(environment *settings)
{
    settings->local_rank = read_local_rank();
    TRY(read_log(&settings->log));
    TRY(read_word("PUMICE_DEVICE", settings->device, sizeof settings->device));
    TRY(read_threads(&settings->threads));
    return read_isa_cap(&settings->isa_cap);
}
