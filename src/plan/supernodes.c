#include "plan/supernodes.h"

#include "plan/merging.h"
#include "plan/panels.h"

typedef struct {
    const hlm_block_graph *graph;
    const hlm_elimination *elimination;
    hlm_supernodes *result;
    hlm_chain *chains;
    int32_t chain_count;
    int32_t *chain_of;      /* per column of the elimination */
    int32_t *chain_blocks;  /* per chain: block rows below it */
    int32_t *front_start;   /* per chain: where the front that it heads begins in `sequence` */
    int32_t *sequence;      /* the vertices in their final order */
    int32_t *column_of;     /* per vertex: its first column in the factor */
    int32_t *node_of;       /* per vertex */
    int32_t *first_node_of; /* per vertex: the first supernode of its front */
    int64_t run_room;
} builder;

static void find_chains(builder *b) {
    const hlm_elimination *tree = b->elimination;
    int32_t count = 0;
    for (int32_t j = 0; j < tree->count; j++) {
        const int32_t width = b->graph->weight[tree->vertex[j]];
        if (j == 0 || tree->parent[j - 1] != j || tree->below[j - 1] != tree->below[j] + width)
            b->chains[count++] = (hlm_chain){0};
        hlm_chain *chain = &b->chains[count - 1];
        chain->width += width;
        chain->below = tree->below[j];
        chain->parent = tree->parent[j];
        b->chain_blocks[count - 1] = tree->blocks_below[j];
        b->chain_of[j] = count - 1;
    }
    for (hlm_chain *chain = b->chains; chain < b->chains + count; chain++)
        if (chain->parent != HLM_NONE) chain->parent = b->chain_of[chain->parent];
    b->chain_count = count;
}

/* Brings the columns of each front together. Fronts follow the order of their top chains. */
static void sequence_fronts(builder *b, int32_t *front_of) {
    const hlm_elimination *tree = b->elimination;
    for (int32_t c = b->chain_count - 1; c >= 0; c--)
        front_of[c] = b->chains[c].absorbed ? front_of[b->chains[c].parent] : c;
    for (int32_t j = 0; j < tree->count; j++) b->front_start[front_of[b->chain_of[j]] + 2]++;
    hlm_open_buckets(b->front_start, b->chain_count);
    for (int32_t j = 0; j < tree->count; j++)
        b->sequence[b->front_start[front_of[b->chain_of[j]] + 1]++] = tree->vertex[j];
}

/* Cuts a front into supernodes of about equal width, between blocks. */
static void cut_front(builder *b, int32_t front, int32_t max_width) {
    hlm_supernodes *result = b->result;
    const int32_t end = b->front_start[front + 1], first_node = result->count;
    int32_t left = 0;
    for (int32_t i = b->front_start[front]; i < end; i++) left += b->graph->weight[b->sequence[i]];
    for (int32_t i = b->front_start[front]; i < end;) {
        const int32_t goal = left / ((left - 1) / max_width + 1);
        hlm_supernode node = {.column = result->order, .parent = HLM_NONE};
        for (; i < end && node.width < goal; i++) {
            const int32_t vertex = b->sequence[i];
            b->column_of[vertex] = node.column + node.width;
            b->node_of[vertex] = result->count;
            b->first_node_of[vertex] = first_node;
            node.width += b->graph->weight[vertex];
        }
        left -= node.width;
        result->order += node.width;
        node.below = left + b->chains[front].below;
        if (i < end) node.parent = result->count + 1;
        node.first_run = node.end_run = (int32_t)b->run_room;
        b->run_room += end - i + b->chain_blocks[front] + 1;
        result->nodes[result->count++] = node;
    }
}

/* A front's parent is the first supernode of the front above, so that a walk up the tree meets all
 * of that front's supernodes. */
static void make_nodes(builder *b, const int32_t *front_of, int32_t max_width) {
    for (int32_t c = 0; c < b->chain_count; c++)
        if (!b->chains[c].absorbed) cut_front(b, c, max_width);
    for (int32_t c = 0; c < b->chain_count; c++) {
        if (b->chains[c].absorbed || b->chains[c].parent == HLM_NONE) continue;
        const int32_t last = b->sequence[b->front_start[c + 1] - 1];
        const int32_t above = b->sequence[b->front_start[front_of[b->chains[c].parent]]];
        b->result->nodes[b->node_of[last]].parent = b->node_of[above];
    }
}

static void append_rows(hlm_supernodes *result, hlm_supernode *node, hlm_run rows) {
    hlm_run *next = &result->runs[node->end_run];
    if (node->end_run > node->first_run && next[-1].owner == rows.owner &&
        next[-1].row + next[-1].count == rows.row)
        next[-1].count += rows.count;
    else
        *next = rows, node->end_run++;
}

/* Adds a block row to the supernodes from `from` up to its owner, as far as they lack it. */
static void climb(hlm_supernodes *result, int32_t from, hlm_run rows, int32_t *last_row) {
    for (int32_t s = from; s < rows.owner && last_row[s] != rows.row; s = result->nodes[s].parent) {
        last_row[s] = rows.row;
        append_rows(result, &result->nodes[s], rows);
    }
}

/* Block rows are taken in order, so each supernode's rows come out sorted. A front is dense, so its
 * own rows belong to all of its supernodes. */
static void find_rows(builder *b, int32_t *last_row) {
    const hlm_block_graph *graph = b->graph;
    hlm_supernodes *result = b->result;
    for (int32_t i = 0; i < graph->count; i++) {
        const int32_t vertex = b->sequence[i];
        const hlm_run rows = {b->column_of[vertex], graph->weight[vertex], b->node_of[vertex]};
        climb(result, b->first_node_of[vertex], rows, last_row);
        for (int32_t e = graph->start[vertex]; e < graph->start[vertex + 1]; e++)
            climb(result, b->first_node_of[graph->neighbours[e]], rows, last_row);
    }
    for (int32_t s = 0; s < result->count; s++)
        append_rows(result, &result->nodes[s], (hlm_run){result->order, 1, HLM_NONE});
}

