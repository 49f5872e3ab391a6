/* What loops and reductions share. The text before it defines, in the namespace `user`, `pumice_arguments`
 * and `pumice_call`, which runs the body. */

typedef struct launch {
    pumice_range range;
    user::pumice_arguments arguments;
} launch;

ALWAYS_INLINE void find_indices(const pumice_range *range, int64_t position, int64_t *indices)
{
    UNROLLED
    for (int axis = PUMICE_RANK - 1; axis >= 0; axis--) {
        const uint64_t steps = axis > 0 ? divide(&position, &range->extents[axis]) : position;
        indices[axis] = (int64_t)(range->firsts[axis] + steps * range->steps[axis]);
    }
}

ALWAYS_INLINE user::pumice_term run_at(const launch *p, int64_t position)
{
    int64_t indices[PUMICE_RANK];
    find_indices(&p->range, position, indices);
    return user::pumice_call(&p->arguments, indices);
}
