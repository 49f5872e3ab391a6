/* What every call shares: the lock, counting, failing on request, and handles. */
#include "core.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { HANG = SKIP - 1, CRASH = SKIP - 2 };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static struct {
    char call[64];
    int64_t successes;
    int error, lost;
    bool happened;
} failure = {.successes = -1};

static struct {
    const char *name;
    int64_t count;
} counts[256];

int64_t live_objects;
object *newest_object;

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("gpusim: ", stderr);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "%s%s\n", grid_running() != NULL ? ", in " : "",
            grid_running() != NULL ? grid_running() : "");
    va_end(arguments);
    abort();
}

void *allocated(void *memory)
{
    if (memory == NULL)
        complain("the host is out of memory");
    return memory;
}

const char *setting(const char *variable, const char *otherwise)
{
    const char *value = getenv(variable);
    return value != NULL && *value != '\0' ? value : otherwise;
}

static void unlock_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

/* GPUSIM_FAIL is CALL:SUCCESSES:ERROR, where the error may also be "hang", "crash", or "skip", which does
 * nothing and succeeds. */
__attribute__((constructor)) static void start(void)
{
    pthread_atfork(NULL, NULL, unlock_in_child);
    const char *text = setting("GPUSIM_FAIL", NULL);
    if (text == NULL)
        return;
    const int length = (int)strcspn(text, ":");
    char *end = NULL;
    (void)snprintf(failure.call, sizeof failure.call, "%.*s", length, text);
    failure.successes = text[length] == ':' ? strtoll(text + length + 1, &end, 10) : 0;
    if (end == NULL || *end++ != ':')
        complain("GPUSIM_FAIL is \"%s\", not CALL:SUCCESSES:ERROR", text);
    failure.error = strcmp(end, "skip") == 0    ? SKIP
                    : strcmp(end, "hang") == 0  ? HANG
                    : strcmp(end, "crash") == 0 ? CRASH
                                                : (int)strtol(end, NULL, 10);
}

static int64_t *count_of(const char *name)
{
    int i = 0;
    while (counts[i].name != NULL && strcmp(counts[i].name, name) != 0)
        i++;
    if (counts[i].name == NULL)
        counts[i].name = allocated(strdup(name));
    return &counts[i].count;
}

int call_begin(const char *name)
{
    pthread_mutex_lock(&lock);
    if (name == NULL)
        return 0;
    ++*count_of(name);
    if (failure.successes < 0 || (*failure.call != '\0' && strcmp(name, failure.call) != 0) ||
        failure.successes-- > 0)
        return failure.lost;
    failure.happened = true;
    while (failure.error == HANG)
        pause();
    if (failure.error == CRASH)
        complain("%s crashes, as was asked", name);
    return failure.error;
}

void call_end(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

void gpusim_fail(const char *call, int64_t successes, int error)
{
    NAMED_CALL(NULL, );
    (void)snprintf(failure.call, sizeof failure.call, "%s", call != NULL ? call : "");
    failure.successes = successes;
    failure.error = error;
    failure.happened = false;
}

bool gpusim_has_failed(void)
{
    return failure.happened;
}

void gpusim_lose_devices(int error)
{
    failure.lost = error;
}

int64_t gpusim_calls(const char *call)
{
    NAMED_CALL(NULL, 0);
    return *count_of(call);
}

int64_t gpusim_live_objects(void)
{
    return live_objects;
}

void *object_make(int kind, chip *on, size_t bytes)
{
    object *o = allocated(calloc(1, bytes));
    *o = (object){kind, on, newest_object};
    newest_object = o;
    live_objects += kind != FUNCTION && kind != MODULE;
    return o;
}

void *object_as(int kind, void *handle)
{
    return handle != NULL && (int)((object *)handle)->kind == kind ? handle : NULL;
}

void object_end(object *o)
{
    live_objects -= o->kind != MODULE;
    o->kind = DEAD;
}
