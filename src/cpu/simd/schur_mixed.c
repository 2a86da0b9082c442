/* The Schur kernels, with Jacobians kept in single precision. */
typedef float hlm_stored;
typedef double hlm_product;
#define TABLE_NAME HLM_FOR_ISA(hlm_schur_mixed)

#include "cpu/simd/schur.h"
