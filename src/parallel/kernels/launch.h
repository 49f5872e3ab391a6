/* A portable kernel or reduction. The text before it defines, in the namespace `user`, `pumice_arguments` and
 * `pumice_call`, which runs the body; and for a reduction `pumice_term`, `pumice_identity` and
 * `pumice_combine`. */

typedef struct launch {
    pumice_range range;
    user::pumice_arguments arguments;
} launch;

ALWAYS_INLINE void find_indices(const pumice_range *range, int64_t position, int64_t *indices)
{
    UNROLLED
    for (int axis = PUMICE_RANK - 1; axis > 0; axis--)
        indices[axis] = divide(&position, &range->extents[axis]);
    indices[0] = position;
}

#if !PUMICE_REDUCES

KERNEL(launch, p)
{
    for (int64_t position = first_item(); position < p.range.count; position += item_step()) {
        int64_t indices[PUMICE_RANK];
        find_indices(&p.range, position, indices);
        user::pumice_call(&p.arguments, indices);
    }
}

#else

/* The order is kernel.h's. A team of 32 threads takes a block of terms, so a round is a whole subtree of
 * blocks. Where terms run out the identity stands in, which changes no bit. */
typedef user::pumice_term term;
enum { LANES = 32, BLOCK_TERMS = 1024, TEAMS = THREADS / LANES };

ALWAYS_INLINE term term_from_lane(term value, int distance)
{
    uint32_t words[2] = {0, 0};
    __builtin_memcpy(words, &value, sizeof value);
    UNROLLED
    for (int i = 0; i < (sizeof value > 4 ? 2 : 1); i++)
        words[i] = wave_xor(words[i], distance);
    __builtin_memcpy(&value, words, sizeof value);
    return value;
}

/* The team's first thread gets the block's value. */
ALWAYS_INLINE term reduce_block(const launch *p, int64_t block)
{
    term value = user::pumice_identity();
    const int64_t end = min64(p->range.count, (block + 1) * BLOCK_TERMS);
    for (int64_t position = block * BLOCK_TERMS + thread_index() % LANES; position < end; position += LANES) {
        int64_t indices[PUMICE_RANK];
        find_indices(&p->range, position, indices);
        value = user::pumice_combine(value, user::pumice_call(&p->arguments, indices));
    }
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        value = user::pumice_combine(value, term_from_lane(value, distance));
    return value;
}

KERNEL(launch, p)
{
    SHARED term blocks[TEAMS];
    SHARED term subtrees[64]; /* of 2^i rounds, as in a binary counter */
    const int64_t rounds = p.range.rounds;
    for (int64_t part = block_index(); part * rounds * TEAMS * BLOCK_TERMS < p.range.count;
         part += block_count()) {
        for (int64_t round = 0; round < rounds; round++) {
            const term value = reduce_block(&p, (part * rounds + round) * TEAMS + thread_index() / LANES);
            if (thread_index() % LANES == 0)
                blocks[thread_index() / LANES] = value;
            barrier();
            if (thread_index() == 0) {
                for (int distance = 1; distance < TEAMS; distance *= 2)
                    for (int team = 0; team < TEAMS; team += 2 * distance)
                        blocks[team] = user::pumice_combine(blocks[team], blocks[team + distance]);
                term total = blocks[0];
                int level = 0;
                for (; (round >> level & 1) != 0; level++)
                    total = user::pumice_combine(subtrees[level], total);
                subtrees[level] = total;
                if (round == rounds - 1)
                    *(term *)((uint64_t *)p.range.partials + part) = total;
            }
            barrier();
        }
    }
}

#endif
