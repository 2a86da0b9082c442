#include "krylov/levels.h"

#include "linear/csr.h"
#include "linear/traits.h"
#include "plan/orderings.h"

typedef struct {
    hlm_queue *queue;
    const hlm_linear_system *system;
    hlm_blocks blocks;
    hlm_arena scratch;
    hlm_block_graph graph;
    int32_t *level; /* per block */
    int32_t level_count;
    int32_t *level_start, *block, *rank, *unknown, *list_start, *list;
} planner;

/* With `neighbours` NULL, this only counts them. */
static void list_neighbours(planner *p, const int32_t *block_of, int32_t *seen_by) {
    const hlm_csr *a = &p->system->pattern;
    const int32_t *offset = p->blocks.offset;
    hlm_block_graph *graph = &p->graph;
    int32_t count = 0;
    for (int32_t b = 0; b < graph->count; b++) seen_by[b] = HLM_NONE;
    for (int32_t b = 0; b < graph->count; b++) {
        seen_by[b] = b;
        for (int32_t e = a->start[offset[b]]; e < a->start[offset[b + 1]]; e++) {
            const int32_t other = block_of[a->column[e]];
            if (seen_by[other] == b) continue;
            seen_by[other] = b;
            if (graph->neighbours) graph->neighbours[count] = other;
            count++;
        }
        graph->start[b + 1] = count;
    }
}

/* Lists each link at both of its ends, and then drops the repeats. */
static void add_mirrors(hlm_block_graph *graph, int32_t *seen_by, hlm_arena *arena) {
    int32_t *start = HLM_NEW_ZEROED(arena, int32_t, graph->count + 2);
    int32_t *both = HLM_NEW(arena, int32_t, 2 * (int64_t)graph->start[graph->count]);
    if (arena->failed) return;
    for (int32_t b = 0; b < graph->count; b++)
        for (int32_t n = graph->start[b]; n < graph->start[b + 1]; n++)
            start[b + 2]++, start[graph->neighbours[n] + 2]++;
    hlm_open_buckets(start, graph->count);
    for (int32_t b = 0; b < graph->count; b++) {
        seen_by[b] = HLM_NONE;
        for (int32_t n = graph->start[b]; n < graph->start[b + 1]; n++) {
            both[start[b + 1]++] = graph->neighbours[n];
            both[start[graph->neighbours[n] + 1]++] = b;
        }
    }
    for (int32_t b = 0, kept = 0; b < graph->count; graph->start[++b] = kept)
        for (int32_t n = start[b]; n < start[b + 1]; n++) {
            if (seen_by[both[n]] == b) continue;
            seen_by[both[n]] = b;
            both[kept++] = both[n];
        }
    graph->neighbours = both;
}

static hlm_status build_graph(planner *p) {
    const int32_t count = p->blocks.count, *offset = p->blocks.offset;
    int32_t *block_of = hlm_block_of_each(offset, count, &p->scratch);
    int32_t *seen_by = HLM_NEW(&p->scratch, int32_t, count);
    p->graph = (hlm_block_graph){count, HLM_NEW_ZEROED(&p->scratch, int32_t, count + 1), NULL,
                                 HLM_NEW(&p->scratch, int32_t, count)};
    hlm_error *error = p->queue->context->error;
    if (p->scratch.failed) return HLM_FAIL_MEMORY(error);
    for (int32_t b = 0; b < count; b++) p->graph.weight[b] = offset[b + 1] - offset[b];
    list_neighbours(p, block_of, seen_by);
    p->graph.neighbours = HLM_NEW(&p->scratch, int32_t, p->graph.start[count]);
    if (!p->graph.neighbours) return HLM_FAIL_MEMORY(error);
    list_neighbours(p, block_of, seen_by);
    if (hlm_is_symmetric(p->system->solver)) return HLM_OK;
    if (p->graph.start[count] > INT32_MAX / 2)
        return HLM_FAIL_TOO_LARGE(error, "the incomplete factor");
    add_mirrors(&p->graph, seen_by, &p->scratch);
    return p->scratch.failed ? HLM_FAIL_MEMORY(error) : HLM_OK;
}

