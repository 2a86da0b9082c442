#include "reference.h"

#include "support/bundles.h"

dense_system dense_zeros(session *s, int32_t order) {
    return (dense_system){order, session_numbers(s, (int64_t)order * order),
                          session_numbers(s, order)};
}

void dense_leave_out(dense_system dense, int32_t row) {
    for (int32_t i = 0; i < dense.order; i++)
        *dense_at(dense, row, i) = *dense_at(dense, i, row) = i == row;
    dense.rhs[row] = 0;
}

void dense_solve(dense_system dense) {
    const int32_t n = dense.order;
    for (int32_t k = 0; k < n; k++)
        for (int32_t r = k + 1; r < n; r++) {
            const double *pivot_row = dense_at(dense, k, 0), multiple = pivot_row[r] / pivot_row[k];
            double *row = dense_at(dense, r, 0);
            for (int32_t c = r; c < n && multiple != 0; c++) row[c] -= multiple * pivot_row[c];
            dense.rhs[r] -= multiple * dense.rhs[k];
        }
    for (int32_t r = n - 1; r >= 0; r--) {
        for (int32_t c = r + 1; c < n; c++) dense.rhs[r] -= *dense_at(dense, r, c) * dense.rhs[c];
        dense.rhs[r] /= *dense_at(dense, r, r);
    }
}

void dense_to_blocks(dense_system dense, const hlm_pattern *pattern, double *blocks) {
    for (int32_t j = 0; j < pattern->columns; j++)
        for (int32_t b = pattern->start[j]; b < pattern->start[j + 1]; b++) {
            const int32_t *rows = &pattern->offset[pattern->row[b]];
            double *value = blocks + pattern->value[b];
            for (int32_t c = pattern->offset[j]; c < pattern->offset[j + 1]; c++)
                for (int32_t r = rows[0]; r < rows[1]; r++)
                    *value++ = r >= c ? *dense_at(dense, r, c) : (double)NAN;
        }
}

void dense_from_blocks(dense_system dense, const hlm_pattern *pattern, const double *blocks) {
    for (int32_t j = 0; j < pattern->columns; j++)
        for (int32_t b = pattern->start[j]; b < pattern->start[j + 1]; b++) {
            const int32_t *rows = &pattern->offset[pattern->row[b]];
            const double *value = blocks + pattern->value[b];
            for (int32_t c = pattern->offset[j]; c < pattern->offset[j + 1]; c++)
                for (int32_t r = rows[0]; r < rows[1]; r++, value++)
                    if (r >= c) *dense_at(dense, c, r) = *dense_at(dense, r, c) += *value;
        }
}

typedef struct {
    double at[7];
} residual;

static void call_back(const hlm_batch *batch, int32_t f, const double *x, residual *e) {
    const double *values[4];
    assert_true(batch->arity <= HLM_COUNT_OF(values) &&
                batch->residual_size <= HLM_COUNT_OF(e->at));
    for (int32_t a = 0; a < batch->arity; x += batch->spaces[a++].value_size) values[a] = x;
    const double *z = batch->measurements + f * batch->measurement_size;
    const hlm_evaluation evaluation = {sizeof evaluation, 1, f, values, z, e->at,
                                       .jacobians = NULL};
    assert_int_equal(batch->evaluate(batch->user, &evaluation), 0);
}

/* With `moved` among the factor's variables, that one first takes `step`. */
static residual residual_of(const hlm_problem *problem, const double *values,
                            const hlm_batch *batch, int32_t f, int32_t moved, const double *step) {
    double x[MOST_OBSERVED_VALUES] = {0}, *next = x;
    for (int32_t a = 0; a < batch->arity; next += batch->spaces[a++].value_size) {
        const hlm_variable *variable = &problem->variables[batch->variables[f * batch->arity + a]];
        const double *value = values + variable->offset;
        memcpy(next, value, variable->value_size * sizeof(double));
        if (a == moved)
            hlm_retract(variable->manifold, hlm_variable_steps(variable), value, step, next);
    }
    residual e = {{0}};
    const double *z = batch->measurements + f * batch->measurement_size;
    if (hlm_is_reprojection(batch->type)) {
        reference_pixel(batch->type, x, e.at);
        e.at[0] -= z[0], e.at[1] -= z[1];
    } else if (batch->evaluate) {
        call_back(batch, f, x, &e);
    } else {
        reference_residual(batch->type, x, z, e.at);
    }
    return e;
}

