/* A failure leaves an incremental solver as it was: a twin that never met it stays the same to the
 * bit, from then on too. */
#include "support/allocator.h"
#include "support/history.h"

enum { UPDATES = 12 };

static const scene_recipe SCENE = {12, 5, 10, 0.01, true};

#define assert_fails(solver, call, status, words)                                                  \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        assert_contains(hlm_incremental_message(solver), words);                                   \
    } while (0)

static void assert_twins(history *h, history *twin) {
    read_estimate(h);
    read_estimate(twin);
    for (int32_t v = 0; v < WORLD_VARIABLES; v++)
        if (h->is[v] == PRESENT)
            assert_memory_equal(h->values[v], twin->values[v], sizeof h->values[v]);
    const hlm_incremental_info info = info_of(h->solver), expected = info_of(twin->solver);
    assert_memory_equal(&info, &expected, sizeof info);
    /* The order of this sum may differ. */
    assert_near(chi2_of(h->solver), chi2_of(twin->solver), 1e-12 * chi2_of(twin->solver) + 1e-20);
}

static hlm_status advance(history *h, int32_t update) {
    HLM_TRY(note_changes(h));
    return update % 4 == 3 ? hlm_incremental_converge(h->solver, NULL)
                           : hlm_incremental_update(h->solver, NULL);
}

/* Tries, on a copy of the history, what must come to nothing. */
typedef void (*mishap)(history *copy, int32_t update);

static void compare_with_twin(mishap meet, int32_t trials) {
    uint64_t seed = 1;
    for (int32_t trial = 0; trial < trials; trial++) {
        const world w = scene_of_kind(&seed, trial % SCENE_KINDS, SCENE);
        history h = begin_history(&w, seed, ALL_CHANGES), twin = h;
        twin.solver = new_incremental();
        for (int32_t update = 0; update < UPDATES; update++) {
            history copy = h;
            meet(&copy, update);
            assert_twins(&h, &twin);
            assert_done(h.solver, advance(&h, update));
            assert_done(twin.solver, advance(&twin, update));
        }
        assert_twins(&h, &twin);
        hlm_incremental_destroy(h.solver);
        hlm_incremental_destroy(twin.solver);
        hlm_problem_destroy(w.problem);
    }
}

static void discard(history *h, int32_t update) {
    h->seed += (uint64_t)update;
    assert_done(h->solver, note_changes(h));
    assert_done(h->solver, hlm_incremental_discard(h->solver));
}

static void discarded_changes_leave_no_trace(void **unused) {
    (void)unused;
    compare_with_twin(discard, SCENE_KINDS);
}

static void overflow(history *h, int32_t update) {
    const uint64_t id = 1;
    const double here[2] = {0}, far_off[2] = {1e200, 0};
    h->seed += (uint64_t)update;
    assert_done(h->solver, note_changes(h));
    assert_done(h->solver, hlm_incremental_add_variables(h->solver, HLM_VECTOR, 2, 1, &id, here));
    assert_done(h->solver, hlm_incremental_add_factors(h->solver, HLM_POINT2_PRIOR, 1, &id, far_off,
                                                       NULL, NULL, NULL));
    assert_fails(h->solver, hlm_incremental_update(h->solver, NULL), HLM_NUMERICAL_FAILURE,
                 "on variable 1;");
}

static void an_overflow_leaves_no_trace(void **unused) {
    (void)unused;
    compare_with_twin(overflow, SCENE_KINDS);
}

static int32_t give_up_in_time(void *user, const hlm_evaluation *at) {
    at->residuals[0] = at->values[0][0] - 1;
    at->jacobians[0][0] = 1;
    return --*(int32_t *)user < 0 ? 7 : 0;
}

