/* The library within another program: on several threads at once, and under a foreign locale. */
#include <ctype.h>
#include <helmert/covariance.h>
#include <helmert/incremental.h>
#include <helmert/linear.h>
#include <locale.h>
#include <pthread.h>
#include <sys/stat.h>

#include "support/files.h"

/* A job passes all that it computes through files, whose names begin with its folder's. */
typedef struct {
    const char *kind, *format, *solver, *linear_solver;
    char folder[32];
} job;

static const job JOBS[] = {{"manhattan", "g2o", "auto", "lu", ""},
                           {"sphere", "g2o", "qr", "cholesky", ""},
                           {"grid", "g2o", "pcg", "fgmres", ""},
                           {"bundle", "bal", "sparse-schur", NULL, ""},
                           {"bundle", "colmap-text", "iterative-schur", NULL, ""}};
enum { JOB_COUNT = HLM_COUNT_OF(JOBS) };

typedef struct {
    char text[64];
} file_name;

static file_name name_in(const job *j, const char *name) {
    file_name path;
    snprintf(path.text, sizeof path.text, "%s/%s", j->folder, name);
    return path;
}

#define DO(call) assert_in_range((call), HLM_OK, HLM_NOT_CONVERGED)

static void solve_a_step(const job *j, hlm_problem *problem) {
    const file_name matrix = name_in(j, "matrix"), step = name_in(j, "step");
    hlm_options *options = OPTIONS("device", "cpu", "threads", "2", "solver", j->linear_solver);
    hlm_matrices *owner = NULL;
    hlm_linear *linear = NULL;
    hlm_matrix a = {.size = sizeof a};
    hlm_vectors b = {.size = sizeof b};
    DO(hlm_matrices_create(&owner));
    DO(hlm_matrices_linearize(owner, problem, HLM_NORMAL_MATRIX, NULL, &a, &b));
    DO(hlm_matrices_write(owner, matrix.text, &a));
    DO(hlm_matrices_read(owner, matrix.text, &a));
    DO(hlm_linear_create(&linear));
    DO(hlm_linear_analyse(linear, &a, options));
    DO(hlm_linear_factor_and_solve(linear, &a, &b, &b));
    DO(hlm_matrices_write_vectors(owner, step.text, &b));
    hlm_linear_destroy(linear);
    hlm_matrices_destroy(owner);
    hlm_options_destroy(options);
}

static void replay(hlm_problem *problem) {
    hlm_incremental *solver = NULL;
    DO(hlm_incremental_create(&solver));
    DO(hlm_incremental_replay(solver, problem, NULL, NULL, NULL, NULL));
    hlm_incremental_destroy(solver);
}

static void add_a_formula(hlm_problem *problem) {
    const hlm_variable *last = &problem->variables[problem->variable_count - 1];
    char text[100];
    snprintf(text, sizeof text, "variable x: %s; residual 0.25 * x[0] - 1.5e-300",
             last->manifold == HLM_SE2 ? "se2" : (last->manifold == HLM_SE3 ? "se3" : "3"));
    hlm_factor_type type = 0;
    DO(hlm_problem_define_formula(problem, text, &type));
    DO(hlm_problem_add_factors(problem, type, 1, &last->id, NULL, NULL));
}

static void *run_job(void *argument) {
    const job *j = argument;
    const file_name start = name_in(j, "start.gz"), estimate = name_in(j, "estimate"),
                    marginals = name_in(j, "marginals");
    hlm_options *options = OPTIONS("device", "cpu", "threads", "2", "solver", j->solver, "loss",
                                   "huber:2.5", "max-iterations", "3", "poses", "150", "cameras",
                                   "6", "points", "200", "output-format", j->format);
    hlm_problem *made = new_problem();
    DO(hlm_problem_generate(made, j->kind, options, NULL));
    DO(hlm_problem_write(made, start.text, options));
    hlm_problem *problem = problem_from_file(start.text);
    if (j->linear_solver) solve_a_step(j, problem), replay(problem);
    add_a_formula(problem);

    hlm_solver *solver = NULL;
    hlm_covariance *covariance = NULL;
    DO(hlm_solver_create(problem, &solver));
    DO(hlm_solver_solve(solver, options));
    DO(hlm_covariance_create(problem, &covariance));
    DO(hlm_covariance_compute(covariance, solver, HLM_WORLD_FRAME, NULL));
    DO(hlm_covariance_write(covariance, marginals.text, 0, NULL, NULL));
    DO(hlm_options_set(options, "output-format", "tum"));
    DO(hlm_problem_write(problem, estimate.text, options));
    hlm_covariance_destroy(covariance);
    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
    hlm_problem_destroy(made);
    hlm_options_destroy(options);
    return NULL;
}

