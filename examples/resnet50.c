/* ResNet-50 with seeded weights: record it, plan it, run it, check it, and show where the time goes.
 *
 *     resnet50 [BATCH] [f32|bf16|f16] [--size PIXELS] [--no-check]
 */
#include "example.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum { CLASSES = 1000, MAX_SIZE = 4096, MAX_BATCH = 4096, MAX_BLOCKS = 512, MAX_RUNS = 51 };

typedef struct network {
    pumice_stream *stream;
    pumice_dtype dtype;
    uint64_t random_state;
    void *blocks[MAX_BLOCKS]; /* all the device memory that it allocated */
    int block_count;
} network;

static void *device_alloc(network *net, size_t bytes)
{
    check(pumice_alloc(net->stream, bytes, &net->blocks[net->block_count]));
    return net->blocks[net->block_count++];
}

static float uniform(network *net, float low, float high)
{
    net->random_state = net->random_state * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * 0x1p-24F * (float)(net->random_state >> 40);
}

/* A dense constant, uniform between `low` and `high`. */
static pumice_tensor random_tensor(network *net, int32_t rank, const int64_t *shape, float low, float high)
{
    size_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= (size_t)shape[axis];
    const size_t bytes = count * pumice_dtype_size(net->dtype);
    void *values = host_alloc(bytes);
    for (size_t i = 0; i < count; i++) {
        const float x = uniform(net, low, high);
        if (net->dtype == PUMICE_F32)
            ((float *)values)[i] = x;
        else
            ((uint16_t *)values)[i] = net->dtype == PUMICE_F16 ? pumice_f32_to_f16(x) : pumice_f32_to_bf16(x);
    }
    pumice_tensor t;
    check(pumice_tensor_init(device_alloc(net, bytes), net->dtype, rank, shape, NULL, &t));
    check(pumice_memcpy(net->stream, values, bytes, t.data));
    free(values);
    t.constant = true;
    return t;
}

/* The parameters of a convolution and the batch norm after it. */
typedef struct layer {
    pumice_tensor weights, mean, variance, scale, bias;
    int64_t stride;
} layer;

/* The weights have He's variance, which a ReLU keeps from growing. `gain` scales the layer's result. */
static layer make_layer(network *net, int64_t in, int64_t out, int64_t window, int64_t stride, float gain)
{
    const float limit = sqrtf(6.0F / (float)(in * window * window));
    layer l = {.stride = stride};
    l.weights = random_tensor(net, 4, (int64_t[]){out, in, window, window}, -limit, limit);
    l.mean = random_tensor(net, 1, &out, -0.1F, 0.1F);
    l.variance = random_tensor(net, 1, &out, 0.8F, 1.2F);
    l.scale = random_tensor(net, 1, &out, 0.8F * gain, 1.2F * gain);
    l.bias = random_tensor(net, 1, &out, -0.1F, 0.1F);
    return l;
}

typedef struct bottleneck {
    layer reduce, middle, expand;
    layer shortcut; /* with a stride of zero where the block adds its input as it is */
} bottleneck;

typedef struct parameters {
    layer stem;
    bottleneck blocks[16];
    pumice_tensor classifier, classifier_bias;
} parameters;

static void make_parameters(network *net, parameters *p)
{
    static const int depths[] = {3, 4, 6, 3};
    p->stem = make_layer(net, 3, 64, 7, 2, 1);
    bottleneck *block = p->blocks;
    int64_t channels = 64;
    for (int stage = 0; stage < 4; stage++) {
        const int64_t width = INT64_C(64) << stage;
        for (int i = 0; i < depths[stage]; i++, block++) {
            const int64_t stride = stage > 0 && i == 0 ? 2 : 1;
            block->reduce = make_layer(net, channels, width, 1, 1, 1);
            block->middle = make_layer(net, width, width, 3, stride, 1);
            block->expand = make_layer(net, width, 4 * width, 1, 1, 0.25F);
            block->shortcut = i == 0 ? make_layer(net, channels, 4 * width, 1, stride, 0.8F) : (layer){0};
            channels = 4 * width;
        }
    }
    p->classifier = random_tensor(net, 2, (int64_t[]){channels, CLASSES}, -0.04F, 0.04F);
    p->classifier_bias = random_tensor(net, 1, (int64_t[]){CLASSES}, -0.1F, 0.1F);
}

