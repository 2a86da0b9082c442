/* A residual that was written as text, compiled into straight lines of instructions. */
#ifndef HLM_EXPRESSION_PROGRAM_H
#define HLM_EXPRESSION_PROGRAM_H

#include "base/arena.h"
#include "base/error.h"
#include "expression/operations.h"
#include "math/factor_table.h"

/* Factors are evaluated in packs. A pack's results are the residuals and then the Jacobian by rows,
 * each as so many numbers side by side. */
enum { HLM_PACK = 32 };

typedef struct {
    hlm_computation computation;
    int32_t target; /* a register, which may also be an operand */
} hlm_instruction;

typedef struct {
    int32_t length, register_count, result_count;
    hlm_instruction *code;
} hlm_routine;

typedef struct hlm_program {
    int32_t arity, residual_size, measurement_size;
    hlm_space *spaces;
    hlm_routine routines[2]; /* without the Jacobian, and with it */
    hlm_arena arena;
} hlm_program;

hlm_status hlm_program_compile(const char *text, hlm_program **program, hlm_error *error);
void hlm_program_destroy(hlm_program *program);

/* A run of factors, in the memory of the device that evaluates. */
typedef struct {
    const int32_t *value_at; /* per factor and variable: where its numbers begin in the state */
    const double *state, *measurements;
    double *results; /* pack after pack */
    int32_t count, measurement_stride;
} hlm_factor_run;

/* Where a factor's first result is. The others follow HLM_PACK apart. */
HLM_INLINE int64_t hlm_first_result(int64_t factor, int32_t result_count) {
    return factor / HLM_PACK * HLM_PACK * result_count + factor % HLM_PACK;
}

#endif
