/* Plans as data, against a dense symbolic elimination. */
#include <stdlib.h>

#include "plan/analysis.h"
#include "plan/layout.h"
#include "support/near.h"
#include "support/patterns.h"

typedef struct {
    hlm_arena arena;
    hlm_layout layout;
    hlm_analysis analysis;
    int32_t order;
    int32_t *position; /* per column of the matrix: its column in the factor */
    int32_t *node_of;  /* per column of the factor */
    int32_t **rows;    /* per supernode: all of its rows of the factor */
} plan;

static int32_t row_count(const hlm_supernode *node) {
    return node->width + node->below + 1;
}

/* Supernodes cover the columns in order, and their rows rise to the right-hand side. */
static void list_rows(plan *p) {
    const hlm_supernodes *all = &p->analysis.supernodes;
    int32_t column = 0;
    for (int32_t s = 0; s < all->count; s++) {
        const hlm_supernode *node = &all->nodes[s];
        assert_true(node->column == column && node->width > 0);
        assert_true(node->parent == HLM_NONE ? node->below == 0 : node->parent > s);
        int32_t *rows = p->rows[s] = HLM_NEW(&p->arena, int32_t, row_count(node)), count = 0;
        for (; count < node->width; p->node_of[column++] = s) rows[count++] = column;
        for (const hlm_run *run = all->runs + node->first_run; run < all->runs + node->end_run;
             run++) {
            assert_true(run->row > rows[count - 1] && count + run->count <= row_count(node));
            for (int32_t i = 0; i < run->count; i++) rows[count++] = run->row + i;
        }
        assert_true(count == row_count(node) && rows[count - 1] == p->order);
    }
    assert_int_equal(column, p->order);
    p->node_of[p->order] = HLM_NONE;
    for (int32_t r = 0; r < all->nodes[all->count - 1].end_run; r++) {
        assert_int_equal(all->runs[r].owner, p->node_of[all->runs[r].row]);
        assert_int_equal(all->runs[r].owner, p->node_of[all->runs[r].row + all->runs[r].count - 1]);
    }
}

static void make_plan(uint64_t *seed, pattern_recipe recipe, hlm_factor_style style, plan *p) {
    hlm_problem *problem = pattern_problem(seed, recipe);
    const hlm_hold *holds = HLM_NEW_ZEROED(&p->arena, hlm_hold, recipe.count);
    hlm_error error;
    assert_int_equal(hlm_layout_build(problem, holds, NULL, &p->arena, &p->layout, &error), HLM_OK);
    assert_int_equal(hlm_analyse(&p->layout.pattern, style, (hlm_order_choice){0}, NULL, &p->arena,
                                 &p->analysis, &error),
                     HLM_OK);
    hlm_problem_destroy(problem);
    p->order = hlm_pattern_order(&p->layout.pattern);
    p->position = HLM_NEW_UNSET(&p->arena, p->order);
    p->node_of = HLM_NEW(&p->arena, int32_t, p->order + 1);
    p->rows = HLM_NEW(&p->arena, int32_t *, p->analysis.supernodes.count);
    for (int32_t j = 0; j < p->order; j++) {
        const int32_t origin = p->analysis.supernodes.origin[j];
        assert_true(origin >= 0 && origin < p->order && p->position[origin] == HLM_NONE);
        p->position[origin] = j;
    }
    list_rows(p);
}

static void for_each_plan(hlm_factor_style style, void (*check)(plan *p)) {
    static const pattern_recipe large[] = {
        {STAR, 80, 17, 20}, {LOBES, 48, 6, 12}, {GRID, 625, 3, 3}, {SCATTERED, 12, 33, 100}};
    uint64_t seed = 1;
    for (int32_t trial = 0; trial < HLM_COUNT_OF(large) + 8 * PATTERN_SHAPES; trial++) {
        plan p = {0};
        make_plan(&seed,
                  trial < HLM_COUNT_OF(large) ? large[trial] : random_recipe(&seed, trial, 600),
                  style, &p);
        check(&p);
        hlm_arena_release(&p.arena);
    }
}

/* ---- Supernodes ---- */

