/* The incremental solver's answers on graphs of built-in factors, against the batch solver. */
#include "support/history.h"

enum { UPDATES = 20, TRIALS = 2 * SCENE_KINDS };

/* Of all that the history holds or has folded. It starts from the values that were last read. */
static double batch_optimum(const history *h) {
    hlm_problem *problem = new_problem();
    for (int32_t v = 0; v < h->scene->problem->variable_count; v++) {
        if (h->is[v] == ABSENT) continue;
        const hlm_space space = world_space(h->scene, v);
        const uint64_t id = scene_id(v);
        assert_int_equal(hlm_problem_add_variables(problem, space.manifold, space.value_size, 1,
                                                   &id, h->values[v]),
                         HLM_OK);
        assert_int_equal(hlm_problem_set_fixed(problem, 1, &id, h->fixed[v]), HLM_OK);
    }
    for (const scene_factor *f = h->factors; f < h->factors + h->factor_count; f++) {
        const uint64_t ids[2] = {scene_id(f->ends[0]), scene_id(last_end(f))};
        assert_int_equal(hlm_problem_add_factors(problem, f->batch->type, f->is != ABSENT, ids,
                                                 f->measurement, f->information),
                         HLM_OK);
    }
    hlm_options *options = OPTIONS("device", "cpu", "threads", "1", "init", "file", "tolerance",
                                   "1e-10", "loss", h->loss ? h->loss : "none");
    hlm_solver *solver = NULL;
    hlm_summary summary = {.size = sizeof summary};
    assert_int_equal(hlm_solver_create(problem, &solver), HLM_OK);
    assert_in_range(hlm_solver_solve(solver, options), HLM_OK, HLM_NOT_CONVERGED);
    assert_int_equal(hlm_solver_get_summary(solver, &summary), HLM_OK);
    hlm_solver_destroy(solver);
    hlm_options_destroy(options);
    hlm_problem_destroy(problem);
    return summary.final_cost;
}

/* At the values that were last read, without the library's maths. */
static double reference_chi2(const history *h) {
    double chi2 = 0;
    for (const scene_factor *f = h->factors; f < h->factors + h->factor_count; f++) {
        if (f->is != PRESENT) continue;
        double x[HLM_MAX_VALUES], e[HLM_MAX_RESIDUALS] = {0};
        memcpy(x, h->values[f->ends[0]], sizeof h->values[0]);
        memcpy(x + f->batch->spaces[0].value_size, h->values[last_end(f)], sizeof h->values[0]);
        reference_residual(f->batch->type, x, f->measurement, e);
        const double *w = f->information;
        for (int32_t r = 0; r < f->batch->residual_size; r++)
            for (int32_t c = r; c < f->batch->residual_size; c++)
                chi2 += (r == c ? 1 : 2) * *w++ * e[r] * e[c];
    }
    return chi2;
}

static void check_counts(const history *h) {
    int64_t variables = 0, unknowns = 0, factors = 0;
    for (int32_t v = 0; v < h->scene->problem->variable_count; v++) {
        variables += h->is[v] == PRESENT;
        if (h->is[v] == PRESENT && !h->fixed[v])
            unknowns += hlm_space_steps(world_space(h->scene, v));
    }
    for (int32_t f = 0; f < h->factor_count; f++) factors += h->factors[f].is == PRESENT;
    const hlm_incremental_info info = info_of(h->solver);
    assert_int_equal(info.variables, variables);
    assert_int_equal(info.unknowns, unknowns);
    assert_int_equal(info.factors, factors);
}

typedef struct {
    int changes;
    double noise;
    const char *loss;
    double after_update, after_converging; /* how far the cost may be off, relatively */
} trial_recipe;

