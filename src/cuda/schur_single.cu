/* The Schur kernels, with Jacobians kept and multiplied in single precision. */
typedef float hlm_stored;
typedef float hlm_product;
#define TABLE_NAME hlm_schur_single

#include "cuda/schur.cuh"
