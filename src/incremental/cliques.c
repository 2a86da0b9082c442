#include <stdlib.h>

#include "incremental/tree.h"

hlm_status hlm_open(hlm_incremental *s, hlm_clique *clique) {
    hlm_refresh(s, clique); /* an unknown that is held keeps its step */
    for (; clique && clique->opened_in != s->pass; clique = clique->parent) {
        clique->opened_in = s->pass;
        HLM_TRY(hlm_push(s, &s->opened, clique));
    }
    return HLM_OK;
}

static void point_members_at(const hlm_clique *clique, hlm_clique *owner) {
    for (int32_t i = clique->passed.count; i < clique->node_count; i++)
        clique->passed.nodes[i]->clique = owner;
    for (int32_t i = 0; i < clique->edge_count; i++) clique->edges[i]->clique = owner;
}

void hlm_clique_destroy(hlm_clique *clique) {
    point_members_at(clique, NULL);
    free(clique);
}

void hlm_adopt(hlm_clique *clique) {
    point_members_at(clique, clique);
    for (int32_t i = 0; i < clique->child_count; i++) clique->children[i]->parent = clique;
}

static void count_clique(hlm_incremental *s, const hlm_clique *clique, int64_t change) {
    const int64_t steps = clique->size - 1, kept = clique->passed.size - 1;
    s->totals.info.unknowns += change * (steps - kept);
    s->totals.info.factor_nonzeros += change * (HLM_TRIANGLE(steps) - HLM_TRIANGLE(kept));
    s->totals.info.bytes += change * clique->bytes;
}

hlm_status hlm_retire_top(hlm_incremental *s) {
    if (!hlm_list_reserve(&s->retired, s->opened.count)) return HLM_FAIL_MEMORY(&s->error);
    for (int64_t i = 0; i < s->opened.count; i++) {
        hlm_clique *clique = s->opened.items[i];
        point_members_at(clique, NULL);
        count_clique(s, clique, -1);
        if (clique->built_at == HLM_NONE) {
            hlm_list_append(&s->retired, clique);
            continue;
        }
        hlm_clique *last = s->built.items[--s->built.count];
        s->built.items[last->built_at = clique->built_at] = last;
        free(clique);
    }
    s->opened.count = s->loose_nodes.count = s->loose_edges.count = 0;
    return HLM_OK;
}

hlm_status hlm_clique_create(hlm_incremental *s, const hlm_clique *shape, hlm_clique **clique) {
    const int64_t size = shape->size;
    const int64_t pointers = (int64_t)shape->node_count + shape->child_count + shape->edge_count;
    const int64_t numbers = shape->passed.size + HLM_TRIANGLE(size) + HLM_FRONT_SLACK;
    const size_t bytes =
        sizeof *shape + (size_t)pointers * sizeof(void *) + (size_t)numbers * sizeof(double);
    hlm_clique *fresh = hlm_list_reserve(&s->built, 1) &&
                                hlm_scratch_for(s, HLM_SCRATCH_SOLUTION, size, sizeof(double))
                            ? malloc(bytes)
                            : NULL;
    if (!fresh) return HLM_FAIL_MEMORY(&s->error);
    *fresh = *shape;
    fresh->passed.nodes = (hlm_node **)(fresh + 1);
    fresh->children = (hlm_clique **)(fresh->passed.nodes + shape->node_count);
    fresh->edges = (hlm_edge **)(fresh->children + shape->child_count);
    fresh->passed.diagonal = (double *)(fresh->edges + shape->edge_count);
    fresh->passed.terms = fresh->passed.diagonal + shape->passed.size;
    fresh->bytes = (int64_t)bytes;
    fresh->built_at = s->built.count;
    hlm_list_append(&s->built, *clique = fresh);
    count_clique(s, fresh, 1);
    return HLM_OK;
}

void hlm_settle_cliques(hlm_incremental *s, bool succeeded) {
    for (int64_t i = 0; i < s->built.count; i++) {
        hlm_clique *clique = s->built.items[i];
        clique->built_at = HLM_NONE;
        if (!succeeded) hlm_clique_destroy(clique);
    }
    for (int64_t i = 0; i < s->retired.count; i++) {
        if (succeeded)
            free(s->retired.items[i]);
        else
            hlm_adopt(s->retired.items[i]);
    }
    s->built.count = s->retired.count = 0;
}
