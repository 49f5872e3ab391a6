/* Failing with a message. */
#ifndef SRC_BASE_STATUS_H
#define SRC_BASE_STATUS_H

#include <inttypes.h>
#include <pumice/status.h>

/* Room for the start of a compiler's log. */
enum { MESSAGE_BYTES = 2048 };

/* Sets this thread's message. */
void set_error(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* `return fail(PUMICE_INVALID, "conv: ...", ...)`. A macro, so that analysers see which status results. */
#define fail(status, ...) (set_error(__VA_ARGS__), (status))

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const pumice_status tried = (call);                                                                  \
        if (tried != PUMICE_OK)                                                                              \
            return tried;                                                                                    \
    } while (0)

#endif
