/* Starting values. Exact measurements must give back the truth; one wrong measurement shows which
 * edges were followed. */
#include "problem/start.h"
#include "support/world.h"

static const hlm_init BOTH_INITS[] = {HLM_INIT_FILE, HLM_INIT_TREE};

typedef struct {
    double numbers[HLM_MAX_POSE_VALUES * WORLD_VARIABLES];
} state;

static state start(const world *w, hlm_init init) {
    state s;
    hlm_error error;
    for (int i = 0; i < HLM_COUNT_OF(s.numbers); i++) s.numbers[i] = (double)NAN;
    assert_int_equal(hlm_start(w->problem, init, s.numbers, &error), HLM_OK);
    return s;
}

static bool is_at(const world *w, const state *s, int32_t v, const double *expected) {
    const hlm_space space = world_space(w, v);
    const double *value = s->numbers + w->problem->variables[v].offset;
    if (space.manifold == HLM_SE3)
        assert_near(hypot(hypot(value[3], value[4]), hypot(value[5], value[6])), 1, 1e-15);
    const transform a = transform_of(space, value), b = transform_of(space, expected);
    double distance = fabs(a.log_scale - b.log_scale);
    for (int i = 0; i < 12; i++) distance += fabs(a.m[i / 4][i % 4] - b.m[i / 4][i % 4]);
    return distance < 1e-11;
}

/* `pattern` has a letter per variable: t where it starts at the truth, and - where it does not. */
static void expect(const world *w, hlm_init init, const char *pattern) {
    const state s = start(w, init);
    char found[WORLD_VARIABLES + 1] = {0};
    for (int32_t v = 0; v < w->problem->variable_count; v++)
        found[v] = is_at(w, &s, v, w->truth[v]) ? 't' : '-';
    assert_string_equal(found, pattern);
}

static void set_value(world *w, int32_t v, double error) {
    double value[HLM_MAX_POSE_VALUES];
    memcpy(value, w->truth[v], sizeof value);
    value[0] += error;
    const int32_t at = hlm_quaternion_at(world_space(w, v).manifold);
    for (int i = 0; i < 4 && at != HLM_NONE; i++) value[at + i] *= 1.5;
    assert_int_equal(hlm_problem_set_values(w->problem, 1, &w->problem->variables[v].id, value), 0);
}

/* Poses without values, whose ids are their indices plus 10, each joined to the next. */
static world chain(uint64_t *seed, int32_t dimension, int32_t count) {
    world w = world_create(seed, dimension);
    for (int32_t v = 0; v < count; v++) world_add(&w, 10 + (uint64_t)v, true, false);
    for (int32_t v = count - 1; v > 0; v--)
        world_measure(&w, HLM_SE2_BETWEEN, v - v % 2, v - !(v % 2), NULL); /* in both directions */
    return w;
}

/* A random tree with more edges on top, with ids in no order. Returns one of its poses. */
static int32_t add_random_component(world *w, int32_t poses, int32_t points) {
    const int32_t first = w->problem->variable_count;
    for (int32_t i = 0; i < poses + points; i++) {
        const int32_t v = world_add(w, (uint64_t)(first + i) * 7 % 41, i < poses, false);
        for (int32_t edges = i ? 1 + random_below(w->seed, 2) : 0; edges > 0; edges--) {
            const int32_t u = first + random_below(w->seed, HLM_MIN(i, poses));
            const bool reversed = i < poses && random_below(w->seed, 2);
            world_measure(w, i < poses ? HLM_SE2_BETWEEN : HLM_SE2_POINT, reversed ? v : u,
                          reversed ? u : v, NULL);
        }
    }
    return first + random_below(w->seed, poses);
}

static void one_known_pose_per_component_gives_the_truth(void **unused) {
    (void)unused;
    uint64_t seed = 1;
    for (int trial = 0; trial < 200; trial++) {
        world w = world_create(&seed, 2);
        for (int component = 0; component < 3; component++) {
            w.dimension = 2 + random_below(&seed, 2);
            w.group = trial % 2 ? GROUPS[random_below(&seed, GROUP_COUNT)] : 0;
            const int32_t points = w.group ? 0 : 3;
            const int32_t known = add_random_component(&w, 12 - points, points),
                          how = random_below(&seed, 3);
            if (how == 0) world_measure(&w, HLM_SE2_PRIOR, known, known, NULL);
            if (how > 0) set_value(&w, known, 0);
            if (how > 1) world_fix(&w, known);
        }
        assert_false(hlm_has_all_values(w.problem));
        for (int i = 0; i < 2; i++)
            expect(&w, BOTH_INITS[i], "tttttttttttttttttttttttttttttttttttt");
        hlm_problem_destroy(w.problem);
    }
}

