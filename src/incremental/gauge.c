/* A tree is a component, so its root's tally says whether the component needs a hold. Freedoms that
 * anchors leave over show as zero pivots, and are held where elimination meets them. */
#include "incremental/graph.h"
#include "incremental/top.h"
#include "incremental/tree.h"

static bool came_before(const hlm_node *a, const hlm_node *b) {
    return a->added_in != b->added_in ? a->added_in < b->added_in : a->id < b->id;
}

void hlm_add_tally(hlm_tally *sum, hlm_tally part) {
    sum->factors += part.factors;
    sum->anchored |= part.anchored;
    if (part.first_pose && (!sum->first_pose || came_before(part.first_pose, sum->first_pose)))
        sum->first_pose = part.first_pose;
    if (part.last_held && (!sum->last_held || came_before(sum->last_held, part.last_held)))
        sum->last_held = part.last_held;
}

/* A pose without factors needs no hold. */
static hlm_node *wanted_hold(const hlm_top *top, int32_t pivot) {
    const hlm_tally *tally = &top->pivots[top->pivots[pivot].root].tally;
    return tally->anchored || tally->factors == 0 ? NULL : tally->first_pose;
}

static hlm_status set_hold(hlm_incremental *s, hlm_node *node, bool held, bool *changed) {
    if (!node || node->held == held) return HLM_OK;
    HLM_TRY(hlm_save_node(s, node));
    node->held = held;
    s->totals.info.held_poses += held ? 1 : -1;
    *changed = true;
    return hlm_open(s, node->clique);
}

hlm_status hlm_review_holds(hlm_incremental *s, const hlm_top *top, bool *changed) {
    *changed = false;
    for (int32_t p = 0; p < top->count; p++) {
        hlm_node *node = top->pivots[p].node;
        if (node->held && node != wanted_hold(top, p)) HLM_TRY(set_hold(s, node, false, changed));
        if (top->pivots[p].root == p) HLM_TRY(set_hold(s, wanted_hold(top, p), true, changed));
    }
    for (int32_t e = 0; e < top->element_count; e++) {
        const hlm_element *element = &top->elements[e];
        hlm_node *held = element->clique ? element->clique->tally.last_held : NULL;
        if (held && held != wanted_hold(top, element->pivot))
            HLM_TRY(set_hold(s, held, false, changed));
    }
    return HLM_OK;
}
