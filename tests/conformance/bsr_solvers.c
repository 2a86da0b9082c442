/* Block-sparse matrices as the linear solvers' input. */
#include "systems.h"

static void assert_solves(test_system *s, const hlm_matrix *a, const char *solver) {
    const hlm_vectors b = system_vector(s->b, s->rows), x = system_vector(s->x, s->columns);
    memset(s->x, 0, (size_t)s->columns * sizeof *s->x);
    assert_linear(s, system_analyse(s, a, SETTINGS("solver", solver)), HLM_OK);
    assert_linear(s, hlm_linear_factor_and_solve(s->linear, a, &b, &x), HLM_OK);
    s->summary.size = sizeof s->summary;
    assert_linear(s, hlm_linear_get_summary(s->linear, &s->summary), HLM_OK);
    assert_near(s->rows == s->columns ? system_backward_error(s) : system_gradient(s), 0, 1e-10);
}

static void bsr_is_solved_in_every_form(void **state) {
    (void)state;
    test_system s = system_definite(6, 3, 2, 1);
    for (int32_t i = 0; i < 12; i++) {
        const hlm_matrix a = system_blocks(&s, (block_form){3, 3, i % 2, i / 2 % 3, i / 6});
        assert_solves(&s, &a, "auto");
        assert_string_equal(s.summary.solver, "cholesky");
        assert_int_equal(s.summary.blocks, 6);
    }
    /* The pattern of these is not symmetric. */
    const hlm_matrix a = system_blocks(&s, (block_form){.height = 2, .width = 3});
    assert_solves(&s, &a, "cholesky");
    system_close(&s);
}

static void bsr_suits_every_solver(void **state) {
    (void)state;
    for (int32_t solver = HLM_SOLVER_CHOLESKY; solver <= HLM_SOLVER_BICGSTAB; solver++) {
        if (solver == HLM_SOLVER_CUDSS) continue; /* which may not be installed */
        const bool tall = hlm_is_least_squares(solver);
        test_system s = tall ? system_general(12, 8, 1, solver) : system_definite(4, 2, 1, solver);
        const hlm_matrix a = system_blocks(&s, (block_form){tall ? 3 : 2, 2, .order = solver % 2});
        assert_solves(&s, &a, HLM_SOLVER_NAMES[solver]);
        system_close(&s);
    }
}

/* The matrix is full, so a search would always make two blocks of it. */
static void bsr_gives_the_solver_its_blocks(void **state) {
    (void)state;
    static const int32_t sizes[][2] = {{2, 9}, {18, 2}, {9, 2}, {6, 3}};
    test_system s = system_definite(2, 9, 0, 2);
    for (int32_t i = 0; i < HLM_COUNT_OF(sizes); i++) {
        hlm_matrix a = system_blocks(&s, (block_form){sizes[i][0], .width = sizes[i][0]});
        assert_solves(&s, &a, "cholesky");
        assert_int_equal(s.summary.blocks, sizes[i][1]);
        a.block_order = HLM_COLUMN_MAJOR;
        assert_linear(&s, hlm_linear_factor(s.linear, &a), HLM_BAD_INPUT);
        assert_says(&s, "pattern has changed");
    }
    system_close(&s);
}

int run_bsr_solver_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(bsr_is_solved_in_every_form),
        cmocka_unit_test(bsr_suits_every_solver),
        cmocka_unit_test(bsr_gives_the_solver_its_blocks),
    };
    return cmocka_run_group_tests_name("bsr solvers", cases, NULL, NULL);
}