/* Before and after a factorization, and in a pass over the whole graph. */
static void fail_in_callback(history *h, int32_t update) {
    static int32_t patience;
    const uint64_t id = 1;
    const hlm_factor_definition definition = {
        sizeof definition, 1, (hlm_manifold[]){HLM_VECTOR}, (int32_t[]){1}, 1, 0, give_up_in_time,
        .user = &patience};
    hlm_factor_type type = 0;
    patience = update % 5;
    assert_done(h->solver, hlm_incremental_define_callback(h->solver, &definition, &type));
    assert_done(h->solver, note_changes(h));
    assert_done(h->solver, hlm_incremental_add_variables(h->solver, HLM_VECTOR, 1, 1, &id, NULL));
    assert_done(h->solver,
                hlm_incremental_add_factors(h->solver, type, 1, &id, NULL, NULL, NULL, NULL));
    assert_fails(h->solver, hlm_incremental_converge(h->solver, NULL), HLM_BAD_INPUT, "returned 7");
}

static void a_failing_callback_leaves_no_trace(void **unused) {
    (void)unused;
    compare_with_twin(fail_in_callback, SCENE_KINDS);
}

/* Each list begins with what is in order, if there is any such. */
static void name_the_unknown(history *h, int32_t update) {
    (void)update;
    int32_t v = 0, f = 0;
    while (v < SCENE.poses - 1 && h->is[v] != PRESENT) v++;
    while (f < h->factor_count - 1 && h->factors[f].is != PRESENT) f++;
    if (h->is[v] != PRESENT) return;
    hlm_incremental *s = h->solver;
    const uint64_t ids[2] = {scene_id(v), 77}, reversed[2] = {77, scene_id(v)};
    const hlm_space space = world_space(h->scene, v);
    double values[2 * HLM_MAX_POSE_VALUES];
    assert_fails(s,
                 hlm_incremental_add_factors(s, hlm_between_type(space.manifold), 1, ids,
                                             h->values[v], NULL, NULL, NULL),
                 HLM_BAD_INPUT, "77");
    assert_fails(s, hlm_incremental_marginalize(s, 2, ids), HLM_BAD_INPUT, "no variable 77");
    assert_fails(s, hlm_incremental_set_fixed(s, 2, ids, 1), HLM_BAD_INPUT, "no variable 77");
    assert_fails(s, hlm_incremental_get_values(s, 2, ids, values), HLM_BAD_INPUT, "no variable 77");
    assert_fails(s, hlm_incremental_add_variables(s, HLM_SE2, 3, 2, reversed, NULL), HLM_BAD_INPUT,
                 "used twice");
    assert_fails(s, hlm_incremental_remove_factors(s, 2, (int64_t[]){h->factors[f].number, 5000}),
                 HLM_BAD_INPUT, "no factor");
}

static void a_call_that_names_the_unknown_notes_nothing(void **unused) {
    (void)unused;
    compare_with_twin(name_the_unknown, SCENE_KINDS);
}

static void ask_the_impossible(history *h, int32_t update) {
    static const char *const settings[][2] = {{"loss", "gnc"},         {"device", "cuda"},
                                              {"solver", "qr"},        {"precision", "single"},
                                              {"method", "dogleg"},    {"ordering", "amd"},
                                              {"max-iterations", "0"}, {"loss-on", "closures"}};
    const char *const *setting = settings[update % HLM_COUNT_OF(settings)];
    hlm_options *options = OPTIONS("loss", "huber", setting[0], setting[1]);
    assert_done(h->solver, note_changes(h));
    assert_fails(h->solver, hlm_incremental_update(h->solver, options), HLM_BAD_INPUT, setting[0]);
    hlm_options_destroy(options);
}

static void options_that_cannot_be_honoured_are_refused(void **unused) {
    (void)unused;
    compare_with_twin(ask_the_impossible, 1);
}

