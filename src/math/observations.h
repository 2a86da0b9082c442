/* The Schur solvers' work on one observation. math/schur_data.h has the terms.
 *
 * The file that includes this first defines hlm_stored, the type that Jacobians are kept in, and
 * hlm_product, the type that they are multiplied in. */
#ifndef HLM_MATH_OBSERVATIONS_H
#define HLM_MATH_OBSERVATIONS_H

#include "math/factor_table.h"
#include "math/schur_data.h"
#include "math/step.h"
#include "math/terms.h"

HLM_INLINE hlm_stored *hlm_f_of(const hlm_schur_data *d, int64_t observation) {
    return (hlm_stored *)d->f + 2 * observation * d->columns;
}

HLM_INLINE hlm_stored *hlm_e_of(const hlm_schur_data *d, int64_t observation) {
    return (hlm_stored *)d->e + 6 * observation;
}

HLM_INLINE void hlm_place_view(const hlm_schur_data *d, int64_t item) {
    const hlm_view *view = &d->views[item];
    if (!hlm_is_reprojection(view->type)) return;
    hlm_place_camera(d->state + view->value[0],
                     hlm_has_rig(view->type) ? d->state + view->value[2] : NULL, &d->frames[item]);
}

/* Two rows of a matrix R with R^T R = W, for a residual of up to three entries. */
typedef struct {
    double at[2][3];
} hlm_whitening;

