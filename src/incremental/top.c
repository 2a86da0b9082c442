/* A symbolic elimination of the top, in which each closed subtree is a single element. */
#include "incremental/top.h"

#include "incremental/graph.h"

/* A child joins its parent's clique if the zeros that this brings are fewer than a share of the
 * form that it would pass up, plus a few for a clique's overhead. */
enum { ENTRIES_PER_ZERO = 4, FREE_ZEROS = 30 };

static void add_node(hlm_top *top, hlm_node *node) {
    if (!node->gone && !node->fixed) top->pivots[node->index = top->count++].node = node;
}

static void add_edge(hlm_top *top, hlm_edge *edge) {
    if (!edge->gone)
        top->elements[top->element_count++] = (hlm_element){.form = &edge->form, .edge = edge};
}

static hlm_status collect(hlm_incremental *s, hlm_top *top) {
    int64_t nodes = s->loose_nodes.count, elements = s->loose_edges.count;
    for (int64_t c = 0; c < s->opened.count; c++) {
        const hlm_clique *clique = s->opened.items[c];
        nodes += clique->node_count - clique->passed.count;
        elements += (int64_t)clique->edge_count + clique->child_count;
    }
    *top = (hlm_top){.pivots = hlm_scratch_for(s, HLM_SCRATCH_PIVOTS, nodes, sizeof(hlm_pivot)),
                     .elements = hlm_scratch_for(s, HLM_SCRATCH_ELEMENTS, elements + nodes,
                                                 sizeof(hlm_element))};
    if (!top->pivots || !top->elements || elements + nodes > INT32_MAX)
        return HLM_FAIL_MEMORY(&s->error);
    for (int64_t c = 0; c < s->opened.count; c++) {
        const hlm_clique *clique = s->opened.items[c];
        for (int32_t i = clique->node_count - 1; i >= clique->passed.count; i--)
            add_node(top, clique->passed.nodes[i]);
        for (int32_t i = 0; i < clique->edge_count; i++) add_edge(top, clique->edges[i]);
        for (int32_t i = 0; i < clique->child_count; i++) {
            hlm_clique *child = clique->children[i];
            if (child->opened_in == s->pass) continue;
            top->elements[top->element_count++] =
                (hlm_element){.form = &child->passed, .clique = child};
        }
    }
    for (int64_t i = 0; i < s->loose_nodes.count; i++) add_node(top, s->loose_nodes.items[i]);
    for (int64_t i = 0; i < s->loose_edges.count; i++) add_edge(top, s->loose_edges.items[i]);
    return HLM_OK;
}

static void assign_elements(hlm_top *top) {
    for (int32_t p = 0; p < top->count; p++) {
        hlm_node *node = top->pivots[p].node;
        node->index = p;
        top->pivots[p] = (hlm_pivot){.node = node,
                                     .parent = HLM_NONE,
                                     .first_child = HLM_NONE,
                                     .first_element = HLM_NONE,
                                     .head = p,
                                     .next_member = HLM_NONE,
                                     .own_steps = node->steps,
                                     .seen_by = HLM_NONE,
                                     .tally = {.first_pose = hlm_is_pose(node) ? node : NULL,
                                               .last_held = node->held ? node : NULL}};
    }
    for (int32_t e = 0; e < top->element_count; e++) {
        hlm_element *element = &top->elements[e];
        element->pivot = HLM_NONE;
        for (int32_t i = 0; i < element->form->count; i++) {
            const hlm_node *node = element->form->nodes[i];
            if (!node->fixed) element->pivot = HLM_MAX(element->pivot, node->index);
        }
        if (element->pivot == HLM_NONE) continue;
        hlm_pivot *pivot = &top->pivots[element->pivot];
        element->next = pivot->first_element;
        pivot->first_element = e;
        hlm_add_tally(&pivot->tally, element->clique
                                         ? element->clique->tally
                                         : (hlm_tally){.factors = element->edge->factors,
                                                       .anchored = hlm_anchors(element->edge)});
    }
}

