/* What pumice/atomic.h is made of on a GPU. */
#if NVIDIA
#define PUMICE_WORD_ADD atomicAdd
#define PUMICE_WORD_EXCHANGE atomicExch
#define PUMICE_WORD_SWAP_IF atomicCAS
#define PUMICE_ADD_FLOAT(T, type, word) return atomicAdd(place, value);

template <typename word> ALWAYS_INLINE word load_word(word *place)
{
    return *(volatile word *)place;
}
#else
#define PUMICE_WORD_ADD(place, value)                                                                        \
    __hip_atomic_fetch_add(place, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#define PUMICE_WORD_EXCHANGE(place, value)                                                                   \
    __hip_atomic_exchange(place, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#define PUMICE_WORD_SWAP_IF swap_word_if

template <typename word> ALWAYS_INLINE word swap_word_if(word *place, word expected, word value)
{
    __hip_atomic_compare_exchange_strong(place, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                         __HIP_MEMORY_SCOPE_AGENT);
    return expected;
}

template <typename word> ALWAYS_INLINE word load_word(word *place)
{
    return __hip_atomic_load(place, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
#endif
#define PUMICE_WORD_LOAD load_word

#include <pumice/atomic.h>
