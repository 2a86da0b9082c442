/* The Schur kernels, all in double precision. */
typedef double hlm_stored;
typedef double hlm_product;
#define TABLE_NAME HLM_FOR_ISA(hlm_schur_double)

#include "cpu/simd/schur.h"
