/* The Schur kernels, with Jacobians kept and multiplied in single precision. */
typedef float hlm_stored;
typedef float hlm_product;
#define TABLE_NAME HLM_FOR_ISA(hlm_schur_single)

#include "cpu/simd/schur.h"
