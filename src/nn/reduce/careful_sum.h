/* Kahan's sum, which keeps long sums good to f64 in references and portable kernels. */
#ifndef SRC_NN_REDUCE_CAREFUL_SUM_H
#define SRC_NN_REDUCE_CAREFUL_SUM_H

#include <math.h>
#include <pumice/kernel.h>

PUMICE_STRUCT(careful_sum, {
    double total;
    double lost;
});

PUMICE_FUNCTION(void, careful_add, (careful_sum * sum, double term), {
    const double corrected = term + sum->lost;
    const double total = sum->total + corrected;
    sum->lost = fabs(total) < INFINITY ? corrected - (total - sum->total) : 0;
    sum->total = total;
});

#endif
