/* Reading an expression into a program. pumice/pointwise.h has the grammar. */
#ifndef SRC_NN_POINTWISE_PARSE_H
#define SRC_NN_POINTWISE_PARSE_H

#include "op/program.h"

#include <pumice/status.h>

/* What an expression's names mean. */
typedef struct expression_scope {
    const char *op; /* begins each message */
    bool has_result;
    int result;                       /* the step that x names */
    int first_operand, operand_count; /* the operands that a, b, ... name */
} expression_scope;

/* Appends the expression to `code`, and finishes the program. */
pumice_status expression_parse(const char *text, const expression_scope *scope, program *code);

#endif
