/* The Schur solvers' work on points and on the reduced system, as math/schur_data.h lists it.
 *
 * A team's `_sum` adds up every `step`-th entry of a list from `first`, and `_finish` gets the
 * total. */
#ifndef HLM_MATH_SCHUR_H
#define HLM_MATH_SCHUR_H

#include "math/observations.h"

/* ---- Points ---- */

HLM_INLINE void hlm_point_block_sum(const hlm_schur_data *d, int64_t point, int32_t first,
                                    int32_t step, double sums[9]) {
    for (int32_t i = d->track_start[point] + first; i < d->track_start[point + 1]; i += step) {
        const int64_t o = d->tracks[i];
        HLM_UNROLL
        for (int32_t r = 0; r < 2; r++) {
            const hlm_stored *e = hlm_e_of(d, o) + 3 * r;
            const double x = (double)e[0], y = (double)e[1], z = (double)e[2];
            const double t = d->residuals[2 * o + r];
            sums[0] += x * x, sums[1] += y * x, sums[2] += y * y;
            sums[3] += z * x, sums[4] += z * y, sums[5] += z * z;
            sums[6] += x * t, sums[7] += y * t, sums[8] += z * t;
        }
    }
}

HLM_INLINE void hlm_point_block_finish(const hlm_schur_data *d, int64_t point,
                                       const double sums[9]) {
    HLM_UNROLL
    for (int32_t i = 0; i < 6; i++) d->point_blocks[6 * point + i] = sums[i];
    HLM_UNROLL
    for (int32_t i = 0; i < 3; i++) {
        const int64_t row = d->order + 3 * point + i;
        const int32_t diagonal = HLM_TRIANGLE(i + 1) - 1;
        const bool held = d->system.held && d->system.held[row];
        d->system.rhs[row] = held ? 0 : sums[6 + i];
        d->system.scale[row] = hlm_scale_for(sums[diagonal], held, d->system);
        if (held) d->point_blocks[6 * point + diagonal] = d->system.scale[row];
    }
}

/* A direction that nothing determines gets no step. */
HLM_INLINE double hlm_inverse_root(double pivot, double diagonal) {
    return pivot <= 1e-15 * diagonal ? 0 : 1 / sqrt(pivot);
}

HLM_INLINE void hlm_invert_point(const hlm_schur_data *d, int64_t point) {
    const double *v = d->point_blocks + 6 * point, *scale = d->system.scale + d->order + 3 * point;
    const double xx = v[0] + d->damping * scale[0], yy = v[2] + d->damping * scale[1];
    const double zz = v[5] + d->damping * scale[2];
    const double a = hlm_inverse_root(xx, xx), yx = v[1] * a, zx = v[3] * a;
    const double b = hlm_inverse_root(yy - yx * yx, yy), zy = (v[4] - zx * yx) * b;
    const double c = hlm_inverse_root(zz - zx * zx - zy * zy, zz);
    double *l = d->point_inverses + 6 * point;
    l[0] = a, l[1] = -b * yx * a, l[2] = b;
    l[3] = c * (zy * b * yx - zx) * a, l[4] = -c * zy * b, l[5] = c;
}

HLM_INLINE void hlm_solve_point_sum(const hlm_schur_data *d, int64_t point, int32_t first,
                                    int32_t step, double sums[3]) {
    if (d->pass == HLM_PASS_REDUCE) return;
    for (int32_t i = d->track_start[point] + first; i < d->track_start[point + 1]; i += step) {
        const hlm_product *share = (const hlm_product *)d->point_shares + 3 * (int64_t)d->tracks[i];
        sums[0] += (double)share[0], sums[1] += (double)share[1], sums[2] += (double)share[2];
    }
}

