/* The incremental solver on factors of the caller's: linear ones against a dense solve, and ones
 * that lead Gauss-Newton astray. */
#include "cpu/isa.h"
#include "support/history.h"

enum { VARIABLES = 40, WIDTH = 3, UNKNOWNS = VARIABLES * WIDTH, ARITY = 3, ROWS = 4 };
enum { COLUMNS = ARITY * WIDTH, PER_UPDATE = 3, FACTORS = VARIABLES * PER_UPDATE };

/* The measurement is [A b] by rows, and the residual A x - b. */
static int32_t evaluate_linear(void *user, const hlm_evaluation *at) {
    (void)user;
    for (int32_t r = 0; r < ROWS; r++) {
        const double *row = at->measurements + r * (COLUMNS + 1);
        at->residuals[r] = -row[COLUMNS];
        for (int32_t c = 0; c < COLUMNS; c++) {
            at->residuals[r] += row[c] * at->values[c / WIDTH][c % WIDTH];
            if (at->jacobians) at->jacobians[c / WIDTH][r * WIDTH + c % WIDTH] = row[c];
        }
    }
    return 0;
}

static hlm_factor_definition linear_definition(void) {
    static const hlm_manifold manifolds[ARITY] = {HLM_VECTOR, HLM_VECTOR, HLM_VECTOR};
    static const int32_t sizes[ARITY] = {WIDTH, WIDTH, WIDTH};
    return (hlm_factor_definition){
        sizeof(hlm_factor_definition), ARITY, manifolds, sizes, ROWS, ROWS * (COLUMNS + 1),
        .evaluate = evaluate_linear};
}

typedef struct {
    uint64_t ids[ARITY];
    double rows[ROWS][COLUMNS + 1];
    bool removed;
} linear_factor;

/* Marginalised variables are solved for too. The solution is the last column. */
static void solve_densely(const linear_factor *factors, int32_t count, int32_t size,
                          double system[UNKNOWNS][UNKNOWNS + 1]) {
    memset(system, 0, UNKNOWNS * sizeof *system);
    for (const linear_factor *f = factors; f < factors + count; f++)
        for (int32_t r = 0; r < ROWS && !f->removed; r++)
            for (int32_t a = 0; a < COLUMNS; a++)
                for (int32_t b = 0; b <= COLUMNS; b++)
                    system[f->ids[a / WIDTH] * WIDTH + a % WIDTH]
                          [b < COLUMNS ? f->ids[b / WIDTH] * WIDTH + b % WIDTH : (uint64_t)size] +=
                        f->rows[r][a] * f->rows[r][b];
    for (int32_t p = 0; p < size; p++) {
        for (int32_t c = size; c >= p; c--) system[p][c] /= system[p][p];
        for (int32_t r = 0; r < size; r++)
            for (int32_t c = size; c >= p && r != p; c--)
                system[r][c] -= system[r][p] * system[p][c];
    }
}

/* On the newest variable and two earlier ones, from `oldest` on. */
static linear_factor draw_factor(uint64_t *seed, int32_t oldest, int32_t newest) {
    const int32_t span = newest - oldest, first = random_below(seed, span);
    const int32_t second = (first + 1 + random_below(seed, span - 1)) % span;
    linear_factor factor = {
        .ids = {(uint64_t)(oldest + first), (uint64_t)newest, (uint64_t)(oldest + second)}};
    for (int32_t r = 0; r < ROWS; r++)
        for (int32_t c = 0; c <= COLUMNS; c++) factor.rows[r][c] = random_normal(seed);
    return factor;
}

static void assert_dense_solution(hlm_incremental *s, const linear_factor *factors, int32_t count,
                                  int32_t oldest, int32_t newest) {
    static double system[UNKNOWNS][UNKNOWNS + 1];
    const int32_t size = (newest + 1) * WIDTH;
    solve_densely(factors, count, size, system);
    for (int32_t v = oldest; v <= newest; v++) {
        double value[WIDTH];
        assert_done(s, hlm_incremental_get_values(s, 1, (uint64_t[]){(uint64_t)v}, value));
        for (int32_t c = 0; c < WIDTH; c++)
            assert_near(value[c], system[v * WIDTH + c][size], 1e-10);
    }
    double chi2 = 0;
    for (const linear_factor *f = factors; f < factors + count; f++)
        for (int32_t r = 0; r < ROWS && !f->removed; r++) {
            double e = -f->rows[r][COLUMNS];
            for (int32_t c = 0; c < COLUMNS; c++)
                e += f->rows[r][c] * system[f->ids[c / WIDTH] * WIDTH + c % WIDTH][size];
            chi2 += e * e;
        }
    assert_near(chi2_of(s), chi2, 1e-10 * chi2);
}

