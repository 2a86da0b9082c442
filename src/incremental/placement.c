/* New nodes are placed outwards from those that have values, and what that does not reach from
 * priors. A pose that is still left starts an island at the origin. */
#include "problem/placement.h"

#include "incremental/graph.h"
#include "incremental/tree.h"

static hlm_status mark_placed(hlm_incremental *s, hlm_node *node) {
    memcpy(node->estimate, node->origin, (size_t)node->space.value_size * sizeof(double));
    node->has_value = true;
    return hlm_push(s, &s->stack, node);
}

static hlm_status place_across(hlm_incremental *s, const hlm_edge *edge) {
    if (!hlm_is_built_in(edge) || edge->form.count != 2 || edge->gone) return HLM_OK;
    hlm_node *first = edge->form.nodes[0], *second = edge->form.nodes[1];
    if (first->has_value && !second->has_value) {
        hlm_refresh(s, first->clique);
        hlm_place_second(edge->batch, first->estimate, edge->measurement, second->origin);
        return mark_placed(s, second);
    }
    if (first->has_value || !second->has_value || !hlm_is_pose(second)) return HLM_OK;
    hlm_refresh(s, second->clique);
    hlm_place_first(edge->batch, second->estimate, edge->measurement, first->origin);
    return mark_placed(s, first);
}

/* Breadth first, from the nodes that were just placed. */
static hlm_status spread(hlm_incremental *s) {
    for (int64_t i = 0; i < s->stack.count; i++) {
        const hlm_node *node = s->stack.items[i];
        for (const hlm_link *link = node->edges.next; link->edge; link = link->next)
            HLM_TRY(place_across(s, link->edge));
    }
    s->stack.count = 0;
    return HLM_OK;
}

static hlm_status place_at_priors(hlm_incremental *s, bool whole_poses) {
    for (int64_t i = 0; i < s->new_edges.count; i++) {
        const hlm_edge *edge = s->new_edges.items[i];
        hlm_node *node = edge->form.nodes[0];
        if (!hlm_is_built_in(edge) || edge->form.count != 1 || edge->gone || node->has_value)
            continue;
        if (hlm_is_registration(edge->batch)) continue;
        if (whole_poses &&
            (!hlm_is_pose(node) || s->checker->batches[edge->batch].residual_size < node->steps))
            continue;
        hlm_place_at_prior(edge->batch, edge->measurement, node->origin);
        HLM_TRY(mark_placed(s, node));
        HLM_TRY(spread(s));
    }
    return HLM_OK;
}

static hlm_status start_islands(hlm_incremental *s, bool poses_only) {
    for (int64_t i = 0; i < s->new_nodes.count; i++) {
        hlm_node *node = s->new_nodes.items[i];
        if (node->has_value || (poses_only && !hlm_is_pose(node))) continue;
        HLM_TRY(mark_placed(s, node));
        HLM_TRY(spread(s));
    }
    return HLM_OK;
}

hlm_status hlm_place_new_nodes(hlm_incremental *s) {
    for (int64_t i = 0; i < s->new_edges.count; i++)
        HLM_TRY(place_across(s, s->new_edges.items[i]));
    HLM_TRY(spread(s));
    HLM_TRY(place_at_priors(s, true));
    HLM_TRY(place_at_priors(s, false));
    HLM_TRY(start_islands(s, true));
    return start_islands(s, false);
}
