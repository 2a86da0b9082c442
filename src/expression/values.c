#include "expression/values.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_EFFORT = 1 << 25, EFFORT_OF_A_VALUE = 16 };

const char *const HLM_GROUP_NAMES[] = {[HLM_VECTOR] = "",   [HLM_SE2] = "se2", [HLM_SE3] = "se3",
                                       [HLM_SIM3] = "sim3", [HLM_SO2] = "so2", [HLM_SO3] = "so3"};

hlm_shape_name hlm_name_shape(hlm_shape shape) {
    hlm_shape_name name = {"a number"};
    if (shape.manifold != HLM_VECTOR)
        (void)snprintf(name.text, sizeof name.text, "an %s", HLM_GROUP_NAMES[shape.manifold]);
    else if (shape.columns > 1)
        (void)snprintf(name.text, sizeof name.text, "a %dx%d matrix", shape.rows, shape.columns);
    else if (shape.rows > 1)
        (void)snprintf(name.text, sizeof name.text, "a vector of %d", shape.rows);
    return name;
}

static hlm_value nothing(hlm_algebra *algebra) {
    static const hlm_term zero = HLM_ZERO;
    algebra->failed = true;
    return (hlm_value){{HLM_VECTOR, 1, 1}, (hlm_term *)&zero};
}

hlm_value hlm_refuse(hlm_algebra *algebra, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!algebra->failed)
        (void)vsnprintf(algebra->fault.text, sizeof algebra->fault.text, format, arguments);
    va_end(arguments);
    return nothing(algebra);
}

bool hlm_spend(hlm_algebra *algebra, int64_t effort) {
    algebra->failed |= algebra->graph->failed || algebra->arena->failed;
    if (!algebra->failed && (algebra->effort += effort) > MOST_EFFORT)
        hlm_refuse(algebra, "the formula is too large; split it among several factors");
    return !algebra->failed;
}

hlm_value hlm_new_value(hlm_algebra *algebra, hlm_shape shape) {
    const int64_t size = (int64_t)shape.rows * shape.columns;
    hlm_term *terms = hlm_spend(algebra, EFFORT_OF_A_VALUE + size)
                          ? HLM_NEW_ZEROED(algebra->arena, hlm_term, size)
                          : NULL;
    return terms ? (hlm_value){shape, terms} : nothing(algebra);
}

static hlm_value new_matrix(hlm_algebra *algebra, int32_t rows, int32_t columns) {
    return hlm_new_value(algebra, (hlm_shape){HLM_VECTOR, rows, columns});
}

hlm_value hlm_number(hlm_algebra *algebra, double number) {
    const hlm_value result = new_matrix(algebra, 1, 1);
    if (!algebra->failed) result.terms[0] = hlm_constant(algebra->graph, number);
    return result;
}

static void expect_plain(hlm_algebra *algebra, hlm_value a) {
    if (a.shape.manifold != HLM_VECTOR)
        hlm_refuse(algebra, "%s has no such arithmetic; take its position, its log or its numbers",
                   hlm_name_shape(a.shape).text);
}

hlm_value hlm_map(hlm_algebra *algebra, hlm_operation operation, const hlm_value *operands) {
    const int32_t count = hlm_operand_count(operation);
    hlm_shape shape = operands[0].shape;
    for (int32_t i = 0; i < count; i++) {
        expect_plain(algebra, operands[i]);
        if (hlm_size_of(shape) == 1) shape = operands[i].shape;
        if (hlm_size_of(operands[i].shape) > 1 && !hlm_same_shape(shape, operands[i].shape))
            return hlm_refuse(algebra,
                              "%s and %s do not go together entry by entry; give equal shapes, or "
                              "use @ for a matrix product",
                              hlm_name_shape(shape).text, hlm_name_shape(operands[i].shape).text);
    }
    const hlm_value result = hlm_new_value(algebra, shape);
    for (int32_t at = 0; at < hlm_size_of(shape) && !algebra->failed; at++) {
        hlm_term terms[3] = {0};
        for (int32_t i = 0; i < count; i++)
            terms[i] = operands[i].terms[at % hlm_size_of(operands[i].shape)];
        result.terms[at] = hlm_apply(algebra->graph, operation, terms[0], terms[1], terms[2]);
    }
    return result;
}

hlm_value hlm_matrix_product(hlm_algebra *algebra, hlm_value a, hlm_value b) {
    expect_plain(algebra, a);
    expect_plain(algebra, b);
    if (a.shape.columns != b.shape.rows)
        return hlm_refuse(algebra, "%s cannot multiply %s; transpose one, or use dot for vectors",
                          hlm_name_shape(a.shape).text, hlm_name_shape(b.shape).text);
    const int32_t depth = a.shape.columns, columns = b.shape.columns;
    const hlm_value result = new_matrix(algebra, a.shape.rows, columns);
    for (int32_t at = 0; at < hlm_size_of(result.shape) && hlm_spend(algebra, depth); at++)
        for (int32_t k = 0; k < depth; k++) {
            const hlm_term product =
                hlm_binary(algebra->graph, HLM_OP_MULTIPLY, a.terms[at / columns * depth + k],
                           b.terms[k * columns + at % columns]);
            result.terms[at] = hlm_binary(algebra->graph, HLM_OP_ADD, result.terms[at], product);
        }
    return result;
}

hlm_value hlm_transpose(hlm_algebra *algebra, hlm_value a) {
    expect_plain(algebra, a);
    const hlm_value result = new_matrix(algebra, a.shape.columns, a.shape.rows);
    for (int32_t at = 0; at < hlm_size_of(a.shape) && !algebra->failed; at++)
        result.terms[at % a.shape.columns * a.shape.rows + at / a.shape.columns] = a.terms[at];
    return result;
}

hlm_value hlm_sum_entries(hlm_algebra *algebra, hlm_value a) {
    expect_plain(algebra, a);
    const hlm_value result = new_matrix(algebra, 1, 1);
    for (int32_t at = 0; at < hlm_size_of(a.shape) && hlm_spend(algebra, 1); at++)
        result.terms[0] = hlm_binary(algebra->graph, HLM_OP_ADD, result.terms[0], a.terms[at]);
    return result;
}

hlm_value hlm_join(hlm_algebra *algebra, hlm_value a, hlm_value b) {
    const int32_t first = hlm_size_of(a.shape), second = hlm_size_of(b.shape);
    const hlm_value result = new_matrix(algebra, first + second, 1);
    if (algebra->failed) return result;
    if (first > 0) memcpy(result.terms, a.terms, first * sizeof(hlm_term));
    memcpy(result.terms + first, b.terms, second * sizeof(hlm_term));
    return result;
}

static bool fits(hlm_range range, int32_t size) {
    return range.first >= 0 && range.first < range.end && range.end <= size;
}

hlm_value hlm_slice(hlm_algebra *algebra, hlm_value a, hlm_range rows, hlm_range columns) {
    if (!fits(rows, a.shape.rows) || !fits(columns, a.shape.columns))
        return hlm_refuse(algebra, "the index is outside %s; count from 0, and leave the end out",
                          hlm_name_shape(a.shape).text);
    const int32_t height = rows.end - rows.first, width = columns.end - columns.first;
    const hlm_value result =
        rows.is_single ? new_matrix(algebra, width, 1) : new_matrix(algebra, height, width);
    for (int32_t at = 0; at < height * width && !algebra->failed; at++)
        result.terms[at] =
            a.terms[(rows.first + at / width) * a.shape.columns + columns.first + at % width];
    return result;
}
