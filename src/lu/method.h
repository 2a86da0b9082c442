/* LU as a linear method, for either device. The driver says when to choose pivots, and only
 * then does a factorization allocate and wait. */
#ifndef HLM_LU_METHOD_H
#define HLM_LU_METHOD_H

#include "linear/method.h"

extern const hlm_linear_method hlm_lu_method_f64, hlm_lu_method_f32;

#endif
