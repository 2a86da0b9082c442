/* Nested dissection, judged by a symbolic factorization and, for its cuts, by trying every set. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "plan/dissection_steps.h"
#include "support/random.h"

enum { MOST_EDGES = 200000 };

typedef struct {
    hlm_arena arena;
    int32_t vertex_count, arc_count;
    int64_t *arcs; /* from * 2^32 + to */
} sketch;

typedef struct {
    double flops;   /* the sum of the squared column counts, a vertex being one column */
    int32_t height; /* of the elimination tree */
} quality;

static sketch begin(int32_t vertex_count) {
    sketch s = {.vertex_count = vertex_count};
    s.arcs = HLM_NEW(&s.arena, int64_t, 2LL * MOST_EDGES);
    assert_non_null(s.arcs);
    return s;
}

static void join(sketch *s, int64_t a, int64_t b) {
    assert_true(s->arc_count < 2 * MOST_EDGES);
    if (a == b) return;
    s->arcs[s->arc_count++] = a << 32 | b;
    s->arcs[s->arc_count++] = b << 32 | a;
}

static void join_grid(sketch *s, int32_t first, int32_t side) {
    for (int32_t i = 0; i < side * side; i++) {
        if (i % side) join(s, first + i, first + i - 1);
        if (i >= side) join(s, first + i, first + i - side);
    }
}

