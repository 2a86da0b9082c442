/* The multifrontal Cholesky factorization of the top, a clique at a time. */
#include <inttypes.h>

#include "incremental/top.h"
#include "incremental/tree.h"

/* Of the diagonal that an unknown's edges gave it: what rounding may leave of a zero pivot. */
static const double SINGULAR_BELOW = 1e-13;
static const double TOUCHY_BELOW = 1e-8;

hlm_status hlm_begin_front(hlm_incremental *s, hlm_node *const *nodes, int32_t count, int32_t kept,
                           hlm_assembly *front) {
    int64_t size = 1, kept_size = 1;
    for (int32_t i = 0; i < count; i++) {
        nodes[i]->index = (int32_t)size;
        size += nodes[i]->steps;
        if (i < kept) kept_size = size;
    }
    /* An odd number of cache lines keeps a column out of the same few sets. */
    const int64_t stride = (HLM_CEIL_DIV(size, HLM_FRONT_SLACK) | 1) * HLM_FRONT_SLACK;
    const size_t line = HLM_FRONT_SLACK * sizeof(double);
    char *memory = hlm_scratch_for(s, HLM_SCRATCH_FRONT, (size + 6) * stride, sizeof(double));
    if (!memory) return HLM_FAIL_MEMORY(&s->error);
    double *rows = (double *)(memory + -(uintptr_t)memory % line), *end = rows + size * stride;
    *front = (hlm_assembly){.dense = {.size = (int32_t)size,
                                      .kept = (int32_t)kept_size,
                                      .stride = (int32_t)stride,
                                      .rows = rows,
                                      .floors = end + stride,
                                      .held_at = end + 2 * stride,
                                      .pivots = end + 3 * stride},
                            .diagonal = end + 4 * stride};
    s->totals.kernels->clear(&front->dense);
    memset(front->diagonal, 0, (size_t)size * sizeof(double));
    return HLM_OK;
}

hlm_status hlm_add_form(hlm_incremental *s, const hlm_assembly *front, const hlm_form *form) {
    int32_t *targets = hlm_scratch_for(s, HLM_SCRATCH_INDICES, form->size, sizeof *targets);
    if (!targets) return HLM_FAIL_MEMORY(&s->error);
    targets[0] = 0;
    for (int32_t i = 0, row = 1; i < form->count; i++) {
        const hlm_node *node = form->nodes[i];
        for (int32_t c = 0; c < node->steps; c++, row++) {
            targets[row] = node->fixed ? HLM_NONE : node->index + c;
            if (!node->fixed) front->diagonal[node->index + c] += form->diagonal[row];
        }
    }
    s->totals.kernels->add(&front->dense, form->terms, form->size, targets);
    return HLM_OK;
}

void hlm_finish_front(hlm_incremental *s, const hlm_assembly *front, hlm_node *const *nodes,
                      int32_t count, double *packed) {
    const hlm_dense_front *dense = &front->dense;
    const double asked = s->options->linear.singular_below;
    const double share = asked < 0 ? SINGULAR_BELOW : asked;
    for (int32_t i = 0; i < count; i++) {
        const hlm_node *node = nodes[i];
        for (int32_t c = 0, row = node->index; c < node->steps; c++, row++) {
            dense->floors[row] = node->held ? HUGE_VAL : share * fabs(front->diagonal[row]);
            dense->rows[(int64_t)row * dense->stride + row] += s->damping * front->diagonal[row];
            dense->held_at[row] = hlm_step_of(s, node, c);
        }
    }
    s->totals.kernels->eliminate(dense, packed);
    const double size = dense->size - 1, kept = dense->kept - 1;
    s->totals.info.factor_flops += (size * size * size - kept * kept * kept) / 3;
    s->totals.info.eliminated_variables += count;
}

static hlm_clique shape_of(const hlm_top *top, const hlm_pivot *head) {
    hlm_clique shape = {.passed = {.count = head->reach_count, .size = head->reach_steps + 1},
                        .node_count = head->reach_count + 1,
                        .size = head->reach_steps + 1 + head->own_steps,
                        .tally = head->tally};
    for (int32_t p = head->next_member; p != HLM_NONE; p = top->pivots[p].next_member)
        shape.node_count++;
    for (int32_t e = head->first_element; e != HLM_NONE; e = top->elements[e].next)
        ++*(top->elements[e].edge ? &shape.edge_count : &shape.child_count);
    return shape;
}