static void run_linear_history(uint64_t seed, const hlm_options *options) {
    hlm_incremental *s = new_incremental();
    const hlm_factor_definition definition = linear_definition();
    hlm_factor_type type = 0;
    assert_done(s, hlm_incremental_define_callback(s, &definition, &type));
    assert_done(s,
                hlm_incremental_add_variables(s, HLM_VECTOR, WIDTH, 2, (uint64_t[]){0, 1}, NULL));
    linear_factor factors[FACTORS];
    int32_t count = 0, oldest = 0;
    for (int32_t v = 2; v < VARIABLES; v++) {
        const uint64_t id = (uint64_t)v;
        assert_done(s, hlm_incremental_add_variables(s, HLM_VECTOR, WIDTH, 1, &id, NULL));
        if (v % 3 == 2 && v > 2) {
            factors[count - 2].removed = true;
            assert_done(s, hlm_incremental_remove_factors(s, 1, (int64_t[]){count - 2}));
        }
        for (int32_t i = 0; i < PER_UPDATE; i++, count++) {
            linear_factor *f = &factors[count];
            *f = draw_factor(&seed, oldest, v);
            assert_done(
                s, hlm_incremental_add_factors(s, type, 1, f->ids, f->rows[0], NULL, NULL, NULL));
        }
        for (int32_t i = 0; i < 2 && v % 6 == 0; i++)
            assert_done(s, hlm_incremental_marginalize(s, 1, (uint64_t[]){(uint64_t)oldest++}));
        assert_done(s, hlm_incremental_update(s, options));
        assert_dense_solution(s, factors, count, oldest, v);
    }
    hlm_incremental_destroy(s);
}

static void linear_updates_are_exact_on_each_instruction_set(void **unused) {
    (void)unused;
    for (int32_t isa = HLM_ISA_SCALAR; isa <= HLM_ISA_NEON; isa++) {
        hlm_isa chosen = HLM_ISA_AUTO;
        hlm_error why;
        if (hlm_choose_isa((hlm_isa)isa, &chosen, &why) != HLM_OK) {
            print_message("%s is not to be had here, and is skipped\n", HLM_ISA_NAMES[isa]);
            continue;
        }
        hlm_options *options = OPTIONS("instructions", HLM_ISA_NAMES[isa]);
        run_linear_history((uint64_t)isa, options);
        hlm_options_destroy(options);
    }
}

static void differences_serve_and_device_arrays_are_refused(void **unused) {
    (void)unused;
    hlm_incremental *s = new_incremental();
    hlm_factor_definition definition = linear_definition();
    hlm_factor_type type = 0;
    definition.on_device = 1;
    assert_int_equal(hlm_incremental_define_callback(s, &definition, &type), HLM_BAD_INPUT);
    assert_contains(hlm_incremental_message(s), "host arrays");
    definition.on_device = 0, definition.finite_differences = 1;
    assert_done(s, hlm_incremental_define_callback(s, &definition, &type));
    assert_done(
        s, hlm_incremental_add_variables(s, HLM_VECTOR, WIDTH, 3, (uint64_t[]){0, 1, 2}, NULL));
    uint64_t seed = 1;
    linear_factor factors[6];
    for (linear_factor *f = factors; f < factors + HLM_COUNT_OF(factors); f++) {
        *f = draw_factor(&seed, 0, 2);
        assert_done(s,
                    hlm_incremental_add_factors(s, type, 1, f->ids, f->rows[0], NULL, NULL, NULL));
    }
    assert_done(s, hlm_incremental_converge(s, NULL));
    assert_dense_solution(s, factors, HLM_COUNT_OF(factors), 0, 2);
    hlm_incremental_destroy(s);
}

static void a_replay_takes_registration_and_no_fixed_components(void **unused) {
    (void)unused;
    uint64_t seed = 1;
    world w = scene_of_kind(&seed, 1, (scene_recipe){4, 1, 1, 0, false});
    for (hlm_factor_type type = HLM_PNP; hlm_is_registration(type); type++)
        scene_register(&w, type, type % 4, 8, 0);
    scene_displace(&w, 0.05);
    hlm_incremental *s = new_incremental();
    assert_done(s, hlm_incremental_replay(s, w.problem, NULL, NULL, NULL, NULL));
    for (int32_t v = 0; v < 5; v++) assert_variable_is(&w, v, w.truth[v], 1e-7);
    hlm_incremental_destroy(s);
    s = new_incremental();
    fix_component(w.problem, 4, 2);
    assert_int_equal(hlm_incremental_replay(s, w.problem, NULL, NULL, NULL, NULL), HLM_BAD_INPUT);
    assert_contains(hlm_incremental_message(s), "single components");
    hlm_incremental_destroy(s);
    hlm_problem_destroy(w.problem);
}

/* ---- atan(y - x - z), on which Gauss-Newton diverges from beyond 1.4 ---- */

