#include "expression/graph.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

enum { FIRST_SLOTS = 1024, MOST_MULTIPLIED_POWER = 64 };

typedef struct {
    uint64_t words[sizeof(hlm_computation) / sizeof(uint64_t)];
} bits;

static bits bits_of(const hlm_computation *node) {
    bits result;
    memcpy(&result, node, sizeof result);
    return result;
}

static hlm_term *find_slot(const hlm_graph *graph, const hlm_computation *node) {
    const bits wanted = bits_of(node);
    uint64_t hash = 0;
    for (int32_t i = 0; i < HLM_COUNT_OF(wanted.words); i++)
        hash = (hash ^ hash >> 32 ^ wanted.words[i]) * 0x9e3779b97f4a7c15;
    for (uint64_t at = hash >> 40;; at++) {
        hlm_term *slot = &graph->slots[at & (uint64_t)(graph->slot_count - 1)];
        if (*slot == HLM_NONE) return slot;
        const bits found = bits_of(&graph->nodes[*slot]);
        if (memcmp(&found, &wanted, sizeof found) == 0) return slot;
    }
}

static bool make_room(hlm_graph *graph) {
    if (graph->count == HLM_MAX_NODES ||
        !hlm_reserve(&graph->nodes, &graph->capacity, graph->count + 1, sizeof *graph->nodes))
        return false;
    if (2 * graph->count < graph->slot_count) return true;
    free(graph->slots);
    graph->slot_count = HLM_MAX(2 * graph->slot_count, FIRST_SLOTS);
    graph->slots = malloc((size_t)graph->slot_count * sizeof *graph->slots);
    if (!graph->slots) return false;
    memset(graph->slots, 0xff, (size_t)graph->slot_count * sizeof *graph->slots);
    for (hlm_term term = 0; term < graph->count; term++)
        *find_slot(graph, &graph->nodes[term]) = term;
    return true;
}

hlm_term hlm_graph_add(hlm_graph *graph, hlm_computation node) {
    graph->failed = graph->failed || !make_room(graph);
    if (graph->failed) return HLM_ZERO;
    hlm_term *slot = find_slot(graph, &node);
    if (*slot != HLM_NONE) return *slot;
    graph->nodes[graph->count] = node;
    return *slot = graph->count++;
}

hlm_term hlm_constant(hlm_graph *graph, double value) {
    return hlm_graph_add(graph, (hlm_computation){HLM_OP_CONSTANT, .constant = value + 0.0});
}

hlm_graph hlm_graph_create(void) {
    hlm_graph graph = {0};
    hlm_constant(&graph, 0);
    hlm_constant(&graph, 1);
    return graph;
}

void hlm_graph_release(hlm_graph *graph) {
    free(graph->nodes);
    free(graph->slots);
}

static double fold(hlm_operation operation, double a, double b, double c) {
#define FOLD(operation, name, count, value)                                                        \
    case HLM_OP_##operation: return value;
    switch (operation) {
        HLM_OPERATIONS(FOLD)
    default: return 0;
    }
}

static hlm_term plain(hlm_graph *graph, hlm_operation operation, hlm_term a, hlm_term b) {
    const bool swaps = (operation == HLM_OP_ADD || operation == HLM_OP_MULTIPLY) && b < a;
    return hlm_graph_add(graph,
                         (hlm_computation){operation, .operands = {swaps ? b : a, swaps ? a : b}});
}

/* Takes a minus sign off `term`, if it has one. */
static bool strip_sign(hlm_graph *graph, hlm_term *term) {
    if (graph->failed) return false;
    const hlm_computation node = graph->nodes[*term];
    const bool is_negated = node.operation == HLM_OP_NEGATE;
    if (!is_negated && !(node.operation == HLM_OP_CONSTANT && node.constant < 0)) return false;
    *term = is_negated ? node.operands[0] : hlm_constant(graph, -node.constant);
    return true;
}

static hlm_term with_sign(hlm_graph *graph, bool negative, hlm_term term) {
    return !negative || strip_sign(graph, &term) ? term : plain(graph, HLM_OP_NEGATE, term, 0);
}

