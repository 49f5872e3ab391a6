/* A portable reduction, of `user::pumice_term` by `user::pumice_join` from `user::pumice_identity`.
 *
 * It makes the very joins that the CPU makes, in kernel.h's order. A team of 32 threads takes a block of
 * terms, so a round is a whole subtree of blocks. */
#include "parallel/kernels/launch.h"

enum { LANES = 32, BLOCK_TERMS = 1024, TEAMS = THREADS / LANES, ROUND_TERMS = TEAMS * BLOCK_TERMS };

#if PUMICE_FINDS_INDEX

typedef struct part {
    user::pumice_term value;
    int64_t position;
} part;

ALWAYS_INLINE part part_of(user::pumice_term value, int64_t position)
{
    return {value, position};
}

ALWAYS_INLINE part join(part a, part b)
{
    const user::pumice_term extreme = user::pumice_join(a.value, b.value);
    return SECOND_WINS(a, b, extreme) ? b : a;
}

ALWAYS_INLINE void write_result(const pumice_range *range, part total)
{
    int64_t indices[PUMICE_RANK];
    find_indices(range, total.position, indices);
    *(user::pumice_term *)range->result = total.value;
    UNROLLED
    for (int axis = 0; axis < PUMICE_RANK; axis++)
        ((int64_t *)range->result)[1 + axis] = range->count > 0 ? indices[axis] : -1;
}

#else

typedef user::pumice_term part;

ALWAYS_INLINE part part_of(user::pumice_term value, int64_t position)
{
    return value;
}

ALWAYS_INLINE part join(part a, part b)
{
    return user::pumice_join(a, b);
}

ALWAYS_INLINE void write_result(const pumice_range *range, part total)
{
    part *result = (part *)range->result;
    *result = range->starts_from_result ? join(*result, total) : total;
}

#endif

ALWAYS_INLINE part part_from_lane(part value, int distance)
{
    uint32_t words[(sizeof value + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof value);
    UNROLLED
    for (int i = 0; i < COUNT_OF(words); i++)
        words[i] = wave_xor(words[i], distance);
    __builtin_memcpy(&value, words, sizeof value);
    return value;
}

/* The team's first thread gets the block's value. Identities fill the last row of terms. */
ALWAYS_INLINE part reduce_block(const launch *p, int64_t first)
{
    const part identity = part_of(user::pumice_identity(), p->range.count);
    part value = identity;
    const int64_t end = min64(p->range.count, first + BLOCK_TERMS);
    int64_t position = first + thread_index() % LANES;
    for (; position < end; position += LANES)
        value = join(value, part_of(run_at(p, position), position));
    if (position - thread_index() % LANES < end)
        value = join(value, identity);
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        value = join(value, part_from_lane(value, distance));
    return value;
}

/* Leaves the total in the first of them. */
ALWAYS_INLINE void join_in_pairs(part *parts, int count)
{
    for (int distance = 1; distance < count; distance *= 2) {
        barrier();
        for (int i = 2 * distance * thread_index(); i + distance < count; i += 2 * distance * THREADS)
            parts[i] = join(parts[i], parts[i + distance]);
    }
    barrier();
}

/* The first thread gets the value of the rounds from term `first` on. */
ALWAYS_INLINE part reduce_part(const launch *p, int64_t first)
{
    SHARED part blocks[TEAMS];
    SHARED part subtrees[48]; /* of 2^i rounds, as in a binary counter */
    for (int64_t round = 0;; round++, first += ROUND_TERMS) {
        const int team = thread_index() / LANES;
        const int64_t left = p->range.count - first;
        part total = reduce_block(p, first + team * BLOCK_TERMS);
        if (thread_index() % LANES == 0)
            blocks[team] = total;
        join_in_pairs(blocks, count_within((left + BLOCK_TERMS - 1) / BLOCK_TERMS, TEAMS));
        const bool is_last = round == p->range.rounds - 1 || left <= ROUND_TERMS;
        if (thread_index() == 0) {
            total = blocks[0];
            int level = 0;
            for (; is_last ? round >> level != 0 : (round >> level & 1) != 0; level++)
                if ((round >> level & 1) != 0)
                    total = join(subtrees[level], total);
            subtrees[level] = total;
        }
        if (is_last)
            return total;
    }
}

KERNEL(launch, p)
{
    part *partials = (part *)p.range.partials;
    if (p.range.joins) {
        join_in_pairs(partials, (int)p.range.parts);
        if (thread_index() == 0)
            write_result(&p.range, partials[0]);
        return;
    }
    for (int64_t i = block_index(); i < p.range.parts; i += block_count()) {
        const part total = reduce_part(&p, i * p.range.rounds * ROUND_TERMS);
        if (thread_index() == 0 && p.range.result != NULL && p.range.parts == 1)
            write_result(&p.range, total);
        else if (thread_index() == 0)
            partials[i] = total;
    }
}
