#include "minimize/laplacian.h"

#include "problem/components.h"

bool hlm_laplacian_create(hlm_engine *engine, hlm_arena *arena, hlm_laplacian *graph) {
    const hlm_pattern *pattern = &engine->layout.pattern;
    const int32_t count = engine->problem->variable_count, order = hlm_pattern_order(pattern);
    *graph = (hlm_laplacian){engine,
                             {.matrix = HLM_NEW(arena, double, hlm_pattern_values(pattern)),
                              .rhs = HLM_NEW(arena, double, order),
                              .scale = HLM_NEW_ZEROED(arena, double, order),
                              .newton = HLM_NEW(arena, double, order)},
                             .nodes = HLM_NEW(arena, hlm_node, count),
                             .islands = HLM_NEW(arena, int32_t, count)};
    return !arena->failed;
}

void hlm_laplacian_clear(hlm_laplacian *graph) {
    const hlm_pattern *pattern = &graph->engine->layout.pattern;
    memset(graph->system.matrix, 0, hlm_pattern_values(pattern) * sizeof(double));
    memset(graph->system.rhs, 0, hlm_pattern_order(pattern) * sizeof(double));
    for (int32_t v = 0; v < graph->engine->problem->variable_count; v++)
        graph->nodes[v] = (hlm_node){0}, graph->islands[v] = v;
}

/* NULL for a variable that is held. */
static const hlm_unknown *unknown_of(const hlm_laplacian *graph, int32_t variable) {
    const hlm_layout *layout = &graph->engine->layout;
    const int32_t column = layout->column_of[variable];
    return column == HLM_NONE ? NULL : &layout->unknowns[column];
}

static bool are_positive(const double *weights, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (!(weights[i] > 0)) return false;
    return true;
}

static void add_to_rows(hlm_laplacian *graph, int32_t variable, const double *target,
                        const double *weights) {
    const hlm_unknown *unknown = unknown_of(graph, variable);
    const hlm_node *node = &graph->nodes[variable];
    for (int32_t first = 0; first < node->rows; first += node->dimension)
        for (int32_t i = 0, row = first; i < node->dimension; i++, row++) {
            graph->system.matrix[unknown->diagonal + row * (unknown->size + 1)] += weights[i];
            graph->system.rhs[unknown->row + row] += weights[i] * target[row];
        }
}

void hlm_laplacian_pull(hlm_laplacian *graph, int32_t variable, const double *target,
                        const double *weights) {
    if (!unknown_of(graph, variable) || !are_positive(weights, graph->nodes[variable].dimension))
        return;
    add_to_rows(graph, variable, target, weights);
    graph->nodes[variable].is_tied = true;
}

void hlm_laplacian_push(hlm_laplacian *graph, int32_t variable, int32_t rows, double strength) {
    const hlm_unknown *unknown = unknown_of(graph, variable);
    for (int32_t i = 0; i < rows && unknown; i++)
        graph->system.rhs[unknown->row + i] += strength * graph->nodes[variable].x[i];
}

/* Draws M times a node towards minus `gap`. M has m rows. */
static void add_mapped(hlm_laplacian *graph, int32_t variable, const hlm_coupling *link, int32_t m,
                       const double *gap) {
    const hlm_unknown *unknown = unknown_of(graph, variable);
    const int32_t n = graph->nodes[variable].dimension, size = unknown->size;
    double *block = graph->system.matrix + unknown->diagonal;
    for (int32_t first = 0; first < graph->nodes[variable].rows; first += n)
        for (int32_t k = 0; k < m; k++)
            for (int32_t i = 0; i < n; i++) {
                const double weighted = link->weights[k] * link->map[k][i];
                graph->system.rhs[unknown->row + first + i] -= weighted * gap[first + k];
                for (int32_t j = 0; j < n; j++)
                    block[(first + i) * size + first + j] += weighted * link->map[k][j];
            }
}

