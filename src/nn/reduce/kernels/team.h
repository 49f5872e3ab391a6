/* A team of threads that works through one line, or one vector of lines. Successive threads read successive
 * memory: they are one team's members where vectors lie along lines, and different teams' otherwise. */
#include "nn/reduce/kernels/fold.h"

typedef struct team {
    int member, first_distance; /* the members' thread numbers differ from this bit up */
    int64_t part, first_step, end_step;
    int64_t offsets[2]; /* in x and y */
    int columns;
    bool present; /* a block's last teams may have no line, and only keep the others company */
} team;

/* Teams are dealt to blocks in whole rounds, so that all a block's threads meet at its barriers. */
ALWAYS_INLINE int64_t round_count(const lines_arguments *p)
{
    return ((p->teams << p->member_shift) + THREADS - 1) / THREADS;
}

ALWAYS_INLINE team join_team(const lines_arguments *p, int64_t round)
{
    const int members = 1 << p->member_shift;
    const int teams = THREADS >> p->member_shift;
    team t;
    t.first_distance = p->across ? teams : 1;
    t.member = p->across ? (thread_index() << p->member_shift) / THREADS : thread_index() & (members - 1);
    int64_t row =
        round * teams + (p->across ? thread_index() & (teams - 1) : thread_index() >> p->member_shift);
    t.present = row < p->teams;
    const int64_t column = divide(&row, &p->column_vectors) * VECTOR;
    t.part = divide(&row, &p->parts);
    t.first_step = t.part * p->part_steps + t.member;
    t.end_step = t.present ? min64(p->steps, (t.part + 1) * p->part_steps) : 0;
    t.columns = count_within(p->columns - column, VECTOR);
    UNROLLED
    for (int i = 0; i < 2; i++)
        t.offsets[i] = column * p->tensors[i].column_stride;
    find_row(&p->rows, 2, p->tensors, row, t.offsets);
    return t;
}

/* Reads a step's vector, and returns how much of it counts. `in_y` gets its offset in y. */
ALWAYS_INLINE int read_step(const lines_arguments *p, const team *t, int64_t step, float *v, int64_t *in_y)
{
    const int64_t within = divide(&step, &p->run_steps);
    const int count = p->across ? t->columns : count_within(p->run_length - within * VECTOR, VECTOR);
    int64_t offsets[2];
    UNROLLED
    for (int i = 0; i < 2; i++)
        offsets[i] = t->offsets[i] + within * p->by_run[i].column_stride;
    find_row(&p->runs, 2, p->by_run, step, offsets);
    load_vector(ELEMENT, &p->tensors[0], offsets[0], count, v);
    *in_y = offsets[1];
    return count;
}

/* The value of the thread whose number differs by `distance`. The whole block must call it. */
ALWAYS_INLINE float from_thread(float value, int distance)
{
    SHARED float exchange[THREADS];
    if (distance < WAVE)
        return pumice_f32_from_bits(wave_xor(pumice_f32_bits(value), distance));
    barrier();
    exchange[thread_index()] = value;
    barrier();
    return exchange[thread_index() ^ distance];
}

/* Gives every member each line's whole value: in all of `totals`, if the vectors lie along the line. */
ALWAYS_INLINE void fold_team(const lines_arguments *p, const team *t, int fold, float *totals)
{
    UNROLLED
    for (int i = 1; i < VECTOR; i++)
        totals[0] = p->across ? totals[0] : fold_two(fold, totals[0], totals[i]);
    ROLLED
    for (int distance = t->first_distance; distance < t->first_distance << p->member_shift; distance *= 2) {
        UNROLLED
        for (int i = 0; i < VECTOR; i++)
            if (i == 0 || p->across)
                totals[i] = fold_two(fold, totals[i], from_thread(totals[i], distance));
    }
    UNROLLED
    for (int i = 1; i < VECTOR; i++)
        totals[i] = p->across ? totals[i] : totals[0];
}
