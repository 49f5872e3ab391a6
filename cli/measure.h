/* Running one problem: checking its result and timing it. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include "problem.h"

typedef enum outcome {
    OUTCOME_OK,
    OUTCOME_WRONG,
    OUTCOME_FAILED,
    OUTCOME_SKIPPED,
    OUTCOME_BAD,
    OUTCOMES
} outcome;

typedef struct measurement {
    outcome outcome;
    char message[MESSAGE_BYTES]; /* why, unless it is OUTCOME_OK */

    /* Set if it ran: if the outcome is OUTCOME_OK or OUTCOME_WRONG. */
    char solver[64];
    char description[256];
    double seconds, flops, error;
    size_t workspace_bytes;
} measurement;

/* `solver` is the name that the stream is forced to use, or NULL. */
measurement measure(pumice_stream *stream, const problem *p, const char *solver);

#endif
