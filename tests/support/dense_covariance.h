/* Judges a covariance by a dense eigen-decomposition of J^T J, which one-sided Jacobi rotations of
 * J give to full precision. Of the covariance's own work it takes only the choice of gauge. */
#ifndef HLM_TESTS_SUPPORT_DENSE_COVARIANCE_H
#define HLM_TESTS_SUPPORT_DENSE_COVARIANCE_H

#include "api/covariance.h"
#include "support/handles.h"
#include "support/near.h"
#include "support/poses.h"

enum { DENSE_STEPS = 160, DENSE_RESIDUALS = 400, DENSE_BLOCK = 12 };

/* Over the steps of all variables in turn. A step that is held has a zero vector. */
typedef struct {
    int32_t order, rank, gauge_count, first[DENSE_STEPS + 1];
    double columns[DENSE_STEPS][DENSE_RESIDUALS], vectors[DENSE_STEPS][DENSE_STEPS];
    double values[DENSE_STEPS]; /* 0 for a null vector */
} spectrum;

static inline double dense_dot(int32_t n, const double *a, const double *b) {
    double sum = 0;
    for (int32_t i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

static inline void rotate_pair(int32_t n, double cosine, double sine, double *a, double *b) {
    for (int32_t i = 0; i < n; i++) {
        const double first = a[i];
        a[i] = cosine * first - sine * b[i], b[i] = sine * first + cosine * b[i];
    }
}

static inline void orthogonalise(spectrum *s, int32_t rows) {
    const double zero = 1e-24;
    for (bool moved = true; moved;) {
        moved = false;
        for (int32_t i = 0; i < s->order; i++)
            s->values[i] = dense_dot(rows, s->columns[i], s->columns[i]);
        for (int32_t i = 0; i < s->order; i++)
            for (int32_t k = 0; k < i; k++) {
                const double a = s->values[i], b = s->values[k];
                if (a < zero * 1e-6 || b < zero * 1e-6) continue;
                const double c = dense_dot(rows, s->columns[i], s->columns[k]);
                if (c * c <= 1e-27 * a * b) continue;
                const double half = (b - a) / (2 * c),
                             tangent = copysign(1, half) / (fabs(half) + hypot(1, half));
                const double cosine = 1 / hypot(1, tangent);
                rotate_pair(rows, cosine, cosine * tangent, s->columns[i], s->columns[k]);
                rotate_pair(s->order, cosine, cosine * tangent, s->vectors[i], s->vectors[k]);
                s->values[i] -= tangent * c, s->values[k] += tangent * c;
                moved = true;
            }
    }
    for (int32_t i = 0; i < s->order; i++) s->rank += s->values[i] > zero;
    for (int32_t i = 0; i < s->order; i++) s->values[i] *= s->values[i] > zero;
}

/* `with_gauge` leaves out the steps that the covariance holds for its gauge. */
static inline void decompose(const hlm_covariance *covariance, bool with_gauge, spectrum *s) {
    const hlm_problem *problem = covariance->problem;
    const hlm_posterior *posterior = &covariance->result->posterior;
    hlm_arena arena = {0};
    hlm_error error;
    hlm_layout layout;
    hlm_jacobian j;
    const hlm_hold *none = HLM_NEW_ZEROED(&arena, hlm_hold, problem->variable_count);
    assert_int_equal(hlm_layout_build(problem, none, NULL, &arena, &layout, &error), HLM_OK);
    assert_int_equal(hlm_jacobian_create(problem, &layout, false, &arena, &j, &error), HLM_OK);
    assert_int_equal(hlm_jacobian_evaluate(&j, problem->values, NULL, &error), HLM_OK);
    assert_true(layout.rows <= DENSE_STEPS && j.matrix.rows <= DENSE_RESIDUALS);
    memset(s, 0, sizeof *s);
    for (int32_t r = 0; r < j.matrix.rows; r++)
        for (int32_t e = j.matrix.start[r]; e < j.matrix.start[r + 1]; e++)
            s->columns[j.matrix.column[e]][r] = j.matrix.values[e];
    for (int32_t v = 0; v < problem->variable_count; v++) {
        const hlm_span rows = hlm_rows_of(posterior, v);
        for (int32_t i = 0; i < layout.unknowns[v].size; i++, s->first[v + 1] = ++s->order) {
            const bool held = rows.count > 0 ? posterior->kinds[rows.first + i] == HLM_ROW_HELD
                                             : posterior->roles[v] != HLM_ROLE_NONE;
            const bool is_gauge =
                held && !problem->variables[v].fixed && posterior->roles[v] == HLM_ROLE_POSE;
            const bool left_out =
                problem->variables[v].fixed || (held && (with_gauge || !is_gauge));
            double *column = s->columns[s->order];
            const double length = sqrt(dense_dot(j.matrix.rows, column, column));
            const double unit = s->vectors[s->order][s->order] = left_out ? 0 : 1 / fmax(length, 1);
            for (int32_t r = 0; r < j.matrix.rows; r++) column[r] *= unit;
            s->gauge_count += is_gauge;
        }
    }
    orthogonalise(s, j.matrix.rows);
    hlm_arena_release(&arena);
}

static inline void turn_into_bodies(const hlm_problem *problem, spectrum *s) {
    for (int32_t v = 0; v < problem->variable_count; v++) {
        const hlm_variable *variable = &problem->variables[v];
        const hlm_space space = {variable->manifold, variable->value_size};
        if (space.manifold == HLM_VECTOR) continue;
        const transform t = transform_of(space, problem->values + variable->offset);
        const int32_t n = has_heading(space) ? 2 : 3;
        for (int32_t k = 0; k < s->order; k++)
            for (int32_t at = s->first[v]; at + n <= s->first[v + 1]; at += n) {
                double *step = s->vectors[k] + at, turned[3] = {0};
                for (int32_t i = 0; i < n * n; i++)
                    turned[i / n] += t.m[i % n][i / n] * step[i % n];
                memcpy(step, turned, (size_t)n * sizeof *step);
            }
    }
}

/* An orthonormal basis of the null vectors' parts in one variable. Returns its size. */
static inline int32_t open_directions(const spectrum *s, int32_t v, double basis[][DENSE_BLOCK]) {
    static double parts[DENSE_STEPS][DENSE_BLOCK];
    const int32_t size = s->first[v + 1] - s->first[v];
    for (int32_t k = 0; k < s->order; k++)
        for (int32_t i = 0; i < size; i++)
            parts[k][i] = s->values[k] == 0 ? s->vectors[k][s->first[v] + i] : 0;
    for (int32_t count = 0;; count++) {
        const double *best = parts[0];
        for (int32_t k = 0; k < s->order; k++)
            if (dense_dot(size, parts[k], parts[k]) > dense_dot(size, best, best)) best = parts[k];
        const double length = sqrt(dense_dot(size, best, best));
        if (length < 1e-9) return count;
        for (int32_t i = 0; i < size; i++) basis[count][i] = best[i] / length;
        for (int32_t k = 0; k < s->order; k++) {
            const double along = dense_dot(size, parts[k], basis[count]);
            for (int32_t i = 0; i < size; i++) parts[k][i] -= along * basis[count][i];
        }
    }
}

/* Checks one variable's diagnosis, and projects its open directions out of the other vectors. */
static inline void judge_variable(hlm_covariance *covariance, spectrum *s, int32_t v, bool *moved) {
    double basis[DENSE_BLOCK][DENSE_BLOCK];
    const int32_t size = s->first[v + 1] - s->first[v], count = open_directions(s, v, basis);
    hlm_diagnosis diagnosis = {.size = sizeof diagnosis};
    assert_int_equal(
        hlm_covariance_diagnose(covariance, covariance->problem->variables[v].id, &diagnosis),
        HLM_OK);
    assert_int_equal(diagnosis.step_size, size);
    if (diagnosis.undetermined != count)
        fail_msg("variable %d has %d open directions, but \"%s\"", v, count, diagnosis.text);
    for (int32_t d = 0; d < count; d++) {
        double within = 0;
        for (int32_t k = 0; k < count; k++)
            within += pow(dense_dot(size, basis[d], diagnosis.directions + k * size), 2);
        assert_near(within, 1, 1e-10);
        for (int32_t i = 0; i < size; i++) moved[s->first[v] + i] |= fabs(basis[d][i]) > 1e-9;
        for (int32_t k = 0; k < s->order; k++) {
            double *part = s->vectors[k] + s->first[v];
            const double along = dense_dot(size, part, basis[d]);
            for (int32_t i = 0; i < size; i++)
                part[i] = count == size ? 0 : part[i] - along * basis[d][i];
        }
    }
}

static inline double dense_entry(const spectrum *s, int32_t row, int32_t column) {
    double sum = 0;
    for (int32_t k = 0; k < s->order; k++)
        if (s->values[k] > 0) sum += s->vectors[k][row] * s->vectors[k][column] / s->values[k];
    return sum;
}

/* Every block, to 1e-8 of the two variables' standard deviations. Returns the size of the gauge,
 * after checking that holding it takes nothing from the rank. */
static inline int32_t assert_matches_dense(hlm_covariance *covariance) {
    static spectrum s;
    const hlm_problem *problem = covariance->problem;
    decompose(covariance, false, &s);
    const int32_t full_rank = s.rank;
    if (s.gauge_count > 0) decompose(covariance, true, &s);
    assert_int_equal(s.rank, full_rank);
    if (covariance->result->summary.frame == HLM_BODY_FRAME) turn_into_bodies(problem, &s);
    bool moved[DENSE_STEPS] = {false};
    double spread[DENSE_STEPS] = {0};
    for (int32_t v = 0; v < problem->variable_count; v++) {
        judge_variable(covariance, &s, v, moved);
        for (int32_t i = s.first[v]; i < s.first[v + 1]; i++)
            spread[v] = fmax(spread[v], sqrt(dense_entry(&s, i, i)));
    }
    for (int32_t pair = 0; pair < problem->variable_count * problem->variable_count; pair++) {
        const int32_t a = pair / problem->variable_count, b = pair % problem->variable_count;
        double part[DENSE_BLOCK * DENSE_BLOCK], whole[DENSE_BLOCK * DENSE_BLOCK];
        const uint64_t *id = &problem->variables[a].id, *other = &problem->variables[b].id;
        assert_int_equal(hlm_covariance_get(covariance, HLM_DETERMINED_PART, 1, id, other, part),
                         HLM_OK);
        assert_int_equal(hlm_covariance_get(covariance, HLM_WHOLE_COVARIANCE, 1, id, other, whole),
                         HLM_OK);
        const hlm_hold *holds = covariance->result->posterior.holds;
        const bool apart = a != b && (holds[a] == HLM_HOLD_ALL || holds[b] == HLM_HOLD_ALL);
        for (int32_t r = s.first[a], at = 0; r < s.first[a + 1]; r++)
            for (int32_t c = s.first[b]; c < s.first[b + 1]; c++, at++) {
                assert_near(part[at], dense_entry(&s, r, c), 1e-8 * spread[a] * spread[b] + 1e-13);
                if (apart || !(moved[r] || moved[c]))
                    assert_near(whole[at], part[at], 1e-12 * spread[a] * spread[b]);
                else
                    assert_true(r == c ? whole[at] == HUGE_VAL : isnan(whole[at]));
            }
    }
    return s.gauge_count;
}

#endif
