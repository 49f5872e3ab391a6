/* libcublasLt: one plain product, which holds its caller to the alignments that it promised. */
#include "exports.h"

#include "base/dtype.h"

#include <string.h>

CUBLASLT_CALLS(AS_OWN_DECLARATION)

enum { INVALID = 7 };

typedef struct matrix {
    pumice_dtype dtype;
    int32_t batches;
    int64_t rows, columns, pitch, batch_stride;
} matrix;

typedef struct operation {
    int sums;
    int32_t transposed[2];
} operation;

typedef struct wishes {
    uint32_t alignments[4];
    uint64_t workspace_bytes;
} wishes;

typedef struct product {
    work base;
    operation how;
    matrix shapes[3];
    char *data[3];
    double alpha;
} product;

int cublasLtCreate(void **handle)
{
    NAMED_CALL(__func__, refused);
    *handle = current_chip(CUDA);
    return *handle != NULL ? 0 : INVALID;
}

const char *cublasLtGetStatusString(int error)
{
    return error == 0 ? "success" : "the simulator refused the call";
}

int cublasLtMatmulDescInit_internal(lt_operation *record, size_t size, int sums, int scale_type)
{
    *(operation *)record = (operation){sums, {0, 0}};
    return size == sizeof *record && (sums == LT_SUMS_F64) == (scale_type == LT_F64) ? 0 : INVALID;
}

static int set(void *field, size_t bytes, const void *value, size_t size)
{
    memcpy(field, value, bytes);
    return size == bytes ? 0 : INVALID;
}

int cublasLtMatmulDescSetAttribute(lt_operation *record, int attribute, const void *value, size_t size)
{
    if (attribute != LT_TRANSPOSE_A && attribute != LT_TRANSPOSE_B)
        return INVALID;
    return set(&((operation *)record)->transposed[attribute == LT_TRANSPOSE_B], sizeof(int32_t), value, size);
}

int cublasLtMatrixLayoutInit_internal(lt_record *record, size_t size, int type, uint64_t rows,
                                      uint64_t columns, int64_t pitch)
{
    const pumice_dtype dtype = type == LT_F32   ? PUMICE_F32
                               : type == LT_F64 ? PUMICE_F64
                               : type == LT_F16 ? PUMICE_F16
                                                : PUMICE_BF16;
    *(matrix *)record = (matrix){dtype, 1, (int64_t)rows, (int64_t)columns, pitch, 0};
    return size == sizeof *record && pitch >= (int64_t)rows ? 0 : INVALID;
}

int cublasLtMatrixLayoutSetAttribute(lt_record *record, int attribute, const void *value, size_t size)
{
    matrix *m = (matrix *)record;
    return attribute == LT_BATCHES        ? set(&m->batches, sizeof m->batches, value, size)
           : attribute == LT_BATCH_STRIDE ? set(&m->batch_stride, sizeof m->batch_stride, value, size)
                                          : INVALID;
}

int cublasLtMatmulPreferenceInit_internal(lt_record *record, size_t size)
{
    *(wishes *)record = (wishes){{256, 256, 256, 256}, 0};
    return size == sizeof *record ? 0 : INVALID;
}

int cublasLtMatmulPreferenceSetAttribute(lt_record *record, int attribute, const void *value, size_t size)
{
    wishes *w = (wishes *)record;
    if (attribute >= LT_ALIGNMENT_A && attribute <= LT_ALIGNMENT_D)
        return set(&w->alignments[attribute - LT_ALIGNMENT_A], sizeof(uint32_t), value, size);
    return attribute == LT_WORKSPACE ? set(&w->workspace_bytes, sizeof(uint64_t), value, size)
                                     : set(&(uint32_t){0}, sizeof(uint32_t), value, size);
}

int cublasLtMatmulAlgoGetHeuristic(void *handle, lt_operation *how, lt_record *a, lt_record *b, lt_record *c,
                                   lt_record *d, lt_record *wished, int most, lt_choice *choices, int *count)
{
    (void)how, (void)a, (void)b, (void)c, (void)d;
    NAMED_CALL(__func__, refused);
    choices->algorithm = *wished;
    *count = 1;
    return handle == current_chip(CUDA) && most > 0 ? 0 : INVALID;
}

static double element(const product *p, int which, int64_t batch, int64_t row, int64_t column)
{
    const matrix *m = &p->shapes[which];
    const int64_t offset = p->how.transposed[which] ? row * m->pitch + column : column * m->pitch + row;
    return element_load(p->data[which], m->dtype, batch * m->batch_stride + offset);
}

static bool run_product(work *w)
{
    const product *p = (product *)w;
    const matrix *d = &p->shapes[2];
    const int64_t depth = p->how.transposed[0] ? p->shapes[0].rows : p->shapes[0].columns;
    memory_expose(w->chip);
    for (int64_t i = 0; i < d->batches * d->rows * d->columns; i++) {
        const int64_t row = i % d->rows;
        const int64_t column = i / d->rows % d->columns;
        const int64_t batch = i / d->rows / d->columns;
        double sum = 0;
        for (int64_t k = 0; k < depth; k++)
            sum += element(p, 0, batch, row, k) * element(p, 1, batch, k, column);
        element_store(p->data[2], d->dtype, batch * d->batch_stride + column * d->pitch + row,
                      p->alpha * sum);
    }
    return true;
}

int cublasLtMatmul(void *handle, lt_operation *how, const void *alpha, const void *a, lt_record *a_shape,
                   const void *b, lt_record *b_shape, const void *beta, const void *c, lt_record *c_shape,
                   void *d, lt_record *d_shape, const lt_record *algorithm, void *workspace,
                   size_t workspace_bytes, void *on)
{
    (void)c, (void)c_shape;
    NAMED_CALL(__func__, refused);
    product p = {{.run = run_product, .bytes = sizeof p},
                 *(operation *)how,
                 {*(matrix *)a_shape, *(matrix *)b_shape, *(matrix *)d_shape},
                 {(char *)a, (char *)b, d},
                 0};
    const bool wide = p.how.sums == LT_SUMS_F64;
    p.alpha = wide ? *(const double *)alpha : *(const float *)alpha;
    const wishes *w = (const wishes *)algorithm;
    const matrix *m = p.shapes;
    const int32_t *turned = p.how.transposed;
    stream *s = stream_of(current_chip(CUDA), on);
    bool sound = s != NULL && handle == s->base.chip &&
                 (wide ? *(const double *)beta : *(const float *)beta) == 0 &&
                 workspace_bytes >= w->workspace_bytes && (uintptr_t)workspace % 256 == 0 &&
                 (turned[0] ? m[0].columns : m[0].rows) == m[2].rows &&
                 (turned[1] ? m[1].rows : m[1].columns) == m[2].columns &&
                 (turned[0] ? m[0].rows : m[0].columns) == (turned[1] ? m[1].columns : m[1].rows);
    for (int i = 0; i < 3; i++)
        sound &= (uintptr_t)p.data[i] % w->alignments[i + i / 2] == 0 && m[i].batches == m[2].batches;
    if (sound)
        stream_push(s, &p.base);
    return sound ? 0 : INVALID;
}
