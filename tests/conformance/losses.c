/* Robust losses in whole solves, against their textbook formulas and differences of those. */
#include "reference.h"
#include "support/bundles.h"

enum { NONE, HUBER, CAUCHY, SOFT_L1, ARCTAN, TOLERANT, TUKEY, GEMAN_MCCLURE, DCS, LOSS_COUNT };

static const char *const LOSSES[LOSS_COUNT] = {"none",      "huber:2",          "cauchy:2",
                                               "soft-l1:2", "arctan:30",        "tolerant:0.1:2",
                                               "tukey:40",  "geman-mcclure:20", "dcs:9"};

static double cost_under(int32_t loss, double s) {
    switch (loss) {
    case HUBER: return s <= 4 ? s : 4 * sqrt(s) - 4;
    case CAUCHY: return 4 * log(1 + s / 4);
    case SOFT_L1: return 8 * (sqrt(1 + s / 4) - 1);
    case ARCTAN: return 30 * atan2(s, 30);
    case TOLERANT: return s + 2 * log((exp(-s / 2) + exp(-0.05)) / (1 + exp(-0.05)));
    case TUKEY: return 1600 * (1 - pow(1 - fmin(s / 1600, 1), 3)) / 3;
    case GEMAN_MCCLURE: return 20 * s / (20 + s);
    case DCS: return s <= 9 ? s : 27 - 324 / (9 + s);
    default: return s;
    }
}

/* The option's loss, and another for factors 1 to 3 of each type, or HLM_NONE. */
typedef struct {
    int32_t option, own;
} loss_choice;

enum { FIRST_OWN = 1, OWN_COUNT = 3 };

static void set_own_losses(hlm_problem *problem, int32_t loss) {
    for (const hlm_batch *b = problem->batches; b < problem->batches + problem->batch_count; b++)
        if (b->count > FIRST_OWN)
            assert_int_equal(hlm_problem_set_loss(problem, b->type, FIRST_OWN,
                                                  HLM_MIN(OWN_COUNT, b->count - FIRST_OWN),
                                                  LOSSES[loss]),
                             HLM_OK);
}

/* Of the factors on `variable`, or with HLM_NONE of all. */
static double reference_cost(const hlm_problem *problem, const double *values, loss_choice choice,
                             int32_t variable) {
    double cost = 0;
    for (const hlm_batch *b = problem->batches; b < problem->batches + problem->batch_count; b++)
        for (int32_t f = 0; f < b->count; f++) {
            bool counts = variable == HLM_NONE;
            for (int32_t a = 0; a < b->arity; a++)
                counts |= b->variables[f * b->arity + a] == variable;
            const bool own = choice.own != HLM_NONE && f >= FIRST_OWN && f < FIRST_OWN + OWN_COUNT;
            if (counts)
                cost += cost_under(own ? choice.own : choice.option,
                                   reference_factor_chi2(problem, values, b, f));
        }
    return cost;
}

/* The reported sums are those of the values, and no number by itself can lower the cost. */
static void assert_at_robust_optimum(session *s, loss_choice choice) {
    const hlm_problem *problem = s->problem;
    const double cost = reference_cost(problem, problem->values, choice, HLM_NONE), h = 1e-5;
    assert_near(s->summary.final_cost, cost, 1e-9 * cost);
    assert_near(s->summary.final_chi2, reference_chi2(problem, problem->values),
                1e-9 * s->summary.final_chi2);
    double *values = copy_of_values(s);
    for (int32_t v = 0; v < problem->variable_count; v++) {
        const hlm_variable *x = &problem->variables[v];
        for (int32_t i = 0; i < hlm_variable_steps(x) && !x->fixed; i++) {
            double at[3], step[6] = {0};
            for (int side = 0; side < 3; side++) { /* ahead, behind, and back in place */
                step[i] = side == 0 ? h : side == 1 ? -h : 0;
                hlm_retract(x->manifold, hlm_variable_steps(x), value_of(problem, v), step,
                            values + x->offset);
                at[side] = reference_cost(problem, values, choice, v);
            }
            const double slope = (at[0] - at[1]) / 2, curvature = at[0] + at[1] - 2 * at[2];
            assert_near(slope * slope / fmax(curvature, 1e-12), 0, 1e-6 * cost);
        }
    }
}

typedef enum { PLANE, SPACE, BUNDLE, PROBLEM_COUNT } problem_kind;

