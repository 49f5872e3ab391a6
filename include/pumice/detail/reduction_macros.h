/* What kernel.h's reductions expand to. */
#ifndef PUMICE_DETAIL_REDUCTION_MACROS_H
#define PUMICE_DETAIL_REDUCTION_MACROS_H

#include <pumice/detail/kernel_macros.h>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */

#define PUMICE_IS_FLOAT(type) ((type)1 / 2 > 0)
#define PUMICE_IS_UNSIGNED(type) ((type)-1 > 0)
#define PUMICE_HIGHEST(type) \
    (PUMICE_IS_FLOAT(type) ? (type)(PUMICE_IS_FLOAT(type) ? __builtin_inf() : 0) \
                           : (type)(UINT64_MAX >> (64 - 8 * sizeof(type) + !PUMICE_IS_UNSIGNED(type))))

#define PUMICE_IDENTITY_sum(type) (type)0
#define PUMICE_IDENTITY_product(type) (type)1
#define PUMICE_IDENTITY_min(type) PUMICE_HIGHEST(type)
#define PUMICE_IDENTITY_max(type) (type)(PUMICE_IS_UNSIGNED(type) ? 0 : -PUMICE_HIGHEST(type) - 1)
#define PUMICE_COMBINE_sum(a, b) (a + b)
#define PUMICE_COMBINE_product(a, b) (a * b)
#define PUMICE_COMBINE_min(a, b) (((b < a) | (b != b)) ? b : a)
#define PUMICE_COMBINE_max(a, b) (((b > a) | (b != b)) ? b : a)

/* argmin and argmax find the extreme, and then the first term that is it. */
#define PUMICE_IDENTITY_argmin PUMICE_IDENTITY_min
#define PUMICE_IDENTITY_argmax PUMICE_IDENTITY_max
#define PUMICE_COMBINE_argmin PUMICE_COMBINE_min
#define PUMICE_COMBINE_argmax PUMICE_COMBINE_max
#define PUMICE_IS_EXTREME(term, extreme) ((term == extreme) | (term != term))
#define PUMICE_SECOND_WINS(a, b, extreme) \
    (PUMICE_IS_EXTREME(b.value, extreme) && (!PUMICE_IS_EXTREME(a.value, extreme) || b.position < a.position))

