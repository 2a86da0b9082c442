/* Which rows of H depend on others.
 *
 * No bound on a pivot can tell: the end of a long chain has a true pivot far smaller than the
 * rounding that stands in for zero at the end of a large part that can move. The Jacobian can,
 * since it has twice the digits. L^-1 J^T J L^-T is the identity where pivots are true, and zero in
 * the rows and columns of those that are rounding, so one product with a vector of signs finds
 * them. */
#include <float.h>

#include "covariance/posterior.h"
#include "math/random.h"

/* In a variable's own block, scaled, a pivot below this is rounding. A bundle's point is doubted
 * sooner, since its root has the last word. */
static const double LEAST_OWN_PIVOT = 32 * DBL_EPSILON, LEAST_POINT_PIVOT = 1e-12;
/* Of a step's length: the rounding of a product with the Jacobian, with room to spare. */
static const double PRODUCT_ERROR = 16 * DBL_EPSILON;
enum { MOST_ROUNDS = 32, MOST_REFINEMENTS = 8, SPARE_NULLS = 2 };

/* residuals = J step. Returns their squared length. */
static double multiply(hlm_posterior *p, const double *step) {
    const hlm_csr *j = &p->jacobian.matrix;
    double square = 0;
    for (int32_t row = 0; row < j->rows; row++) {
        double sum = 0;
        for (int32_t e = j->start[row]; e < j->start[row + 1]; e++)
            sum += j->values[e] * step[j->column[e]];
        p->residuals[row] = sum;
        square += sum * sum;
    }
    return square;
}

/* vector = J^T residuals */
static void multiply_transposed(hlm_posterior *p) {
    const hlm_csr *j = &p->jacobian.matrix;
    memset(p->vector, 0, (size_t)j->columns * sizeof *p->vector);
    for (int32_t row = 0; row < j->rows; row++) {
        const double residual = p->residuals[row];
        for (int32_t e = j->start[row]; e < j->start[row + 1]; e++)
            p->vector[j->column[e]] += j->values[e] * residual;
    }
}

/* Of a variable's free rows, keeps at most `most`: those that Cholesky with pivoting takes first in
 * `block`, so that they are as far from dependent as can be. */
static void keep_best_rows(hlm_posterior *p, hlm_span rows, int32_t most, double least_pivot) {
    enum { UNDECIDED = HLM_ROW_DEPENDENT + 1 };
    uint8_t *kinds = p->kinds + rows.first;
    const int32_t n = rows.count;
    double *block = p->block;
    for (int32_t i = 0; i < n; i++)
        if (kinds[i] == HLM_ROW_FREE) kinds[i] = UNDECIDED;
    for (int32_t kept = 0; kept < most; kept++) {
        int32_t best = HLM_NONE;
        double largest = least_pivot;
        for (int32_t i = 0; i < n; i++) {
            const double pivot = block[i * n + i] / p->scale[rows.first + i];
            if (kinds[i] == UNDECIDED && pivot > largest) best = i, largest = pivot;
        }
        if (best == HLM_NONE) break;
        kinds[best] = HLM_ROW_FREE;
        for (int32_t r = 0; r < n; r++) {
            if (kinds[r] != UNDECIDED) continue;
            const double multiple = block[r * n + best] / block[best * n + best];
            for (int32_t c = 0; c < n; c++) block[r * n + c] -= multiple * block[best * n + c];
        }
    }
    for (int32_t i = 0; i < n; i++)
        if (kinds[i] == UNDECIDED) kinds[i] = HLM_ROW_DEPENDENT;
}

hlm_status hlm_begin_ranking(hlm_posterior *p) {
    hlm_engine *engine = p->engine;
    const hlm_layout *layout = &engine->layout;
    hlm_error *error = engine->context.error;
    HLM_TRY(
        hlm_jacobian_create(engine->problem, layout, false, &engine->arena, &p->jacobian, error));
    HLM_TRY(hlm_jacobian_evaluate(&p->jacobian, p->state, engine->context.pool, error));
    p->residuals = p->jacobian.rhs;
    for (int32_t v = 0; v < engine->problem->variable_count; v++) {
        if (layout->column_of[v] == HLM_NONE) continue;
        const hlm_unknown *u = &layout->unknowns[layout->column_of[v]];
        const bool has_root = engine->context.is_bundle && p->roles[v] == HLM_ROLE_POINT;
        const int32_t n = u->size;
        for (int32_t c = 0; c < n; c++)
            for (int32_t r = c; r < n; r++)
                p->block[r * n + c] = p->block[c * n + r] = p->matrix[u->diagonal + c * n + r];
        keep_best_rows(p, (hlm_span){u->row, n}, n, has_root ? LEAST_POINT_PIVOT : LEAST_OWN_PIVOT);
    }
    return HLM_OK;
}

