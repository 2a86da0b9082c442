/* Reads the text of a residual, in the language of docs/residuals.md, into a graph. */
#ifndef HLM_EXPRESSION_PARSER_H
#define HLM_EXPRESSION_PARSER_H

#include "base/arena.h"
#include "base/error.h"
#include "expression/graph.h"
#include "math/factor_table.h"

enum { HLM_MAX_FORMULA_SIZE = 256 }; /* the unknowns of a factor, and its residuals */

typedef struct {
    hlm_graph graph;
    int32_t arity, residual_size, measurement_size;
    hlm_space spaces[HLM_MAX_FORMULA_SIZE];
    hlm_term residuals[HLM_MAX_FORMULA_SIZE];
} hlm_formula;

/* `formula` starts with just its graph. */
hlm_status hlm_parse_formula(const char *text, hlm_arena *scratch, hlm_formula *formula,
                             hlm_error *error);

/* Whether the graph has held out. */
hlm_status hlm_formula_status(const hlm_formula *formula, hlm_error *error);

#endif
