/* The driver's conv lines. */
#include "problem.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* The first five each begin three flags: depth, height and width. */
enum {
    SIZE = 0,
    WINDOW = 3,
    PAD = 6,
    STRIDE = 9,
    DILATION = 12,
    BATCH = 15,
    IN_CHANNELS,
    OUT_CHANNELS,
    GROUPS,
    SPATIAL,
    MODE,
    PAD_MODE,
    BIAS,
    FORW,
    IN_LAYOUT,
    FILTER_LAYOUT,
    OUT_LAYOUT
};

static const flag flags[] = {
    [SIZE] = {'!', FLAG_COUNT, "in_d", "32"},
    {'H', FLAG_COUNT, "in_h", "32"},
    {'W', FLAG_COUNT, "in_w", "32"},
    [WINDOW] = {'@', FLAG_COUNT, "fil_d", "3"},
    {'y', FLAG_COUNT, "fil_h", "3"},
    {'x', FLAG_COUNT, "fil_w", "3"},
    [PAD] = {'$', FLAG_COUNT, "pad_d", "0"},
    {'p', FLAG_COUNT, "pad_h", "0"},
    {'q', FLAG_COUNT, "pad_w", "0"},
    [STRIDE] = {'#', FLAG_COUNT, "conv_stride_d", "1"},
    {'u', FLAG_COUNT, "conv_stride_h", "1"},
    {'v', FLAG_COUNT, "conv_stride_w", "1"},
    [DILATION] = {'^', FLAG_COUNT, "dilation_d", "1"},
    {'l', FLAG_COUNT, "dilation_h", "1"},
    {'j', FLAG_COUNT, "dilation_w", "1"},
    [BATCH] = {'n', FLAG_BATCH, "batchsize", "100"},
    [IN_CHANNELS] = {'c', FLAG_COUNT, "in_channels", "3"},
    [OUT_CHANNELS] = {'k', FLAG_COUNT, "out_channels", "32"},
    [GROUPS] = {'g', FLAG_COUNT, "group_count", "1"},
    [SPATIAL] = {'_', FLAG_COUNT, "spatial_dim", "2"},
    [MODE] = {'m', FLAG_TEXT, "mode", "conv"},
    [PAD_MODE] = {'z', FLAG_TEXT, "pad_mode", "default"},
    [BIAS] = {'b', FLAG_COUNT, "bias", "0"},
    [FORW] = {'F', FLAG_COUNT, "forw", "0"},
    [IN_LAYOUT] = {'I', FLAG_TEXT, "in_layout", "NCDHW"},
    [FILTER_LAYOUT] = {'f', FLAG_TEXT, "fil_layout", "NCDHW"},
    [OUT_LAYOUT] = {'O', FLAG_TEXT, "out_layout", "NCDHW"},

    {'r', FLAG_LACKING, "pad_val", "0"},
    {'Z', FLAG_LACKING, "tensor_vect", "0"},
    {'L', FLAG_LACKING, "vector_length", "1"},
    {'U', FLAG_LACKING, "in_cast_type", "-1"},
    {'R', FLAG_LACKING, "wei_cast_type", "-1"},
    {'T', FLAG_LACKING, "out_cast_type", "-1"},
    {'d', FLAG_LACKING, "in_data", ""},
    {'e', FLAG_LACKING, "weights", ""},
    {'a', FLAG_LACKING, "in_bias", ""},

    /* These concern transposed convolution, the gradients, or MIOpen's own workings. */
    {'%', FLAG_COUNT, "trans_output_pad_d", "0"},
    {'Y', FLAG_COUNT, "trans_output_pad_h", "0"},
    {'X', FLAG_COUNT, "trans_output_pad_w", "0"},
    {'D', FLAG_TEXT, "dout_data", ""},
    {'S', FLAG_TEXT, "solution", ""},
    {'s', FLAG_TEXT, "search", ""},
    {'P', FLAG_TEXT, "printconv", ""},
    {'o', FLAG_TEXT, "dump_output", ""},
    {'C', FLAG_TEXT, "verification_cache", ""},
    {'G', FLAG_TEXT, "gpualloc", ""},
};

/* A layout lists the axes, slowest first. It may also name spatial axes that the problem does not have. */
static bool read_layout(const flag_value *values, int which, int spatial, int32_t *order, problem *p)
{
    static const char *const letters[] = {"", "NCW", "NCHW", "NCDHW"};
    const char *axes = letters[spatial];
    unsigned seen = 0;
    int count = 0;
    bool valid = true;
    for (const char *at = values[which].text; valid && *at != '\0'; at++) {
        const int letter = toupper((unsigned char)*at);
        const char *found = strchr(axes, letter);
        valid = found != NULL ? !(seen & 1U << (found - axes)) : letter == 'D' || letter == 'H';
        if (valid && found != NULL) {
            seen |= 1U << (found - axes);
            order[count++] = (int32_t)(found - axes);
        }
    }
    return (valid && count == 2 + spatial) ||
           problem_refuse(p, "--%s takes the letters %s in some order, not \"%.40s\"", flags[which].name,
                          axes, values[which].text);
}

/* As in the driver, "same" pads both sides by half of what it needs, rounded down, and a dilated window
 * keeps the line's own padding. `values` starts at the first spatial axis in use. */