static inline void reach(const hlm_top *top, int32_t p, int32_t other) {
    hlm_pivot *pivot = &top->pivots[p], *reached = &top->pivots[other];
    if (reached->seen_by == p) return;
    reached->seen_by = p;
    top->structure[pivot->reach_at + pivot->reach_count++] = other;
    pivot->reach_steps += reached->node->steps;
    pivot->parent = HLM_MAX(pivot->parent, other);
}

static void find_reach(const hlm_top *top, int32_t p) {
    hlm_pivot *pivot = &top->pivots[p];
    pivot->seen_by = p;
    for (int32_t c = pivot->first_child; c != HLM_NONE; c = top->pivots[c].next_child) {
        const hlm_pivot *child = &top->pivots[c];
        for (int32_t i = 0; i < child->reach_count; i++)
            reach(top, p, top->structure[child->reach_at + i]);
        hlm_add_tally(&pivot->tally, child->tally);
    }
    for (int32_t e = pivot->first_element; e != HLM_NONE; e = top->elements[e].next) {
        const hlm_form *form = top->elements[e].form;
        for (int32_t i = 0; i < form->count; i++)
            if (!form->nodes[i]->fixed) reach(top, p, form->nodes[i]->index);
    }
}

static void absorb_children(const hlm_top *top, int32_t p) {
    hlm_pivot *pivot = &top->pivots[p];
    for (int32_t c = pivot->first_child; c != HLM_NONE; c = top->pivots[c].next_child) {
        hlm_pivot *child = &top->pivots[c];
        const int64_t passed = child->reach_steps;
        const int64_t zeros = child->own_steps * (pivot->own_steps + pivot->reach_steps - passed);
        if (zeros > HLM_TRIANGLE(passed) / ENTRIES_PER_ZERO + FREE_ZEROS) continue;
        child->head = p;
        pivot->own_steps += child->own_steps;
    }
}

/* Gives each clique's head the lists of all its members and elements. */
static void gather_cliques(hlm_top *top) {
    hlm_pivot *pivots = top->pivots;
    for (int32_t p = 0; p < top->count; p++) {
        pivots[p].head = pivots[pivots[p].head].head;
        pivots[p].root = pivots[p].parent == HLM_NONE ? p : pivots[pivots[p].parent].root;
        pivots[p].first_element = HLM_NONE;
    }
    for (int32_t p = top->count - 1; p >= 0; p--) {
        if (pivots[p].head == p) continue;
        pivots[p].next_member = pivots[pivots[p].head].next_member;
        pivots[pivots[p].head].next_member = p;
    }
    for (int32_t e = 0; e < top->element_count; e++) {
        hlm_element *element = &top->elements[e];
        if (element->pivot == HLM_NONE) continue;
        hlm_pivot *head = &pivots[pivots[element->pivot].head];
        element->next = head->first_element;
        head->first_element = e;
    }
}

hlm_status hlm_plan_top(hlm_incremental *s, hlm_top *top) {
    HLM_TRY(collect(s, top));
    HLM_TRY(hlm_order_top(s, top));
    assign_elements(top);
    int64_t used = 0;
    for (int32_t p = top->count - 1; p >= 0; p--) {
        top->structure = hlm_scratch_for(s, HLM_SCRATCH_STRUCTURE, used + p, sizeof(int32_t));
        if (!top->structure) return HLM_FAIL_MEMORY(&s->error);
        hlm_pivot *pivot = &top->pivots[p];
        pivot->reach_at = used;
        find_reach(top, p);
        used += pivot->reach_count;
        absorb_children(top, p);
        if (pivot->parent == HLM_NONE) continue;
        pivot->next_child = top->pivots[pivot->parent].first_child;
        top->pivots[pivot->parent].first_child = p;
    }
    gather_cliques(top);
    return HLM_OK;
}