typedef struct {
    hlm_incremental *solver;
    hlm_factor_type type;
    double slope_factor; /* 1 is right */
    bool calls_in;
} curve;

static int32_t evaluate_curve(void *user, const hlm_evaluation *at) {
    const curve *c = user;
    const double gap = at->values[1][0] - at->values[0][0] - at->measurements[0];
    at->residuals[0] = atan(gap);
    at->jacobians[1][0] = c->slope_factor / (1 + gap * gap);
    at->jacobians[0][0] = -at->jacobians[1][0];
    if (c->calls_in) assert_int_equal(hlm_incremental_update(c->solver, NULL), HLM_BAD_INPUT);
    return 0;
}

static void note_link(const curve *c, uint64_t id, double start, double gap) {
    hlm_incremental *s = c->solver;
    assert_done(s, hlm_incremental_add_variables(s, HLM_VECTOR, 1, 1, &id, &start));
    assert_done(s, hlm_incremental_add_factors(s, c->type, 1, (uint64_t[]){id - 1, id}, &gap, NULL,
                                               NULL, NULL));
}

/* Variable i is at i, up to 3. */
static void begin_chain(curve *c) {
    hlm_incremental *s = c->solver = new_incremental();
    const hlm_factor_definition definition = {
        sizeof definition, 2,        (hlm_manifold[]){HLM_VECTOR, HLM_VECTOR},
        (int32_t[]){1, 1}, 1,        1,
        evaluate_curve,    .user = c};
    c->slope_factor = 1;
    assert_done(s, hlm_incremental_define_callback(s, &definition, &c->type));
    assert_done(s, hlm_incremental_add_variables(s, HLM_VECTOR, 1, 1, (uint64_t[]){0}, NULL));
    assert_done(s, hlm_incremental_set_fixed(s, 1, (uint64_t[]){0}, 1));
    for (uint64_t id = 1; id <= 3; id++) note_link(c, id, (double)id, 1);
    assert_done(s, hlm_incremental_update(s, NULL));
}

static double value_of(hlm_incremental *s, uint64_t id) {
    double value = 0;
    assert_done(s, hlm_incremental_get_values(s, 1, &id, &value));
    return value;
}

static void an_update_that_would_diverge_is_damped(void **unused) {
    (void)unused;
    curve c = {.calls_in = true};
    begin_chain(&c);
    note_link(&c, 4, 7, 1);
    assert_done(c.solver, hlm_incremental_marginalize(c.solver, 1, (uint64_t[]){1}));
    assert_done(c.solver, hlm_incremental_update(c.solver, NULL));
    for (uint64_t id = 2; id <= 4; id++) assert_near(value_of(c.solver, id), (double)id, 1e-6);

    /* No damping is left to resist a pull. */
    assert_done(c.solver, hlm_incremental_add_factors(c.solver, c.type, 1, (uint64_t[]){0, 4},
                                                      (double[]){4.005}, NULL, NULL, NULL));
    assert_done(c.solver, hlm_incremental_update(c.solver, NULL));
    assert_near(value_of(c.solver, 4), 4.004, 1e-6);
    hlm_incremental_destroy(c.solver);
}

static void a_descent_goes_on_where_it_ran_out(void **unused) {
    (void)unused;
    curve c = {0};
    begin_chain(&c);
    note_link(&c, 4, 7, 1);
    hlm_options *once = OPTIONS("max-iterations", "1");
    int32_t updates = 1;
    assert_int_equal(hlm_incremental_converge(c.solver, once), HLM_NOT_CONVERGED);
    while (updates < 100 && hlm_incremental_update(c.solver, once) != HLM_OK) updates++;
    assert_in_range(updates, 2, 99);
    assert_near(value_of(c.solver, 4), 4, 1e-6);
    hlm_options_destroy(once);
    hlm_incremental_destroy(c.solver);
}

static void a_wrong_jacobian_is_not_taken_for_convergence(void **unused) {
    (void)unused;
    curve c = {0};
    begin_chain(&c);
    c.slope_factor = -1;
    note_link(&c, 4, 4.5, 1);
    assert_int_equal(hlm_incremental_converge(c.solver, NULL), HLM_NOT_CONVERGED);
    assert_contains(hlm_incremental_message(c.solver), "Jacobians");
    assert_near(chi2_of(c.solver), atan(0.5) * atan(0.5), 1e-6);
    hlm_incremental_destroy(c.solver);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(differences_serve_and_device_arrays_are_refused),
        cmocka_unit_test(a_replay_takes_registration_and_no_fixed_components),
        cmocka_unit_test(linear_updates_are_exact_on_each_instruction_set),
        cmocka_unit_test(an_update_that_would_diverge_is_damped),
        cmocka_unit_test(a_descent_goes_on_where_it_ran_out),
        cmocka_unit_test(a_wrong_jacobian_is_not_taken_for_convergence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