static bool read_window(const flag_value *values, int spatial, const char *pad_mode, problem *p)
{
    bool dilated = false;
    bool single = true;
    for (int i = 0; i < spatial; i++) {
        for (int which = STRIDE + i; which <= DILATION + i; which += DILATION - STRIDE)
            if (values[which].count == 0)
                return problem_refuse(p, "--%s must be at least 1", flags[which + 3 - spatial].name);
        dilated |= values[DILATION + i].count > 1;
        single &= values[WINDOW + i].count == 1;
    }
    const bool same = strcasecmp(pad_mode, "same") == 0;
    const bool as_given = strcasecmp(pad_mode, "default") == 0;
    if (!same && !as_given && strcasecmp(pad_mode, "valid") != 0)
        return problem_refuse(p, "--pad_mode takes default, same or valid, not \"%.40s\"", pad_mode);
    for (int i = 0; i < spatial; i++) {
        const int64_t stride = values[STRIDE + i].count;
        const int64_t needed = values[WINDOW + i].count - ((values[SIZE + i].count - 1) % stride + 1);
        p->conv.stride[i] = stride;
        p->conv.dilation[i] = values[DILATION + i].count;
        p->conv.pad_before[i] = p->conv.pad_after[i] = as_given || (dilated && !single)
                                                           ? values[PAD + i].count
                                                       : same && needed > 0 ? needed / 2
                                                                            : 0;
    }
    return true;
}

static bool read_tensors(const flag_value *values, int spatial, problem *p)
{
    const int64_t channels = values[IN_CHANNELS].count;
    const int64_t filters = values[OUT_CHANNELS].count;
    const int64_t groups = p->conv.groups = values[GROUPS].count > 0 ? values[GROUPS].count : 1;
    if (channels % groups != 0 || filters % groups != 0)
        return problem_refuse(
            p, "%" PRId64 " input and %" PRId64 " output channels do not both divide into %" PRId64 " groups",
            channels, filters, groups);
    int64_t input[5] = {values[BATCH].count, channels};
    int64_t weights[5] = {filters, channels / groups};
    p->terms = (double)weights[1];
    for (int i = 0; i < spatial; i++) {
        input[2 + i] = values[SIZE + 3 - spatial + i].count;
        weights[2 + i] = values[WINDOW + 3 - spatial + i].count;
        p->terms *= (double)weights[2 + i];
    }
    int32_t order[5];
    if (!read_layout(values, IN_LAYOUT, spatial, order, p) ||
        !problem_add_input(p, 2 + spatial, input, order) ||
        !read_layout(values, FILTER_LAYOUT, spatial, order, p) ||
        !problem_add_input(p, 2 + spatial, weights, order) ||
        (values[BIAS].count != 0 && !problem_add_input(p, 1, &filters, (int32_t[]){0})))
        return false;
    p->inputs[1].constant = p->inputs[2].constant = true;
    return read_layout(values, OUT_LAYOUT, spatial, p->output_order, p);
}

static bool read_conv(const flag_value *values, problem *p)
{
    const int64_t spatial = values[SPATIAL].count;
    if (spatial < 1 || spatial > PUMICE_MAX_SPATIAL)
        return problem_refuse(p, "--spatial_dim takes 1, 2 or 3, not %" PRId64, spatial);
    if (values[FORW].count > 7)
        return problem_refuse(p, "--forw takes 0 to 7, not %" PRId64, values[FORW].count);
    p->directions = values[FORW].count > 0 ? (unsigned)values[FORW].count : 7;
    if (strcasecmp(values[MODE].text, "trans") == 0)
        return problem_lacks(p, "transposed convolution is not supported");
    if (strcasecmp(values[MODE].text, "conv") != 0)
        return problem_refuse(p, "--mode takes conv or trans, not \"%.40s\"", values[MODE].text);
    return p->message[0] != '\0' ||
           (read_window(values + 3 - spatial, (int)spatial, values[PAD_MODE].text, p) &&
            read_tensors(values, (int)spatial, p));
}

static pumice_status call_conv(pumice_stream *stream, const problem *p, pumice_tensor *y)
{
    return pumice_conv(stream, &p->inputs[0], &p->inputs[1], p->input_count > 2 ? &p->inputs[2] : NULL,
                       &p->conv, y);
}

static void describe_conv(const problem *p, json_object *object)
{
    const int rank = p->inputs[0].rank;
    json_add_counts(object, "input", rank, p->inputs[0].shape);
    json_add_counts(object, "weights", rank, p->inputs[1].shape);
    json_add_counts(object, "input_strides", rank, p->inputs[0].strides);
    json_add_counts(object, "weight_strides", rank, p->inputs[1].strides);
    json_add_counts(object, "stride", rank - 2, p->conv.stride);
    json_add_counts(object, "dilation", rank - 2, p->conv.dilation);
    json_add_counts(object, "pad_before", rank - 2, p->conv.pad_before);
    json_add_counts(object, "pad_after", rank - 2, p->conv.pad_after);
    json_add_count(object, "groups", p->conv.groups);
    json_object_object_add(object, "bias", json_object_new_boolean(p->input_count > 2));
}

const operation conv_operation = {flags, COUNT_OF(flags), read_conv, call_conv, describe_conv};
