/* Concatenation's row. */
#ifndef SRC_NN_CONCAT_CONCAT_H
#define SRC_NN_CONCAT_CONCAT_H

#include "op/node.h"

extern const op_row concat_op;

typedef struct concat_attributes {
    int32_t axis; /* counted from the start */
} concat_attributes;

#endif