/* Closes the gaps that were left for rows that then joined a run. */
static bool pack_runs(hlm_supernodes *result, hlm_arena *arena) {
    int32_t count = 0;
    for (int32_t s = 0; s < result->count; s++)
        count += result->nodes[s].end_run - result->nodes[s].first_run;
    hlm_run *packed = HLM_NEW(arena, hlm_run, count);
    if (!packed) return false;
    count = 0;
    for (hlm_supernode *node = result->nodes; node < result->nodes + result->count; node++) {
        const int32_t first = count;
        for (int32_t r = node->first_run; r < node->end_run; r++) packed[count++] = result->runs[r];
        node->first_run = first;
        node->end_run = count;
    }
    result->runs = packed;
    return true;
}

hlm_status hlm_supernodes_build(const hlm_pattern *pattern, const hlm_block_graph *graph,
                                const hlm_elimination *elimination, hlm_factor_style style,
                                bool for_qr, hlm_arena *arena, hlm_arena *scratch,
                                hlm_supernodes *result, hlm_entry_places *places,
                                hlm_error *error) {
    const int32_t count = graph->count, order = hlm_pattern_order(pattern);
    builder b = {.graph = graph,
                 .elimination = elimination,
                 .result = result,
                 .chains = HLM_NEW(scratch, hlm_chain, count),
                 .chain_of = HLM_NEW(scratch, int32_t, count),
                 .chain_blocks = HLM_NEW(scratch, int32_t, count),
                 .front_start = HLM_NEW_ZEROED(scratch, int32_t, count + 2),
                 .sequence = HLM_NEW(scratch, int32_t, count),
                 .column_of = HLM_NEW(scratch, int32_t, count),
                 .first_node_of = HLM_NEW(scratch, int32_t, count),
                 .node_of = HLM_NEW(scratch, int32_t, count)};
    int32_t *front_of = HLM_NEW(scratch, int32_t, count);
    *result = (hlm_supernodes){.entry_count = hlm_pattern_blocks(pattern),
                               .nodes = HLM_NEW(arena, hlm_supernode, count),
                               .entries = HLM_NEW(arena, hlm_entry, hlm_pattern_blocks(pattern)),
                               .origin = HLM_NEW(arena, int32_t, order)};
    if (scratch->failed || arena->failed) return HLM_FAIL_MEMORY(error);

    find_chains(&b);
    if (for_qr)
        hlm_merge_for_strips(b.chain_count, b.chains, style == HLM_FOR_TILES);
    else if (style == HLM_FOR_PANELS)
        hlm_merge_for_panels(b.chain_count, b.chains);
    else if (!hlm_merge_for_tiles(b.chain_count, b.chains, scratch))
        return HLM_FAIL_MEMORY(error);
    sequence_fronts(&b, front_of);
    make_nodes(&b, front_of, style == HLM_FOR_PANELS ? HLM_PANEL_WIDTH : INT32_MAX);
    if (b.run_room > INT32_MAX) return HLM_FAIL_TOO_LARGE(error, "the factor's structure");

    result->runs = HLM_NEW(scratch, hlm_run, b.run_room);
    int32_t *last_row = HLM_NEW_UNSET(scratch, result->count);
    *places = (hlm_entry_places){b.column_of, b.node_of,
                                 HLM_NEW_ZEROED(scratch, int32_t, result->count + 2),
                                 HLM_NEW(scratch, int32_t, order + 1)};
    if (scratch->failed) return HLM_FAIL_MEMORY(error);
    find_rows(&b, last_row);
    return pack_runs(result, arena) ? HLM_OK : HLM_FAIL_MEMORY(error);
}

void hlm_supernodes_place_entries(const hlm_pattern *pattern, const hlm_block_graph *graph,
                                  hlm_entry_places places, hlm_supernodes *result) {
    const int32_t *column_of = places.column_of, *node_of = places.node_of;
    int32_t *start = places.start, *local = places.local;
    for (int32_t j = 0; j < pattern->columns; j++)
        for (int32_t e = pattern->start[j]; e < pattern->start[j + 1]; e++)
            start[HLM_MIN(node_of[j], node_of[pattern->row[e]]) + 2]++;
    hlm_open_buckets(start, result->count);
    for (int32_t j = 0; j < pattern->columns; j++) {
        for (int32_t i = 0; i < graph->weight[j]; i++)
            result->origin[column_of[j] + i] = pattern->offset[j] + i;
        for (int32_t e = pattern->start[j]; e < pattern->start[j + 1]; e++) {
            const int32_t i = pattern->row[e];
            const bool transposed = column_of[i] < column_of[j];
            const int32_t row = transposed ? j : i, column = transposed ? i : j;
            result->entries[start[node_of[column] + 1]++] =
                (hlm_entry){.value = pattern->value[e],
                            .supernode = node_of[column],
                            .row = column_of[row],
                            .column = column_of[column],
                            .rows = (uint32_t)graph->weight[row],
                            .columns = (uint32_t)graph->weight[column],
                            .transposed = transposed};
        }
    }
    for (int32_t s = 0; s < result->count; s++) {
        hlm_supernode *node = &result->nodes[s];
        node->first_entry = start[s];
        node->end_entry = start[s + 1];
        hlm_map_rows(result, node, local);
        for (hlm_entry *e = result->entries + start[s]; e < result->entries + start[s + 1]; e++) {
            e->row = local[e->row];
            e->column -= node->column;
        }
    }
}