static void follow(history *h, trial_recipe recipe) {
    hlm_options *fine = OPTIONS("tolerance", "1e-9");
    for (int32_t update = 0; update < UPDATES; update++) {
        const history before = *h;
        const bool converges = update % 5 == 4;
        assert_done(h->solver, note_changes(h));
        assert_done(h->solver, converges ? hlm_incremental_converge(h->solver, fine)
                                         : hlm_incremental_update(h->solver, NULL));
        read_estimate(h);
        check_counts(h);
        for (int32_t v = 0; v < WORLD_VARIABLES; v++)
            if (h->fixed[v] && before.is[v] == PRESENT)
                assert_memory_equal(h->values[v], before.values[v], sizeof h->values[v]);
        double chi2 = 0, cost = 0;
        assert_done(h->solver, hlm_incremental_score(h->solver, &chi2, &cost));
        if (!(recipe.changes & MARGINALISES))
            assert_near(chi2, reference_chi2(h), 1e-9 * chi2 + 1e-18);
        const double optimum = batch_optimum(h);
        assert_near(cost, optimum,
                    (converges ? recipe.after_converging : recipe.after_update) *
                        (optimum + recipe.noise * recipe.noise));
    }
    hlm_options_destroy(fine);
}

static void run_trial(uint64_t *seed, int32_t kind, bool priors, trial_recipe recipe) {
    const world w = scene_of_kind(seed, kind, (scene_recipe){20, 8, 20, recipe.noise, priors});
    history h = begin_history(&w, *seed, recipe.changes);
    h.loss = recipe.loss;
    follow(&h, recipe);
    hlm_incremental_destroy(h.solver);
    hlm_problem_destroy(w.problem);
}

static void run_trials(uint64_t seed, trial_recipe recipe) {
    for (int32_t trial = 0; trial < TRIALS; trial++)
        run_trial(&seed, trial % SCENE_KINDS, trial / SCENE_KINDS % 2, recipe);
}

static void growing_graphs_keep_to_the_optimum(void **unused) {
    (void)unused;
    run_trials(1, (trial_recipe){0, 0.01, NULL, 2e-2, 1e-6});
}

static void so_do_those_that_lose_factors_and_fix_variables(void **unused) {
    (void)unused;
    run_trials(2, (trial_recipe){REMOVES | FIXES, 0.01, NULL, 2e-2, 1e-6});
}

/* Reweighing converges slowly, so an update ends further off. */
static void so_do_those_with_a_loss(void **unused) {
    (void)unused;
    run_trials(3, (trial_recipe){REMOVES, 0.01, "huber:0.03", 5e-2, 1e-6});
}

/* In this history a variable with a free direction swings far, below a clique that hardly moves. */
static void a_loose_variable_is_not_overlooked(void **unused) {
    (void)unused;
    uint64_t seed = 7019641007948158518U;
    run_trial(&seed, 1, false, (trial_recipe){0, 0.01, NULL, 2e-2, 1e-6});
}

/* A prior is exact to first order, so its relative error is the noise, times any leverage. */
static void priors_stand_for_what_was_marginalised(void **unused) {
    (void)unused;
    run_trials(4, (trial_recipe){MARGINALISES, 1e-4, NULL, 2e-2, 1e-2});
    run_trials(5, (trial_recipe){ALL_CHANGES, 1e-4, NULL, 2e-2, 1e-2});
}

static history whole_scene(const world *w, const hlm_options *options) {
    history h = begin_history(w, 1, 0);
    for (int32_t v = 0; v < w->problem->variable_count; v++)
        assert_done(h.solver, note_variable(&h, v));
    for (scene_factor *f = h.factors; f < h.factors + h.factor_count; f++)
        if (f->is == ABSENT) assert_done(h.solver, note_factor(&h, f));
    assert_done(h.solver, hlm_incremental_converge(h.solver, options));
    read_estimate(&h);
    return h;
}

/* Pulls one pose far from where it is, by a prior that the whole graph can follow. */
static void note_pull(history *h, int32_t v) {
    const hlm_space space = world_space(h->scene, v);
    double target[HLM_MAX_MEASUREMENT] = {[HLM_MAX_MEASUREMENT - 1] = 1};
    memcpy(target, h->values[v], sizeof h->values[v]);
    jostle(&h->seed, space, 0.6, target);
    assert_done(h->solver,
                hlm_incremental_add_factors(h->solver, hlm_prior_type(space.manifold), 1,
                                            (uint64_t[]){scene_id(v)}, target, NULL, NULL, NULL));
}

