/* Hashes, for naming things by their contents and for checksums. */
#ifndef SRC_BASE_HASH_H
#define SRC_BASE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Wide enough that equal digests mean equal contents. Start from `digest d = {0}`. */
typedef struct digest {
    uint64_t low, high;
} digest;

void digest_add(digest *d, const void *data, size_t bytes);
void digest_add_text(digest *d, const char *text);

static inline bool digest_equal(digest a, digest b)
{
    return a.low == b.low && a.high == b.high;
}

#endif
