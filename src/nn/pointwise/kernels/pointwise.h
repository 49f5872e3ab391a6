/* A pointwise program over whole tensors. If PARTIALS is a type, the program's result is a sum of slices. */

KERNEL(pointwise_arguments, p)
{
    for (int64_t item = first_item(); item < p.items; item += item_step()) {
        int64_t strip = item;
        const int64_t within = divide(&strip, &p.width);
        const int64_t row = divide(&strip, &p.rows);
        const int64_t column = (strip * p.width.value + within) * VECTOR;
        const int count = count_within(p.columns - column, VECTOR);
        if (count == 0)
            continue;
        real v[VECTOR] = {0};
#if PARTIALS
        real lost[VECTOR] = {0};
        for (int64_t slice = 0; slice < p.slices; slice++) {
            real part[VECTOR];
            load_as(PARTIALS, p.partials, (slice * p.rows.value + row) * p.pitch + column, 1, VECTOR, part);
            UNROLLED
            for (int i = 0; i < VECTOR; i++) {
                lost[i] += part[i];
                CARRY(real, &v[i], &lost[i]);
            }
        }
#endif
        finish_vector(&p.e, row, column, count, v);
    }
}
