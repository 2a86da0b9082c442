/* Each leaving node is eliminated from a front of its own edges, which are linearized at the
 * estimate first. The gauge's hold is left out, and so passes on to a pose that stays. */
#include <stdlib.h>

#include "incremental/graph.h"
#include "incremental/linearize.h"
#include "incremental/prior.h"
#include "incremental/tree.h"

static bool is_listed(const hlm_list *list, const hlm_node *node) {
    return node->index >= 0 && node->index < list->count && list->items[node->index] == node;
}

static hlm_status list_neighbours(hlm_incremental *s, const hlm_node *node, hlm_list *list) {
    list->count = 0;
    for (const hlm_link *link = node->edges.next; link->edge; link = link->next)
        for (int32_t i = 0; i < link->edge->form.count; i++) {
            hlm_node *other = link->edge->form.nodes[i];
            if (other == node || other->fixed || is_listed(list, other)) continue;
            other->index = (int32_t)list->count;
            HLM_TRY(hlm_push(s, list, other));
        }
    return HLM_OK;
}

/* The node's edges, and the priors within its neighbours, which would otherwise pile up. */
static hlm_status list_folded(hlm_incremental *s, const hlm_node *node, const hlm_list *neighbours,
                              hlm_list *edges) {
    edges->count = 0;
    for (const hlm_link *link = node->edges.next; link->edge; link = link->next)
        HLM_TRY(hlm_push(s, edges, link->edge));
    for (int64_t n = 0; n < neighbours->count; n++) {
        const hlm_node *neighbour = neighbours->items[n];
        for (const hlm_link *link = neighbour->edges.next; link->edge; link = link->next) {
            const hlm_form *form = &link->edge->form;
            bool within = hlm_is_prior(link->edge) && form->nodes[0] == neighbour;
            for (int32_t i = 1; within && i < form->count; i++)
                within = is_listed(neighbours, form->nodes[i]);
            if (within) HLM_TRY(hlm_push(s, edges, link->edge));
        }
    }
    return HLM_OK;
}

static hlm_status create_prior(hlm_incremental *s, const hlm_list *nodes, hlm_edge **prior) {
    *prior = hlm_registry_reserve(&s->edges, 1) && hlm_list_reserve(&s->new_edges, 1)
                 ? hlm_prior_create(s, (hlm_node **)nodes->items, (int32_t)nodes->count)
                 : NULL;
    if (!*prior) return HLM_FAIL_MEMORY(&s->error);
    (*prior)->number = HLM_FIRST_PRIOR + s->next_prior++;
    (*prior)->factors = 0;
    hlm_registry_add(&s->edges, *prior);
    hlm_list_append(&s->new_edges, *prior);
    double *then = (*prior)->measurement;
    for (int64_t i = 0; i < nodes->count; i++) {
        const hlm_node *node = nodes->items[i];
        memcpy(then, node->origin, (size_t)node->space.value_size * sizeof *then);
        then += node->space.value_size;
    }
    HLM_TRY(hlm_push(s, &s->loose_edges, *prior));
    return hlm_attach(s, *prior);
}

static hlm_status fold_edge(hlm_incremental *s, const hlm_assembly *front, hlm_edge *edge,
                            hlm_edge *prior) {
    HLM_TRY(hlm_add_form(s, front, &edge->form));
    prior->anchors |= hlm_anchors(edge);
    prior->factors += edge->factors;
    HLM_TRY(hlm_detach(s, edge));
    if (hlm_is_prior(edge) && edge->added_in == s->update) {
        free(edge->form.terms);
        edge->form.terms = NULL;
    }
    return HLM_OK;
}

static hlm_status fold_node(hlm_incremental *s, hlm_node *node, hlm_list *nodes, hlm_list *edges) {
    HLM_TRY(hlm_save_node(s, node));
    s->totals.info.held_poses -= node->held;
    s->totals.info.variables--;
    s->totals.info.bytes -= hlm_node_bytes(node);
    node->held = false, node->gone = true;
    HLM_TRY(list_neighbours(s, node, nodes));
    HLM_TRY(list_folded(s, node, nodes, edges));
    hlm_edge *prior = NULL;
    HLM_TRY(create_prior(s, nodes, &prior));

    const int32_t eliminated = !node->fixed;
    if (eliminated) HLM_TRY(hlm_push(s, nodes, node));
    hlm_assembly front;
    HLM_TRY(hlm_begin_front(s, (hlm_node **)nodes->items, (int32_t)nodes->count, prior->form.count,
                            &front));
    for (int64_t i = 0; i < edges->count; i++)
        HLM_TRY(fold_edge(s, &front, edges->items[i], prior));
    const int64_t size = front.dense.size;
    double *packed = hlm_scratch_for(s, HLM_SCRATCH_EVALUATION,
                                     HLM_TRIANGLE(size) + HLM_FRONT_SLACK, sizeof *packed);
    if (!packed) return HLM_FAIL_MEMORY(&s->error);
    hlm_finish_front(s, &front, &node, eliminated, packed);
    const size_t bytes = (size_t)HLM_TRIANGLE((int64_t)prior->form.size) * sizeof *packed;
    memcpy(prior->form.terms, packed, bytes);
    memcpy(prior->information, packed, bytes);
    memcpy(prior->form.diagonal, front.diagonal, (size_t)prior->form.size * sizeof *packed);
    if (prior->form.count > 0) return HLM_OK;
    s->totals.lost_chi2 += packed[0];
    return hlm_detach(s, prior);
}

hlm_status hlm_marginalise(hlm_incremental *s) {
    hlm_list *nodes = &s->stack, *edges = &s->roots;
    for (int64_t i = 0; i < s->leaving_nodes.count; i++) {
        hlm_node *node = s->leaving_nodes.items[i];
        HLM_TRY(hlm_move_origin(s, node));
        HLM_TRY(list_neighbours(s, node, nodes));
        for (int64_t n = 0; n < nodes->count; n++) HLM_TRY(hlm_move_origin(s, nodes->items[n]));
    }
    HLM_TRY(hlm_relinearize(s));
    for (int64_t i = 0; i < s->leaving_nodes.count; i++)
        HLM_TRY(fold_node(s, s->leaving_nodes.items[i], nodes, edges));
    nodes->count = edges->count = 0;
    return HLM_OK;
}
