/* Running a launch. One wave at a time runs as far as it can, so that only barriers keep waves in step.
 * Blocks take turns at running their waves and lanes forwards and backwards, unless GPUSIM_ORDER says which.
 * A block whose threads poll steps aside for the next, up to the number that the chip can hold. */
#include "core.h"

#include <stdio.h>
#include <string.h>

enum { MOST_PARAMETER_BYTES = 4096, MOST_COPIES = 32, BLOCKS_PER_MULTIPROCESSOR = 4 };

typedef struct pending_copy {
    void *to;
    const void *from;
    int bytes, group;
} pending_copy;

typedef struct thread {
    fiber *stack;
    enum { READY, AT_BARRIER, AT_INSTRUCTION, POLLING, FINISHED } state;
    struct gpusim_index index;
    const struct gpusim_operands *operands;
    int copy_count, group;
    pending_copy copies[MOST_COPIES];
} thread;

typedef struct block {
    struct block *next;
    struct gpusim_index index;
    bool backwards;
    char *shared; /* its shared memory, while it stands aside */
    thread threads[];
} block;

typedef struct launch {
    work base;
    function *f;
    struct gpusim_index grid, size;
    uint64_t started;
    block *resident;
    int offsets[32];
    _Alignas(16) char parameters[MOST_PARAMETER_BYTES];
} launch;

static struct {
    const launch *launch;
    void *parameters[32];
    thread *thread;
    void *scheduler;
} now;

const char *grid_running(void)
{
    static char text[256];
    if (now.launch == NULL)
        return NULL;
    (void)snprintf(text, sizeof text, "thread %u of block %u of %s", machine.thread.x, machine.block.x,
                   now.launch->f->name);
    return text;
}

static void stop(int state)
{
    now.thread->state = state;
    fiber_switch(&now.thread->stack->stack_pointer, now.scheduler);
}

static void run_thread(void)
{
    now.launch->f->entry->run(now.parameters);
    stop(FINISHED);
}

static void barrier(void)
{
    stop(AT_BARRIER);
}

static void poll(void)
{
    stop(POLLING);
}

static void wave(const struct gpusim_operands *operands)
{
    now.thread->operands = operands;
    stop(AT_INSTRUCTION);
}

/* Until it is waited for, its destination holds neither the old bytes nor the new. */
static void copy_async(void *to, const void *from, int bytes)
{
    thread *t = now.thread;
    const module *m = now.launch->f->from;
    if (((uintptr_t)to | (uintptr_t)from) % 16 != 0 || (unsigned)bytes > 16 ||
        (uintptr_t)to - (uintptr_t)m->shared >= m->shared_bytes || t->copy_count == MOST_COPIES)
        complain("a bad asynchronous copy of %d bytes from %p to %p", bytes, from, to);
    (void)*(const volatile char *)from;
    memset(to, 0xff, 16);
    t->copies[t->copy_count++] = (pending_copy){to, from, bytes, t->group};
}

static void copy_commit(void)
{
    now.thread->group++;
}

static void copy_wait(int pending)
{
    thread *t = now.thread;
    int done = 0;
    for (; done < t->copy_count && t->copies[done].group < t->group - pending; done++)
        memcpy(memset(t->copies[done].to, 0, 16), t->copies[done].from, (size_t)t->copies[done].bytes);
    t->copy_count -= done;
    memmove(t->copies, t->copies + done, (size_t)t->copy_count * sizeof *t->copies);
}

struct gpusim_machine machine = {.barrier = barrier,
                                 .wave = wave,
                                 .poll = poll,
                                 .copy_async = copy_async,
                                 .copy_commit = copy_commit,
                                 .copy_wait = copy_wait};

static uint64_t volume(struct gpusim_index size)
{
    return (uint64_t)size.x * size.y * size.z;
}

static struct gpusim_index index_in(struct gpusim_index size, uint64_t number)
{
    return (struct gpusim_index){number % size.x, number / size.x % size.y, number / size.x / size.y};
}

/* Returns a bit for each state in which its lanes have stopped. */
static unsigned run_wave(thread *lanes, int count, bool backwards)
{
    for (;;) {
        unsigned states = 0;
        const struct gpusim_operands *operands[64];
        for (int i = 0; i < count; i++) {
            thread *t = now.thread = &lanes[backwards ? count - 1 - i : i];
            machine.thread = t->index;
            if (t->state == READY ||
                t->state == POLLING) /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
                fiber_switch(&now.scheduler, t->stack->stack_pointer);
            states |= 1U << t->state;
            operands[t - lanes] = t->operands;
        }
        if ((states & 1U << AT_INSTRUCTION) == 0 || (states & 1U << POLLING) != 0)
            return states;
        if (states != 1U << AT_INSTRUCTION || count != now.launch->base.chip->attributes.wave)
            complain("only part of a wave reached an instruction that needs all of it");
        wave_execute(count, operands);
        for (int i = 0; i < count; i++)
            lanes[i].state = READY;
    }
}

