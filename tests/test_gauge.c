/* The gauge rule, against the rank of the dense normal matrix. */
#include "problem/components.h"
#include "problem/gauge.h"
#include "support/handles.h"
#include "support/world.h"

enum { MOST_STEPS = 120, POSES = 4, POINTS = 3, TRIALS = 1500 };
enum { X = 1, Y = 2, Z = 4, THETA = 4, RX = 8, RY = 16, RZ = 32 };

typedef struct {
    hlm_hold holds[WORLD_VARIABLES];
    hlm_gauge_summary summary;
} gauge;

static gauge choose(const world *w) {
    gauge g;
    hlm_error error;
    assert_int_equal(hlm_choose_gauge(w->problem, g.holds, &g.summary, &error), HLM_OK);
    return g;
}

/* ---- The dense normal matrix, over the step components that are not held ---- */

typedef struct {
    int32_t order, column_of[WORLD_VARIABLES][HLM_MAX_POSE_STEPS];
    double entries[MOST_STEPS][MOST_STEPS];
} normal_matrix;

static void add_factor(const world *w, const hlm_batch *batch, int32_t f, normal_matrix *h) {
    double x[HLM_MAX_VALUES] = {0}, e[HLM_MAX_RESIDUALS] = {0}, scratch[HLM_MAX_RESIDUALS] = {0};
    double j[HLM_MAX_RESIDUALS * HLM_MAX_STEPS] = {0}, terms[HLM_TERM_COUNT(HLM_MAX_STEPS)] = {0};
    int32_t columns[HLM_MAX_STEPS], steps = 0;
    for (int32_t i = 0, at = 0; i < batch->arity; at += batch->spaces[i++].value_size) {
        const int32_t v = batch->variables[f * batch->arity + i];
        memcpy(x + at, w->truth[v], sizeof w->truth[v]);
        for (int32_t k = 0; k < hlm_space_steps(batch->spaces[i]); k++)
            columns[steps++] = h->column_of[v][k];
    }
    hlm_evaluate(batch->type, x, batch->measurements + f * batch->measurement_size, e, j);
    const int32_t n = batch->residual_size;
    hlm_normal_terms(n, steps, batch->information + f * HLM_TRIANGLE(n), e, j, scratch, terms);
    for (int32_t r = 0; r < steps; r++)
        for (int32_t c = 0; c < steps; c++)
            if (columns[r] != HLM_NONE && columns[c] != HLM_NONE)
                h->entries[columns[r]][columns[c]] += terms[hlm_term_index(r, c)];
}

/* By elimination on the largest diagonal entry. */
static int32_t rank_of(normal_matrix *h) {
    for (int32_t rank = 0;; rank++) {
        int32_t p = 0;
        for (int32_t i = 0; i < h->order; i++)
            if (h->entries[i][i] > h->entries[p][p]) p = i;
        if (h->entries[p][p] < 1e-11) return rank;
        double row[MOST_STEPS];
        memcpy(row, h->entries[p], sizeof row);
        for (int32_t r = 0; r < h->order; r++)
            for (int32_t c = 0; c < h->order; c++) h->entries[r][c] -= row[r] * row[c] / row[p];
    }
}

/* Without `holds`, only the fixed variables are held. */
static int32_t normal_rank(const world *w, const hlm_hold *holds, int32_t *order) {
    static normal_matrix h;
    memset(&h, 0, sizeof h);
    for (int32_t v = 0; v < w->problem->variable_count; v++) {
        const hlm_variable *variable = &w->problem->variables[v];
        for (int32_t k = 0; k < hlm_variable_steps(variable); k++)
            h.column_of[v][k] = (holds ? holds[v] >> k & 1 : variable->fixed) ||
                                        hlm_is_fixed_number(w->problem, variable, k)
                                    ? HLM_NONE
                                    : h.order++;
    }
    assert_true(h.order <= MOST_STEPS);
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++)
        for (int32_t f = 0; f < w->problem->batches[type].count; f++)
            add_factor(w, &w->problem->batches[type], f, &h);
    *order = h.order;
    return rank_of(&h);
}

/* ---- Random components ---- */

/* Adds `rank` outer products over the rows from `first` to `end`, often along the axes. */
static void add_weights(uint64_t *seed, int32_t n, int32_t first, int32_t end, int32_t rank,
                        double *information) {
    const bool along_axes = random_below(seed, 2);
    for (int32_t k = 0; k < rank; k++) {
        double v[HLM_MAX_RESIDUALS] = {0};
        for (int32_t i = first; i < end; i++)
            v[i] = (i == end - 1 - k) + (along_axes ? 0 : 0.3 * random_normal(seed));
        for (int32_t r = 0; r < n; r++)
            for (int32_t c = r; c < n; c++)
                information[hlm_information_index(n, r, c)] += v[r] * v[c];
    }
}