static job job_in(const char *setting, int32_t index) {
    job j = JOBS[index];
    snprintf(j.folder, sizeof j.folder, "%s-%d", setting, index);
    mkdir(j.folder, 0777);
    return j;
}

static int run_each_job_alone(void **state) {
    if (enter_scratch(state)) return 1;
    for (int32_t i = 0; i < JOB_COUNT; i++) {
        job alone = job_in("alone", i);
        run_job(&alone);
    }
    return 0;
}

static void assert_same_results(const job *j, int32_t index) {
    static const char *const names[] = {"estimate", "marginals", "matrix", "step"};
    const job alone = job_in("alone", index);
    for (int32_t i = 0; i < (j->linear_solver ? 4 : 2); i++) {
        const file_name ours = name_in(j, names[i]), theirs = name_in(&alone, names[i]);
        char *expected = load_bytes(theirs.text, NULL);
        assert_true(strlen(expected) > 100);
        assert_file_holds(ours.text, expected);
        free(expected);
    }
}

static void separate_handles_run_on_separate_threads(void **state) {
    (void)state;
    job jobs[JOB_COUNT];
    pthread_t threads[JOB_COUNT];
    for (int32_t i = 0; i < JOB_COUNT; i++) {
        jobs[i] = job_in("together", i);
        assert_int_equal(pthread_create(&threads[i], NULL, run_job, &jobs[i]), 0);
    }
    for (int32_t i = 0; i < JOB_COUNT; i++) pthread_join(threads[i], NULL);
    for (int32_t i = 0; i < JOB_COUNT; i++) assert_same_results(&jobs[i], i);
}

/* It has a decimal comma, and as in Turkish, I is not the capital of i. */
static bool enter_foreign_locale(const char *folder) {
    static const char source[] =
        "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3;3\nEND LC_NUMERIC\n"
        "LC_CTYPE\nupper <U00DD>\nlower <U00FD>\ntoupper (<U0069>,<U00DD>)\n"
        "tolower (<U0049>,<U00FD>)\nEND LC_CTYPE\n";
    save_bytes("source", source, strlen(source));
    FILE *letters = fopen("letters", "w");
    fputs("<code_set_name> ISO-8859-1\n<escape_char> /\nCHARMAP\n", letters);
    for (int code = 0; code < 256; code++) fprintf(letters, "<U%04X> /x%02x\n", code, code);
    fputs("END CHARMAP\n", letters);
    fclose(letters);
    /* It warns of the categories that are missing. */
    // NOLINTNEXTLINE(cert-env33-c)
    (void)!system("localedef -c -i ./source -f ./letters ./foreign >/dev/null 2>&1");
    setenv("LOCPATH", folder, 1);
    return setlocale(LC_NUMERIC, "foreign") && setlocale(LC_CTYPE, "foreign");
}

static void a_comma_locale_changes_nothing(void **state) {
    if (!enter_foreign_locale(*state)) {
        print_message("localedef is missing, or could not make a locale\n");
        skip();
    }
    assert_true(strtod("1,5", NULL) == 1.5 && tolower('I') != 'i');
    for (int32_t i = 0; i < JOB_COUNT; i++) {
        job foreign = job_in("foreign", i);
        run_job(&foreign);
        assert_same_results(&foreign, i);
    }

    /* Numbers of this size go through the C library. */
    static const char text[] = "%%MATRIXMARKET MATRIX ARRAY INTEGER\n2 1\n1.5e-300\n-2.25e100\n";
    save_bytes("capitals", text, strlen(text));
    hlm_matrices *owner = NULL;
    hlm_vectors v = {.size = sizeof v};
    DO(hlm_matrices_create(&owner));
    DO(hlm_matrices_read_vectors(owner, "capitals", &v));
    assert_all_near(v.values, (const double[]){1.5e-300, -2.25e100}, 2, 0);
    DO(hlm_matrices_write_vectors(owner, "capitals", &v));
    assert_file_holds("capitals",
                      "%%MatrixMarket matrix array real general\n2 1\n1.5e-300\n-2.25e100\n");
    hlm_matrices_destroy(owner);
    setlocale(LC_ALL, "C");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(separate_handles_run_on_separate_threads),
        cmocka_unit_test(a_comma_locale_changes_nothing),
    };
    return cmocka_run_group_tests(tests, run_each_job_alone, leave_scratch);
}