/* u^T W v */
static double weighted_product(const hlm_batch *batch, int32_t f, const residual *u,
                               const residual *v) {
    const int32_t n = batch->residual_size;
    const double *weight = batch->information + f * HLM_TRIANGLE(n);
    double sum = 0;
    for (int32_t r = 0; r < n; r++)
        for (int32_t c = r; c < n; c++)
            sum += *weight++ * (u->at[r] * v->at[c] + (r == c ? 0 : u->at[c] * v->at[r]));
    return sum;
}

double reference_factor_chi2(const hlm_problem *problem, const double *values,
                             const hlm_batch *batch, int32_t f) {
    const residual e = residual_of(problem, values, batch, f, HLM_NONE, NULL);
    return weighted_product(batch, f, &e, &e);
}

double reference_chi2(const hlm_problem *problem, const double *values) {
    double chi2 = 0;
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + problem->batch_count;
         batch++)
        for (int32_t f = 0; f < batch->count; f++)
            chi2 += reference_factor_chi2(problem, values, batch, f);
    return chi2;
}

static int32_t rows_before(const hlm_problem *problem, int32_t variable) {
    int32_t rows = 0;
    for (int32_t v = 0; v < variable; v++)
        if (!problem->variables[v].fixed) rows += hlm_variable_steps(&problem->variables[v]);
    return rows;
}

static residual derivative(const hlm_problem *problem, const hlm_batch *batch, int32_t f, int32_t a,
                           int32_t component) {
    const double h = 1e-5;
    double step[HLM_MAX_POSE_STEPS] = {0};
    step[component] = h;
    residual slope = residual_of(problem, problem->values, batch, f, a, step);
    step[component] = -h;
    const residual behind = residual_of(problem, problem->values, batch, f, a, step);
    for (int i = 0; i < HLM_COUNT_OF(slope.at); i++)
        slope.at[i] = (slope.at[i] - behind.at[i]) / (2 * h);
    return slope;
}

static void add_factor(const hlm_problem *problem, const hlm_batch *batch, int32_t f,
                       dense_system dense) {
    residual columns[HLM_MAX_STEPS];
    int32_t rows[HLM_MAX_STEPS], count = 0;
    for (int32_t a = 0; a < batch->arity; a++) {
        const int32_t v = batch->variables[f * batch->arity + a], first = rows_before(problem, v);
        for (int32_t row = first; row < rows_before(problem, v + 1); row++) {
            columns[count] = derivative(problem, batch, f, a, row - first);
            rows[count++] = row;
        }
    }
    const residual e = residual_of(problem, problem->values, batch, f, HLM_NONE, NULL);
    for (int32_t i = 0; i < count; i++) {
        dense.rhs[rows[i]] -= weighted_product(batch, f, &columns[i], &e);
        for (int32_t j = 0; j < count; j++)
            *dense_at(dense, rows[i], rows[j]) +=
                weighted_product(batch, f, &columns[i], &columns[j]);
    }
}

dense_system reference_system(session *s) {
    const hlm_problem *problem = s->problem;
    const dense_system dense = dense_zeros(s, rows_before(problem, problem->variable_count));
    for (int32_t type = 0; type < HLM_BUILT_IN_TYPES; type++)
        for (int32_t f = 0; f < problem->batches[type].count; f++)
            add_factor(problem, &problem->batches[type], f, dense);
    for (int32_t v = 0; v < problem->variable_count; v++)
        for (int32_t i = 0; i < problem->variables[v].value_size && !problem->variables[v].fixed;
             i++)
            if (hlm_is_fixed_number(problem, &problem->variables[v], i))
                dense_leave_out(dense, rows_before(problem, v) + i);
    return dense;
}

void assert_at_optimum(session *s) {
    const double chi2 = reference_chi2(s->problem, s->problem->values);
    assert_near(s->summary.final_chi2, chi2, 1e-10 * chi2);
    const dense_system dense = reference_system(s);
    for (int32_t row = 0; row < dense.order; row++) {
        const double curvature = *dense_at(dense, row, row);
        if (curvature > 1e-12)
            assert_near(dense.rhs[row] * dense.rhs[row] / curvature, 0, 1e-6 * chi2);
    }
}
