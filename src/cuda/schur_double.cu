/* The Schur kernels, all in double precision. */
typedef double hlm_stored;
typedef double hlm_product;
#define TABLE_NAME hlm_schur_double

#include "cuda/schur.cuh"
