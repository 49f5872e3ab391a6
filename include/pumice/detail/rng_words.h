/* How rng.h's draws get their words. It follows the definition of pumice_rng. */
#ifndef PUMICE_DETAIL_RNG_WORDS_H
#define PUMICE_DETAIL_RNG_WORDS_H

/* Words are chosen and not indexed, so that they stay in registers. A group lies within a block, or is two.
 */
PUMICE_INLINE void pumice_rng_counter_words(pumice_rng *rng, uint64_t first, int count, uint32_t *words)
{
    const int size = pumice_block_words(rng->engine);
    if (rng->held != first / size) {
        rng->held = first / size;
        pumice_counter_block(rng->engine, rng->key, rng->subsequence, rng->held, rng->block);
    }
    PUMICE_UNROLLED
    for (int k = 0; k < 4; k++) {
        uint32_t word = rng->block[k];
        PUMICE_UNROLLED
        for (int start = 1; start < 8; start++)
            word = start % count == 0 && (int)(first % size) == start ? rng->block[(start + k) % 8] : word;
        if (k < count)
            words[k] = word;
    }
    if (count == 4 && size == 2)
        pumice_counter_block(PUMICE_THREEFRY_2X32, rng->key, rng->subsequence, first / 2 + 1, words + 2);
}

/* Takes a value, and gives the words of its group. A Sobol generator keeps its dimensions in `seed` and its
 * own in `subsequence`. */
PUMICE_INLINE pumice_draw pumice_rng_take(pumice_rng *rng, int count, int values, uint32_t *words)
{
    uint64_t first;
    if (pumice_is_sobol(rng->engine)) {
        const uint64_t x = pumice_sobol_coordinate(rng->numbers, rng->place.offset);
        words[0] = (uint32_t)x;
        words[count - 1] = (uint32_t)(x >> 32);
        first = rng->place.offset * rng->seed + rng->subsequence;
    } else {
        pumice_regroup(&rng->place, count, values);
        first = rng->place.offset / values * count;
        if (pumice_has_counter(rng->engine)) {
            pumice_rng_counter_words(rng, first, count, words);
        } else {
            if (rng->held > first) {
                rng->state = pumice_recurrence_start(rng->engine, rng->seed, rng->subsequence);
                rng->held = 0;
            }
            if (rng->held != first)
                rng->state = pumice_recurrence_skip(rng->engine, first - rng->held, rng->state);
            PUMICE_UNROLLED
            for (int k = 0; k < 4; k++)
                if (k < count)
                    words[k] = pumice_recurrence_step(rng->engine, &rng->state);
            rng->held = first + count;
        }
    }
    rng->place.offset++;
    rng->has_spare = false;
    const pumice_draw d = {rng->retry_key, first, words[count - 1]};
    return d;
}

PUMICE_INLINE pumice_draw pumice_rng_draw(pumice_rng *rng)
{
    uint32_t word[1];
    return pumice_rng_take(rng, 1, 1, word);
}

/* A standard normal in f32, from a group of two words, or in f64, from four. */
PUMICE_INLINE double pumice_rng_paired_normal(pumice_rng *rng, int count)
{
    if (rng->has_spare && rng->place.words == (uint32_t)count) {
        pumice_rng_skip(rng, 1);
        return rng->spare;
    }
    uint32_t words[4] = {0};
    float narrow[2];
    double wide[2];
    pumice_rng_take(rng, count, 2, words);
    pumice_normal_pair_f32(pumice_fine_unit_f32(words[0]), words[1], narrow);
    pumice_normal_pair_f64(pumice_fraction(pumice_join_words(words) | 1), pumice_join_words(words + 2), wide);
    rng->has_spare = rng->place.offset % 2 == 1;
    rng->spare = count == 2 ? narrow[1] : wide[1];
    return !rng->has_spare ? rng->spare : count == 2 ? narrow[0] : wide[0];
}

#endif