/* Signs move outwards, where sums take them up and equal terms meet. */
static hlm_term add(hlm_graph *graph, hlm_term a, hlm_term b, bool subtracts) {
    if (b == HLM_ZERO) return a;
    if (a == HLM_ZERO) return with_sign(graph, subtracts, b);
    const bool minus_a = strip_sign(graph, &a), minus_b = strip_sign(graph, &b) != subtracts;
    if (minus_a == minus_b) return with_sign(graph, minus_a, plain(graph, HLM_OP_ADD, a, b));
    return plain(graph, HLM_OP_SUBTRACT, minus_a ? b : a, minus_a ? a : b);
}

static hlm_term multiply(hlm_graph *graph, hlm_operation operation, hlm_term a, hlm_term b) {
    const bool multiplies = operation == HLM_OP_MULTIPLY;
    if (multiplies && (a == HLM_ZERO || b == HLM_ZERO)) return HLM_ZERO;
    const bool minus_a = strip_sign(graph, &a), minus_b = strip_sign(graph, &b);
    const hlm_term product = b == HLM_ONE                 ? a
                             : a == HLM_ONE && multiplies ? b
                                                          : plain(graph, operation, a, b);
    return with_sign(graph, minus_a != minus_b, product);
}

static hlm_term power(hlm_graph *graph, hlm_term base, hlm_term exponent) {
    const double n = graph->nodes[exponent].constant;
    if (hlm_is_constant(graph, exponent) && n == 0.5) return plain(graph, HLM_OP_SQRT, base, 0);
    if (!hlm_is_constant(graph, exponent) || n != floor(n) || fabs(n) > MOST_MULTIPLIED_POWER)
        return plain(graph, HLM_OP_POW, base, exponent);
    hlm_term product = HLM_ONE;
    for (int32_t left = (int32_t)fabs(n); left > 0; left /= 2) {
        if (left % 2) product = multiply(graph, HLM_OP_MULTIPLY, product, base);
        base = multiply(graph, HLM_OP_MULTIPLY, base, base);
    }
    return n < 0 ? multiply(graph, HLM_OP_DIVIDE, HLM_ONE, product) : product;
}

hlm_term hlm_apply(hlm_graph *graph, hlm_operation operation, hlm_term a, hlm_term b, hlm_term c) {
    if (graph->failed) return HLM_ZERO;
    const int32_t count = hlm_operand_count(operation);
    if (count < 3) c = HLM_ZERO;
    if (count < 2) b = HLM_ZERO;
    const double x = graph->nodes[a].constant;
    if (hlm_is_constant(graph, a) && hlm_is_constant(graph, b) && hlm_is_constant(graph, c))
        return hlm_constant(graph,
                            fold(operation, x, graph->nodes[b].constant, graph->nodes[c].constant));
    switch (operation) {
    case HLM_OP_ADD:
    case HLM_OP_SUBTRACT: return add(graph, a, b, operation == HLM_OP_SUBTRACT);
    case HLM_OP_MULTIPLY:
    case HLM_OP_DIVIDE: return multiply(graph, operation, a, b);
    case HLM_OP_NEGATE: return with_sign(graph, true, a);
    case HLM_OP_POW: return power(graph, a, b);
    case HLM_OP_SELECT:
        if (hlm_is_constant(graph, a) || b == c) return x != 0 ? b : c;
        break;
    default: break;
    }
    return hlm_graph_add(graph, (hlm_computation){operation, .operands = {a, b, c}});
}

void hlm_count_uses(const hlm_graph *graph, const hlm_term *terms, int32_t count, int32_t *uses) {
    for (int32_t i = 0; i < count; i++) uses[terms[i]]++;
    for (hlm_term term = graph->count - 1; term >= 0; term--) {
        const hlm_computation *node = &graph->nodes[term];
        for (int32_t i = 0; uses[term] > 0 && i < hlm_operand_count(node->operation); i++)
            uses[node->operands[i]]++;
    }
}