static pumice_tensor conv_norm(pumice_stream *stream, const layer *l, pumice_tensor x)
{
    const int64_t pad = l->weights.shape[2] / 2;
    const pumice_conv_options options = {
        .stride = {l->stride, l->stride}, .pad_before = {pad, pad}, .pad_after = {pad, pad}};
    pumice_tensor sums = {0};
    pumice_tensor y = {0};
    check(pumice_conv(stream, &x, &l->weights, NULL, &options, &sums));
    check(pumice_batch_norm(stream, &sums, &l->mean, &l->variance, &l->scale, &l->bias, 1e-5, &y));
    return y;
}

static pumice_tensor relu(pumice_stream *stream, pumice_tensor x)
{
    pumice_tensor y = {0};
    check(pumice_pointwise(stream, "relu(a)", 1, &x, &y));
    return y;
}

static pumice_tensor run_block(pumice_stream *stream, const bottleneck *block, pumice_tensor x)
{
    pumice_tensor terms[2];
    terms[0] = relu(stream, conv_norm(stream, &block->reduce, x));
    terms[0] = relu(stream, conv_norm(stream, &block->middle, terms[0]));
    terms[0] = conv_norm(stream, &block->expand, terms[0]);
    terms[1] = block->shortcut.stride > 0 ? conv_norm(stream, &block->shortcut, x) : x;
    pumice_tensor y = {0};
    check(pumice_pointwise(stream, "relu(a + b)", 2, terms, &y));
    return y;
}

