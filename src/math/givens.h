/* QR by rotating the rows of A into R, one after the other (George and Heath, Linear Algebra Appl.
 * 34, 1980). Row k of R is column k of the factor.
 *
 * A row meets only those rows of R at which it is not zero. It may meet one as soon as all earlier
 * rows have passed it, so many are under way at once, with the result of one after the other. */
#ifndef HLM_MATH_GIVENS_H
#define HLM_MATH_GIVENS_H

#include "math/dense.h"

/* A row on its way. Every member has a copy, and the numbers are shared. */
typedef struct {
    hlm_real *numbers, b;
    int32_t next, end;
    int32_t *progress; /* no row up to this one will meet a row of R before that; or NULL */
    int32_t allowed;   /* the same of the row before, as far as member 0 has seen */
} hlm_moving_row;

/* For each row of R, and for each row of A. */
HLM_TEAM void hlm_clear_row(const hlm_dense *d, int32_t row, int32_t team) {
    (void)team;
    const bool in_factor = row < d->a.columns;
    HLM_FOR_SHARE(i, row, d->a.columns) hlm_dense_column(d, row)[i] = 0;
    if (hlm_member() > 0) return;
    if (in_factor) d->origin[row] = d->ends[row] = row, ((hlm_real *)d->half)[row] = 0;
    if (row < d->a.rows) d->progress[(int64_t)row * HLM_PROGRESS_SPACING] = 0;
    if (row == 0) d->state->ticket = 0;
}

/* Passes on what it learns while it waits, or later rows would wait longer than they must. */
HLM_TEAM void hlm_await_turn(hlm_moving_row *row) {
    if (!row->progress || hlm_member() > 0) return;
    int32_t posted = HLM_NONE;
    for (uint32_t turns = 0;;) {
        const int32_t reached = HLM_MIN(row->allowed, row->next);
        if (reached != posted) hlm_post(row->progress, posted = reached);
        if (row->allowed > row->next || row->allowed == INT32_MAX) return;
        row->allowed = hlm_watch(row->progress - HLM_PROGRESS_SPACING, &turns);
    }
}

HLM_TEAM void hlm_rotate(hlm_real *__restrict kept, hlm_real *__restrict moving, hlm_real cosine,
                         hlm_real sine, int64_t first, int64_t end) {
    HLM_FOR_SHARE(i, first, end) {
        const hlm_real one = kept[i], other = moving[i];
        kept[i] = cosine * one + sine * other;
        moving[i] = cosine * other - sine * one;
    }
}

/* Leaves the row all zero. */
HLM_TEAM void hlm_annihilate(const hlm_dense *d, hlm_moving_row row) {
    for (hlm_real *reduced = (hlm_real *)d->half;; row.next++) {
        int32_t own = row.next + hlm_member();
        while (own < row.end && row.numbers[own] == 0) own += hlm_members();
        const hlm_candidate first = {0, own < row.end ? own : INT32_MAX};
        const int32_t k = row.next = hlm_best(first).index;
        hlm_await_turn(&row);
        if (k == INT32_MAX) return;
        hlm_meet();
        hlm_real *kept = hlm_dense_column(d, k);
        const hlm_real unit = HLM_MAX(hlm_size(kept[k]), hlm_size(row.numbers[k]));
        const hlm_real one = kept[k] / unit, other = row.numbers[k] / unit, b = reduced[k];
        const hlm_real length = hlm_root(one * one + other * other);
        const hlm_real cosine = one / length, sine = other / length;
        row.end = HLM_MAX(row.end, d->ends[k]);
        hlm_meet();
        hlm_rotate(kept, row.numbers, cosine, sine, k + 1, row.end);
        if (hlm_member() == 0) {
            kept[k] = unit * length, row.numbers[k] = 0;
            reduced[k] = cosine * b + sine * row.b;
            d->ends[k] = row.end;
        }
        row.b = cosine * row.b - sine * b;
    }
}

HLM_TEAM void hlm_rotate_row(const hlm_dense *d, int32_t turn, int32_t team) {
    const int32_t index = d->sequence[turn], first = d->a.start[index], end = d->a.start[index + 1];
    const hlm_moving_row row = {(hlm_real *)d->spare + team * d->stride,
                                d->b ? (hlm_real)d->b[index] : 0,
                                end > first ? d->a.column[first] : 0,
                                end > first ? d->a.column[end - 1] + 1 : 0,
                                d->progress + (int64_t)turn * HLM_PROGRESS_SPACING,
                                turn == 0 ? INT32_MAX : 0};
    HLM_FOR_SHARE(e, first, end) row.numbers[d->a.column[e]] = (hlm_real)d->a.values[e];
    hlm_meet();
    hlm_annihilate(d, row);
}

/* A row of R with next to nothing on its diagonal is taken out, and goes in again further down
 * (Heath, SIAM J. Sci. Stat. Comput. 3, 1982). */
HLM_TEAM void hlm_deflate(const hlm_dense *d, int32_t task, int32_t team) {
    (void)task, (void)team;
    int32_t rank = 0, failed = HLM_NONE;
    for (int32_t k = 0; k < d->a.columns; k++) {
        hlm_real *numbers = hlm_dense_column(d, k);
        const bool lives = (double)numbers[k] > d->singular_below;
        if (hlm_member() == 0) ((hlm_real *)d->reciprocals)[k] = lives ? 1 / numbers[k] : 0;
        rank += lives;
        if (lives) continue;
        if (failed == HLM_NONE) failed = k;
        const hlm_moving_row row = {numbers, ((hlm_real *)d->half)[k], k + 1, d->ends[k], NULL, 0};
        hlm_annihilate(d, row);
    }
    if (hlm_member() == 0) d->state->rank = rank, d->state->failed_column = failed;
}

#endif
