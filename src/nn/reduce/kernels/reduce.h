/* Reductions along axes. */
#include "nn/reduce/kernels/team.h"

LARGE_KERNEL(2, lines_arguments, p)
{
    for (int64_t round = block_index(); round < round_count(&p); round += block_count()) {
        const team t = join_team(&p, round);
        folded f;
        fold_start(p.fold, &f);
        ROLLED
        for (int64_t step = t.first_step; step < t.end_step; step += 1 << p.member_shift) {
            float terms[VECTOR];
            int64_t unused;
            const int count = read_step(&p, &t, step, terms, &unused);
            fold_vector(p.fold, terms, count, &f);
        }
        fold_team(&p, &t, p.fold, f.totals);
        if (!t.present || t.member != 0)
            continue;
        UNROLLED
        for (int i = 0; i < VECTOR; i++)
            f.totals[i] /= p.divisor;
        store_vector(TYPE_ANY, &p.tensors[1], t.offsets[1] + t.part * p.part_stride, t.columns, f.totals);
    }
}
