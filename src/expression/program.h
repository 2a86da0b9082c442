/* A residual that was written as text, compiled into straight lines of instructions. */
#ifndef HLM_EXPRESSION_PROGRAM_H
#define HLM_EXPRESSION_PROGRAM_H

#include "base/arena.h"
#include "base/error.h"
#include "expression/operations.h"
#include "math/factor_table.h"
#include "math/packs.h"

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

#endif
