/* A program as CUDA source. */
#ifndef HLM_EXPRESSION_SOURCE_H
#define HLM_EXPRESSION_SOURCE_H

#include "expression/program.h"

/* Per routine, its kernel. Each takes an hlm_factor_run, and has a thread for each factor. */
#define HLM_FORMULA_KERNELS                                                                        \
    { "residuals", "jacobians" }
enum { HLM_FORMULA_THREADS = HLM_PACK };

/* From malloc. NULL if memory ran out. */
char *hlm_program_source(const hlm_program *program);

#endif
