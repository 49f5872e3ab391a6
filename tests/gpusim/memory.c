/* Memory. A device's lies in a file, which other processes can map. Its pages are closed except while that
 * device runs a kernel, each allocation ends at a page that is always closed, and a new one is full of NaN.
 */
#include "core.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 256, MOST_POISONED = 64 << 20 };

static allocation *allocations;
static const chip *exposed;

typedef struct exported {
    pid_t process;
    int file;
    int64_t offset;
    size_t bytes;
} exported;

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void explain_fault(int number, siginfo_t *fault, void *context)
{
    (void)context;
    if (grid_running() != NULL)
        fprintf(stderr, "gpusim: %s at %p, in %s\n",
                number == SIGSEGV ? "an illegal address" : "a misaligned access or an index out of bounds",
                fault->si_addr, grid_running());
    else if (number == SIGSEGV && memory_at(fault->si_addr) != NULL)
        fprintf(stderr, "gpusim: the host touched device memory at %p\n", fault->si_addr);
}

/* The handlers explain and return, and the fault then happens again without them. */
static int open_file(void)
{
    static const int faults[] = {SIGSEGV, SIGILL, SIGTRAP};
    const struct sigaction action = {.sa_sigaction = explain_fault, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    for (int i = 0; i < COUNT_OF(faults); i++) {
        struct sigaction present;
        if (sigaction(faults[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(faults[i], &action, NULL);
    }
    return memfd_create("gpusim", MFD_CLOEXEC);
}

static allocation *map(allocation wanted)
{
    allocation *a = allocated(malloc(sizeof *a));
    *a = wanted;
    const size_t aligned = (a->bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    a->page_bytes = (aligned + page_size() - 1) / page_size() * page_size();
    char *range = mmap(NULL, a->page_bytes + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    a->pages = range + page_size();
    if (range == MAP_FAILED || mmap(a->pages, a->page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                                    a->file, a->offset) != a->pages)
        complain("cannot map %zu bytes", a->bytes);
    a->address = a->pages + a->page_bytes - aligned;
    if (!a->imported && a->bytes <= MOST_POISONED)
        memset(a->pages, 0xff, a->page_bytes);
    if (!a->pinned)
        mprotect(a->pages, a->page_bytes, PROT_NONE);
    a->next = allocations;
    allocations = a;
    live_objects++;
    return a;
}

int memory_alloc(chip *on, bool pinned, size_t bytes, void **address)
{
    static int file = -1;
    static int64_t end;
    if (bytes == 0)
        return ERROR_VALUE;
    if (bytes > on->memory_bytes - (pinned ? 0 : on->used_bytes))
        return DRIVER_OUT_OF_MEMORY;
    file = file < 0 ? open_file() : file;
    const int64_t offset = end;
    end += (int64_t)((bytes / page_size() + 1) * page_size());
    if (ftruncate(file, end) != 0)
        return DRIVER_OUT_OF_MEMORY;
    on->used_bytes += pinned ? 0 : bytes;
    *address = map((allocation){.chip = on, .bytes = bytes, .file = file, .offset = offset, .pinned = pinned})
                   ->address;
    return 0;
}

int memory_free(bool pinned, bool imported, void *address)
{
    allocation **link = &allocations;
    while (*link != NULL && (*link)->address != address)
        link = &(*link)->next;
    allocation *a = *link;
    if (a == NULL || a->pinned != pinned || a->imported != imported)
        return ERROR_VALUE;
    streams_finish(a->chip);
    *link = a->next;
    munmap(a->pages - page_size(), a->page_bytes + 2 * page_size());
    if (imported)
        close(a->file);
    else
        (void)fallocate(a->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, a->offset, (off_t)a->page_bytes);
    a->chip->used_bytes -= pinned || imported ? 0 : a->bytes;
    live_objects--;
    free(a);
    return 0;
}

allocation *memory_at(const void *address)
{
    allocation *a = allocations;
    while (a != NULL && (uintptr_t)address - (uintptr_t)a->address >= a->bytes)
        a = a->next;
    return a;
}

int memory_export(void *address, ipc_handle *handle)
{
    const allocation *a = memory_at(address);
    if (a == NULL || a->pinned || a->imported || a->address != address)
        return ERROR_VALUE;
    *handle = (ipc_handle){{0}};
    memcpy(handle, &(exported){getpid(), a->file, a->offset, a->bytes}, sizeof(exported));
    return 0;
}

int memory_import(chip *on, const ipc_handle *handle, void **address)
{
    exported from;
    char path[64];
    memcpy(&from, handle, sizeof from);
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)from.process, from.file);
    if (from.process == getpid())
        return ERROR_CONTEXT; /* as on hardware, only another process may open it */
    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return ERROR_VALUE;
    *address =
        map((allocation){
                .chip = on, .bytes = from.bytes, .file = file, .offset = from.offset, .imported = true})
            ->address;
    return 0;
}

void memory_copy(void *to, const void *from, size_t bytes)
{
    const allocation *ends[] = {memory_at(to), memory_at(from)};
    memory_expose(NULL);
    for (int open = 1; open >= 0; open--) {
        for (int i = 0; i < COUNT_OF(ends); i++)
            if (ends[i] != NULL && !ends[i]->pinned)
                mprotect(ends[i]->pages, ends[i]->page_bytes, open ? PROT_READ | PROT_WRITE : PROT_NONE);
        if (open)
            memcpy(to, from, bytes);
    }
}

void memory_expose(const chip *c)
{
    for (const allocation *a = allocations; c != exposed && a != NULL; a = a->next)
        if (!a->pinned && (a->chip == c || a->chip == exposed))
            mprotect(a->pages, a->page_bytes, a->chip == c ? PROT_READ | PROT_WRITE : PROT_NONE);
    exposed = c;
}
