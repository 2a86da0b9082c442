/* Forward mode, one direction at a time. Zeros fold away, so it costs little more than reverse mode
 * for residuals of this size. And the arm that a selection leaves out may be NaN, which reverse
 * mode would multiply by zero. */
#include "expression/derivatives.h"

#include <stdlib.h>

#define PLUS(a, b) hlm_binary(graph, HLM_OP_ADD, a, b)
#define MINUS(a, b) hlm_binary(graph, HLM_OP_SUBTRACT, a, b)
#define TIMES(a, b) hlm_binary(graph, HLM_OP_MULTIPLY, a, b)
#define OVER(a, b) hlm_binary(graph, HLM_OP_DIVIDE, a, b)
#define CALL(operation, a) hlm_unary(graph, HLM_OP_##operation, a)

/* The derivative of y, a function of x alone. */
static hlm_term slope_of(hlm_graph *graph, hlm_operation operation, hlm_term x, hlm_term y) {
    switch (operation) {
    case HLM_OP_NEGATE: return hlm_constant(graph, -1);
    case HLM_OP_SQRT: return OVER(hlm_constant(graph, 0.5), y);
    case HLM_OP_EXP:
    case HLM_OP_EXPM1: return CALL(EXP, x);
    case HLM_OP_LOG: return OVER(HLM_ONE, x);
    case HLM_OP_LOG1P: return OVER(HLM_ONE, PLUS(HLM_ONE, x));
    case HLM_OP_SIN: return CALL(COS, x);
    case HLM_OP_COS: return CALL(NEGATE, CALL(SIN, x));
    case HLM_OP_TAN: return PLUS(HLM_ONE, TIMES(y, y));
    case HLM_OP_ASIN:
    case HLM_OP_ACOS:
        return OVER(hlm_constant(graph, operation == HLM_OP_ASIN ? 1 : -1),
                    CALL(SQRT, TIMES(MINUS(HLM_ONE, x), PLUS(HLM_ONE, x))));
    case HLM_OP_ATAN: return OVER(HLM_ONE, PLUS(HLM_ONE, TIMES(x, x)));
    case HLM_OP_SINH: return CALL(COSH, x);
    case HLM_OP_COSH: return CALL(SINH, x);
    case HLM_OP_TANH: return MINUS(HLM_ONE, TIMES(y, y));
    case HLM_OP_ERF:
        return TIMES(hlm_constant(graph, M_2_SQRTPI), CALL(EXP, CALL(NEGATE, TIMES(x, x))));
    default: return HLM_ZERO;
    }
}

/* For a slope that is infinite at the edge of its function's domain. An operand that is clamped
 * there does not change, and so neither does the function. */
static hlm_term times_steep(hlm_graph *graph, hlm_term slope, hlm_term change) {
    return hlm_apply(graph, HLM_OP_SELECT, change, TIMES(slope, change), HLM_ZERO);
}

static hlm_term change_of_power(hlm_graph *graph, hlm_term a, hlm_term b, hlm_term y, hlm_term da,
                                hlm_term db) {
    const hlm_term by_a = TIMES(b, hlm_binary(graph, HLM_OP_POW, a, MINUS(b, HLM_ONE)));
    const hlm_term by_b = hlm_apply(graph, HLM_OP_SELECT, a, TIMES(y, CALL(LOG, a)), HLM_ZERO);
    return PLUS(times_steep(graph, by_a, da), TIMES(by_b, db));
}

static hlm_term change_of(hlm_graph *graph, hlm_term y, const hlm_term *changes) {
    const hlm_computation node = graph->nodes[y];
    const hlm_term a = node.operands[0], b = node.operands[1];
    const hlm_term da = changes[a], db = changes[b], dc = changes[node.operands[2]];
    if (da == HLM_ZERO && db == HLM_ZERO && dc == HLM_ZERO) return HLM_ZERO;
    switch (node.operation) {
    case HLM_OP_ADD: return PLUS(da, db);
    case HLM_OP_SUBTRACT: return MINUS(da, db);
    case HLM_OP_MULTIPLY: return PLUS(TIMES(da, b), TIMES(a, db));
    case HLM_OP_DIVIDE: return TIMES(MINUS(da, TIMES(y, db)), OVER(HLM_ONE, b));
    case HLM_OP_SELECT: return hlm_apply(graph, HLM_OP_SELECT, a, db, dc);
    case HLM_OP_POW: return change_of_power(graph, a, b, y, da, db);
    case HLM_OP_ATAN2:
        return TIMES(MINUS(TIMES(b, da), TIMES(a, db)),
                     OVER(HLM_ONE, PLUS(TIMES(a, a), TIMES(b, b))));
    case HLM_OP_SQRT:
    case HLM_OP_ASIN:
    case HLM_OP_ACOS: return times_steep(graph, slope_of(graph, node.operation, a, y), da);
    default: return TIMES(slope_of(graph, node.operation, a, y), da);
    }
}

/* How a variable's number changes with one component of its step, as in hlm_retract. */
static hlm_term change_of_value(hlm_graph *graph, hlm_computation value, hlm_manifold manifold,
                                int32_t step) {
    const int32_t at = hlm_quaternion_at(manifold), part = value.place - at, axis = step - at;
    if (at == HLM_NONE || part < 0) return value.place == step ? HLM_ONE : HLM_ZERO;
    if (part == 4) return axis == 3 ? hlm_graph_add(graph, value) : HLM_ZERO;
    if (axis < 0 || axis == 3) return HLM_ZERO;
    /* The product of half the axis with the quaternion. */
    value.place = at + (part == 3 ? axis : part == axis ? 3 : 3 - part - axis);
    const bool is_negative = part == 3 || part == (axis + 1) % 3;
    return TIMES(hlm_constant(graph, is_negative ? -0.5 : 0.5), hlm_graph_add(graph, value));
}

bool hlm_differentiate(hlm_formula *formula, hlm_term *jacobian) {
    hlm_graph *graph = &formula->graph;
    const int32_t count = graph->count, steps = hlm_steps_before(formula->spaces, formula->arity);
    int32_t *uses = calloc(2 * (size_t)count, sizeof *uses);
    if (!uses) return false;
    hlm_term *changes = uses + count;
    hlm_count_uses(graph, formula->residuals, formula->residual_size, uses);
    for (int32_t v = 0; v < formula->arity; v++)
        for (int32_t step = 0; step < hlm_space_steps(formula->spaces[v]); step++, jacobian++) {
            for (hlm_term term = 0; term < count && !graph->failed; term++) {
                const hlm_computation node = graph->nodes[term];
                if (uses[term] == 0) continue;
                changes[term] =
                    node.operation == HLM_OP_VALUE && node.variable == v
                        ? change_of_value(graph, node, formula->spaces[v].manifold, step)
                        : change_of(graph, term, changes);
            }
            for (int64_t r = 0; r < formula->residual_size; r++)
                jacobian[r * steps] = changes[formula->residuals[r]];
        }
    free(uses);
    return true;
}