/* Awkward weights couple position and rotation, or leave part of a position in space unmeasured. */
static void add_prior(world *w, hlm_factor_type type, int32_t v, bool awkward) {
    const int32_t n = hlm_shape_of(world_type(w, type)).residual_size, d = w->dimension;
    double information[21] = {0};
    if (awkward && random_below(w->seed, 3) == 0) {
        add_weights(w->seed, n, 0, n, random_below(w->seed, n + 1), information);
    } else {
        const bool partial = awkward || d == 2;
        const int32_t rank = partial ? random_below(w->seed, d + 1) : d * random_below(w->seed, 2);
        add_weights(w->seed, n, 0, d, rank, information);
        add_weights(w->seed, n, d, n, random_below(w->seed, n - d + 1), information);
    }
    double *z = world_measure(w, type, v, v, information);
    if (world_type(w, type) == HLM_SE3_PRIOR && random_below(w->seed, 2)) {
        memcpy(z, w->truth[v], 3 * sizeof *z); /* a sensor without a lever */
        z[7] = z[8] = z[9] = 0;
    }
    if (awkward) z[0] += random_normal(w->seed);
}

static void add_anchor(world *w, int32_t first, bool awkward) {
    const int32_t pose = first + random_below(w->seed, POSES);
    const int32_t point = first + POSES + random_below(w->seed, POINTS);
    const int32_t kind = random_below(w->seed, 15) - 3;
    if (kind < 0) { /* in space that is awkward, as a position measured in part is */
        if (awkward || w->dimension == 2)
            fix_component(w->problem, point, random_below(w->seed, w->dimension));
        return;
    }
    if (kind < 3) add_prior(w, HLM_SE2_PRIOR, pose, awkward);
    if (kind == 3 || kind == 4) add_prior(w, HLM_SE2_POSITION_PRIOR, pose, awkward);
    if (kind == 5 || kind == 6) add_prior(w, HLM_POINT2_PRIOR, point, awkward);
    if (kind < 7) return;
    const int32_t fixed = world_add(w, 5000 + (uint64_t)w->problem->variable_count, kind > 8, true);
    world_fix(w, fixed);
    if (kind <= 8) world_measure(w, HLM_SE2_POINT, pose, fixed, NULL);
    if (kind == 8) world_measure(w, HLM_SE2_POINT, first, fixed, NULL);
    if (kind == 9 || kind == 10) world_measure(w, HLM_SE2_POINT, fixed, point, NULL);
    if (kind == 11) world_measure(w, HLM_SE2_BETWEEN, pose, fixed, NULL);
}

/* A rigid body of poses and then points. Returns the first pose. The last one has the lowest id
 * of the poses, and the points have lower ones still. */
static int32_t add_body(world *w) {
    const int32_t first = w->problem->variable_count;
    for (int32_t i = 0; i < POSES + POINTS; i++) {
        const int32_t v = world_add(w, 100 * (uint64_t)first + 20 - (uint64_t)i, i < POSES, true);
        if (i == 0) continue;
        const int32_t from = first + random_below(w->seed, HLM_MIN(i, POSES));
        world_measure(w, i < POSES ? HLM_SE2_BETWEEN : HLM_SE2_POINT, from, v, NULL);
    }
    return first;
}

static void check_random_worlds(uint64_t seed, bool awkward) {
    int32_t partly_held = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        world w = world_create(&seed, 2 + trial % 2);
        bool may_be_held[WORLD_VARIABLES] = {false};
        for (int bodies = trial % 5 ? 1 : 2; bodies > 0; bodies--) {
            const int32_t first = add_body(&w);
            may_be_held[first + POSES - 1] = true;
            for (int32_t k = random_below(&seed, 4); k > 0; k--) add_anchor(&w, first, awkward);
        }
        const gauge g = choose(&w);
        for (int32_t v = 0; v < w.problem->variable_count; v++) {
            if (!may_be_held[v])
                assert_int_equal(g.holds[v], w.problem->variables[v].fixed ? HLM_HOLD_ALL : 0);
            partly_held += g.holds[v] != 0 && g.holds[v] != HLM_HOLD_ALL;
        }
        int32_t order = 0;
        const int32_t rank = normal_rank(&w, NULL, &order);
        assert_int_equal(normal_rank(&w, g.holds, &order), rank);
        if (!awkward) assert_int_equal(order, rank);
        hlm_problem_destroy(w.problem);
    }
    assert_true(partly_held > TRIALS / 4);
}

