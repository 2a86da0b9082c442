/* The patterns of a step's matrices. All come from the graph of blocks, with no arithmetic. */
#include "plan/elimination.h"
#include "plan/layout.h"
#include "plan/orderings.h"
#include "problem/reprojections.h"
#include "report/cells.h"
#include "report/parts.h"

typedef struct {
    const hlm_structure *structure;
    hlm_layout layout;
    hlm_block_graph graph;
    hlm_cells *cells;
    hlm_arena arena;
    hlm_error *error;
} survey;

static void mark_jacobian(const survey *s) {
    const hlm_problem *problem = s->structure->problem;
    const hlm_batch *end = problem->batches + problem->batch_count;
    const hlm_pattern *pattern = &s->layout.pattern;
    int64_t rows = 0, row = 0;
    for (const hlm_batch *batch = problem->batches; batch < end; batch++)
        rows += (int64_t)batch->count * batch->residual_size;
    hlm_cells_clear(s->cells, rows, hlm_pattern_order(pattern));
    for (const hlm_batch *batch = problem->batches; batch < end; batch++)
        for (int64_t f = 0; f < batch->count; f++, row += batch->residual_size)
            for (int32_t slot = 0; slot < batch->arity; slot++) {
                const int32_t c = s->layout.column_of[batch->variables[f * batch->arity + slot]];
                if (c == HLM_NONE) continue;
                hlm_cells_add(s->cells, row, batch->residual_size, pattern->offset[c],
                              hlm_pattern_width(pattern, c));
            }
}

static void mark_normal_matrix(const survey *s) {
    const hlm_block_graph *graph = &s->graph;
    const int32_t *offset = s->layout.pattern.offset;
    hlm_cells_clear(s->cells, offset[graph->count], offset[graph->count]);
    for (int32_t v = 0; v < graph->count; v++) {
        hlm_cells_add(s->cells, offset[v], graph->weight[v], offset[v], graph->weight[v]);
        for (int32_t e = graph->start[v]; e < graph->start[v + 1]; e++) {
            const int32_t other = graph->neighbours[e];
            hlm_cells_add(s->cells, offset[other], graph->weight[other], offset[v],
                          graph->weight[v]);
        }
    }
}

/* Block columns in the order of their elimination. */
typedef struct {
    const int32_t *vertex;
    int32_t *position;     /* per vertex */
    int32_t *parent;       /* a later column, or HLM_NONE */
    int32_t *first, *last; /* the cells that it spans */
    uint64_t *rows;        /* of one band */
} factor_columns;

/* A column of the factor has the rows of the matrix's column and of its children. Here that is
 * done for a band of 64 rows of cells, so the work does not grow with the fill. */
static void mark_band(const survey *s, const factor_columns *c, int32_t band) {
    const hlm_block_graph *graph = &s->graph;
    int32_t end = 0;
    for (; end < graph->count && c->first[end] / 64 <= band; end++) {
        const uint64_t own = c->rows[end] = hlm_bits_in_word(c->first[end], c->last[end], band);
        if (!own) continue;
        for (int32_t e = graph->start[c->vertex[end]]; e < graph->start[c->vertex[end] + 1]; e++)
            if (c->position[graph->neighbours[e]] < end)
                c->rows[c->position[graph->neighbours[e]]] |= own;
    }
    for (int32_t j = 0; j < end; j++) {
        if (!c->rows[j]) continue;
        for (int32_t cell = c->first[j]; cell <= c->last[j]; cell++)
            s->cells->bits[cell][band] |= c->rows[j] & hlm_bits_in_word(cell, HLM_GRID_SIDE, band);
        if (c->parent[j] != HLM_NONE && c->parent[j] < end) c->rows[c->parent[j]] |= c->rows[j];
    }
}

static bool mark_factor(const survey *s, const int32_t *order, hlm_arena *scratch, double *flops) {
    const int32_t count = s->graph.count, size = hlm_pattern_order(&s->layout.pattern);
    const factor_columns c = {order,
                              HLM_NEW(scratch, int32_t, count),
                              HLM_NEW_UNSET(scratch, count),
                              HLM_NEW(scratch, int32_t, count),
                              HLM_NEW(scratch, int32_t, count),
                              HLM_NEW(scratch, uint64_t, count)};
    hlm_elimination tree;
    if (!hlm_eliminate(&s->graph, order, scratch, &tree)) return false;
    hlm_cells_clear(s->cells, size, size);
    for (int32_t j = 0, row = 0; j < count; j++) {
        c.position[order[j]] = j;
        c.first[j] = (int32_t)(row / s->cells->height);
        row += s->graph.weight[order[j]];
        c.last[j] = (int32_t)((row - 1) / s->cells->height);
    }
    for (int32_t k = 0; k < count; k++)
        if (tree.parent[k] != HLM_NONE)
            c.parent[c.position[tree.vertex[k]]] = c.position[tree.vertex[tree.parent[k]]];
    for (int32_t band = 0; band < HLM_GRID_WORDS; band++) mark_band(s, &c, band);
    s->cells->nonzeros = tree.nonzeros;
    *flops = tree.flops;
    return true;
}

