/* Back-substitution is lazy. A clique is solved when something asks for one of its nodes, so what
 * is read always solves the whole linear system. An update itself goes down only to find edges that
 * need linearizing again, and stops at cliques whose own edges have hardly noticed it. */
#include "incremental/linearize.h"
#include "incremental/tree.h"

/* A strain above 1 calls for another pass, which then relieves all above this much. */
static const double SWEPT_STRAIN = 0.5;

/* The change in a clique's strain that is worth a look at its children. */
static const double NOTICED = 0.3;

/* Its ancestors are solved. */
static void solve_clique(hlm_incremental *s, hlm_clique *clique) {
    double *x = s->scratch[HLM_SCRATCH_SOLUTION].memory, *next = x;
    hlm_node *const *nodes = clique->passed.nodes;
    *next++ = -1;
    for (int32_t i = 0; i < clique->passed.count; i++)
        for (int32_t c = 0; c < nodes[i]->steps; c++) *next++ = nodes[i]->step[c];
    s->totals.kernels->substitute(clique->passed.terms, clique->passed.size, clique->size, x);
    for (int32_t i = clique->passed.count; i < clique->node_count; i++) {
        hlm_node *node = nodes[i];
        for (int32_t c = 0; c < node->steps; c++) node->step[c] = *next++;
        hlm_retract(node->space.manifold, node->steps, node->origin, node->step, node->estimate);
    }
    clique->solved_in = s->pass;
}

void hlm_refresh(hlm_incremental *s, hlm_clique *clique) {
    hlm_clique *highest = NULL;
    for (; clique && clique->solved_in != s->pass; clique = clique->parent) {
        clique->down = highest;
        highest = clique;
    }
    for (; highest; highest = highest->down) solve_clique(s, highest);
}

/* The greatest strain on a clique's edges. Without edges between nodes it cannot speak for its
 * children. */
static hlm_status measure_clique(hlm_incremental *s, const hlm_clique *clique, double *greatest,
                                 bool *representative) {
    for (int32_t i = 0; i < clique->edge_count; i++) {
        hlm_edge *edge = clique->edges[i];
        double strain = 0;
        HLM_TRY(hlm_measure_strain(s, edge, &strain));
        if (strain > SWEPT_STRAIN) HLM_TRY(hlm_push(s, &s->strained, edge));
        *greatest = HLM_MAX(*greatest, strain);
        *representative |= edge->form.count > 1 && !hlm_is_prior(edge);
    }
    return HLM_OK;
}

static hlm_status visit(hlm_incremental *s, hlm_clique *clique, bool *overstrained) {
    solve_clique(s, clique);
    double strain = 0;
    bool representative = false;
    HLM_TRY(measure_clique(s, clique, &strain, &representative));
    *overstrained |= strain > 1;
    if (clique->child_count == 0) return HLM_OK;
    const bool is_old = clique->built_at == HLM_NONE;
    const bool noticed =
        !is_old || !representative || strain > 1 || fabs(strain - clique->told_strain) >= NOTICED;
    if (!noticed && !clique->touchy) return HLM_OK;
    if (noticed && is_old) HLM_TRY(hlm_remember(s, &clique->told_strain, sizeof strain));
    if (noticed) clique->told_strain = strain;
    if (!hlm_list_reserve(&s->stack, clique->child_count)) return HLM_FAIL_MEMORY(&s->error);
    for (int32_t i = 0; i < clique->child_count; i++)
        if (noticed || clique->children[i]->touchy) hlm_list_append(&s->stack, clique->children[i]);
    return HLM_OK;
}

hlm_status hlm_find_strain(hlm_incremental *s) {
    for (int64_t r = 0; r < s->roots.count; r++) {
        hlm_clique *root = s->roots.items[r];
        const int64_t listed = s->strained.count;
        bool overstrained = false;
        s->totals.mean_chi2 = root->passed.terms[0] / (double)HLM_MAX(root->tally.factors, 1);
        HLM_TRY(hlm_push(s, &s->stack, root));
        while (s->stack.count > 0)
            HLM_TRY(visit(s, s->stack.items[--s->stack.count], &overstrained));
        if (!overstrained) s->strained.count = listed;
    }
    return HLM_OK;
}

void hlm_cancel_steps(hlm_incremental *s) {
    for (int64_t c = 0; c < s->built.count; c++) {
        const hlm_clique *clique = s->built.items[c];
        for (int64_t r = clique->passed.size; r < clique->size; r++)
            clique->passed.terms[HLM_TRIANGLE(r)] = 0;
    }
    s->pass++;
}
