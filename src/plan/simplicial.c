#include "plan/simplicial.h"

#include <string.h>

static int64_t count_products(const hlm_elimination *elimination, int64_t *blocks) {
    int64_t products = 0;
    *blocks = elimination->count;
    for (int32_t j = 0; j < elimination->count; j++) {
        *blocks += elimination->blocks_below[j];
        products += HLM_TRIANGLE((int64_t)elimination->blocks_below[j]);
    }
    return products;
}

/* This runs on one thread, so it is also left to systems that are too small to share out. */
int32_t hlm_simplicial_size(const hlm_block_graph *graph, const hlm_elimination *elimination) {
    enum { PRODUCTS_PER_BLOCK = 5, MOST_PRODUCTS = 400000 };
    int64_t blocks = 0, order = 0;
    const int64_t products = count_products(elimination, &blocks);
    if (products > PRODUCTS_PER_BLOCK * blocks || products + blocks > MOST_PRODUCTS) return 0;
    for (int32_t v = 0; v < graph->count; v++) {
        if (graph->weight[v] > 3) return 0;
        order += graph->weight[v];
    }
    return order == graph->count ? 1 : order >= 2LL * graph->count ? 3 : 0;
}

typedef struct {
    const hlm_pattern *pattern;
    const int32_t *source;
    hlm_simplicial *result;
    int32_t *vertex, *parent;         /* per column */
    int32_t *column_of;               /* per vertex */
    int32_t *next;                    /* per column: a block in it */
    int32_t *place;                   /* per row: its block in the column at hand */
    int32_t *reached_start, *reached; /* per row: the columns that have it */
    int32_t *entry_start;             /* per column: the matrix's blocks in it */
    struct entry {
        int32_t block, column;
    } * entries;
} builder;

/* By their height in the tree. `level` and `start` are zeroed. */
static void number_in_waves(builder *b, const hlm_elimination *tree, int32_t *level,
                            int32_t *start) {
    hlm_simplicial *result = b->result;
    const int32_t count = tree->count;
    for (int32_t j = 0; j < count; j++) {
        const int32_t parent = tree->parent[j];
        if (parent != HLM_NONE) level[parent] = HLM_MAX(level[parent], level[j] + 1);
        start[level[j] + 2]++;
    }
    hlm_open_buckets(start, count);
    for (int32_t j = 0; j < count; j++) b->column_of[tree->vertex[j]] = start[level[j] + 1]++;
    for (int32_t j = 0; j < count; j++) {
        const int32_t vertex = tree->vertex[j], k = b->column_of[vertex], parent = tree->parent[j];
        b->vertex[k] = vertex;
        b->parent[k] = parent == HLM_NONE ? HLM_NONE : b->column_of[tree->vertex[parent]];
        result->start[k + 1] = tree->blocks_below[j];
        result->origin[k] = b->pattern->offset[vertex];
        result->height[k] = hlm_pattern_width(b->pattern, vertex);
    }
    result->start[0] = count;
    for (int32_t k = 0; k < count; k++) result->start[k + 1] += result->start[k];
    for (int32_t l = 0; l < count; l++)
        for (int32_t k = start[l]; k < start[l + 1]; k += HLM_WAVE)
            result->waves[result->wave_count++].column = k;
    result->waves[result->wave_count].column = count;
}

/* A row is in the columns on the way up the tree from its entries. `place` marks those passed. */
static void find_rows(builder *b, const hlm_block_graph *graph) {
    hlm_simplicial *result = b->result;
    int32_t reached = 0;
    memcpy(b->next, result->start, (size_t)graph->count * sizeof *b->next);
    for (int32_t i = 0; i < graph->count; i++) {
        b->place[i] = result->row[i] = result->column[i] = i;
        b->reached_start[i] = reached;
        for (int32_t e = graph->start[b->vertex[i]]; e < graph->start[b->vertex[i] + 1]; e++)
            for (int32_t j = b->column_of[graph->neighbours[e]]; j < i && b->place[j] != i;
                 j = b->parent[j]) {
                b->place[j] = result->row[b->next[j]] = i;
                result->column[b->next[j]] = j;
                b->reached[reached++] = b->next[j]++;
            }
    }
    b->reached_start[graph->count] = reached;
}