/* Each block takes the first level that none of its neighbours has. */
static bool colour(planner *p) {
    const hlm_block_graph *graph = &p->graph;
    int32_t *taken_near = HLM_NEW(&p->scratch, int32_t, graph->count);
    if (!taken_near) return false;
    for (int32_t b = 0; b < graph->count; b++) taken_near[b] = HLM_NONE;
    for (int32_t b = 0; b < graph->count; b++) {
        for (int32_t n = graph->start[b]; n < graph->start[b + 1]; n++)
            if (graph->neighbours[n] < b) taken_near[p->level[graph->neighbours[n]]] = b;
        for (p->level[b] = 0; taken_near[p->level[b]] == b;) p->level[b]++;
    }
    return true;
}

/* Each block goes one level above its earlier neighbours. */
static void follow_order(planner *p, const int32_t *order) {
    const hlm_block_graph *graph = &p->graph;
    for (int32_t i = 0; i < graph->count; i++) {
        int32_t highest = HLM_NONE;
        for (int32_t n = graph->start[order[i]]; n < graph->start[order[i] + 1]; n++)
            highest = HLM_MAX(highest, p->level[graph->neighbours[n]]);
        p->level[order[i]] = highest + 1;
    }
}

/* The natural order needs the fewest iterations, and its chain of levels costs the CPU nothing. The
 * GPU waits for each level, which outweighs that for Cholesky. But a flow has a direction, and an
 * LU that does not follow it may never converge. */
static hlm_ordering choose_ordering(const planner *p) {
    const hlm_ordering asked = p->queue->context->options->linear.ordering;
    if (asked != HLM_ORDERING_AUTO) return asked;
    return p->queue->device->is_host || hlm_is_unsymmetric(p->system->solver)
               ? HLM_ORDERING_NATURAL
               : HLM_ORDERING_COLOURING;
}

static hlm_status assign_levels(planner *p, const char **name) {
    hlm_context *context = p->queue->context;
    const hlm_ordering ordering = choose_ordering(p);
    *name = HLM_ORDERING_NAMES[ordering];
    p->level = HLM_NEW_UNSET(&p->scratch, p->graph.count);
    if (p->scratch.failed) return HLM_FAIL_MEMORY(context->error);
    if (ordering == HLM_ORDERING_COLOURING)
        return colour(p) ? HLM_OK : HLM_FAIL_MEMORY(context->error);
    int32_t *order = NULL;
    HLM_TRY(hlm_order_graph(&p->graph, ordering, NULL, context->pool, &p->scratch, &order,
                            context->error));
    follow_order(p, order);
    return HLM_OK;
}

static bool rank_rows(planner *p) {
    hlm_arena *arena = &p->queue->arena;
    const int32_t count = p->graph.count, *offset = p->blocks.offset, n = offset[count];
    for (int32_t b = 0; b < count; b++) p->level_count = HLM_MAX(p->level_count, p->level[b] + 1);
    p->level_start = HLM_NEW_ZEROED(arena, int32_t, p->level_count + 2);
    p->block = HLM_NEW(arena, int32_t, count);
    p->rank = HLM_NEW(arena, int32_t, n);
    p->unknown = HLM_NEW(arena, int32_t, 2 * n);
    if (arena->failed) return false;
    for (int32_t b = 0; b < count; b++) p->level_start[p->level[b] + 2]++;
    hlm_open_buckets(p->level_start, p->level_count);
    for (int32_t b = 0; b < count; b++) p->block[p->level_start[p->level[b] + 1]++] = b;
    for (int32_t i = 0, rank = 0; i < count; i++) {
        const int32_t level = p->level[p->block[i]];
        const int32_t forward = level == p->level_count - 1 ? 0 : level == 0 ? 2 * n : n;
        for (int32_t row = offset[p->block[i]]; row < offset[p->block[i] + 1]; row++, rank++) {
            p->rank[row] = rank;
            p->unknown[rank] = forward + row;
            p->unknown[n + rank] = row;
        }
    }
    return true;
}

static int32_t list_of(const planner *p, int32_t block, int32_t neighbour) {
    return 2 * block + (p->level[neighbour] < p->level[block] ? HLM_LEFT : HLM_RIGHT);
}