/* V^-1 times: b to reduce, W^T p to multiply, b - W^T x to substitute. */
HLM_INLINE void hlm_solve_point_finish(const hlm_schur_data *d, int64_t point,
                                       const double sums[3]) {
    const double *l = d->point_inverses + 6 * point, *b = d->system.rhs + d->order + 3 * point;
    double g[3], *y = d->system.newton + d->order + 3 * point;
    HLM_UNROLL
    for (int32_t i = 0; i < 3; i++) g[i] = d->pass == HLM_PASS_MULTIPLY ? sums[i] : b[i] - sums[i];
    const double u = l[0] * g[0], v = l[1] * g[0] + l[2] * g[1], w = hlm_dot3(l + 3, g);
    y[0] = l[0] * u + l[1] * v + l[3] * w, y[1] = l[2] * v + l[4] * w, y[2] = l[5] * w;
}

HLM_INLINE bool hlm_may_be_camera(const hlm_view *view) {
    return view->residual_size == 2 && view->steps[HLM_VIEW_SLOTS] == 3;
}

/* Against the distance between its first and last camera. Only then does it not matter that a
 * formula's camera moves too, by a step that is not known. */
HLM_INLINE bool hlm_is_distant(const hlm_schur_data *d, int64_t point, const double first[3],
                               const double ray[3]) {
    const double baselines = 5;
    const int32_t last = d->view_of[d->tracks[d->track_start[point + 1] - 1]];
    if (!hlm_may_be_camera(&d->views[last])) return false;
    double baseline[3];
    for (int32_t i = 0; i < 3; i++) baseline[i] = d->frames[last].centre[i] - first[i];
    return hlm_dot3(ray, ray) > baselines * baselines * hlm_dot3(baseline, baseline);
}

/* A formula does not say where its camera is. But E is zero along a point's ray, so the centre is
 * where some rays meet. If they do not, it is NaN. */
HLM_INLINE void hlm_locate_view(const hlm_schur_data *d, int64_t item) {
    enum { RAYS = 8 };
    const hlm_view *view = &d->views[item];
    if (!hlm_may_be_camera(view)) return;
    const int32_t rays = HLM_MIN(view->own_count, RAYS);
    const double *origin = d->state + d->point_value[d->point_of[view->first_own]];
    double m[3][3] = {{0}}, b[3] = {0}, squares = 0, adjugate[3][3], shift[3];
    for (int32_t i = 0; i < 2 * rays; i++) {
        const int64_t o = view->first_own + (int64_t)(i / 2) * view->own_count / rays;
        const hlm_stored *e = hlm_e_of(d, o) + i % 2 * 3;
        const double row[3] = {(double)e[0], (double)e[1], (double)e[2]};
        const double level =
            hlm_dot3(row, d->state + d->point_value[d->point_of[o]]) - hlm_dot3(row, origin);
        for (int32_t r = 0; r < 3; r++) {
            for (int32_t c = 0; c < 3; c++) m[r][c] += row[r] * row[c];
            b[r] += row[r] * level;
        }
        squares += level * level;
    }
    for (int32_t r = 0; r < 3; r++) hlm_cross(m[(r + 1) % 3], m[(r + 2) % 3], adjugate[r]);
    for (int32_t r = 0; r < 3; r++)
        shift[r] = hlm_dot3(adjugate[r], b) / hlm_dot3(m[0], adjugate[0]);
    const bool rays_meet = rays > 2 && fabs(squares - hlm_dot3(shift, b)) < 1e-6 * squares;
    for (int32_t r = 0; r < 3; r++)
        d->frames[item].centre[r] = rays_meet ? origin[r] + shift[r] : (double)NAN;
}

/* A projection is nearly linear in the inverse of a point's distance, and far from linear in the
 * distance itself. So the part of a point's step that runs along its first ray is taken in the
 * inverse. Distant points then settle in a few steps, and none passes through its camera or through
 * infinity. */
