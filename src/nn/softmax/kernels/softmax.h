/* Softmax and its logarithm, in three passes over a line, of which the last two mostly hit the cache. */
#include "nn/reduce/kernels/team.h"

LARGE_KERNEL(2, lines_arguments, p)
{
    const int members = 1 << p.member_shift;
    for (int64_t round = block_index(); round < round_count(&p); round += block_count()) {
        const team t = join_team(&p, round);
        float v[VECTOR];
        int64_t in_y;
        folded top;
        fold_start(FOLD_MAX, &top);
        ROLLED
        for (int64_t step = t.first_step; step < t.end_step; step += members)
            fold_vector(FOLD_MAX, v, read_step(&p, &t, step, v, &in_y), &top);
        fold_team(&p, &t, FOLD_MAX, top.totals);

        folded sum;
        fold_start(FOLD_SUM, &sum);
        ROLLED
        for (int64_t step = t.first_step; step < t.end_step; step += members) {
            const int count = read_step(&p, &t, step, v, &in_y);
            UNROLLED
            for (int i = 0; i < VECTOR; i++)
                v[i] = exp_bounded(v[i] - top.totals[i]);
            fold_vector(FOLD_SUM, v, count, &sum);
        }
        fold_team(&p, &t, FOLD_SUM, sum.totals);

        UNROLLED
        for (int i = 0; i < VECTOR; i++)
            sum.totals[i] = p.logarithm ? formula_log(sum.totals[i]) : 1 / sum.totals[i];
        ROLLED
        for (int64_t step = t.first_step; step < t.end_step; step += members) {
            const int count = read_step(&p, &t, step, v, &in_y);
            UNROLLED
            for (int i = 0; i < VECTOR; i++) {
                const float shifted = v[i] - top.totals[i];
                v[i] = p.logarithm ? shifted - sum.totals[i] : exp_bounded(shifted) * sum.totals[i];
            }
            store_vector(TYPE_ANY, &p.tensors[1], in_y, count, v);
        }
    }
}
