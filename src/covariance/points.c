/* A bundle's points, eliminated as QR would eliminate them.
 *
 * A far point's block V of H has lost its depth to rounding, which would reach every camera through
 * the Schur complement. Rotations of the Jacobian's rows give R, with R^T R = V, without that loss.
 * H then gets the identity for V, and W R^-1 for the point's blocks W with the cameras. Points come
 * first, so the factor of that differs from the factor of H only in the place of R^T. */
#include "covariance/posterior.h"

/* Of a point's longest column of the Jacobian: a depth with less than this is undetermined. */
static const double LEAST_DEPTH = 1e-10;

/* Givens rotations, which use the row up. */
static void add_row(hlm_point_root *root, double row[3]) {
    for (int32_t k = 0; k < 3; k++) {
        double *own = root->r[k];
        const double length = sqrt(own[k] * own[k] + row[k] * row[k]);
        if (length == 0) continue;
        const double cosine = own[k] / length, sine = row[k] / length;
        for (int32_t c = k; c < 3; c++) {
            const double upper = own[c];
            own[c] = cosine * upper + sine * row[c], row[c] = cosine * row[c] - sine * upper;
        }
    }
}

/* Gives a root to each point that shares no factor with another. `root_at` is by first rows. */
static void choose_points(hlm_posterior *p, hlm_point_root **root_at) {
    const hlm_pattern *pattern = &p->engine->layout.pattern;
    for (int32_t v = 0; v < p->engine->problem->variable_count; v++) {
        const hlm_span rows = hlm_rows_of(p, v);
        if (p->roles[v] != HLM_ROLE_POINT || rows.count != 3) continue;
        root_at[rows.first] = &p->roots[p->engine->layout.column_of[v]];
        root_at[rows.first]->is_used = true;
    }
    for (int32_t c = 0; c < pattern->columns; c++)
        for (int32_t b = pattern->start[c] + 1; b < pattern->start[c + 1]; b++) {
            const int32_t r = pattern->row[b];
            if (root_at[pattern->offset[c]] && root_at[pattern->offset[r]])
                p->roots[c].is_used = p->roots[r].is_used = false;
        }
}

static void gather_roots(const hlm_csr *j, hlm_point_root *const *root_at) {
    for (int32_t e = 0; e < j->entries; e++) {
        const double *x = j->values + e;
        if (root_at[j->column[e]]) add_row(root_at[j->column[e]], (double[]){x[0], x[1], x[2]});
    }
}

/* The product of the pivots: with `kinds`, of the free rows' alone. */
static double volume(const hlm_point_root *root, const uint8_t *kinds) {
    double product = 1;
    for (int32_t k = 0; k < 3; k++)
        if (!kinds || kinds[k] == HLM_ROW_FREE) product *= root->r[k][k];
    return product;
}

/* Takes back a row that only the rounding of V had made dependent, or else leaves the root with
 * the free rows alone. */
static void settle_rank(hlm_point_root *root, double scale, uint8_t *kinds) {
    hlm_point_root kept = {.is_used = true};
    int32_t dependent = 0, free_rows = 0;
    for (int32_t k = 0; k < 3; k++) {
        double row[3];
        for (int32_t c = 0; c < 3; c++) row[c] = kinds[c] == HLM_ROW_FREE ? root->r[k][c] : 0;
        add_row(&kept, row);
        dependent += kinds[k] == HLM_ROW_DEPENDENT, free_rows += kinds[k] == HLM_ROW_FREE;
    }
    if (dependent == 1 && free_rows == 2 &&
        volume(root, NULL) > LEAST_DEPTH * sqrt(scale) * volume(&kept, kinds))
        memset(kinds, HLM_ROW_FREE, 3);
    else
        *root = kept;
}

/* Multiplies `count` rows by R^-1. They are `apart`, and their entries `stride` apart. */
static void divide_rows(const hlm_point_root *root, int32_t count, int64_t apart, int64_t stride,
                        double *x) {
    for (int32_t i = 0; i < count; i++, x += apart)
        for (int32_t c = 0; c < 3; c++) {
            for (int32_t k = 0; k < c; k++) x[c * stride] -= x[k * stride] * root->r[k][c];
            x[c * stride] = root->r[c][c] > 0 ? x[c * stride] / root->r[c][c] : 0;
        }
}

static void divide_blocks(hlm_posterior *p) {
    const hlm_pattern *pattern = &p->engine->layout.pattern;
    for (int32_t c = 0; c < pattern->columns; c++) {
        for (int32_t b = pattern->start[c] + 1; b < pattern->start[c + 1]; b++) {
            const int32_t r = pattern->row[b], height = hlm_pattern_width(pattern, r);
            double *block = p->matrix + pattern->value[b];
            if (p->roots[c].is_used) divide_rows(&p->roots[c], height, 1, height, block);
            if (p->roots[r].is_used)
                divide_rows(&p->roots[r], hlm_pattern_width(pattern, c), height, 1, block);
        }
        if (!p->roots[c].is_used) continue;
        memset(p->matrix + pattern->value[pattern->start[c]], 0, 9 * sizeof(double));
        for (int32_t k = 0; k < 3; k++) p->diagonal[pattern->offset[c] + k] = 1;
    }
}

hlm_status hlm_take_point_roots(hlm_posterior *p) {
    const hlm_pattern *pattern = &p->engine->layout.pattern;
    hlm_arena scratch = {0};
    hlm_point_root **root_at = HLM_NEW_ZEROED(&scratch, hlm_point_root *, p->engine->layout.rows);
    p->roots = HLM_NEW_ZEROED(&p->engine->arena, hlm_point_root, pattern->columns);
    const bool has_room = root_at && p->roots;
    if (has_room) {
        choose_points(p, root_at);
        gather_roots(&p->jacobian.matrix, root_at);
    }
    hlm_arena_release(&scratch);
    if (!has_room) return HLM_FAIL_MEMORY(p->engine->context.error);
    for (int32_t c = 0; c < pattern->columns; c++) {
        const int32_t row = pattern->offset[c];
        if (p->roots[c].is_used) settle_rank(&p->roots[c], p->scale[row], p->kinds + row);
    }
    divide_blocks(p);
    return HLM_OK;
}

void hlm_put_point_roots(const hlm_posterior *p) {
    const hlm_pattern *pattern = &p->engine->layout.pattern;
    for (int32_t c = 0; c < pattern->columns; c++) {
        if (!p->roots[c].is_used) continue;
        const hlm_panel_place place = p->inverse.places[pattern->offset[c]];
        const hlm_panel panel = p->factor->panels[place.panel];
        double *column = panel.numbers + (int64_t)place.column * (panel.stride + 1);
        for (int32_t k = 0; k < 3; k++, column += panel.stride) {
            if (column[k] == 0) continue; /* left out */
            memcpy(column + k, &p->roots[c].r[k][k], (size_t)(3 - k) * sizeof *column);
            column[k] = 1 / column[k];
        }
    }
}
