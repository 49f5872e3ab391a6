/* The simulator's core, which both vendors' stand-in libraries share. All of it runs under one lock. */
#ifndef TESTS_GPUSIM_CORE_H
#define TESTS_GPUSIM_CORE_H

#include "extras.h"
#include "gpusim.h"
#include "machine.h"

#include <stdlib.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { CUDA, HIP, MAX_CHIPS = 16 };

/* A failure that the caller of a driver is not told of. */
enum { SKIP = -1 };

typedef struct chip {
    int vendor, ordinal;
    char arch[64];
    device_attributes attributes;
    size_t memory_bytes, used_bytes;
    struct stream *default_stream;
} chip;

/* calls.c */

/* A call starts with this, which returns from it if it is to fail, and holds the lock until it
 * returns. */
#define NAMED_CALL(name, on_failure)                                                                         \
    __attribute__((cleanup(call_end))) const int refused = call_begin(name);                                 \
    if (refused != 0)                                                                                        \
    return on_failure

int call_begin(const char *name);
void call_end(const int *unused);
void *allocated(void *memory);
const char *setting(const char *variable, const char *otherwise);
_Noreturn void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Handles are never freed, so that a stale one is caught. */
typedef struct object {
    enum { DEAD, STREAM = 0x5173, EVENT, GRAPH, REPLAY, MODULE, FUNCTION, PROGRAM } kind;
    chip *chip;
    struct object *older;
} object;

void *object_make(int kind, chip *on, size_t bytes);
void *object_as(int kind, void *handle); /* NULL if it is no such thing */
void object_end(object *o);
extern int64_t live_objects;
extern object *newest_object;

/* chips.c */

int chips_start(int vendor);
int chip_count(int vendor); /* negative before the start, and in a forked child */
chip *chip_at(int vendor, int ordinal);

/* The thread's own. CUDA has none until a context is set. */
chip *current_chip(int vendor);
void set_current_chip(int vendor, chip *c);

/* memory.c */

typedef struct allocation {
    struct allocation *next;
    chip *chip;
    char *address, *pages;
    size_t bytes, page_bytes;
    int file;
    int64_t offset; /* of the pages in the file */
    bool pinned, imported;
} allocation;

int memory_alloc(chip *on, bool pinned, size_t bytes, void **address);
int memory_free(bool pinned, bool imported, void *address);
allocation *memory_at(const void *address);
int memory_export(void *address, ipc_handle *handle);
int memory_import(chip *on, const ipc_handle *handle, void **address);
void memory_copy(void *to, const void *from, size_t bytes);

/* Makes one chip's memory, or with NULL nobody's, accessible. */
void memory_expose(const chip *c);

/* streams.c */

/* Work that is queued. `run` is false if it has to be called again, once others have had a turn. */
typedef struct work {
    struct work *next;
    bool (*run)(struct work *w);
    chip *chip;
    size_t bytes; /* of the struct that it leads */
} work;

typedef struct stream {
    object base;
    work *first, *last;
    int64_t queued, done;
    bool capturing, asked;
} stream;

typedef struct event {
    object base;
    stream *marked_on;
    int64_t mark;
    double milliseconds;
    bool timed, asked;
} event;

stream *stream_of(chip *c, void *handle);
void stream_push(stream *s, const work *w); /* which is copied */
void stream_run(stream *s, int64_t until);
void streams_finish(const chip *c);
void event_mark(event *e, stream *s);
void stream_await(stream *s, const event *e);

/* A graph is a stream that never runs. */
stream *graph_copy(int kind, const stream *from);
void graph_clear(stream *graph);

/* modules.c */

/* What the stand-in compilers write before the shared object. */
typedef struct image_header {
    char magic[8], target[64];
    size_t bytes;
} image_header;

typedef struct module {
    object base;
    void *library;
    int file;
    char *shared;
    size_t shared_bytes;
} module;

typedef struct function {
    object base;
    module *from;
    const struct gpusim_entry *entry;
    char name[128];
} function;

int module_load(chip *on, const void *image, module **loaded);
int module_function(module *m, const char *name, function **found);
void module_unload(module *m);

/* grid.c */

extern struct gpusim_machine machine;
int grid_launch(stream *s, function *f, struct gpusim_index grid, struct gpusim_index size,
                void **parameters);

/* Says what is running, for a fault. NULL outside a kernel. */
const char *grid_running(void);

/* fibers.c */

typedef struct fiber {
    void *stack_pointer;
    struct fiber *next;
} fiber;

/* Runs `body` when it is first switched to. That must never return. */
fiber *fiber_take(void (*body)(void));
void fiber_give_back(fiber *f);
void fiber_switch(void **from, void *to);

/* instructions.c */

void wave_execute(int lanes, const struct gpusim_operands *const *operands);

#endif