HLM_INLINE void hlm_bend_point(const hlm_schur_data *d, int64_t point) {
    const hlm_view *view = &d->views[d->view_of[d->tracks[d->track_start[point]]]];
    const bool has_pose = hlm_is_reprojection(view->type);
    if (!has_pose && !hlm_may_be_camera(view)) return;
    const bool *held = d->system.held ? d->system.held + d->order + 3 * point : NULL;
    if (held && (held[0] || held[1] || held[2])) return;
    const int32_t own = d->point_value[point], camera = view->value[0];
    const double *centre = has_pose ? d->state + camera : d->frames[view - d->views].centre;
    double ray[3], step[3];
    for (int32_t i = 0; i < 3; i++) {
        ray[i] = d->state[own + i] - centre[i];
        step[i] = (d->trial[own + i] - d->state[own + i]) -
                  (has_pose ? d->trial[camera + i] - centre[i] : 0);
    }
    const double along = hlm_dot3(ray, step) / hlm_dot3(ray, ray);
    const double taken = HLM_MIN(along, 0.9), stretch = 1 / (1 - taken);
    if (!isfinite(along) || (!has_pose && !hlm_is_distant(d, point, centre, ray))) return;
    for (int32_t i = 0; i < 3; i++)
        d->trial[own + i] += (step[i] + (taken - along) * ray[i]) * stretch - step[i];
}

HLM_INLINE void hlm_point_descent_sums(const hlm_schur_data *d, int64_t item, double *sums) {
    const double b = d->system.rhs[d->order + item];
    sums[HLM_SUM_SLOPE] += b * b / d->system.scale[d->order + item];
}

/* ---- Rows of the reduced system ---- */

HLM_INLINE void hlm_row_sum(const hlm_schur_data *d, int64_t row, int32_t first, int32_t step,
                            double sums[1]) {
    if (d->half != HLM_AFTER_EXCHANGE)
        for (int32_t i = d->row_start[row] + first; i < d->row_start[row + 1]; i += step)
            sums[0] += d->column_sums[d->row_parts[i]];
    else if (first == 0)
        sums[0] = d->row_sums[row];
    if (d->pass != HLM_PASS_MULTIPLY || d->half == HLM_BEFORE_EXCHANGE) return;
    for (int32_t i = d->own_start[row] + first; i < d->own_start[row + 1]; i += step)
        sums[0] += d->system.matrix[d->own_by_row[i].value] * d->direction[d->own_by_row[i].place];
}

HLM_INLINE void hlm_row_finish(const hlm_schur_data *d, int64_t row, const double sums[1]) {
    if (d->half == HLM_BEFORE_EXCHANGE) {
        d->row_sums[row] = sums[0];
        return;
    }
    const hlm_reduced_row about = d->rows[row];
    const double own = d->system.matrix[about.diagonal];
    switch (d->pass) {
    case HLM_PASS_GRADIENT: d->system.rhs[row] += about.held ? 0 : sums[0]; break;
    case HLM_PASS_DIAGONAL: /* where a row is held, H has been stiffened for its own share */
        d->system.scale[row] = about.held ? own + hlm_scale_for(sums[0], true, d->system)
                                          : hlm_scale_for(own + sums[0], false, d->system);
        break;
    case HLM_PASS_REDUCE:
        d->reduced.rhs[row] = d->system.rhs[row] + sums[0];
        d->reduced.scale[row] = (about.held ? 1 : d->damping) * d->system.scale[row];
        break;
    default: d->product[row] = sums[0] + d->reduced.scale[row] * d->direction[row];
    }
}

/* ---- Blocks of the reduced matrix. An item is one of largest_block^2 entries of a block. ---- */

HLM_INLINE const hlm_reduced_block *hlm_find_entry(const hlm_schur_data *d, int64_t item,
                                                   int32_t *row, int32_t *column) {
    const int32_t size = d->largest_block, entry = (int32_t)(item % (size * size));
    const hlm_reduced_block *block = &d->blocks[d->first_item + item / (size * size)];
    *row = entry % size, *column = entry / size;
    return *row < block->rows && *column < block->columns ? block : NULL;
}

HLM_INLINE void hlm_short_entry_sum(const hlm_schur_data *d, int64_t item, int32_t first,
                                    int32_t step, double sums[1]) {
    int32_t row, column;
    const hlm_reduced_block *block = hlm_find_entry(d, item, &row, &column);
    if (!block) return;
    for (int32_t i = block->first_part + first; i < block->end_part; i += step) {
        const int64_t part = d->block_parts[i];
        sums[0] += d->products[(part >> 1) +
                               (part & 1 ? column * d->columns + row : row * d->columns + column)];
    }
}