static void sort_entries(builder *b) {
    const hlm_pattern *pattern = b->pattern;
    for (int32_t pass = 0; pass < 2; pass++) {
        for (int32_t j = 0; j < pattern->columns; j++)
            for (int32_t e = pattern->start[j]; e < pattern->start[j + 1]; e++) {
                const int32_t k = HLM_MIN(b->column_of[j], b->column_of[pattern->row[e]]);
                if (pass == 0)
                    b->entry_start[k + 2]++;
                else
                    b->entries[b->entry_start[k + 1]++] = (struct entry){e, j};
            }
        if (pass == 0) hlm_open_buckets(b->entry_start, pattern->columns);
    }
}

static hlm_move *list_moves(const builder *b, struct entry entry, hlm_move *move) {
    const int32_t size = b->result->size, stride = hlm_block_stride(size);
    const int32_t i = b->column_of[b->pattern->row[entry.block]], j = b->column_of[entry.column];
    const int32_t rows = b->result->height[i], corner = b->place[HLM_MAX(i, j)] * size * stride;
    const int32_t row_step = i < j ? stride : 1, column_step = i < j ? 1 : stride;
    for (int32_t c = 0; c < b->result->height[j]; c++)
        for (int32_t r = i == j ? c : 0; r < rows; r++) {
            const int32_t value = b->pattern->value[entry.block] + c * rows + r;
            *move = (hlm_move){b->source ? b->source[value] : value,
                               corner + r * row_step + c * column_step};
            move += move->from != HLM_NONE;
        }
    return move;
}

static void list_work(const builder *b) {
    const hlm_simplicial *result = b->result;
    hlm_move *move = result->moves;
    hlm_block_product *product = result->products;
    for (hlm_wave *wave = result->waves;; wave++) {
        wave->move = (int32_t)(move - result->moves);
        wave->product = (int32_t)(product - result->products);
        if (wave->column == result->columns) return;
        for (int32_t k = wave->column; k < wave[1].column; k++) {
            b->place[k] = k;
            for (int32_t q = result->start[k]; q < result->start[k + 1]; q++)
                b->place[result->row[q]] = q;
            for (int32_t e = b->entry_start[k]; e < b->entry_start[k + 1]; e++)
                move = list_moves(b, b->entries[e], move);
            for (int32_t u = b->reached_start[k]; u < b->reached_start[k + 1]; u++) {
                const int32_t right = b->reached[u], end = result->start[result->column[right] + 1];
                for (int32_t left = right; left < end; left++)
                    *product++ = (hlm_block_product){b->place[result->row[left]], left, right};
            }
        }
    }
}

bool hlm_simplicial_build(const hlm_pattern *pattern, const int32_t *source,
                          const hlm_block_graph *graph, const hlm_elimination *elimination,
                          hlm_arena *arena, hlm_arena *scratch, hlm_simplicial *result) {
    const int32_t count = graph->count;
    int64_t blocks = 0;
    const int64_t products = count_products(elimination, &blocks);
    *result = (hlm_simplicial){.size = hlm_simplicial_size(graph, elimination),
                               .columns = count,
                               .waves = HLM_NEW(arena, hlm_wave, count + 1),
                               .start = HLM_NEW(arena, int32_t, count + 1),
                               .row = HLM_NEW(arena, int32_t, blocks),
                               .column = HLM_NEW(arena, int32_t, blocks),
                               .origin = HLM_NEW(arena, int32_t, count),
                               .height = HLM_NEW(arena, int32_t, count),
                               .moves = HLM_NEW(arena, hlm_move, hlm_pattern_values(pattern) + 1),
                               .products = HLM_NEW(arena, hlm_block_product, products)};
    builder b = {.pattern = pattern,
                 .source = source,
                 .result = result,
                 .vertex = HLM_NEW(scratch, int32_t, count),
                 .parent = HLM_NEW(scratch, int32_t, count),
                 .column_of = HLM_NEW(scratch, int32_t, count),
                 .next = HLM_NEW_ZEROED(scratch, int32_t, count),
                 .place = HLM_NEW(scratch, int32_t, count),
                 .reached_start = HLM_NEW_ZEROED(scratch, int32_t, count + 2),
                 .reached = HLM_NEW(scratch, int32_t, blocks),
                 .entry_start = HLM_NEW_ZEROED(scratch, int32_t, count + 2),
                 .entries = HLM_NEW(scratch, struct entry, hlm_pattern_blocks(pattern))};
    if (arena->failed || scratch->failed) return false;
    number_in_waves(&b, elimination, b.next, b.reached_start);
    find_rows(&b, graph);
    sort_entries(&b);
    list_work(&b);
    return true;
}