/* False if it stopped to poll. */
static bool run_block(block *b)
{
    const int threads = (int)volume(now.launch->size);
    const int width = now.launch->base.chip->attributes.wave;
    const int waves = (threads + width - 1) / width;
    machine.block = b->index;
    for (;;) {
        unsigned states = 0;
        for (int i = 0; i < waves; i++) {
            const int first = (b->backwards ? waves - 1 - i : i) * width;
            states |=
                run_wave(&b->threads[first], threads - first < width ? threads - first : width, b->backwards);
        }
        if ((states & 1U << POLLING) != 0 || (states & 1U << AT_BARRIER) == 0)
            return (states & 1U << POLLING) == 0;
        for (int i = 0; i < threads; i++)
            b->threads[i].state = b->threads[i].state == AT_BARRIER ? READY : b->threads[i].state;
    }
}

static block *start_block(launch *l)
{
    static unsigned turn;
    const char *order = setting("GPUSIM_ORDER", "both");
    block *b = allocated(malloc(sizeof *b + volume(l->size) * sizeof(thread)));
    *b = (block){.backwards = *order == 'r' || (*order == 'b' && turn++ % 2 == 1)};
    b->index = index_in(l->grid, *order == 'r' ? volume(l->grid) - 1 - l->started : l->started);
    l->started++;
    for (uint64_t i = 0; i < volume(l->size); i++) {
        thread *t = &b->threads[i];
        t->stack = fiber_take(run_thread);
        t->state = READY;
        t->index =
            l->size.x == volume(l->size) ? (struct gpusim_index){(unsigned)i, 0, 0} : index_in(l->size, i);
        t->copy_count = t->group = 0;
    }
    return b;
}

/* Gives the block a turn, and ends it if that finishes it. */
static bool take_turn(const launch *l, block *b)
{
    const module *m = l->f->from;
    if (m->shared_bytes > 0)
        b->shared != NULL ? memcpy(m->shared, b->shared, m->shared_bytes)
                          : memset(m->shared, 0xff, m->shared_bytes);
    if (!run_block(b)) {
        b->shared = b->shared != NULL ? b->shared : allocated(malloc(m->shared_bytes + 1));
        if (m->shared_bytes > 0)
            memcpy(b->shared, m->shared, m->shared_bytes);
        return false;
    }
    for (uint64_t i = volume(l->size); i-- > 0;)
        fiber_give_back(b->threads[i].stack);
    free(b->shared);
    free(b);
    return true;
}

static bool run_launch(work *w)
{
    launch *l = (launch *)w;
    memory_expose(w->chip);
    now.launch = l;
    for (int i = 0; i < l->f->entry->parameter_count; i++)
        now.parameters[i] = l->parameters + l->offsets[i];
    machine.grid_size = l->grid;
    machine.block_size = l->size;
    int room = w->chip->attributes.multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    for (block **link = &l->resident; *link != NULL || (l->started < volume(l->grid) && room > 0);) {
        block *b = *link != NULL ? *link : start_block(l);
        block *next = b->next;
        const bool finished = take_turn(l, b);
        *link = finished ? next : b;
        link = finished ? link : &b->next;
        room -= !finished;
    }
    now.launch = NULL;
    return l->resident == NULL;
}

int grid_launch(stream *s, function *f, struct gpusim_index grid, struct gpusim_index size, void **parameters)
{
    const chip *c = s->base.chip;
    if (f->entry == NULL)
        return 0;
    if (volume(grid) == 0 || volume(size) == 0 || volume(size) > (uint64_t)f->entry->most_threads ||
        volume(size) > (uint64_t)c->attributes.most_threads || size.z > 64 ||
        grid.x > (unsigned)c->attributes.most_blocks || grid.y > UINT16_MAX || grid.z > UINT16_MAX ||
        (c->vendor == HIP && (uint64_t)grid.x * size.x > UINT32_MAX))
        return ERROR_VALUE;
    launch l = {.base.run = run_launch, .f = f, .grid = grid, .size = size};
    int used = 0;
    for (int i = 0; i < f->entry->parameter_count; i++) {
        const int bytes = f->entry->parameter_bytes[i];
        if (used + bytes > MOST_PARAMETER_BYTES)
            return ERROR_VALUE;
        l.offsets[i] = used;
        memcpy(l.parameters + used, parameters[i], (size_t)bytes);
        used += (bytes + 15) / 16 * 16;
    }
    l.base.bytes = offsetof(launch, parameters) + (size_t)used;
    stream_push(s, &l.base);
    return 0;
}