HLM_INLINE void hlm_short_entry_finish(const hlm_schur_data *d, int64_t item,
                                       const double sums[1]) {
    int32_t row, column;
    const hlm_reduced_block *block = hlm_find_entry(d, item, &row, &column);
    if (block) d->reduced.matrix[block->value + column * block->rows + row] = sums[0];
}

/* The same for blocks of variables that many views share, whose lists need a team. */
#define hlm_long_entry_sum hlm_short_entry_sum
#define hlm_long_entry_finish hlm_short_entry_finish

HLM_INLINE void hlm_add_own_entry(const hlm_schur_data *d, int64_t item) {
    d->reduced.matrix[d->own_entries[item].place] += d->system.matrix[d->own_entries[item].value];
}

/* ---- Conjugate gradients, preconditioned by the diagonal blocks of S ---- */

/* Cholesky in place, with reciprocals on the diagonal. */
HLM_INLINE void hlm_factor_group(const hlm_schur_data *d, int64_t item) {
    const hlm_group group = d->groups[item];
    const int32_t n = group.size;
    double *a = d->reduced.matrix + group.value;
    for (int32_t c = 0; c < n; c++) {
        const double diagonal = a[c * n + c] += d->reduced.scale[group.row + c];
        for (int32_t k = 0; k < c; k++)
            for (int32_t r = c; r < n; r++) a[c * n + r] -= a[k * n + r] * a[k * n + c];
        /* A preconditioner need not be exact, but it must not shut a direction out. */
        const bool lost = a[c * n + c] <= 1e-14 * diagonal;
        const double pivot = lost ? d->system.scale[group.row + c] : a[c * n + c];
        a[c * n + c] = 1 / sqrt(pivot);
        for (int32_t r = c + 1; r < n; r++) a[c * n + r] *= lost ? 0 : a[c * n + c];
    }
}

HLM_INLINE double hlm_total(const hlm_schur_data *d, int32_t slot) {
    return d->totals[slot * HLM_SUM_COUNT];
}

/* Iteration i, from 1, starts from r^T z in slot (i - 1) % 2 and leaves the next in the other. */
HLM_INLINE void hlm_turn_direction(const hlm_schur_data *d, int64_t row) {
    const int32_t i = d->iteration;
    d->direction[row] =
        d->preconditioned[row] +
        (i > 1 ? hlm_total(d, (i - 1) % 2) / hlm_total(d, i % 2) * d->direction[row] : 0);
}

HLM_INLINE void hlm_curvature_sums(const hlm_schur_data *d, int64_t row, double *sums) {
    sums[0] += d->direction[row] * d->product[row];
}

/* Moves x and the residual r along the direction, and preconditions r. Iteration 0 only starts
 * them. */
HLM_INLINE void hlm_advance_sums(const hlm_schur_data *d, int64_t item, double *sums) {
    const hlm_group group = d->groups[item];
    const int32_t n = group.size;
    const double *l = d->reduced.matrix + group.value;
    double *x = d->system.newton + group.row, *r = d->reduced.rhs + group.row;
    double *z = d->preconditioned + group.row;
    const bool moves = d->iteration > 0 && hlm_total(d, HLM_TOTAL_PQ) > 0;
    const double length =
        moves ? hlm_total(d, (d->iteration - 1) % 2) / hlm_total(d, HLM_TOTAL_PQ) : 0;
    for (int32_t i = 0; i < n; i++) {
        if (d->iteration == 0) x[i] = 0;
        if (moves)
            x[i] += length * d->direction[group.row + i],
                r[i] -= length * d->product[group.row + i];
        double sum = r[i];
        for (int32_t k = 0; k < i; k++) sum -= l[k * n + i] * z[k];
        z[i] = sum * l[i * n + i];
        sums[0] += z[i] * z[i];
    }
    for (int32_t i = n - 1; i >= 0; i--) {
        double sum = z[i];
        for (int32_t k = i + 1; k < n; k++) sum -= l[i * n + k] * z[k];
        z[i] = sum * l[i * n + i];
    }
}

#endif
