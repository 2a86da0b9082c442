/* The dense LDLT and Givens methods, in double and in single precision. They are the same on both
 * devices, over the programs of math/dense_data.h. */
#ifndef HLM_LINEAR_DENSE_H
#define HLM_LINEAR_DENSE_H

#include "linear/method.h"

extern const hlm_linear_method hlm_ldlt_method_f64, hlm_ldlt_method_f32;
extern const hlm_linear_method hlm_givens_method_f64, hlm_givens_method_f32;

#endif