/* By columns. Each column hands its rows on to the first of them. */
static const bool *true_factor(plan *p) {
    const hlm_pattern *pattern = &p->layout.pattern;
    const int32_t n = p->order;
    bool *factor = HLM_NEW_ZEROED(&p->arena, bool, n *n);
    for (int32_t j = 0; j < pattern->columns; j++)
        for (int32_t b = pattern->start[j]; b < pattern->start[j + 1]; b++)
            for (int32_t c = pattern->offset[j]; c < pattern->offset[j + 1]; c++)
                for (int32_t r = 0; r < hlm_pattern_width(pattern, pattern->row[b]); r++) {
                    const int32_t one = p->position[pattern->offset[pattern->row[b]] + r];
                    const int32_t other = p->position[c];
                    factor[HLM_MIN(one, other) * n + HLM_MAX(one, other)] = true;
                }
    for (int32_t j = 0; j < n; j++) {
        int32_t first = j + 1;
        while (first < n && !factor[j * n + first]) first++;
        for (int32_t r = first; r < n; r++) factor[first * n + r] |= factor[j * n + r];
    }
    return factor;
}

static void check_structure(plan *p) {
    const bool *factor = true_factor(p);
    int64_t nonzeros = 0;
    double flops = 0;
    for (int32_t j = 0; j < p->order; j++) {
        const int32_t *row = p->rows[p->node_of[j]];
        int32_t count = 0;
        for (int32_t r = j; r < p->order; r++) {
            if (!factor[j * p->order + r]) continue;
            while (*row < r) row++;
            assert_int_equal(*row, r);
            count++;
        }
        nonzeros += count;
        flops += (pow(count, 3) - pow(count - 1, 3)) / 3; /* a dense matrix comes to n^3 / 3 */
    }
    assert_int_equal(p->analysis.nonzeros, nonzeros);
    assert_near(p->analysis.flops, flops, 1e-12 * flops);
}

static void supernodes_hold_the_true_factor_and_count_its_cost(void **unused) {
    (void)unused;
    for_each_plan(HLM_FOR_PANELS, check_structure);
    for_each_plan(HLM_FOR_TILES, check_structure);
}

/* ---- Panels ---- */

static void check_panels(plan *p) {
    const hlm_supernodes *all = &p->analysis.supernodes;
    const hlm_panels *panels = &p->analysis.panels;
    bool *done = HLM_NEW_ZEROED(&p->arena, bool, all->count);
    int32_t *updated_by = HLM_NEW_UNSET(&p->arena, all->count);
    for (int32_t t = 0; t < panels->task_count; t++)
        for (int32_t s = panels->tasks[t].first; s < panels->tasks[t].end; s++) {
            assert_true(!done[s] && row_count(&all->nodes[s]) <= panels->max_rows);
            for (int32_t u = panels->update_start[s]; u < panels->update_start[s + 1]; u++) {
                const hlm_update update = panels->updates[u];
                const int32_t *row = p->rows[update.source] + update.row;
                assert_true(done[update.source] && updated_by[update.source] != s);
                assert_true(p->node_of[row[0]] == s && p->node_of[row[-1]] != s);
                assert_int_equal(all->runs[update.run].row, row[0]);
                updated_by[update.source] = s;
            }
            done[s] = true;
        }
    int32_t updates = 0;
    for (int32_t s = 0; s < all->count; s++) {
        assert_true(done[s]);
        for (const int32_t *row = p->rows[s] + 1; *row < p->order; row++)
            updates += p->node_of[row[0]] != p->node_of[row[-1]];
    }
    assert_int_equal(panels->update_start[all->count], updates);
}

static void panels_get_each_update_once_and_after_its_source(void **unused) {
    (void)unused;
    for_each_plan(HLM_FOR_PANELS, check_panels);
}

/* ---- Tiles ---- */

static int32_t tile_rows(const hlm_front *front) {
    return hlm_tiles_in(front->width) + hlm_tiles_in(front->rest);
}

/* The factor's tiles finish from left to right in each row, and `progress` counts them. */
static void check_task(const hlm_front *front, hlm_tile task, int32_t *progress, bool *seen) {
    const int32_t pivots = hlm_tiles_in(front->width);
    assert_true(task.column <= task.row && task.row < tile_rows(front));
    assert_false(seen[HLM_TRIANGLE(task.row) + task.column]);
    seen[HLM_TRIANGLE(task.row) + task.column] = true;
    assert_int_equal(progress[task.row], HLM_MIN(task.column, pivots));
    if (task.row != task.column)
        assert_int_equal(progress[task.column], HLM_MIN(task.column + 1, pivots));
    progress[task.row] += task.column < pivots;
}

