// The headers, kernels included, work in C++17.
#include <pumice/pumice.h>
#include <vector>

PUMICE_STRUCT(line, { int64_t slope, intercept; });
PUMICE_FUNCTION(int64_t, height, (line l, int64_t x), { return l.slope * x + l.intercept; });
PUMICE_KERNEL(draw, (i), ((line, l), (int64_t *, y)), { y[i] = height(l, i); });
PUMICE_REDUCTION(highest, int64_t, max, (i), ((const int64_t *, y)), { return y[i]; });
PUMICE_REDUCTION(lowest, int64_t, argmin, (i), ((const int64_t *, y)), { return y[i]; });
PUMICE_OPERATOR(int64_t, either, (0), (a, b), { return a | b; });
PUMICE_REDUCTION(bits, int64_t, either, (i), ((const int64_t *, y)), { return y[i]; });
PUMICE_GROUP_KERNEL(add_up, (group), ((int64_t, n), (const int64_t *, y), (int64_t *, total)), {
    int64_t sum;
    PUMICE_GROUP_REDUCE(int64_t, sum, &sum, k, n, y[k]);
    PUMICE_GROUP_FOR (once, 1) {
        pumice_atomic_add_i64(total, sum);
    }
});

int main()
{
    std::vector<int64_t> y(10);
    pumice_stream *stream;
    int64_t top, all, total = 0;
    PUMICE_RESULT(lowest) bottom;
    if (pumice_stream_create(nullptr, &stream) ||
        PUMICE_PARALLEL_FOR(stream, draw, (y.size()), .l = {2, 1}, .y = y.data()) ||
        PUMICE_PARALLEL_REDUCE(stream, highest, (y.size()), &top, .y = y.data()) ||
        PUMICE_PARALLEL_REDUCE(stream, lowest, ((3, y.size())), &bottom, .y = y.data()) ||
        PUMICE_PARALLEL_REDUCE(stream, bits, ((0, 5, 2)), &all, .y = y.data()) ||
        PUMICE_PARALLEL_FOR(stream, add_up, (2), .n = 10, .y = y.data(), .total = &total))
        return 2;
    pumice_stream_destroy(stream);
    return top != 19 || bottom.index[0] != 3 || all != 13 || total != 200;
}