static int compare_arcs(const void *a, const void *b) {
    const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

/* With a seed, the weights are random; otherwise they are 1. */
static hlm_block_graph finish(sketch *s, uint64_t *seed) {
    qsort(s->arcs, (size_t)s->arc_count, sizeof *s->arcs, compare_arcs);
    int32_t *start = HLM_NEW_ZEROED(&s->arena, int32_t, s->vertex_count + 1);
    int32_t *neighbours = HLM_NEW(&s->arena, int32_t, s->arc_count);
    int32_t *weights = HLM_NEW(&s->arena, int32_t, s->vertex_count);
    for (int32_t i = 0, length = 0; i < s->arc_count; i++) {
        if (i > 0 && s->arcs[i] == s->arcs[i - 1]) continue;
        neighbours[length++] = (int32_t)(s->arcs[i] & INT32_MAX);
        start[(s->arcs[i] >> 32) + 1]++;
    }
    for (int32_t v = 0; v < s->vertex_count; v++) {
        start[v + 1] += start[v];
        weights[v] = seed ? 1 + random_below(seed, 9) : 1;
    }
    return (hlm_block_graph){s->vertex_count, start, neighbours, weights};
}

/* Walks each row's subtree of the elimination tree. Fails unless `order` is a permutation. */
static quality judge(const hlm_block_graph *graph, const int32_t *order, hlm_arena *arena) {
    const int32_t n = graph->count;
    int32_t *position = HLM_NEW_UNSET(arena, n), *parent = HLM_NEW_UNSET(arena, n);
    int32_t *last_row = HLM_NEW_UNSET(arena, n), *below = HLM_NEW_ZEROED(arena, int32_t, n);
    int32_t *height = HLM_NEW_ZEROED(arena, int32_t, n);
    for (int32_t i = 0; i < n; i++) {
        assert_in_range(order[i], 0, n - 1);
        assert_int_equal(position[order[i]], HLM_NONE);
        position[order[i]] = i;
    }
    for (int32_t row = 0; row < n; row++)
        for (int32_t i = graph->start[order[row]]; i < graph->start[order[row] + 1]; i++)
            for (int32_t column = position[graph->neighbours[i]];
                 column < row && last_row[column] != row; column = parent[column]) {
                last_row[column] = row;
                below[column]++;
                if (parent[column] == HLM_NONE) parent[column] = row;
            }
    quality found = {0};
    for (int32_t i = 0; i < n; i++) {
        found.flops += (below[i] + 1.0) * (below[i] + 1.0);
        found.height = HLM_MAX(found.height, height[i] + 1);
        if (parent[i] != HLM_NONE) height[parent[i]] = HLM_MAX(height[parent[i]], height[i] + 1);
    }
    return found;
}

/* Also checks that threads change nothing, and releases the sketch. */
static quality dissect(sketch *s, uint64_t *seed) {
    const hlm_block_graph graph = finish(s, seed);
    int32_t *order = HLM_NEW_UNSET(&s->arena, graph.count);
    hlm_error error;
    assert_int_equal(hlm_dissect(&graph, NULL, order, &error), HLM_OK);
    for (int32_t threads = 2; threads <= 3; threads++) {
        int32_t *again = HLM_NEW_UNSET(&s->arena, graph.count);
        hlm_pool *pool = hlm_pool_create(threads);
        assert_int_equal(hlm_dissect(&graph, pool, again, &error), HLM_OK);
        hlm_pool_destroy(pool);
        assert_memory_equal(order, again, (size_t)graph.count * sizeof *order);
    }
    const quality found = judge(&graph, order, &s->arena);
    hlm_arena_release(&s->arena);
    return found;
}

static void graphs_without_edges_are_flat(void **unused) {
    (void)unused;
    const int32_t counts[] = {0, 1, 2, 1000};
    for (int i = 0; i < HLM_COUNT_OF(counts); i++) {
        sketch s = begin(counts[i]);
        assert_int_equal(dissect(&s, NULL).height, counts[i] > 0);
    }
}

static void a_chain_has_logarithmic_height(void **unused) {
    (void)unused;
    for (int32_t width = 1; width <= 4; width++) {
        sketch s = begin(1 << 15);
        for (int32_t v = 0; v < s.vertex_count; v++)
            for (int32_t back = 1; back <= HLM_MIN(width, v); back++) join(&s, v, v - back);
        assert_in_range(dissect(&s, NULL).height, 15, 20 * width);
    }
}

static void a_star_has_no_fill(void **unused) {
    (void)unused;
    sketch s = begin(50000);
    for (int32_t v = 0; v < s.vertex_count; v++) join(&s, 777, v);
    assert_int_equal(dissect(&s, NULL).height, 2);
}

static void a_clique_has_no_separator(void **unused) {
    (void)unused;
    const int32_t sizes[] = {5, 80, 300};
    for (int i = 0; i < HLM_COUNT_OF(sizes); i++) {
        sketch s = begin(2000); /* with a tail that is too thick to be peeled */
        for (int32_t v = 0; v < s.vertex_count; v++)
            for (int32_t u = v < sizes[i] ? 0 : v - 4; u < v; u++) join(&s, u, v);
        assert_in_range(dissect(&s, NULL).height, sizes[i], sizes[i] + 60);
    }
}

/* George's straight separators take 19.7 side^3 by this measure, and a band order takes side^4. */
static void a_grid_costs_less_than_with_straight_separators(void **unused) {
    (void)unused;
    const int32_t side = 120;
    sketch s = begin(side * side);
    join_grid(&s, 0, side);
    const quality found = dissect(&s, NULL);
    assert_true(found.flops < 11.0 * side * side * side);
    assert_in_range(found.height, side, 4 * side);
}

static void hubs_and_other_components_do_not_spoil_a_grid(void **unused) {
    (void)unused;
    const int32_t side = 80, area = side * side;
    sketch s = begin(3 * area + 1);
    for (int32_t copy = 0; copy < 3; copy++) join_grid(&s, 1 + copy * area, side);
    for (int32_t v = 1; v <= 2 * area; v++) join(&s, 0, v);
    assert_true(dissect(&s, NULL).flops < 3 * 12.0 * side * side * side);
}

static void random_graphs_give_permutations(void **unused) {
    (void)unused;
    uint64_t seed = 1;
    for (int trial = 0; trial < 60; trial++) {
        const int32_t n = 1 + random_below(&seed, 2500);
        const int32_t reach = 1 + random_below(&seed, trial % 3 ? 60 : n);
        sketch s = begin(n);
        for (int32_t edges = random_below(&seed, 6 * n); edges > 0; edges--) {
            const int32_t v = random_below(&seed, n);
            join(&s, v, (v + random_below(&seed, reach)) % n);
        }
        assert_in_range(dissect(&s, &seed).height, 1, n);
    }
}

/* The vertices that those below level `low` can reach without passing `cut`, as bits. */
static uint32_t reach_of(const hlm_part *part, int32_t low, uint32_t cut) {
    uint32_t reached = 0;
    for (uint32_t before = ~0U; before != reached;) {
        before = reached;
        for (int32_t v = 0; v < part->count; v++) {
            if (part->level[v] < low) reached |= 1U << v;
            for (int32_t i = part->graph.start[v]; i < part->graph.start[v + 1]; i++)
                reached |= (reached >> v & 1) << part->graph.neighbours[i] & ~cut;
        }
    }
    return reached;
}

enum { WIDTH = 4, LEVELS = 5, BAND = WIDTH * (LEVELS - 2), LAYERED = WIDTH * LEVELS };

static void check_cut(const hlm_part *part) {
    const uint32_t last_level = ((1U << WIDTH) - 1) << (WIDTH + BAND);
    int32_t fewest = WIDTH;
    for (uint32_t set = 0; set < 1U << BAND; set++)
        if (__builtin_popcount(set) < fewest && !(reach_of(part, 1, set << WIDTH) & last_level))
            fewest = __builtin_popcount(set);
    int64_t passed = 0;
    assert_int_equal(hlm_find_minimum_cut(part, 1, LEVELS - 2, &passed), fewest);
    uint32_t cut = 0;
    for (int32_t i = 0; i < fewest; i++) cut |= 1U << part->spare[i];
    assert_int_equal(reach_of(part, 1, cut) & last_level, 0);
    assert_int_equal(__builtin_popcount(reach_of(part, 1, cut)), WIDTH + passed);
}

static void cuts_are_the_smallest(void **unused) {
    (void)unused;
    uint64_t seed = 2;
    for (int trial = 0; trial < 400; trial++) {
        int32_t level[LAYERED], feeder[LAYERED], previous[LAYERED];
        int32_t vertices[LAYERED], queue[LAYERED], spare[LAYERED];
        sketch s = begin(LAYERED);
        for (int32_t v = 0; v < LAYERED; v++) {
            vertices[v] = v;
            level[v] = v / WIDTH;
            for (int32_t u = 0; u < v; u++)
                if (level[v] - level[u] <= 1 && random_uniform(&seed) < 0.3) join(&s, u, v);
        }
        check_cut(&(hlm_part){finish(&s, NULL), level, feeder, previous, LAYERED, vertices, queue,
                              spare, NULL});
        hlm_arena_release(&s.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(graphs_without_edges_are_flat),
        cmocka_unit_test(a_chain_has_logarithmic_height),
        cmocka_unit_test(a_star_has_no_fill),
        cmocka_unit_test(a_clique_has_no_separator),
        cmocka_unit_test(a_grid_costs_less_than_with_straight_separators),
        cmocka_unit_test(hubs_and_other_components_do_not_spoil_a_grid),
        cmocka_unit_test(random_graphs_give_permutations),
        cmocka_unit_test(cuts_are_the_smallest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