static void bad_arguments_are_refused(void **unused) {
    (void)unused;
    hlm_incremental *s = new_incremental();
    const uint64_t ids[2] = {0, 1};
    const double move[3] = {1, 0, 0}, broken[3] = {NAN, 0, 0}, indefinite[6] = {1, 5, 0, 1, 0, 1};
    double values[3];
    assert_int_equal(hlm_incremental_update(NULL, NULL), HLM_BAD_INPUT);
    assert_fails(s, hlm_incremental_describe(s, &(hlm_incremental_info){0}), HLM_BAD_INPUT, "size");
    assert_fails(s, hlm_incremental_add_variables(s, HLM_SE2, 3, 1, ids, broken), HLM_BAD_INPUT,
                 "finite");
    assert_done(s, hlm_incremental_add_variables(s, HLM_SE2, 3, 2, ids, NULL));
    assert_fails(s, hlm_incremental_get_values(s, 1, ids, values), HLM_BAD_INPUT, "update first");
    assert_fails(s, hlm_incremental_marginalize(s, -1, ids), HLM_BAD_INPUT, "negative");
    assert_fails(s, hlm_incremental_remove_factors(s, 1, NULL), HLM_BAD_INPUT, "NULL");
#define ADD(type, z, w, loss) hlm_incremental_add_factors(s, type, 1, ids, z, w, loss, NULL)
    assert_fails(s, ADD(HLM_SE2_BETWEEN, broken, NULL, NULL), HLM_BAD_INPUT, "finite");
    assert_fails(s, ADD(HLM_SE2_BETWEEN, move, indefinite, NULL), HLM_BAD_INPUT, "information");
    assert_fails(s, ADD(HLM_SE2_BETWEEN, move, NULL, "gnc"), HLM_BAD_INPUT, "whole graph");
    assert_fails(s, ADD(HLM_SE2_BETWEEN, move, NULL, "hubert"), HLM_BAD_INPUT, "hubert");
    assert_int_equal(ADD(HLM_SE2_POINT, move, NULL, NULL), HLM_BAD_INPUT);
    assert_int_equal(ADD(12345, move, NULL, NULL), HLM_BAD_INPUT);
    assert_done(s, ADD(HLM_SE2_BETWEEN, move, NULL, NULL));
    assert_done(s, hlm_incremental_update(s, NULL));
    assert_done(s, hlm_incremental_get_values(s, 1, ids + 1, values));
    assert_near(values[0], 1, 1e-15);
    assert_int_equal(info_of(s).factors, 1);
    hlm_incremental_destroy(s);
}

static void each_allocation_may_fail(void **unused) {
    (void)unused;
    skip_unless_allocations_can_fail();
    uint64_t seed = 2;
    const world w = scene_of_kind(&seed, 0, SCENE);
    history twin = begin_history(&w, seed, ALL_CHANGES);
    for (int32_t update = 0; update < UPDATES; update++)
        assert_done(twin.solver, advance(&twin, update));
    int64_t allocation = 0;
    for (bool reached = true; reached; allocation++) {
        const int64_t live_before = live;
        history h = begin_history(&w, seed, ALL_CHANGES);
        until_failure = allocation;
        for (int32_t update = 0; update < UPDATES; update++) {
            const history before = h;
            const hlm_status status = advance(&h, update);
            if (status == HLM_OK) continue;
            assert_fails(h.solver, status, HLM_OUT_OF_MEMORY, "memory");
            assert_done(h.solver, hlm_incremental_discard(h.solver));
            h = before;
            assert_done(h.solver, advance(&h, update));
        }
        reached = until_failure < 0;
        until_failure = -1;
        assert_twins(&h, &twin);
        hlm_incremental_destroy(h.solver);
        assert_int_equal(live, live_before);
    }
    assert_true(allocation > 100);
    hlm_incremental_destroy(twin.solver);
    hlm_problem_destroy(w.problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(discarded_changes_leave_no_trace),
        cmocka_unit_test(an_overflow_leaves_no_trace),
        cmocka_unit_test(a_failing_callback_leaves_no_trace),
        cmocka_unit_test(a_call_that_names_the_unknown_notes_nothing),
        cmocka_unit_test(options_that_cannot_be_honoured_are_refused),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
