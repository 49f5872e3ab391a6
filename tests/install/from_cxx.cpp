// The headers, kernels included, work in C++17.
#include <pumice/pumice.h>
#include <vector>

PUMICE_STRUCT(line, { int64_t slope, intercept; });
PUMICE_FUNCTION(int64_t, height, (line l, int64_t x), { return l.slope * x + l.intercept; });
PUMICE_KERNEL(draw, (i), ((line, l), (int64_t *, y)), { y[i] = height(l, i); });
PUMICE_REDUCTION(highest, int64_t, max, (i), ((const int64_t *, y)), { return y[i]; });

int main()
{
    std::vector<int64_t> y(10);
    pumice_stream *stream;
    int64_t top;
    if (pumice_stream_create(nullptr, &stream) ||
        PUMICE_PARALLEL_FOR(stream, draw, (y.size()), .l = {2, 1}, .y = y.data()) ||
        PUMICE_PARALLEL_REDUCE(stream, highest, (y.size()), &top, .y = y.data()))
        return 2;
    pumice_stream_destroy(stream);
    return top != 19;
}
