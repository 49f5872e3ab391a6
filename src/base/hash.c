/* Hashes, by xxHash. It is compiled in, so that the library depends on the C library alone. */
#include "base/hash.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void digest_add(digest *d, const void *data, size_t bytes)
{
    const XXH128_hash_t part = XXH3_128bits(data, bytes);
    const uint64_t both[] = {d->low, d->high, part.low64, part.high64};
    const XXH128_hash_t whole = XXH3_128bits(both, sizeof both);
    *d = (digest){whole.low64, whole.high64};
}

void digest_add_text(digest *d, const char *text)
{
    digest_add(d, text, strlen(text));
}
