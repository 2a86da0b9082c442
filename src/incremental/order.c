/* The next update will most likely touch what this one did, and is cheapest if that is at the root.
 * The rest of the top is ordered as the batch solver would. */
#include "incremental/top.h"
#include "plan/dissection.h"

/* More touched nodes than this say little about the next update, and would make a dense root. */
enum { MOST_KEPT_LAST = 64 };

/* For each pivot, the elements that it is in. */
static void list_elements(const hlm_top *top, int32_t *start, int32_t *elements) {
    memset(start, 0, ((size_t)top->count + 2) * sizeof *start);
    for (int pass = 0; pass < 2; pass++) {
        for (int32_t e = 0; e < top->element_count; e++) {
            const hlm_form *form = top->elements[e].form;
            for (int32_t i = 0; i < form->count; i++) {
                const hlm_node *node = form->nodes[i];
                if (node->fixed) continue;
                if (pass == 0)
                    start[node->index + 2]++;
                else
                    elements[start[node->index + 1]++] = e;
            }
        }
        if (pass == 0) hlm_open_buckets(start, top->count);
    }
}

static hlm_status build_graph(hlm_incremental *s, const hlm_top *top, hlm_block_graph *graph,
                              int32_t **spare) {
    const int64_t count = top->count;
    int64_t ends = 0, used = 0;
    for (int32_t e = 0; e < top->element_count; e++) ends += top->elements[e].form->count;
    int32_t *start = hlm_scratch_for(s, HLM_SCRATCH_INDICES, 4 * count + 3 + ends, sizeof *start);
    if (!start) return HLM_FAIL_MEMORY(&s->error);
    int32_t *elements = start + count + 2, *seen_by = *spare = elements + ends;
    *graph = (hlm_block_graph){top->count, .start = seen_by + 2 * count, .weight = seen_by + count};
    list_elements(top, start, elements);
    memset(seen_by, 0xff, (size_t)count * sizeof *seen_by);
    for (int32_t p = 0; p < count; p++) {
        graph->neighbours =
            hlm_scratch_for(s, HLM_SCRATCH_STRUCTURE, used + count, sizeof(int32_t));
        if (!graph->neighbours || used + count > INT32_MAX) return HLM_FAIL_MEMORY(&s->error);
        graph->start[p] = (int32_t)used;
        graph->weight[p] = top->pivots[p].node->steps;
        seen_by[p] = p;
        for (int32_t at = start[p]; at < start[p + 1]; at++) {
            const hlm_form *form = top->elements[elements[at]].form;
            for (int32_t i = 0; i < form->count; i++) {
                const int32_t other = form->nodes[i]->fixed ? p : form->nodes[i]->index;
                graph->neighbours[used] = other;
                used += seen_by[other] != p;
                seen_by[other] = p;
            }
        }
    }
    graph->start[count] = (int32_t)used;
    return HLM_OK;
}

static bool is_touched(const hlm_incremental *s, const hlm_top *top, int32_t p) {
    return top->pivots[p].node->touched_in == s->update;
}

/* Moves the touched pivots to the end, with the new ones after the others, and counts the rest. */
static int32_t put_touched_last(const hlm_incremental *s, const hlm_top *top, int32_t *order) {
    int32_t touched[MOST_KEPT_LAST], count = 0, rest = 0;
    for (int32_t i = 0; i < top->count; i++) count += is_touched(s, top, i);
    if (count > MOST_KEPT_LAST) return top->count;
    count = 0;
    for (int32_t i = 0; i < top->count; i++)
        *(is_touched(s, top, order[i]) ? &touched[count++] : &order[rest++]) = order[i];
    int32_t *next = order + rest;
    for (int is_new = 0; is_new < 2; is_new++)
        for (int32_t i = 0; i < count; i++)
            if ((top->pivots[touched[i]].node->added_in == s->update) == is_new)
                *next++ = touched[i];
    return rest;
}

hlm_status hlm_order_top(hlm_incremental *s, hlm_top *top) {
    if (top->count == 0) return HLM_OK;
    hlm_block_graph graph;
    int32_t *order = NULL;
    HLM_TRY(build_graph(s, top, &graph, &order));
    if (top->count <= HLM_LARGEST_LEAF) {
        for (int32_t p = 0; p < top->count; p++) order[p] = p;
        hlm_order_leaf(&graph, order, put_touched_last(s, top, order));
    } else {
        HLM_TRY(hlm_dissect(&graph, NULL, order, &s->error));
        put_touched_last(s, top, order);
    }
    for (int32_t i = 0; i < top->count; i++) top->pivots[order[i]].node->index = top->count - 1 - i;
    for (int32_t p = 0; p < top->count; p++)
        while (top->pivots[p].node->index != p) {
            hlm_node *node = top->pivots[p].node;
            top->pivots[p].node = top->pivots[node->index].node;
            top->pivots[node->index].node = node;
        }
    return HLM_OK;
}