static void holding_takes_away_just_the_null_space(void **unused) {
    (void)unused;
    check_random_worlds(1, false);
}

static void holding_never_lowers_the_rank(void **unused) {
    (void)unused;
    check_random_worlds(2, true);
}

/* Returns whether it weighs a position. */
static bool add_group_prior(world *w, int32_t v, bool awkward) {
    const int32_t n = hlm_variable_steps(&w->problem->variables[v]), turns = HLM_MIN(n, 3);
    double information[HLM_TRIANGLE(HLM_MAX_RESIDUALS)] = {0};
    const int32_t positions = awkward ? random_below(w->seed, 4) : 3 * random_below(w->seed, 2);
    add_weights(w->seed, n, 0, turns, random_below(w->seed, turns + 1), information);
    if (n == 7) add_weights(w->seed, n, 3, 6, positions, information);
    if (n == 7) add_weights(w->seed, n, 6, 7, random_below(w->seed, 2), information);
    if (awkward) add_weights(w->seed, n, 0, n, random_below(w->seed, 2), information);
    world_measure(w, HLM_SE2_PRIOR, v, v, information);
    return n == 7 && positions > 0;
}

static void rotations_and_similarities_lose_just_their_null_space(void **unused) {
    (void)unused;
    uint64_t seed = 9;
    int32_t partly_held = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        world w = group_world(&seed, GROUPS[trial % GROUP_COUNT]);
        for (int32_t v = 0; v < POSES; v++) world_add(&w, 20 - (uint64_t)v, true, true);
        for (int32_t v = 1; v < POSES; v++)
            world_measure(&w, HLM_SE2_BETWEEN, random_below(&seed, v), v, NULL);
        if (trial % 10 == 0) world_fix(&w, 0);
        int32_t positions = 0, order = 0;
        for (int32_t k = random_below(&seed, 3); k > 0; k--)
            positions += add_group_prior(&w, k, trial % 2);
        const gauge g = choose(&w);
        partly_held += g.holds[POSES - 1] != 0 && g.holds[POSES - 1] != HLM_HOLD_ALL;
        const int32_t rank = normal_rank(&w, NULL, &order);
        assert_int_equal(normal_rank(&w, g.holds, &order), rank);
        if (trial % 2 == 0 && positions < 2) assert_int_equal(order, rank);
        hlm_problem_destroy(w.problem);
    }
    assert_true(partly_held > TRIALS / 8);
}

/* ---- Particular cases ---- */

static void expect(world *w, hlm_hold hold, const char *text) {
    const gauge g = choose(w);
    assert_int_equal(g.holds[POSES - 1], hold);
    assert_string_equal(g.summary.text, text);
}

static void priors_in_map_coordinates(void **unused) {
    (void)unused;
    uint64_t seed = 3;
    world w = world_create(&seed, 3);
    w.centre = 5.4e6, w.scale = 0.01;
    add_body(&w);
    expect(&w, HLM_HOLD_ALL, "held pose 17");
    world_measure(&w, HLM_SE2_POSITION_PRIOR, 0, 0, (double[]){1e-12, 0, 0, 1, 0, 1e12});
    expect(&w, RX | RY | RZ, "held rx ry rz of pose 17");
    world_measure(&w, HLM_SE2_POSITION_PRIOR, 0, 0, NULL)[0] += 0.02; /* still one point */
    expect(&w, RX | RY | RZ, "held rx ry rz of pose 17");
    world_measure(&w, HLM_SE2_POSITION_PRIOR, 1, 1, NULL)[1] += 1;
    expect(&w, RY, "held ry of pose 17");
    double *in_line = world_measure(&w, HLM_SE2_POSITION_PRIOR, 2, 2, NULL);
    const double *earlier = w.problem->batches[HLM_SE3_POSITION_PRIOR].measurements;
    for (int i = 0; i < 3; i++) in_line[i] = 2 * earlier[6 + i] - earlier[3 + i];
    expect(&w, 0, "held nothing: fixed variables or priors set the frame");
    hlm_problem_destroy(w.problem);
}

/* Which tilt is free under two heights depends on where the poses end up, so neither is held. */
static void heights_leave_the_horizontal_free(void **unused) {
    (void)unused;
    uint64_t seed = 4;
    world w = world_create(&seed, 3);
    add_body(&w);
    const double height_only[] = {0, 0, 0, 0, 0, 1};
    world_measure(&w, HLM_SE2_POSITION_PRIOR, 0, 0, height_only);
    expect(&w, X | Y | RX | RY | RZ, "held x y rx ry rz of pose 17");
    for (int32_t v = 1; v < POSES; v++) {
        world_measure(&w, HLM_SE2_POSITION_PRIOR, v, v, height_only);
        expect(&w, X | Y | RZ, "held x y rz of pose 17");
    }
    hlm_problem_destroy(w.problem);
}

