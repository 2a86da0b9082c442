/* The factorization of short columns, for both sizes of block. */
#include "cpu/cholesky.h"

typedef hlm_real line_1;
typedef hlm_real line_3 __attribute__((vector_size(4 * sizeof(hlm_real))));

#define SIZE 1
#include "cpu/simd/simplicial.h"
#undef SIZE
#define SIZE 3
#include "cpu/simd/simplicial.h"

const hlm_simplicial_kernels HLM_FOR_ISA(HLM_R(hlm_scalar_kernels)) = {factor_1, forward_1,
                                                                       substitute_1};
const hlm_simplicial_kernels HLM_FOR_ISA(HLM_R(hlm_block_kernels)) = {factor_3, forward_3,
                                                                      substitute_3};