/* Nodes go by rising pivot, so that a form's rows mostly keep their order in the next front. */
static void list_members(const hlm_top *top, int32_t p, hlm_clique *clique) {
    const hlm_pivot *head = &top->pivots[p];
    int32_t *reach = top->structure + head->reach_at;
    for (int32_t i = 1; i < head->reach_count; i++) {
        const int32_t moved = reach[i];
        int32_t at = i;
        for (; at > 0 && reach[at - 1] > moved; at--) reach[at] = reach[at - 1];
        reach[at] = moved;
    }
    hlm_node **node = clique->passed.nodes;
    for (int32_t i = 0; i < head->reach_count; i++) *node++ = top->pivots[reach[i]].node;
    for (; p != HLM_NONE; p = top->pivots[p].next_member) *node++ = top->pivots[p].node;
    hlm_edge **edge = clique->edges;
    hlm_clique **child = clique->children;
    for (int32_t e = head->first_element; e != HLM_NONE; e = top->elements[e].next) {
        if (top->elements[e].edge)
            *edge++ = top->elements[e].edge;
        else
            *child++ = top->elements[e].clique;
    }
    hlm_adopt(clique);
}

static bool is_touchy(const hlm_clique *clique, const hlm_assembly *front) {
    bool touchy = false;
    for (int32_t i = 0; i < clique->child_count; i++) touchy |= clique->children[i]->touchy;
    for (int32_t row = clique->passed.size; row < clique->size; row++)
        touchy |= front->dense.pivots[row] < TOUCHY_BELOW * front->diagonal[row];
    return touchy;
}

static hlm_status factor_clique(hlm_incremental *s, hlm_clique *clique) {
    const hlm_form *passed = &clique->passed;
    hlm_assembly front;
    HLM_TRY(hlm_begin_front(s, passed->nodes, clique->node_count, passed->count, &front));
    for (int32_t i = 0; i < clique->child_count; i++)
        HLM_TRY(hlm_add_form(s, &front, &clique->children[i]->passed));
    for (int32_t i = 0; i < clique->edge_count; i++)
        HLM_TRY(hlm_add_form(s, &front, &clique->edges[i]->form));
    hlm_finish_front(s, &front, passed->nodes + passed->count, clique->node_count - passed->count,
                     passed->terms);
    clique->touchy = is_touchy(clique, &front);
    memcpy(passed->diagonal, front.diagonal, (size_t)passed->size * sizeof(double));
    if (isfinite(passed->terms[0]) && hlm_all_finite(front.diagonal, clique->size)) return HLM_OK;
    return HLM_FAIL(&s->error, HLM_NUMERICAL_FAILURE,
                    "the factorization overflows at variable %" PRIu64
                    "; check the information of its factors",
                    passed->nodes[passed->count]->id);
}

hlm_status hlm_rebuild_top(hlm_incremental *s) {
    hlm_top top;
    for (bool outdated = true; outdated;) {
        HLM_TRY(hlm_plan_top(s, &top));
        HLM_TRY(hlm_review_holds(s, &top, &outdated));
    }
    HLM_TRY(hlm_retire_top(s));
    s->roots.count = 0;
    for (int32_t p = top.count - 1; p >= 0; p--) {
        const hlm_pivot *head = &top.pivots[p];
        if (head->head != p) continue;
        const hlm_clique shape = shape_of(&top, head);
        hlm_clique *clique = NULL;
        HLM_TRY(hlm_clique_create(s, &shape, &clique));
        list_members(&top, p, clique);
        HLM_TRY(factor_clique(s, clique));
        if (head->parent == HLM_NONE) {
            HLM_TRY(hlm_push(s, &s->roots, clique));
            continue;
        }
        hlm_pivot *above = &top.pivots[top.pivots[head->parent].head];
        top.elements[top.element_count] =
            (hlm_element){.clique = clique, .next = above->first_element};
        above->first_element = top.element_count++;
    }
    s->totals.info.iterations += top.count > 0;
    s->pass++;
    return HLM_OK;
}