#define PUMICE_DEFINE_OPERATOR(type, name, identity, operands, ...) \
    PUMICE_ASSERT(PUMICE_LENGTH(PUMICE_IF_##name) == 1, #name " is a built-in operation: choose another name"); \
    PUMICE_DEFINE_FUNCTION(type, name##_pumice_neutral, (void), \
                           { const type pumice_neutral = {PUMICE_UNWRAP identity}; return pumice_neutral; }); \
    PUMICE_DEFINE_OPERATOR_NOW(type, name, (const type PUMICE_LEFT operands, const type PUMICE_RIGHT operands), __VA_ARGS__)
#define PUMICE_DEFINE_OPERATOR_NOW(...) PUMICE_DEFINE_FUNCTION(__VA_ARGS__)
#define PUMICE_LEFT(a, b) a
#define PUMICE_RIGHT(a, b) b

/* The arithmetic of terms: name_pumice_identity and name_pumice_join. */

#define PUMICE_TERMS(name, type, identity, joined) \
    PUMICE_INLINE type name##_pumice_identity(void) { return identity; } \
    PUMICE_INLINE type name##_pumice_join(const type pumice_a, const type pumice_b) { PUMICE_EXACT_PRAGMA return joined; }

#define PUMICE_BUILT_IN_TERMS(name, type, operation) \
    PUMICE_ASSERT(sizeof(type) <= 8, #operation " takes an integer type, float or double"); \
    PUMICE_TERMS(name, type, PUMICE_IDENTITY_##operation(type), (type)PUMICE_COMBINE_##operation(pumice_a, pumice_b))

/* A part is what some blocks come to, and a value is what the caller gets. name_pumice_close makes a block's
 * part, and name_pumice_combine joins two. */

#define PUMICE_PLAIN_PARTS(name, type) \
    typedef type name##_pumice_part, name##_pumice_value; \
    PUMICE_INLINE void name##_pumice_close(const type *pumice_total, const type *pumice_terms PUMICE_UNUSED, \
        int pumice_count PUMICE_UNUSED, int64_t pumice_position PUMICE_UNUSED, void *pumice_closed) \
    { \
        *(type *)pumice_closed = *pumice_total; \
    } \
    PUMICE_INLINE void name##_pumice_combine(void *pumice_earlier, const void *pumice_later) \
    { \
        *(type *)pumice_earlier = name##_pumice_join(*(type *)pumice_earlier, *(const type *)pumice_later); \
    }

#define PUMICE_INDEXED_PARTS(name, type) \
    typedef struct name##_pumice_part { type value; int64_t position; } name##_pumice_part; \
    typedef struct name##_pumice_value { type value; int64_t index[name##_pumice_rank]; } name##_pumice_value; \
    PUMICE_INLINE void name##_pumice_close(const type *pumice_total, const type *pumice_terms, int pumice_count, \
                                           int64_t pumice_position, void *pumice_closed) \
    { \
        PUMICE_EXACT_PRAGMA \
        int pumice_best = pumice_count; /* where the identity follows the terms */ \
        for (int pumice_term = 0; pumice_term < pumice_count; pumice_term++) { \
            const int pumice_here = pumice_term | (PUMICE_IS_EXTREME(pumice_terms[pumice_term], *pumice_total) \
                                                       ? 0 : PUMICE_REDUCTION_BLOCK); \
            pumice_best = pumice_here < pumice_best ? pumice_here : pumice_best; \
        } \
        ((name##_pumice_part *)pumice_closed)->value = pumice_terms[pumice_best]; \
        ((name##_pumice_part *)pumice_closed)->position = pumice_position + pumice_best; \
    } \
    PUMICE_INLINE void name##_pumice_combine(void *pumice_earlier, const void *pumice_later) \
    { \
        PUMICE_EXACT_PRAGMA \
        const name##_pumice_part pumice_a = *(name##_pumice_part *)pumice_earlier; \
        const name##_pumice_part pumice_b = *(const name##_pumice_part *)pumice_later; \
        const type pumice_extreme = name##_pumice_join(pumice_a.value, pumice_b.value); \
        if (PUMICE_SECOND_WINS(pumice_a, pumice_b, pumice_extreme)) \
            *(name##_pumice_part *)pumice_earlier = pumice_b; \
    }

#define PUMICE_PLAIN_OPERATION(name, type, operation) \
    PUMICE_BUILT_IN_TERMS(name, type, operation) PUMICE_PLAIN_PARTS(name, type)
#define PUMICE_INDEXED_OPERATION(name, type, operation) \
    PUMICE_BUILT_IN_TERMS(name, type, operation) PUMICE_INDEXED_PARTS(name, type)
#define PUMICE_OWN_OPERATION(name, type, operation) \
    PUMICE_ASSERT(sizeof(type) <= PUMICE_REDUCTION_MAX_BYTES, "a reduction's type takes at most 128 bytes"); \
    PUMICE_TERMS(name, type, operation##_pumice_neutral(), operation(pumice_a, pumice_b)) PUMICE_PLAIN_PARTS(name, type)

#define PUMICE_IF_sum ~, PUMICE_PLAIN_OPERATION
#define PUMICE_IF_product ~, PUMICE_PLAIN_OPERATION
#define PUMICE_IF_min ~, PUMICE_PLAIN_OPERATION
#define PUMICE_IF_max ~, PUMICE_PLAIN_OPERATION
#define PUMICE_IF_argmin ~, PUMICE_INDEXED_OPERATION
#define PUMICE_IF_argmax ~, PUMICE_INDEXED_OPERATION

#define PUMICE_EACH_LANE for (int pumice_lane = 0; pumice_lane < PUMICE_REDUCTION_LANES; pumice_lane++)

/* With one index and a step of 1, terms go straight to their lanes. Only argmin and argmax look at them again. */
#define PUMICE_JOIN_ROW(name, type, indices, parameters, is_in_range) \
    const int64_t pumice_first = pumice_index_at(&pumice_at, 0, pumice_done); \
    PUMICE_EACH_LANE { \
        type pumice_term = name##_pumice_identity(); \
        if (is_in_range) { \
            const int64_t pumice_inner = pumice_narrow ? (int32_t)pumice_first + pumice_lane : pumice_first + pumice_lane; \
            pumice_term = name##_pumice_body(0 PUMICE_EACH(PUMICE_INDEX_PASSED, indices) PUMICE_EACH(PUMICE_PASSED, parameters)); \
        } \
        if (sizeof(name##_pumice_part) != sizeof(type)) \
            pumice_terms[pumice_done + pumice_lane] = pumice_term; \
        pumice_lanes[pumice_lane] = name##_pumice_join(pumice_lanes[pumice_lane], pumice_term); \
    }

#define PUMICE_JOIN_DIRECTLY(name, type, indices, parameters) \
    for (; pumice_count - pumice_done >= PUMICE_REDUCTION_LANES; pumice_done += PUMICE_REDUCTION_LANES) { \
        PUMICE_JOIN_ROW(name, type, indices, parameters, true) \
    } \
    const int pumice_left = (int)(pumice_count - pumice_done); \
    if (pumice_left > 0) { \
        PUMICE_JOIN_ROW(name, type, indices, parameters, pumice_lane < pumice_left) \
    } \
    pumice_place->index[0] = pumice_at.index[0] + pumice_count

/* Other terms go through a buffer, so that their order does not depend on where rows end. */
#define PUMICE_JOIN_FROM_BUFFER(name, indices, parameters) \
    PUMICE_EACH_LANE \
        pumice_terms[pumice_count + pumice_lane] = name##_pumice_identity(); \
    PUMICE_WALK(name, indices, parameters, pumice_terms[pumice_done + pumice_step] =); \
    for (int64_t pumice_term = 0; pumice_term < pumice_count; pumice_term += PUMICE_REDUCTION_LANES) \
        name##_pumice_fold(PUMICE_REDUCTION_LANES, pumice_lanes, pumice_terms + pumice_term)

#define PUMICE_DEFINE_REDUCTION(name, type, operation, indices, parameters, ...) \
    PUMICE_DEFINE_BODY(name, type, indices, parameters, __VA_ARGS__) \
    PUMICE_SECOND(PUMICE_IF_##operation, PUMICE_OWN_OPERATION, ~)(name, type, operation) \
    PUMICE_INLINE void *name##_pumice_result(name##_pumice_value *pumice_result) \
    { \
        return pumice_result; \
    } \
    PUMICE_INLINE void name##_pumice_fold(int pumice_width, type *pumice_lanes, const type *pumice_terms) \
    { \
        for (int pumice_lane = 0; pumice_lane < pumice_width; pumice_lane++) \
            pumice_lanes[pumice_lane] = name##_pumice_join(pumice_lanes[pumice_lane], pumice_terms[pumice_lane]); \
    } \
    PUMICE_INLINE void name##_pumice_loop(bool pumice_narrow, PUMICE_LOOP_PARAMETERS PUMICE_EACH(PUMICE_COPIED, parameters)) \
    { \
        PUMICE_EXACT_PRAGMA \
        type pumice_terms[PUMICE_REDUCTION_BLOCK + PUMICE_REDUCTION_LANES] __attribute__((aligned(64))); \
        type pumice_lanes[PUMICE_REDUCTION_LANES] __attribute__((aligned(64))); \
        PUMICE_EACH_LANE \
            pumice_lanes[pumice_lane] = name##_pumice_identity(); \
        PUMICE_COPY_CURSOR(name); \
        if (name##_pumice_rank == 1 && __builtin_expect(pumice_at.step[0] == 1 && pumice_count > 0, 1)) { \
            PUMICE_JOIN_DIRECTLY(name, type, indices, parameters); \
        } else { \
            PUMICE_JOIN_FROM_BUFFER(name, indices, parameters); \
        } \
        name##_pumice_fold(16, pumice_lanes, pumice_lanes + 16); \
        name##_pumice_fold(8, pumice_lanes, pumice_lanes + 8); \
        name##_pumice_fold(4, pumice_lanes, pumice_lanes + 4); \
        name##_pumice_fold(2, pumice_lanes, pumice_lanes + 2); \
        name##_pumice_fold(1, pumice_lanes, pumice_lanes + 1); \
        name##_pumice_close(pumice_lanes, pumice_terms, (int)pumice_count, pumice_place->position, pumice_result); \
    } \
    PUMICE_DESCRIBE(name, indices, parameters, #__VA_ARGS__, #type, #operation, sizeof(name##_pumice_part), \
                    name##_pumice_combine)

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