/* Leaves out as many rows as there are false pivots. Returns whether there were any. */
static bool drop_false_pivots(hlm_posterior *p) {
    const hlm_layout *layout = &p->engine->layout;
    hlm_pool *pool = p->engine->context.pool;
    double *signs = p->other_vector;
    hlm_random random = {1};
    for (int32_t row = 0; row < layout->rows; row++)
        *hlm_cpu_midway(&p->inverse, row) = signs[row] = hlm_random_uniform(&random) < 0.5 ? -1 : 1;
    hlm_cpu_cholesky_substitute(p->factor, pool, p->vector);
    multiply(p, p->vector);
    multiply_transposed(p);
    hlm_cpu_cholesky_forward(p->factor, pool, p->vector);

    bool dropped = false;
    for (const hlm_unknown *u = layout->unknowns; u < layout->unknowns + layout->unknown_count;
         u++) {
        int32_t free_rows = 0, true_pivots = 0;
        for (int32_t row = u->row; row < u->row + u->size; row++) {
            if (p->kinds[row] != HLM_ROW_FREE) continue;
            free_rows++;
            true_pivots += fabs(*hlm_cpu_midway(&p->inverse, row) - signs[row]) < 0.5;
        }
        if (true_pivots == free_rows) continue;
        hlm_cpu_pivot_block(&p->inverse, (hlm_span){u->row, u->size}, p->block);
        keep_best_rows(p, (hlm_span){u->row, u->size}, true_pivots, 0);
        dropped = true;
    }
    return dropped;
}

hlm_status hlm_find_rank(hlm_posterior *p) {
    for (int32_t round = 0; round < MOST_ROUNDS; round++) {
        hlm_posterior_factor(p);
        if (!drop_false_pivots(p)) return HLM_OK;
    }
    return HLM_FAIL(p->engine->context.error, HLM_NUMERICAL_FAILURE,
                    "rounding hides the rank of the normal equations; fix more variables, or bring "
                    "the factors' information closer together");
}

static double squared_length(const hlm_posterior *p, const double *step) {
    double sum = 0;
    for (int32_t row = 0; row < p->engine->layout.rows; row++)
        sum += p->scale[row] * step[row] * step[row];
    return sum;
}

double hlm_complete_step(hlm_posterior *p, double *step, double enough) {
    double change = multiply(p, step);
    for (int32_t turn = 0; turn < MOST_REFINEMENTS; turn++) {
        const double before = change;
        multiply_transposed(p);
        hlm_posterior_solve(p, p->vector, p->other_vector);
        for (int32_t row = 0; row < p->engine->layout.rows; row++)
            step[row] -= p->other_vector[row];
        change = multiply(p, step);
        if (change >= before / 2 || change <= enough * enough * squared_length(p, step)) break;
    }
    return change;
}

/* A step's error in any direction is at most the standard deviation there times the change that it
 * makes to the residuals, so each null vector is divided by that change. */
hlm_status hlm_find_nulls(hlm_posterior *p) {
    const int64_t rows = p->engine->layout.rows;
    int32_t nullity = 0;
    for (int32_t row = 0; row < rows; row++) nullity += p->kinds[row] == HLM_ROW_DEPENDENT;
    p->null_count = HLM_MIN(nullity, p->largest_step + SPARE_NULLS);
    p->nulls = HLM_NEW_ZEROED(&p->engine->arena, double, (p->null_count * rows));
    if (!p->nulls) return HLM_FAIL_MEMORY(p->engine->context.error);
    hlm_random random = {2};
    for (int32_t k = 0; k < p->null_count; k++) {
        double *step = p->nulls + k * rows;
        for (int32_t row = 0, dependent = 0; row < rows; row++) {
            if (p->kinds[row] != HLM_ROW_DEPENDENT) continue;
            step[row] = p->null_count == nullity ? dependent++ == k : hlm_random_normal(&random);
            step[row] /= sqrt(p->scale[row]);
        }
        const double change = hlm_complete_step(p, step, PRODUCT_ERROR);
        const double error = sqrt(change) + PRODUCT_ERROR * sqrt(squared_length(p, step));
        for (int32_t row = 0; row < rows; row++) step[row] /= error;
    }
    return HLM_OK;
}