/* Once two such priors disagree, a turn about their free axis trades roll for pitch. */
static void priors_on_tilt_do_not_share_their_free_axis(void **unused) {
    (void)unused;
    uint64_t seed = 8;
    world w = world_create(&seed, 3);
    add_body(&w);
    const double level[14] = {[6] = 1, [13] = 1}, tilt_only[21] = {[15] = 1, [18] = 2};
    for (uint64_t id = 19; id <= 20; id++) {
        assert_int_equal(
            hlm_problem_add_factors(w.problem, HLM_SE3_PRIOR, 1, &id, level, tilt_only), HLM_OK);
        assert_int_equal(choose(&w).holds[POSES - 1], id == 19 ? X | Y | Z | RZ : X | Y | Z);
    }
    hlm_problem_destroy(w.problem);
}

static void a_fixed_landmark_leaves_the_heading_free(void **unused) {
    (void)unused;
    uint64_t seed = 5;
    world w = world_create(&seed, 2);
    add_body(&w);
    world_measure(&w, HLM_SE2_PRIOR, 0, 0, (double[6]){0});
    expect(&w, HLM_HOLD_ALL, "held pose 17");
    world_fix(&w, POSES);
    expect(&w, THETA, "held theta of pose 17");
    hlm_problem_destroy(w.problem);
}

static int32_t never_called(void *user, const hlm_evaluation *evaluation) {
    (void)user, (void)evaluation;
    return 1;
}

static void a_callback_stops_holding_in_its_component(void **unused) {
    (void)unused;
    uint64_t seed = 6;
    world w = world_create(&seed, 2);
    add_body(&w);
    const hlm_factor_definition definition = {.size = sizeof definition,
                                              .variable_count = 1,
                                              .manifolds = &(hlm_manifold){HLM_SE2},
                                              .value_sizes = &(int32_t){3},
                                              .residual_size = 1,
                                              .evaluate = never_called};
    hlm_factor_type type = 0;
    assert_int_equal(hlm_problem_define_callback(w.problem, &definition, &type), HLM_OK);
    assert_int_equal(hlm_problem_add_factors(w.problem, type, 1, &(uint64_t){20}, NULL, NULL), 0);
    expect(&w, 0, "held nothing: user-defined factors may set the frame");
    add_body(&w);
    expect(&w, 0, "held pose 717");
    hlm_problem_destroy(w.problem);
}

static void expect_counts(const world *w, int64_t components, int64_t unused_variables) {
    int64_t counts[2];
    hlm_error error;
    assert_int_equal(hlm_count_components(w->problem, &counts[0], &counts[1], &error), HLM_OK);
    assert_int_equal(counts[0], components);
    assert_int_equal(counts[1], unused_variables);
}

static void components_are_counted_and_named(void **unused) {
    (void)unused;
    uint64_t seed = 7;
    world w = world_create(&seed, 2);
    expect_counts(&w, 0, 0);
    assert_string_equal(choose(&w).summary.text, "held nothing: no variable is free");
    for (int i = 0; i < 5; i++) add_body(&w);
    const int32_t lonely = world_add(&w, 0, true, true);
    assert_int_equal(choose(&w).holds[lonely], HLM_HOLD_ALL);
    expect_counts(&w, 5, 1);
    expect(&w, HLM_HOLD_ALL, "held pose 17, pose 717, pose 1417 and 2 more (one per component)");
    world_fix(&w, lonely); /* joins two bodies for the count, and anchors each for the gauge */
    world_measure(&w, HLM_SE2_BETWEEN, lonely, 0, NULL);
    world_measure(&w, HLM_SE2_BETWEEN, POSES + POINTS, lonely, NULL);
    expect_counts(&w, 4, 0);
    expect(&w, 0, "held pose 1417, pose 2117, pose 2817 (one per component)");
    hlm_problem_destroy(w.problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holding_takes_away_just_the_null_space),
        cmocka_unit_test(holding_never_lowers_the_rank),
        cmocka_unit_test(rotations_and_similarities_lose_just_their_null_space),
        cmocka_unit_test(priors_in_map_coordinates),
        cmocka_unit_test(heights_leave_the_horizontal_free),
        cmocka_unit_test(priors_on_tilt_do_not_share_their_free_axis),
        cmocka_unit_test(a_fixed_landmark_leaves_the_heading_free),
        cmocka_unit_test(a_callback_stops_holding_in_its_component),
        cmocka_unit_test(components_are_counted_and_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