/* The bundle has callbacks, and factors of the table on its cameras and points. */
static session open_kind(problem_kind kind) {
    const bundle_recipe recipe = {5, 14, HLM_CAMERA_BAL, .lenses = 1,
                                  .extras = WEIGHTS | CALLBACKS | CAMERA_PRIORS | POINT_PRIORS};
    session s = session_open(
        kind == BUNDLE ? bundle_problem(1, recipe)
                       : scene_problem(1, 2 + (int32_t)kind, (scene_recipe){5, 4, 12, 0.05, true}));
    /* Each type gets a factor that is well past the bend of the losses. */
    for (const hlm_batch *b = s.problem->batches; b < s.problem->batches + s.problem->batch_count;
         b++)
        if (b->count > 2)
            b->measurements[2 * b->measurement_size] += kind != BUNDLE ? 2 : b->evaluate ? 10 : 0.1;
    return s;
}

static const char *solver_for(int32_t turn) {
    return turn % 4 == ROUTE_COUNT ? "cholesky" : ROUTES[turn % 4];
}

static void losses_are_minimised(void **unused) {
    (void)unused;
    for (int32_t turn = 12 * tested.small; turn < LOSS_COUNT * PROBLEM_COUNT * 4;
         turn += tested.small ? 19 : 1) {
        const int32_t loss = turn / (4 * PROBLEM_COUNT);
        const loss_choice choice = {loss,
                                    turn % 5 < 2 ? HLM_NONE : (loss + 1 + turn % 7) % LOSS_COUNT};
        session s = open_kind((problem_kind)(turn % PROBLEM_COUNT));
        if (choice.own != HLM_NONE) set_own_losses(s.problem, choice.own);
        assert_ends(&s, "converged", "solver", solver_for(turn), "loss", LOSSES[loss], "tolerance",
                    "1e-8");
        assert_at_robust_optimum(&s, choice);
        session_close(&s);
    }
}

static void a_changed_loss_takes_effect(void **unused) {
    (void)unused;
    static const loss_choice choices[] = {{NONE, HLM_NONE}, {HUBER, HLM_NONE}, {CAUCHY, HLM_NONE},
                                          {NONE, HLM_NONE}, {NONE, DCS},       {HUBER, DCS},
                                          {HUBER, NONE}};
    for (int32_t turn = 0; turn < 4 * PROBLEM_COUNT; turn += tested.small ? 5 : 1) {
        session used = open_kind((problem_kind)(turn % PROBLEM_COUNT)),
                fresh = open_kind((problem_kind)(turn % PROBLEM_COUNT));
        for (int32_t c = 0; c < HLM_COUNT_OF(choices); c++) {
            const bool new_own = c > 0 && choices[c].own != choices[c - 1].own;
            session_renew_solver(&fresh);
            for (int i = 0; i < 2; i++) {
                session *s = i ? &fresh : &used;
                if (new_own) set_own_losses(s->problem, choices[c].own);
                SOLVE(s, "solver", solver_for(turn + 3), "loss", LOSSES[choices[c].option],
                      "max-iterations", "1");
            }
            const double cost =
                reference_cost(used.problem, used.problem->values, choices[c], HLM_NONE);
            assert_near(used.summary.final_cost, cost, 1e-9 * cost);
            assert_int_equal(used.summary.plan_reused, c > 0 && !new_own);
            assert_same_answer(&used, &fresh);
        }
        session_close(&used);
        session_close(&fresh);
    }
}

/* The chi2 of the sound factors, after a solve with one gross error among exact measurements. */
static double harm_done(bool in_bundle, const char *loss) {
    const bundle_recipe recipe = {6, 20, .lenses = 1, .extras = EXACT};
    session s = session_open(in_bundle ? bundle_problem(2, recipe)
                                       : scene_problem(2, 2, (scene_recipe){6, 0, 20, 0, false}));
    const hlm_batch *batch = &s.problem->batches[in_bundle ? HLM_BUILT_IN_TYPES : HLM_SE2_BETWEEN];
    batch->measurements[9 * batch->measurement_size] += in_bundle ? 300 : 30;
    assert_ends(&s, "converged", "loss", loss);
    const double harm =
        s.summary.final_chi2 - reference_factor_chi2(s.problem, s.problem->values, batch, 9);
    session_close(&s);
    return harm;
}

static void a_loss_resists_an_outlier(void **unused) {
    (void)unused;
    for (int in_bundle = 0; in_bundle < 2; in_bundle++)
        assert_near(harm_done(in_bundle, "cauchy"), 0, 1e-4 * harm_done(in_bundle, "none"));
}

int run_loss_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(losses_are_minimised),
        cmocka_unit_test(a_changed_loss_takes_effect),
        cmocka_unit_test(a_loss_resists_an_outlier),
    };
    return cmocka_run_group_tests_name("losses", cases, NULL, NULL);
}