static void a_prior_turns_with_its_graph(void **unused) {
    (void)unused;
    uint64_t seed = 6;
    hlm_options *fine = OPTIONS("tolerance", "1e-12");
    for (int32_t kind = 0; kind < SCENE_KINDS; kind++) {
        const world w = scene_of_kind(&seed, kind, (scene_recipe){16, 6, 20, 0.01, false});
        history h = whole_scene(&w, fine);
        const double optimum = chi2_of(h.solver);
        for (int32_t v = 0; v < 10; v++) assert_done(h.solver, note_marginalisation(&h, v));
        assert_done(h.solver, hlm_incremental_converge(h.solver, fine));
        assert_near(chi2_of(h.solver), optimum, 1e-8 * optimum);
        assert_int_equal(info_of(h.solver).held_poses, 1);

        note_pull(&h, 12);
        assert_done(h.solver, hlm_incremental_converge(h.solver, fine));
        assert_near(chi2_of(h.solver), optimum, 1e-8 * optimum);
        assert_int_equal(info_of(h.solver).held_poses, 0);
        hlm_incremental_destroy(h.solver);
        hlm_problem_destroy(w.problem);
    }
    hlm_options_destroy(fine);
}

/* No edge is left that could notice the turn. */
static void an_update_linearizes_a_lone_prior_again(void **unused) {
    (void)unused;
    uint64_t seed = 8;
    for (int32_t kind = 0; kind < 2; kind++) {
        world w = world_create(&seed, 2 + kind);
        for (int32_t v = 0; v < 3; v++) world_add(&w, scene_id(v), true, true);
        for (int32_t i = 0; i < 4; i++) scene_measure(&w, HLM_SE2_BETWEEN, i % 2, 2, 0.01);
        history h = whole_scene(&w, NULL);
        const double optimum = chi2_of(h.solver);
        assert_done(h.solver, note_marginalisation(&h, 2));
        assert_done(h.solver, hlm_incremental_update(h.solver, NULL));
        note_pull(&h, 0);
        assert_done(h.solver, hlm_incremental_update(h.solver, NULL));
        assert_near(chi2_of(h.solver), optimum, 1e-2 * optimum);
        hlm_incremental_destroy(h.solver);
        hlm_problem_destroy(w.problem);
    }
}

static void an_update_goes_on_where_the_last_ran_out(void **unused) {
    (void)unused;
    uint64_t seed = 7;
    hlm_options *once = OPTIONS("max-iterations", "1");
    for (int32_t kind = 0; kind < 2; kind++) {
        const world w = scene_of_kind(&seed, kind, (scene_recipe){16, 6, 20, 0.01, false});
        history h = whole_scene(&w, NULL);
        const double optimum = chi2_of(h.solver);
        note_pull(&h, 3);
        assert_int_equal(hlm_incremental_update(h.solver, once), HLM_NOT_CONVERGED);
        assert_true(chi2_of(h.solver) > 2 * optimum);
        for (int32_t i = 0; i < 10; i++) (void)hlm_incremental_update(h.solver, once);
        assert_done(h.solver, hlm_incremental_update(h.solver, once));
        assert_near(chi2_of(h.solver), optimum, 1e-2 * optimum);
        hlm_incremental_destroy(h.solver);
        hlm_problem_destroy(w.problem);
    }
    hlm_options_destroy(once);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(growing_graphs_keep_to_the_optimum),
        cmocka_unit_test(so_do_those_that_lose_factors_and_fix_variables),
        cmocka_unit_test(so_do_those_with_a_loss),
        cmocka_unit_test(a_loose_variable_is_not_overlooked),
        cmocka_unit_test(priors_stand_for_what_was_marginalised),
        cmocka_unit_test(a_prior_turns_with_its_graph),
        cmocka_unit_test(an_update_linearizes_a_lone_prior_again),
        cmocka_unit_test(an_update_goes_on_where_the_last_ran_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