static void couple(const hlm_laplacian *graph, const hlm_batch *batch, int64_t factor,
                   const hlm_coupling *link) {
    const hlm_layout *layout = &graph->engine->layout;
    const int32_t *ends = batch->variables + 2 * factor;
    const hlm_unknown *a = unknown_of(graph, ends[0]), *b = unknown_of(graph, ends[1]);
    const int32_t n = graph->nodes[ends[0]].dimension, m = graph->nodes[ends[1]].dimension;
    const int32_t b_stride = b > a ? 1 : a->size, a_stride = b > a ? b->size : 1;
    double *block =
        graph->system.matrix + layout->pattern.value[layout->pair_blocks[batch->type][factor]];
    for (int32_t first = 0; first < graph->nodes[ends[0]].rows; first += n)
        for (int32_t i = 0; i < m; i++)
            for (int32_t j = 0; j < n; j++)
                block[(first + i) * b_stride + (first + j) * a_stride] -=
                    link->weights[i] * link->map[i][j];
}

void hlm_laplacian_link(hlm_laplacian *graph, const hlm_batch *batch, int64_t factor,
                        const hlm_coupling *link) {
    const int32_t *ends = batch->variables + 2 * factor;
    hlm_node *a = &graph->nodes[ends[0]], *b = &graph->nodes[ends[1]];
    const bool a_is_free = unknown_of(graph, ends[0]), b_is_free = unknown_of(graph, ends[1]);
    if (!are_positive(link->weights, b->dimension)) return;
    double gap[HLM_MAX_NODE_ROWS] = {0}; /* M x_A + d - x_B, with the free ends at 0 */
    for (int32_t first = 0; first < a->rows; first += a->dimension)
        for (int32_t i = 0; i < b->dimension; i++) {
            gap[first + i] = link->shift[i] - (b_is_free ? 0 : b->x[first + i]);
            for (int32_t j = 0; j < a->dimension && !a_is_free; j++)
                gap[first + i] += link->map[i][j] * a->x[first + j];
        }
    if (a_is_free) add_mapped(graph, ends[0], link, b->dimension, gap);
    if (b_is_free) add_to_rows(graph, ends[1], gap, link->weights);
    if (!a_is_free || !b_is_free) {
        a->is_tied = b->is_tied = true;
        return;
    }
    couple(graph, batch, factor, link);
    hlm_join_labels(graph->islands, ends[0], ends[1]);
}

/* Holds the islands that are loose, and fills the rows that are spare. */
static void complete_diagonal(hlm_laplacian *graph) {
    const int32_t count = graph->engine->problem->variable_count;
    hlm_settle_labels(graph->islands, count);
    for (int32_t v = 0; v < count; v++)
        graph->nodes[graph->islands[v]].is_tied |= graph->nodes[v].is_tied || !unknown_of(graph, v);
    for (int32_t v = 0; v < count; v++) {
        hlm_node *node = &graph->nodes[v];
        const hlm_unknown *unknown = unknown_of(graph, v);
        node->is_tied = graph->nodes[graph->islands[v]].is_tied;
        if (!unknown) continue;
        double *block = graph->system.matrix + unknown->diagonal;
        const double stiff = block[0] > 0 ? 1e8 * block[0] : 1;
        if (graph->islands[v] == v && !node->is_tied)
            add_to_rows(graph, v, node->x, (double[]){stiff, stiff, stiff, stiff});
        for (int32_t i = node->rows; i < unknown->size; i++) block[i * (unknown->size + 1)] = 1;
    }
}

hlm_status hlm_laplacian_solve(hlm_laplacian *graph) {
    hlm_engine *engine = graph->engine;
    complete_diagonal(graph);
    int32_t failed_row = HLM_NONE;
    graph->factorizations++;
    HLM_TRY(engine->backend->solve_system(engine->work, graph->system, 0, &failed_row));
    if (failed_row != HLM_NONE)
        return HLM_FAIL(engine->context.error, HLM_NUMERICAL_FAILURE,
                        "the edges' information spans too many orders of magnitude for a chordal "
                        "start; use init tree or file");
    for (int32_t v = 0; v < engine->problem->variable_count; v++) {
        const hlm_unknown *unknown = unknown_of(graph, v);
        if (unknown)
            memcpy(graph->nodes[v].x, graph->system.newton + unknown->row,
                   graph->nodes[v].rows * sizeof(double));
    }
    return HLM_OK;
}
