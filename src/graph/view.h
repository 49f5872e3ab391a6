/* Views as the planner sees them: moving one from a layout to another, and measuring it. */
#ifndef SRC_GRAPH_VIEW_H
#define SRC_GRAPH_VIEW_H

#include "op/tensor.h"

/* `from` and `to` have one shape, and `from` has neither gaps nor repeats. Gives the view of `to` whose
 * elements have the indices that those of `view` have in `from`. False if no strides can. */
bool view_translate(const pumice_tensor *view, const pumice_tensor *from, const pumice_tensor *to,
                    pumice_tensor *translated);

/* Whether `view` holds each element of `whole`, which has no gaps, exactly once. */
bool view_covers(const pumice_tensor *view, const pumice_tensor *whole);

/* `t` with an extent of one on each axis that it repeats. */
pumice_tensor view_unbroadcast(const pumice_tensor *t);

/* Whether the strides put each index at the same offset in both. */
bool view_same_layout(const pumice_tensor *a, const pumice_tensor *b);

#endif
