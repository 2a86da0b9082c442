/* The operations on single numbers that every expression comes down to. Folding constants, the
 * CPU's interpreter and the GPU's source all take their formulas from this table. */
#ifndef HLM_EXPRESSION_OPERATIONS_H
#define HLM_EXPRESSION_OPERATIONS_H

#include <math.h>

#include "base/common.h"

/* ROW(operation, its name as a function or "", its number of operands, its value) */
// clang-format off
#define HLM_OPERATIONS(ROW)                                   \
    ROW(ADD,           "",       2, a + b)                    \
    ROW(SUBTRACT,      "",       2, a - b)                    \
    ROW(MULTIPLY,      "",       2, a * b)                    \
    ROW(DIVIDE,        "",       2, a / b)                    \
    ROW(NEGATE,        "",       1, -a)                       \
    ROW(ADD_PRODUCT,   "",       3, c + a * b)                \
    ROW(LESS_PRODUCT,  "",       3, c - a * b)                \
    ROW(PRODUCT_LESS,  "",       3, a * b - c)                \
    ROW(IS_LESS,       "",       2, a < b ? 1.0 : 0.0)        \
    ROW(IS_AT_MOST,    "",       2, a <= b ? 1.0 : 0.0)       \
    ROW(IS_EQUAL,      "",       2, a == b ? 1.0 : 0.0)       \
    ROW(IS_UNEQUAL,    "",       2, a != b ? 1.0 : 0.0)       \
    ROW(SELECT,        "select", 3, a != 0 ? b : c)           \
    ROW(POW,           "pow",    2, pow(a, b))                \
    ROW(ATAN2,         "atan2",  2, atan2(a, b))              \
    ROW(SQRT,          "sqrt",   1, sqrt(a))                  \
    ROW(EXP,           "exp",    1, exp(a))                   \
    ROW(EXPM1,         "expm1",  1, expm1(a))                 \
    ROW(LOG,           "log",    1, log(a))                   \
    ROW(LOG1P,         "log1p",  1, log1p(a))                 \
    ROW(SIN,           "sin",    1, sin(a))                   \
    ROW(COS,           "cos",    1, cos(a))                   \
    ROW(TAN,           "tan",    1, tan(a))                   \
    ROW(ASIN,          "asin",   1, asin(a))                  \
    ROW(ACOS,          "acos",   1, acos(a))                  \
    ROW(ATAN,          "atan",   1, atan(a))                  \
    ROW(SINH,          "sinh",   1, sinh(a))                  \
    ROW(COSH,          "cosh",   1, cosh(a))                  \
    ROW(TANH,          "tanh",   1, tanh(a))                  \
    ROW(ERF,           "erf",    1, erf(a))                   \
    ROW(FLOOR,         "floor",  1, floor(a))
// clang-format on

#define HLM_OPERATION_ID(operation, ...) HLM_OP_##operation,
typedef enum {
    HLM_OPERATIONS(HLM_OPERATION_ID) HLM_COMPUTING_OPERATIONS,
    HLM_OP_CONSTANT = HLM_COMPUTING_OPERATIONS,
    HLM_OP_VALUE, /* number `place` of a variable */
    HLM_OP_DATUM, /* number `place` of the measurement */
    HLM_OP_STORE  /* makes its operand, times the constant, result number `place` */
} hlm_operation;
#undef HLM_OPERATION_ID

/* A node of a graph, whose operands are earlier nodes, or an instruction, whose are registers. */
typedef struct {
    int32_t operation;
    int32_t operands[3];
    int32_t variable, place;
    double constant;
} hlm_computation;

static inline int32_t hlm_operand_count(hlm_operation operation) {
#define HLM_OPERAND_COUNT(operation, name, count, value) count,
    static const int8_t COUNTS[] = {HLM_OPERATIONS(HLM_OPERAND_COUNT) 0, 0, 0, 1};
#undef HLM_OPERAND_COUNT
    return COUNTS[operation];
}

#endif
