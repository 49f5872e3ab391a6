/* Timing work on arrays. */
#include "work.h"

#include "clock.h"

double work_time(int (*contender)(work *w), work *w, int64_t calls)
{
    const double start = seconds_now();
    for (int64_t call = 0; call < calls; call++)
        if (contender(w) != 0)
            return -1;
    return seconds_now() - start;
}