static void check_tasks(plan *p) {
    const hlm_supernodes *all = &p->analysis.supernodes;
    const hlm_tiles *tiles = &p->analysis.tiles;
    int32_t *progress = HLM_NEW_ZEROED(&p->arena, int32_t, tiles->counter_count);
    int32_t *left = HLM_NEW(&p->arena, int32_t, all->count);
    int32_t *open_children = HLM_NEW_ZEROED(&p->arena, int32_t, all->count);
    bool **seen = HLM_NEW(&p->arena, bool *, all->count);
    for (int32_t s = 0; s < all->count; s++) {
        const bool root = all->nodes[s].parent == HLM_NONE; /* its update has no task */
        seen[s] = HLM_NEW_ZEROED(&p->arena, bool, HLM_TRIANGLE(tile_rows(&tiles->fronts[s])));
        left[s] = HLM_TRIANGLE(tile_rows(&tiles->fronts[s])) - root;
        if (!root) open_children[all->nodes[s].parent]++;
    }
    for (const hlm_tile *task = tiles->tasks; task < tiles->tasks + tiles->task_count; task++) {
        const hlm_front *front = &tiles->fronts[task->front];
        const int32_t parent = all->nodes[task->front].parent;
        assert_int_equal(open_children[task->front], 0);
        check_task(front, *task, progress + front->counters + 1, seen[task->front]);
        if (--left[task->front] == 0 && parent != HLM_NONE) open_children[parent]--;
    }
    for (int32_t s = 0; s < all->count; s++) assert_int_equal(left[s], 0);
}

static void check_substitution(plan *p) {
    const hlm_tiles *tiles = &p->analysis.tiles;
    bool *solved = HLM_NEW_ZEROED(&p->arena, bool, p->order);
    for (int32_t t = 0; t < tiles->diagonal_count; t++) {
        const hlm_tile task = tiles->diagonals[t];
        const hlm_front *front = &tiles->fronts[task.front];
        const int32_t *rows = p->rows[task.front];
        const int32_t end = HLM_MIN((task.column + 1) * HLM_TILE, front->width);
        for (int32_t i = task.column * HLM_TILE; rows[i] < p->order; i++) {
            assert_int_equal(solved[rows[i]], i >= end);
            solved[rows[i]] = true;
        }
    }
    for (int32_t j = 0; j < p->order; j++) assert_true(solved[j]);
}

static void each_tile_has_one_task_after_all_that_it_needs(void **unused) {
    (void)unused;
    for_each_plan(HLM_FOR_TILES, check_tasks);
    for_each_plan(HLM_FOR_TILES, check_substitution);
}

static bool is_above(const hlm_supernodes *all, int32_t high, int32_t low) {
    do low = all->nodes[low].parent;
    while (low != HLM_NONE && low != high);
    return low == high;
}

/* Branches run in any order, so an update is safe to overwrite only from above its reader. That
 * holds if the reader's pivots wait for it, which they do where the update reaches into them. */
static void check_workspace(plan *p) {
    const hlm_supernodes *all = &p->analysis.supernodes;
    const hlm_tiles *tiles = &p->analysis.tiles;
    for (int32_t s = 0; s < all->count; s++) {
        const hlm_front *own = &tiles->fronts[s];
        const int32_t reader = all->nodes[s].parent;
        if (reader == HLM_NONE) continue;
        assert_int_equal(p->node_of[p->rows[s][own->width]], reader);
        const int64_t end = own->update + (int64_t)own->rest * own->rest;
        assert_true(own->update >= 0 && end <= tiles->workspace_size);
        for (int32_t later = s + 1; later < all->count; later++) {
            const hlm_front *other = &tiles->fronts[later];
            const bool overlaps = other->update < end &&
                                  own->update < other->update + (int64_t)other->rest * other->rest;
            if (overlaps && other->rest > 1) assert_true(is_above(all, later, reader));
        }
    }
}

static void live_updates_never_overlap(void **unused) {
    (void)unused;
    for_each_plan(HLM_FOR_TILES, check_workspace);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(supernodes_hold_the_true_factor_and_count_its_cost),
        cmocka_unit_test(panels_get_each_update_once_and_after_its_source),
        cmocka_unit_test(each_tile_has_one_task_after_all_that_it_needs),
        cmocka_unit_test(live_updates_never_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
