/* Hard small fits, with the starts and optima of Moré, Garbow and Hillstrom (ACM TOMS 7, 1981).
 * Their derivatives come from a step along the imaginary axis. */
#include <complex.h>

#include "harness.h"

enum { MAX_UNKNOWNS = 4, MAX_RESIDUALS = 20 };

typedef struct {
    const char *name;
    void (*residuals)(const double complex *x, double complex *e);
    int32_t unknowns, residual_count;
    double start[MAX_UNKNOWNS], chi2;
} fit;

static void rosenbrock(const double complex *x, double complex *e) {
    e[0] = 10 * (x[1] - x[0] * x[0]);
    e[1] = 1 - x[0];
}

static void freudenstein_roth(const double complex *x, double complex *e) {
    e[0] = x[0] - 13 + ((5 - x[1]) * x[1] - 2) * x[1];
    e[1] = x[0] - 29 + ((x[1] + 1) * x[1] - 14) * x[1];
}

static void powell_badly_scaled(const double complex *x, double complex *e) {
    e[0] = 1e4 * x[0] * x[1] - 1;
    e[1] = cexp(-x[0]) + cexp(-x[1]) - 1.0001;
}

static void brown_badly_scaled(const double complex *x, double complex *e) {
    e[0] = x[0] - 1e6;
    e[1] = x[1] - 2e-6;
    e[2] = x[0] * x[1] - 2;
}

static void beale(const double complex *x, double complex *e) {
    e[0] = 1.5 - x[0] * (1 - x[1]);
    e[1] = 2.25 - x[0] * (1 - x[1] * x[1]);
    e[2] = 2.625 - x[0] * (1 - x[1] * x[1] * x[1]);
}

static void jennrich_sampson(const double complex *x, double complex *e) {
    for (int i = 1; i <= 10; i++) e[i - 1] = 2 + 2 * i - cexp(i * x[0]) - cexp(i * x[1]);
}

static void meyer(const double complex *x, double complex *e) {
    static const double y[] = {34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744,
                               8261,  7030,  6005,  5147,  4427,  3820,  3307,  2872};
    for (int i = 0; i < 16; i++) e[i] = x[0] * cexp(x[1] / (50 + 5 * i + x[2])) - y[i];
}

static void box(const double complex *x, double complex *e) {
    for (int i = 1; i <= 10; i++)
        e[i - 1] = cexp(-0.1 * i * x[0]) - cexp(-0.1 * i * x[1]) - x[2] * (exp(-0.1 * i) - exp(-i));
}

static void powell_singular(const double complex *x, double complex *e) {
    e[0] = x[0] + 10 * x[1];
    e[1] = sqrt(5) * (x[2] - x[3]);
    e[2] = (x[1] - 2 * x[2]) * (x[1] - 2 * x[2]);
    e[3] = sqrt(10) * (x[0] - x[3]) * (x[0] - x[3]);
}

static void wood(const double complex *x, double complex *e) {
    rosenbrock(x, e);
    e[2] = sqrt(90) * (x[3] - x[2] * x[2]);
    e[3] = 1 - x[2];
    e[4] = sqrt(10) * (x[1] + x[3] - 2);
    e[5] = (x[1] - x[3]) / sqrt(10);
}

static const fit FITS[] = {
    {"classic_rosenbrock", rosenbrock, 2, 2, {-1.2, 1}, 0},
    {"classic_freudenstein_roth", freudenstein_roth, 2, 2, {0.5, -2}, 48.9842}, /* a local one */
    {"classic_powell_badly_scaled", powell_badly_scaled, 2, 2, {0, 1}, 0},
    {"classic_brown_badly_scaled", brown_badly_scaled, 2, 3, {1, 1}, 0},
    {"classic_beale", beale, 2, 3, {1, 1}, 0},
    {"classic_jennrich_sampson", jennrich_sampson, 2, 10, {0.3, 0.4}, 124.362},
    {"classic_meyer", meyer, 3, 16, {0.02, 4000, 250}, 87.9458},
    {"classic_box", box, 3, 10, {0, 10, 20}, 0},
    {"classic_powell_singular", powell_singular, 4, 4, {3, -1, 0, 1}, 0},
    {"classic_wood", wood, 4, 6, {-3, -1, -3, -1}, 0}};

static int32_t evaluate_fit(void *user, const hlm_evaluation *run) {
    const fit *model = user;
    const double h = 1e-40;
    for (int32_t column = 0; column < model->unknowns; column++) {
        double complex x[MAX_UNKNOWNS], e[MAX_RESIDUALS];
        for (int32_t i = 0; i < model->unknowns; i++)
            x[i] = run->values[0][i] + (i == column ? h : 0) * (double complex)I;
        model->residuals(x, e);
        for (int32_t r = 0; r < model->residual_count; r++) {
            run->residuals[r] = creal(e[r]);
            if (run->jacobians) run->jacobians[0][r * model->unknowns + column] = cimag(e[r]) / h;
        }
    }
    return 0;
}

static session open_fit(fit *model) {
    hlm_problem *problem = new_problem();
    const uint64_t id = 0;
    const hlm_manifold manifold = HLM_VECTOR;
    const hlm_factor_definition definition = {
        sizeof definition,     1, &manifold,    &model->unknowns,
        model->residual_count, 0, evaluate_fit, .user = model};
    hlm_factor_type type = 0;
    assert_int_equal(
        hlm_problem_add_variables(problem, manifold, model->unknowns, 1, &id, model->start),
        HLM_OK);
    assert_int_equal(hlm_problem_define_callback(problem, &definition, &type), HLM_OK);
    assert_int_equal(hlm_problem_add_factors(problem, type, 1, &id, NULL, NULL), HLM_OK);
    return session_open(problem);
}

static void fit_converges(void **state) {
    fit model = *(const fit *)*state;
    for (int32_t m = 0; m < DAMPED_METHOD_COUNT; m++) {
        session s = open_fit(&model);
        /* Wood's path passes so near a saddle that the default tolerance is met there. */
        assert_ends(&s, "converged", "method", METHODS[m], "max-iterations", "200", "tolerance",
                    model.residuals == wood ? "1e-9" : "1e-6");
        if (!(s.summary.final_chi2 <= model.chi2 * (1 + 1e-5) + 1e-18))
            fail_msg("%s ends at chi2 %.9g", METHODS[m], s.summary.final_chi2);
        session_close(&s);
    }
}

int run_classic_cases(void) {
    struct CMUnitTest cases[HLM_COUNT_OF(FITS)];
    for (int32_t i = 0; i < HLM_COUNT_OF(FITS); i++)
        cases[i] = (struct CMUnitTest){
            .name = FITS[i].name, .test_func = fit_converges, .initial_state = (void *)&FITS[i]};
    return cmocka_run_group_tests_name("classic", cases, NULL, NULL);
}
