/* Counting allocations, for the promises that launches and plans make none. */
#ifndef TESTS_SUPPORT_ALLOCATIONS_H
#define TESTS_SUPPORT_ALLOCATIONS_H

#include <stdint.h>

/* Calls to the allocator so far, by the library and the test, on all threads. */
int64_t allocation_count(void);

#endif
