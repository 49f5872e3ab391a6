/* Running part of a test in a forked child, where cmocka's assertions cannot be used. */
#ifndef TESTS_SUPPORT_CHILD_H
#define TESTS_SUPPORT_CHILD_H

#include <stdbool.h>

/* qemu-user and ThreadSanitizer both fail when the child of a process with threads starts one. */
#if defined(UNDER_EMULATOR) || defined(__SANITIZE_THREAD__)
#define CHILDREN_CAN_START_THREADS false
#else
#define CHILDREN_CAN_START_THREADS true
#endif

/* Ends the child, with a message, unless `condition` holds. */
#define child_expect(condition) child_check((condition), #condition, __FILE__, __LINE__)
void child_check(bool holds, const char *text, const char *file, int line);

/* Whether `body` returned within a minute. */
bool succeeds_in_child(void (*body)(void *), void *argument);

/* Whether a fault or an abort ended it. Its messages are dropped. */
bool dies_in_child(void (*body)(void *), void *argument);

#endif