/* By Cholesky's method. A pivot that is lost in rounding leaves its row empty. */
HLM_INLINE hlm_whitening hlm_whitening_of(const hlm_schur_data *d, int64_t observation,
                                          int32_t size, int32_t first_row) {
    double r[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    const double *w = d->information + observation * d->information_size;
    HLM_UNROLL
    for (int32_t i = 0; i < 3; i++) {
        if (d->information_size == 0 || i >= size) break;
        HLM_UNROLL
        for (int32_t c = i; c < 3; c++) {
            r[i][c] = c < size ? w[hlm_information_index(size, i, c)] : 0;
            for (int32_t k = 0; k < i; k++) r[i][c] -= r[k][i] * r[k][c];
        }
        const bool lost = !(r[i][i] > 1e-13 * fabs(w[hlm_information_index(size, i, i)]));
        const double scale = lost ? 0 : 1 / sqrt(r[i][i]);
        HLM_UNROLL
        for (int32_t c = i; c < 3; c++) r[i][c] *= scale;
    }
    hlm_whitening result;
    HLM_UNROLL
    for (int32_t c = 0; c < 3; c++) {
        result.at[0][c] = first_row ? r[2][c] : r[0][c];
        result.at[1][c] = first_row ? 0 : r[1][c];
    }
    return result;
}

/* Stores one weighted row, from its entries for each slot that has columns. */
HLM_INLINE void hlm_store_slot(hlm_stored *row, int32_t column, int32_t size, int32_t most,
                               const double *entries) {
    HLM_UNROLL
    for (int32_t c = 0; c < most; c++)
        if (column != HLM_NONE && c < size) row[column + c] = (hlm_stored)entries[c];
}

HLM_INLINE hlm_robust hlm_observe_pixel(hlm_camera_model model, const hlm_schur_data *d, int64_t o,
                                        bool store, double *chi2) {
    const hlm_view *view = &d->views[d->view_of[o]];
    const hlm_camera_frame *frame = &d->frames[d->view_of[o]];
    const double *at = d->state + d->point_value[d->point_of[o]];
    const double point[3] = {at[0], at[1], at[2]}, *z = d->measurements + o * d->measurement_size;
    double local[3];
    hlm_projection p;
    hlm_into_camera(frame, point, local);
    hlm_project(model, d->state + view->value[1], local, &p);
    const hlm_whitening w = hlm_whitening_of(d, o, 2, 0);
    const double dx = p.pixel[0] - z[0], dy = p.pixel[1] - z[1];
    const double e[2] = {w.at[0][0] * dx + w.at[0][1] * dy, w.at[1][1] * dy};
    *chi2 = e[0] * e[0] + e[1] * e[1];
    const hlm_robust robust = hlm_factor_loss(d->losses, o, *chi2);
    if (!store) return robust;

    const double root = d->losses.table ? sqrt(robust.weight) : 1;
    HLM_UNROLL
    for (int32_t r = 0; r < 2; r++) {
        const double by_x = root * w.at[r][0], by_y = root * w.at[r][1];
        double by_local[3], by_point[3], entries[HLM_MAX_INTRINSICS];
        hlm_stored *row = hlm_f_of(d, o) + r * d->columns;
        d->residuals[2 * o + r] = -root * e[r];
        for (int32_t c = 0; c < 3; c++)
            by_local[c] = by_x * p.by_point[0][c] + by_y * p.by_point[1][c];
        hlm_row_by_point(frame, by_local, by_point);
        hlm_store_slot(hlm_e_of(d, o) + 3 * r, 0, 3, 3, by_point);
        hlm_row_by_pose(by_point, point, frame->body, entries);
        hlm_store_slot(row, view->column[0], 6, 6, entries);
        HLM_UNROLL
        for (int32_t c = 0; c < HLM_MAX_INTRINSICS; c++)
            entries[c] = by_x * p.by_intrinsics[0][c] + by_y * p.by_intrinsics[1][c];
        hlm_store_slot(row, view->column[1], hlm_camera_shape_of(model).size, HLM_MAX_INTRINSICS,
                       entries);
        if (view->column[2] == HLM_NONE) continue;
        hlm_row_by_sensor(frame, by_point, point, entries);
        hlm_store_slot(row, view->column[2], 6, 6, entries);
    }
    return robust;
}

/* A built-in factor whose last variable is the point. Only its first observation is scored. */
HLM_INLINE hlm_robust hlm_observe_landmark(hlm_factor_type type, const hlm_schur_data *d, int64_t o,
                                           bool store, double *chi2) {
    const hlm_view *view = &d->views[d->view_of[o]];
    const hlm_factor_shape shape = hlm_shape_of(type);
    const int32_t n = shape.residual_size,
                  pose_steps = hlm_steps_before(shape.spaces, shape.arity - 1);
    const int32_t pose_size = shape.arity == 2 ? shape.spaces[0].value_size : 0;
    double x[HLM_MAX_VALUES], e[HLM_MAX_RESIDUALS], j[HLM_MAX_RESIDUALS * HLM_MAX_STEPS],
        scratch[3];
    for (int32_t i = 0; i < pose_size; i++) x[i] = d->state[view->value[0] + i];
    for (int32_t i = 0; i < n; i++) x[pose_size + i] = d->state[d->point_value[d->point_of[o]] + i];
    hlm_evaluate(type, x, d->measurements + o * d->measurement_size, e, j);
    *chi2 = d->information_size ? hlm_chi2(n, d->information + o * d->information_size, e, scratch)
                                : hlm_strided_dot(n, e, e, 1);
    hlm_robust robust = hlm_factor_loss(d->losses, o, *chi2);
    if (view->first_residual > 0) *chi2 = robust.cost = 0;
    if (!store) return robust;

    const hlm_whitening w = hlm_whitening_of(d, o, n, view->first_residual);
    const double root = sqrt(robust.weight);
    HLM_UNROLL
    for (int32_t r = 0; r < 2; r++) {
        double entries[9] = {0};
        HLM_UNROLL
        for (int32_t c = 0; c < pose_steps + n; c++)
            entries[c] = root * hlm_strided_dot(n, w.at[r], j + c, pose_steps + n);
        d->residuals[2 * o + r] = -root * hlm_strided_dot(n, w.at[r], e, 1);
        hlm_store_slot(hlm_f_of(d, o) + r * d->columns, view->column[0], pose_steps, 6, entries);
        hlm_store_slot(hlm_e_of(d, o) + 3 * r, 0, 3, 3, entries + pose_steps);
    }
    return robust;
}

/* Stores `size` entries of both weighted rows, from a Jacobian whose n rows are `stride` apart. */
HLM_INLINE void hlm_store_results(int32_t n, const hlm_whitening *w, const double *j,
                                  int32_t stride, int32_t size, hlm_stored *first,
                                  hlm_stored *second) {
    for (int32_t i = 0; i < size; i++, j += HLM_PACK) {
        double upper = 0, lower = 0;
        for (int32_t r = 0; r < n; r++)
            upper += w->at[0][r] * j[r * stride], lower += w->at[1][r] * j[r * stride];
        first[i] = (hlm_stored)upper, second[i] = (hlm_stored)lower;
    }
}

/* The same for a formula with n residuals. */
HLM_INLINE hlm_robust hlm_observe_results(int32_t n, const hlm_schur_data *d, int64_t o, bool store,
                                          double *chi2) {
    const hlm_view *view = &d->views[d->view_of[o]];
    const int32_t steps = view->steps[0] + view->steps[1] + view->steps[2] + view->steps[3];
    const double *e =
        store ? d->results + hlm_first_result(o - d->first_item, n * (1 + steps))
              : d->results + view->first_result + hlm_first_result(o - view->first_observation, n);
    *chi2 = hlm_packed_chi2(
        n, d->information_size ? d->information + o * d->information_size : NULL, e);
    hlm_robust robust = hlm_factor_loss(d->losses, o, *chi2);
    if (view->first_residual > 0) *chi2 = robust.cost = 0;
    if (!store) return robust;

    hlm_whitening w = hlm_whitening_of(d, o, n, view->first_residual);
    const double root = d->losses.table ? sqrt(robust.weight) : 1, *j = e + n * HLM_PACK;
    for (int32_t r = 0; r < 2; r++) {
        d->residuals[2 * o + r] = 0;
        for (int32_t c = 0; c < n; c++)
            w.at[r][c] *= root, d->residuals[2 * o + r] -= w.at[r][c] * e[c * HLM_PACK];
    }
    hlm_stored *f = hlm_f_of(d, o), *point = hlm_e_of(d, o);
    for (int32_t s = 0; s < HLM_VIEW_SLOTS; j += view->steps[s++] * HLM_PACK)
        if (view->column[s] != HLM_NONE)
            hlm_store_results(n, &w, j, steps * HLM_PACK, view->steps[s], f + view->column[s],
                              f + d->columns + view->column[s]);
    point[2] = point[5] = 0;
    hlm_store_results(n, &w, j, steps * HLM_PACK, view->steps[HLM_VIEW_SLOTS], point, point + 3);
    return robust;
}

HLM_INLINE hlm_robust hlm_observe(const hlm_schur_data *d, int64_t o, bool store, double *chi2) {
    const hlm_factor_type type = d->views[d->view_of[o]].type;
    switch (type) {
    case HLM_SE2_POINT: return hlm_observe_landmark(HLM_SE2_POINT, d, o, store, chi2);
    case HLM_SE3_POINT: return hlm_observe_landmark(HLM_SE3_POINT, d, o, store, chi2);
    case HLM_POINT2_PRIOR: return hlm_observe_landmark(HLM_POINT2_PRIOR, d, o, store, chi2);
    case HLM_POINT3_PRIOR: return hlm_observe_landmark(HLM_POINT3_PRIOR, d, o, store, chi2);
    case HLM_REPROJECTION(HLM_CAMERA_BAL): /* as a constant, the model sheds the others' terms */
        return hlm_observe_pixel(HLM_CAMERA_BAL, d, o, store, chi2);
    default: return hlm_observe_pixel(hlm_model_of(type), d, o, store, chi2);
    }
}

/* F's padding is zeroed once, when it is allocated. */
HLM_INLINE void hlm_linearize(const hlm_schur_data *d, int64_t o) {
    double chi2;
    if (d->views[d->view_of[o]].residual_size == 0) hlm_observe(d, o, true, &chi2);
}

/* The results are those of the observations from `first_item` on. */
HLM_INLINE void hlm_linearize_results(const hlm_schur_data *d, int64_t item) {
    const int64_t o = d->first_item + item;
    double chi2;
    switch (d->views[d->view_of[o]].residual_size) {
    case 1: hlm_observe_results(1, d, o, true, &chi2); break;
    case 2: hlm_observe_results(2, d, o, true, &chi2); break;
    default: hlm_observe_results(3, d, o, true, &chi2);
    }
}

HLM_INLINE void hlm_score_sums(const hlm_schur_data *d, int64_t o, double *sums) {
    double chi2;
    const int32_t n = d->views[d->view_of[o]].residual_size;
    sums[HLM_SUM_COST] +=
        (n > 0 ? hlm_observe_results(n, d, o, false, &chi2) : hlm_observe(d, o, false, &chi2)).cost;
    sums[HLM_SUM_CHI2] += chi2;
}

HLM_INLINE const double *hlm_pass_input(const hlm_schur_data *d) {
    return d->pass == HLM_PASS_MULTIPLY ? d->direction : d->system.newton;
}

/* Entry c of E^T (u, v). */
HLM_INLINE hlm_product hlm_point_share(const hlm_schur_data *d, int64_t o, int32_t c, hlm_product u,
                                       hlm_product v) {
    return (hlm_product)hlm_e_of(d, o)[c] * u + (hlm_product)hlm_e_of(d, o)[3 + c] * v;
}

/* F times the direction or the solution, and the point's share of that. */
HLM_INLINE void hlm_apply_view(const hlm_schur_data *d, int64_t o) {
    const double *x = hlm_pass_input(d);
    const int32_t columns = d->columns, *rows = d->view_rows + (int64_t)d->view_of[o] * columns;
    const hlm_stored *f = hlm_f_of(d, o);
    hlm_product u = 0, v = 0;
    for (int32_t c = 0; c < columns; c += 3) {
        HLM_UNROLL
        for (int32_t k = c; k < c + 3; k++) {
            const hlm_product entry = (hlm_product)x[rows[k]];
            u += (hlm_product)f[k] * entry, v += (hlm_product)f[columns + k] * entry;
        }
    }
    d->residuals[2 * o] = (double)u, d->residuals[2 * o + 1] = (double)v;
    HLM_UNROLL
    for (int32_t c = 0; c < 3; c++)
        ((hlm_product *)d->point_shares)[3 * o + c] = hlm_point_share(d, o, c, u, v);
}

/* Takes E times the point's part of x from t. That part holds V^-1 of something. */
HLM_INLINE void hlm_subtract_point(const hlm_schur_data *d, int64_t o, int64_t point, double t[2]) {
    if (point >= d->free_points) return;
    const double *y = d->system.newton + d->order + 3 * point;
    const hlm_stored *e = hlm_e_of(d, o);
    HLM_UNROLL
    for (int32_t c = 0; c < 3; c++) t[0] -= (double)e[c] * y[c], t[1] -= (double)e[3 + c] * y[c];
}

/* The two numbers that a pass multiplies by F's transpose. */
HLM_INLINE void hlm_pass_vector(const hlm_schur_data *d, int64_t o, double t[2]) {
    const bool own = d->pass != HLM_PASS_REDUCE;
    t[0] = own ? d->residuals[2 * o] : 0, t[1] = own ? d->residuals[2 * o + 1] : 0;
    if (d->pass != HLM_PASS_GRADIENT) hlm_subtract_point(d, o, d->point_of[o], t);
}

/* The 2 x 2 matrix Q, by rows, for which F_one^T Q F_other is the pair's share of S. Going through
 * the factor of V rather than its inverse keeps the digits of points at tiny parallax. */
HLM_INLINE void hlm_pair_weights(const hlm_schur_data *d, hlm_observation_pair pair,
                                 hlm_product q[4]) {
    const int64_t point = d->point_of[pair.one];
    double whitened[4][3] = {{0}};
    if (point < d->free_points) {
        const double *l = d->point_inverses + 6 * point;
        HLM_UNROLL
        for (int32_t i = 0; i < 4; i++) {
            const hlm_stored *e = hlm_e_of(d, i < 2 ? pair.one : pair.other) + 3 * (i % 2);
            const double x = (double)e[0], y = (double)e[1], z = (double)e[2];
            whitened[i][0] = l[0] * x;
            whitened[i][1] = l[1] * x + l[2] * y;
            whitened[i][2] = l[3] * x + l[4] * y + l[5] * z;
        }
    }
    HLM_UNROLL
    for (int32_t i = 0; i < 4; i++)
        q[i] = (hlm_product)((pair.one == pair.other && i % 3 == 0) -
                             hlm_dot3(whitened[i / 2], whitened[2 + i % 2]));
}

HLM_INLINE bool hlm_lists_pairs(const hlm_schur_data *d, int64_t segment) {
    return segment >= d->own_segments || d->stripes > 0;
}

HLM_INLINE hlm_observation_pair hlm_pair_of(const hlm_schur_data *d, int64_t segment,
                                            int32_t index) {
    const hlm_observation_pair itself = {index, index};
    return hlm_lists_pairs(d, segment) ? d->pairs[index] : itself;
}

/* The observations' share of s^T H s along the steepest descent. */
HLM_INLINE void hlm_descent_sums(const hlm_schur_data *d, int64_t o, double *sums) {
    const int32_t *rows = d->view_rows + (int64_t)d->view_of[o] * d->columns;
    const int64_t point = d->point_of[o];
    for (int32_t r = 0; r < 2; r++) {
        double change = 0;
        for (int32_t c = 0; c < d->columns; c++)
            change += (double)hlm_f_of(d, o)[r * d->columns + c] * d->system.rhs[rows[c]] /
                      d->system.scale[rows[c]];
        for (int64_t c = 0, row = d->order + 3 * point; c < 3 && point < d->free_points; c++, row++)
            change += (double)hlm_e_of(d, o)[3 * r + c] * d->system.rhs[row] / d->system.scale[row];
        sums[HLM_SUM_CURVATURE] += change * change;
    }
}

#endif
