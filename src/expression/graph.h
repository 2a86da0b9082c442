/* Expressions on single numbers, as a graph in which each distinct one occurs once. */
#ifndef HLM_EXPRESSION_GRAPH_H
#define HLM_EXPRESSION_GRAPH_H

#include "expression/operations.h"

typedef int32_t hlm_term; /* an index into the nodes */
enum { HLM_ZERO, HLM_ONE, HLM_MAX_NODES = 1 << 20 };

/* Failure is sticky, and from then on every call returns HLM_ZERO. */
typedef struct {
    hlm_computation *nodes;
    int64_t capacity;
    int32_t count;
    hlm_term *slots; /* a hash table */
    int32_t slot_count;
    bool failed; /* for lack of memory, unless there are HLM_MAX_NODES */
} hlm_graph;

hlm_graph hlm_graph_create(void);
void hlm_graph_release(hlm_graph *graph);

/* Takes a node as it is. */
hlm_term hlm_graph_add(hlm_graph *graph, hlm_computation node);
hlm_term hlm_constant(hlm_graph *graph, double value);

/* Folds constants, zeros, ones and signs. Operands that the operation lacks are ignored. */
hlm_term hlm_apply(hlm_graph *graph, hlm_operation operation, hlm_term a, hlm_term b, hlm_term c);

static inline hlm_term hlm_unary(hlm_graph *graph, hlm_operation operation, hlm_term a) {
    return hlm_apply(graph, operation, a, 0, 0);
}

static inline hlm_term hlm_binary(hlm_graph *graph, hlm_operation operation, hlm_term a,
                                  hlm_term b) {
    return hlm_apply(graph, operation, a, b, 0);
}

static inline bool hlm_is_constant(const hlm_graph *graph, hlm_term term) {
    return !graph->failed && graph->nodes[term].operation == HLM_OP_CONSTANT;
}

/* Adds to `uses`, per node, how often these terms and the nodes that they need have it. */
void hlm_count_uses(const hlm_graph *graph, const hlm_term *terms, int32_t count, int32_t *uses);

#endif
