/* Finding and loading the vendors' shared libraries. */
#ifndef SRC_RUNTIME_GPU_LIBRARY_H
#define SRC_RUNTIME_GPU_LIBRARY_H

#include "base/hash.h"

#include <limits.h>

typedef enum library_maker { MADE_BY_NVIDIA, MADE_BY_AMD } library_maker;

typedef struct library_search {
    const char *stem; /* "libnvrtc" */
    library_maker maker;
    int oldest, newest; /* the range of the number after ".so." */
    const char *beside; /* a library whose folder is tried early; may be NULL */
    bool (*accept)(void *handle);
} library_search;

/* It is never unloaded: the vendors' libraries do not all survive that. */
typedef struct library {
    void *handle;
    char path[PATH_MAX];
} library;

/* Takes the first acceptable copy: one that the process holds, then one beside another library, under the
 * maker's variables, on the loader's path, from conda, from pip, or in the maker's usual folder. On failure
 * the thread's message says why the last one that exists would not do, or is empty if none does. */
bool library_find(const library_search *search, library *found);

bool library_is_held(const char *stem);

/* Fills a table of calls from names that end with NULL. On failure the message names the missing one. */
bool library_bind(void *handle, const char *const *names, void *table);

/* Adds what tells this build of the library from any other, wherever it is installed. */
void library_identify(const library *l, digest *identity);

#endif