/* The calls are those of a network that runs at once, layer by layer. Fusing them is the planner's work. */
static pumice_graph *record(pumice_stream *stream, const parameters *p, pumice_tensor x)
{
    static const pumice_pool_options max_pool = {
        .window = {3, 3}, .stride = {2, 2}, .pad_before = {1, 1}, .pad_after = {1, 1}};
    pumice_tensor y = {0};
    pumice_tensor features = {0};
    pumice_tensor logits = {0};
    pumice_graph *graph = NULL;
    check(pumice_graph_begin(stream));
    check(pumice_graph_input(stream, &x));
    x = relu(stream, conv_norm(stream, &p->stem, x));
    check(pumice_pool(stream, &x, &max_pool, &y));
    for (size_t i = 0; i < sizeof p->blocks / sizeof p->blocks[0]; i++)
        y = run_block(stream, &p->blocks[i], y);
    check(pumice_adaptive_pool(stream, &y, PUMICE_POOL_AVERAGE, (int64_t[]){1, 1}, &features));
    check(pumice_tensor_reshape(&features, 2, y.shape, &features));
    check(pumice_matmul(stream, &features, &p->classifier, &p->classifier_bias, NULL, &logits));
    check(pumice_graph_output(stream, &logits, NULL));
    check(pumice_graph_end(stream, &graph));
    return graph;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Prints each step's median time over about a second of runs. */
static void profile(pumice_stream *stream, pumice_plan *plan, const void *input, void *output)
{
    const pumice_plan_info *info = pumice_plan_describe(plan);
    const size_t steps = (size_t)info->step_count;
    double *seconds = host_alloc(MAX_RUNS * steps * sizeof *seconds);
    size_t runs = 0;
    check(pumice_plan_run(stream, plan, &input, &output));
    for (const double start = now(); runs < 3 || (runs < MAX_RUNS && now() < start + 1); runs++)
        check(pumice_plan_profile(stream, plan, &input, &output, seconds + runs * steps));

    double total_seconds = 0;
    double total_flops = 0;
    printf("%4s  %-9s  %-16s %9s %8s  %s\n", "step", "op", "solver", "ms", "GFLOP/s", "layer");
    for (size_t i = 0; i < steps; i++) {
        double times[MAX_RUNS];
        for (size_t run = 0; run < runs; run++)
            times[run] = seconds[run * steps + i];
        qsort(times, runs, sizeof times[0], compare_times);
        const pumice_step_info *step = &info->steps[i];
        const double median = times[runs / 2];
        printf("%4zu  %-9s  %-16s %9.3f %8.1f  %s\n", i, step->op, step->solver, median * 1e3,
               step->flops / median * 1e-9, step->description);
        total_seconds += median;
        total_flops += step->flops;
    }
    printf("%-33s %9.3f %8.1f\n", "total", total_seconds * 1e3, total_flops / total_seconds * 1e-9);
    printf("memory: %.1f MB of constants, %.1f MB of tensors, %.1f MB of workspace\n",
           (double)info->constant_bytes * 1e-6, (double)info->tensor_bytes * 1e-6,
           (double)info->workspace_bytes * 1e-6);
    free(seconds);
}

static bool verify(const network *net, const pumice_graph *graph, const void *input, const void *output)
{
    /* Twice the bound of one operation: rounding errors add up over the layers. */
    const double bound = 2 * (net->dtype == PUMICE_F32 ? 2e-6 : net->dtype == PUMICE_F16 ? 1e-3 : 5e-3);
    double error = 0;
    printf("error against the f64 reference: ");
    fflush(stdout);
    check(pumice_graph_verify(net->stream, graph, &input, &output, 0, &error));
    printf("%.1e, bound %.0e: %s\n", error, bound, error <= bound ? "ok" : "WRONG");
    return error <= bound;
}

static bool read_count(const char *text, int64_t most, int64_t *count)
{
    char *end = NULL;
    *count = strtoll(text, &end, 10);
    return *end == '\0' && *count >= 1 && *count <= most;
}

static bool read_argument(const char *text, int64_t *batch, pumice_dtype *dtype, bool *checks)
{
    static const pumice_dtype dtypes[] = {PUMICE_F32, PUMICE_BF16, PUMICE_F16};
    for (size_t i = 0; i < sizeof dtypes / sizeof dtypes[0]; i++) {
        if (strcmp(text, pumice_dtype_name(dtypes[i])) == 0) {
            *dtype = dtypes[i];
            return true;
        }
    }
    if (strcmp(text, "--no-check") == 0) {
        *checks = false;
        return true;
    }
    return read_count(text, MAX_BATCH, batch);
}

int main(int argc, char **argv)
{
    static network net = {.dtype = PUMICE_F32, .random_state = 1};
    static parameters weights;
    int64_t batch = 1;
    int64_t size = 224;
    bool checks = true;
    for (int i = 1; i < argc; i++) {
        const bool sizes = strcmp(argv[i], "--size") == 0 && i + 1 < argc;
        if (sizes ? !read_count(argv[++i], MAX_SIZE, &size)
                  : !read_argument(argv[i], &batch, &net.dtype, &checks)) {
            fprintf(stderr,
                    "usage: resnet50 [BATCH, 1 to %d] [f32|bf16|f16] [--size PIXELS, 1 to %d] [--no-check]\n",
                    MAX_BATCH, MAX_SIZE);
            return 2;
        }
    }

    check(pumice_stream_create(NULL, &net.stream));
    make_parameters(&net, &weights);
    const pumice_tensor images = random_tensor(&net, 4, (int64_t[]){batch, 3, size, size}, -2, 2);
    void *logits = device_alloc(&net, (size_t)batch * CLASSES * pumice_dtype_size(net.dtype));

    const double start = now();
    pumice_graph *graph = record(net.stream, &weights, images);
    pumice_plan *plan = NULL;
    check(pumice_plan_create(net.stream, graph, &plan));
    const pumice_device_info *device = pumice_device_describe(pumice_stream_device(net.stream));
    const pumice_compile_counts kernels = pumice_gpu_compile_counts();
    printf("ResNet-50, batch %d, %s, on %s (%s, %d %s), planned in %.0f ms\n", (int)batch,
           pumice_dtype_name(net.dtype), device->name, device->isa,
           device->wave > 0 ? device->multiprocessors : device->threads,
           device->wave > 0 ? "multiprocessors" : "threads", (now() - start) * 1e3);
    if (device->wave > 0)
        printf("kernels: %d compiled and %d read from the cache, in %.1f s\n", (int)kernels.compiled,
               (int)kernels.cached, kernels.seconds);

    profile(net.stream, plan, images.data, logits);
    const bool right = !checks || verify(&net, graph, images.data, logits);

    pumice_plan_destroy(plan);
    pumice_graph_destroy(graph);
    for (int i = 0; i < net.block_count; i++)
        pumice_free(net.stream, net.blocks[i]);
    pumice_stream_destroy(net.stream);
    return right ? 0 : 1;
}