static void the_file_start_follows_odometry_and_the_tree_takes_short_cuts(void **unused) {
    (void)unused;
    uint64_t seed = 2;
    for (int32_t dimension = 2; dimension <= 3; dimension++) {
        world w = chain(&seed, dimension, 9);
        world_measure(&w, HLM_SE2_BETWEEN, 4, 0, NULL)[0] += 1;
        world_measure(&w, HLM_SE2_BETWEEN, 4, 8, NULL)[0] += 1;
        set_value(&w, 4, 0);
        expect(&w, HLM_INIT_FILE, "ttttttttt");
        const state tree = start(&w, HLM_INIT_TREE);
        assert_false(is_at(&w, &tree, 0, w.truth[0]) || is_at(&w, &tree, 8, w.truth[8]));
        assert_true(is_at(&w, &tree, 3, w.truth[3]) && is_at(&w, &tree, 5, w.truth[5]));
        hlm_problem_destroy(w.problem);
    }
}

static void gaps_are_filled_forwards(void **unused) {
    (void)unused;
    uint64_t seed = 3;
    world w = chain(&seed, 3, 8);
    set_value(&w, 1, 0);
    set_value(&w, 5, 1);
    expect(&w, HLM_INIT_FILE, "ttttt---");
    hlm_problem_destroy(w.problem);
}

static void the_tree_keeps_only_its_roots(void **unused) {
    (void)unused;
    uint64_t seed = 4;
    for (int32_t dimension = 2; dimension <= 3; dimension++) {
        world w = chain(&seed, dimension, 6);
        const int32_t seen = world_add(&w, 1, false, true), lonely = world_add(&w, 0, true, true);
        world_measure(&w, HLM_SE2_POINT, 5, seen, NULL);
        for (int32_t v = 0; v <= lonely; v++) set_value(&w, v, v > 0 && v < lonely);
        assert_true(hlm_has_all_values(w.problem));
        expect(&w, HLM_INIT_FILE, "t------t");
        expect(&w, HLM_INIT_TREE, "tttttttt");
        world_fix(&w, seen);
        expect(&w, HLM_INIT_TREE, "tttttt-t");
        world_fix(&w, 5);
        expect(&w, HLM_INIT_TREE, "-------t");
        world_fix(&w, 0);
        expect(&w, HLM_INIT_TREE, "ttt----t");
        hlm_problem_destroy(w.problem);
    }
}

static void landmarks_come_from_their_first_observation_or_a_prior(void **unused) {
    (void)unused;
    uint64_t seed = 5;
    world w = chain(&seed, 3, 2);
    set_value(&w, 0, 0);
    const int32_t seen = world_add(&w, 1, false, false), unseen = world_add(&w, 2, false, false);
    world_measure(&w, HLM_SE2_POINT, 1, seen, NULL);
    world_measure(&w, HLM_SE2_POINT, 0, seen, NULL)[0] += 1;
    world_measure(&w, HLM_POINT2_PRIOR, unseen, unseen, NULL);
    for (int i = 0; i < 2; i++) expect(&w, BOTH_INITS[i], "tttt");
    hlm_problem_destroy(w.problem);
}

static void without_values_the_lowest_id_is_at_the_origin(void **unused) {
    (void)unused;
    uint64_t seed = 6;
    for (int trial = 0; trial < 4; trial++) {
        world w = chain(&seed, 2 + trial % 2, 3);
        const int32_t lowest = world_add(&w, 3, true, false);
        world_measure(&w, HLM_SE2_BETWEEN, 1, lowest, NULL);
        double expected[7] = {0, 0, 0, 0, 0, 0, 1};
        state s = start(&w, BOTH_INITS[trial / 2]);
        assert_true(is_at(&w, &s, lowest, expected));
        world_measure(&w, HLM_SE2_POSITION_PRIOR, 2, 2, NULL); /* unless a position is known */
        memcpy(expected, w.truth[2], (size_t)w.dimension * sizeof(double));
        s = start(&w, BOTH_INITS[trial / 2]);
        assert_true(is_at(&w, &s, 2, expected));
        hlm_problem_destroy(w.problem);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_known_pose_per_component_gives_the_truth),
        cmocka_unit_test(the_file_start_follows_odometry_and_the_tree_takes_short_cuts),
        cmocka_unit_test(gaps_are_filled_forwards),
        cmocka_unit_test(the_tree_keeps_only_its_roots),
        cmocka_unit_test(landmarks_come_from_their_first_observation_or_a_prior),
        cmocka_unit_test(without_values_the_lowest_id_is_at_the_origin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