/* Blocks join their neighbours' lists in the order of their ranks, which sorts the lists. */
static bool list_ranks(planner *p) {
    const hlm_block_graph *graph = &p->graph;
    int32_t *start = p->list_start =
        HLM_NEW_ZEROED(&p->queue->arena, int32_t, 2 * graph->count + 2);
    if (!start) return false;
    for (int32_t b = 0; b < graph->count; b++)
        for (int32_t n = graph->start[b]; n < graph->start[b + 1]; n++)
            start[list_of(p, graph->neighbours[n], b) + 2] += graph->weight[b];
    hlm_open_buckets(start, 2 * graph->count);
    p->list = HLM_NEW(&p->queue->arena, int32_t, start[2 * graph->count + 1]);
    if (!p->list) return false;
    for (int32_t i = 0; i < graph->count; i++) {
        const int32_t b = p->block[i], first = p->rank[p->blocks.offset[b]];
        for (int32_t n = graph->start[b]; n < graph->start[b + 1]; n++)
            for (int32_t j = 0; j < graph->weight[b]; j++)
                p->list[start[list_of(p, graph->neighbours[n], b) + 1]++] = first + j;
    }
    return true;
}

static int64_t count_entries(const hlm_block_graph *graph, int32_t *most) {
    int64_t total = 0;
    for (int32_t b = 0; b < graph->count; b++) {
        int64_t entries = 0;
        for (int32_t n = graph->start[b]; n < graph->start[b + 1]; n++)
            entries += (int64_t)graph->weight[b] * graph->weight[graph->neighbours[n]];
        *most = (int32_t)HLM_MIN(INT32_MAX, HLM_MAX(*most, entries));
        total += entries;
    }
    return total;
}

static bool slice_factor(planner *p, int32_t entries, int32_t block_threads, hlm_request *request,
                         hlm_slicing *slicing) {
    const int32_t n = p->system->pattern.rows, levels = p->level_count;
    int32_t *start = HLM_NEW_ZEROED(&p->queue->arena, int32_t, 2 * n + 1);
    int32_t *column = HLM_NEW(&p->scratch, int32_t, entries);
    int32_t *stage_row = HLM_NEW_ZEROED(&p->scratch, int32_t, 2 * levels + 1);
    if (!start || p->scratch.failed) return false;
    for (int32_t side = HLM_LEFT, row = 0, entry = 0; side <= HLM_RIGHT; side++)
        for (int32_t i = 0; i < p->graph.count; i++) {
            const int32_t b = p->block[i], *list = p->list_start + 2 * b + side;
            for (int32_t j = 0; j < p->graph.weight[b]; j++) {
                for (int32_t at = list[0]; at < list[1]; at++)
                    column[entry++] = p->unknown[side * n + p->list[at]];
                start[++row] = entry;
            }
            stage_row[side * levels + p->level[b] + 1] = row;
        }
    const hlm_csr pattern = {2 * n, 3 * n, entries, start, column, NULL};
    const hlm_rows_to_slice rows = {&pattern, NULL, 2 * levels, stage_row, block_threads};
    return hlm_slice_rows(rows, &p->queue->arena, request, slicing);
}

static hlm_status plan(planner *p, int32_t block_threads, hlm_request *request, hlm_levels *levels,
                       const char **ordering) {
    hlm_error *error = p->queue->context->error;
    const int32_t n = p->system->pattern.rows, blocks = p->blocks.count;
    HLM_TRY(build_graph(p));
    const int64_t entries = count_entries(&p->graph, &levels->most_entries);
    if (entries > INT32_MAX || n >= INT32_MAX / 3)
        return HLM_FAIL_TOO_LARGE(error, "the incomplete factor");
    HLM_TRY(assign_levels(p, ordering));
    if (!rank_rows(p) || !list_ranks(p) ||
        !slice_factor(p, (int32_t)entries, block_threads, request, &levels->factor))
        return HLM_FAIL_MEMORY(error);
    levels->count = p->level_count;
    HLM_REQUEST_COPY(request, levels->level_start, p->level_count + 1, p->level_start);
    HLM_REQUEST_COPY(request, levels->block, blocks, p->block);
    HLM_REQUEST_COPY(request, levels->rank, n, p->rank);
    HLM_REQUEST_COPY(request, levels->unknown, 2 * n, p->unknown);
    HLM_REQUEST_COPY(request, levels->list_start, 2 * blocks + 1, p->list_start);
    HLM_REQUEST_COPY(request, levels->list, p->list_start[2 * blocks], p->list);
    return HLM_OK;
}

hlm_status hlm_plan_levels(hlm_queue *queue, const hlm_linear_system *system, hlm_blocks blocks,
                           int32_t block_threads, hlm_request *request, hlm_levels *levels,
                           const char **ordering) {
    planner p = {.queue = queue, .system = system, .blocks = blocks};
    const hlm_status status = plan(&p, block_threads, request, levels, ordering);
    hlm_arena_release(&p.scratch);
    return status;
}