static hlm_status put_matrix(hlm_data *data, const char *key, const survey *s) {
    hlm_data_open(data, key, '{');
    if (!hlm_put_cells(data, s->cells)) return HLM_FAIL_MEMORY(s->error);
    hlm_data_close(data, '}');
    return HLM_OK;
}

static hlm_status put_factor(hlm_data *data, const char *key, const survey *s, const int32_t *order,
                             const char *ordering) {
    hlm_arena scratch = {0};
    double flops = 0;
    const bool is_marked = mark_factor(s, order, &scratch, &flops);
    hlm_arena_release(&scratch);
    hlm_data_open(data, key, '{');
    if (!is_marked || !hlm_put_cells(data, s->cells)) return HLM_FAIL_MEMORY(s->error);
    hlm_data_text(data, "ordering", ordering);
    hlm_data_number(data, "flops", flops);
    hlm_data_close(data, '}');
    return HLM_OK;
}

/* Points, then cameras, and last what many cameras share. */
static int32_t *order_bundle(survey *s) {
    enum { POINT, CAMERA, SHARED, KINDS, MOST_OWN_NEIGHBOURS = 2 };
    const hlm_problem *problem = s->structure->problem;
    const hlm_block_graph *graph = &s->graph;
    int32_t *kind = HLM_NEW(&s->arena, int32_t, graph->count);
    if (!kind) return NULL;
    for (int32_t v = 0; v < graph->count; v++) kind[v] = CAMERA;
    for (const hlm_batch *b = problem->batches; b < problem->batches + problem->batch_count; b++)
        for (int64_t f = 0; hlm_is_reprojection(b->type) && f < b->count; f++) {
            const int32_t column = s->layout.column_of[b->variables[(f + 1) * b->arity - 1]];
            if (column != HLM_NONE) kind[column] = POINT;
        }
    for (int32_t v = 0; v < graph->count; v++) {
        int32_t cameras = 0;
        for (int32_t e = graph->start[v]; kind[v] != POINT && e < graph->start[v + 1]; e++)
            cameras += kind[graph->neighbours[e]] != POINT;
        if (cameras > MOST_OWN_NEIGHBOURS) kind[v] = SHARED;
    }
    return hlm_sort_by_key(kind, graph->count, KINDS, &s->arena);
}

/* The solvers then take each subtree's columns together, which changes no fill. */
static hlm_status order_by_method(survey *s, hlm_ordering ordering, int32_t **order) {
    hlm_elimination tree;
    HLM_TRY(
        hlm_order_graph(&s->graph, ordering, NULL, s->structure->pool, &s->arena, order, s->error));
    if (ordering == HLM_ORDERING_NATURAL) return HLM_OK;
    if (!hlm_eliminate(&s->graph, *order, &s->arena, &tree)) return HLM_FAIL_MEMORY(s->error);
    *order = tree.vertex;
    return HLM_OK;
}

static hlm_status choose_order(survey *s, int32_t **order, const char **name) {
    hlm_ordering ordering = s->structure->ordering;
    if (s->structure->first_count > 0) {
        *order = hlm_order_named_first(&s->layout, s->structure->first, s->structure->first_count,
                                       &s->arena);
        *name = "given";
    } else if (ordering == HLM_ORDERING_AUTO && hlm_is_bundle(s->structure->problem)) {
        *order = order_bundle(s), *name = "points first";
    } else {
        if (ordering == HLM_ORDERING_AUTO || ordering == HLM_ORDERING_COLOURING)
            ordering = HLM_ORDERING_DISSECTION;
        *name = HLM_ORDERING_NAMES[ordering];
        return order_by_method(s, ordering, order);
    }
    return *order ? HLM_OK : HLM_FAIL_MEMORY(s->error);
}

static hlm_status put_all(hlm_data *data, survey *s) {
    HLM_TRY(hlm_layout_build(s->structure->problem, s->structure->holds, NULL, &s->arena,
                             &s->layout, s->error));
    if (s->layout.pattern.columns == 0) return HLM_OK;
    s->cells = HLM_NEW(&s->arena, hlm_cells, 1);
    if (!hlm_pattern_graph(&s->layout.pattern, &s->arena, &s->graph))
        return HLM_FAIL_MEMORY(s->error);
    int32_t *natural = NULL, *order = NULL;
    const char *name = NULL;
    HLM_TRY(order_by_method(s, HLM_ORDERING_NATURAL, &natural));
    HLM_TRY(choose_order(s, &order, &name));

    hlm_data_open(data, "sparsity", '{');
    mark_jacobian(s);
    HLM_TRY(put_matrix(data, "jacobian", s));
    mark_normal_matrix(s);
    HLM_TRY(put_matrix(data, "normal", s));
    HLM_TRY(put_factor(data, "unordered", s, natural, HLM_ORDERING_NAMES[HLM_ORDERING_NATURAL]));
    HLM_TRY(put_factor(data, "ordered", s, order, name));
    hlm_data_close(data, '}');
    return HLM_OK;
}

hlm_status hlm_put_sparsity(hlm_data *data, const hlm_structure *structure, hlm_error *error) {
    survey s = {structure, .error = error};
    const hlm_status status = put_all(data, &s);
    hlm_arena_release(&s.arena);
    return status;
}
