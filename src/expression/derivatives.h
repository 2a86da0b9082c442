/* Exact derivatives along the variables' steps, as more nodes of the same graph. */
#ifndef HLM_EXPRESSION_DERIVATIVES_H
#define HLM_EXPRESSION_DERIVATIVES_H

#include "expression/parser.h"

/* Fills the Jacobian by rows. False if memory ran out. */
bool hlm_differentiate(hlm_formula *formula, hlm_term *jacobian);

#endif
