/* The structure of a multifrontal QR factorization, whose R^T has a Cholesky factor's supernodes.
 *
 * A front stacks rows of A and its children's updates, sorted by their first columns into a
 * staircase, and makes them triangular. Each live column takes one row. Those of the first `width`
 * columns are rows of R, and the others are the front's own update. The right-hand side is one more
 * column, which takes no row.
 *
 * Which columns live depends on the numbers. So the plan lists all rows that there might be, and
 * has room for them, and each factorization closes the gaps of those that are absent.
 *
 * Fronts are cut into strips of columns. A strip gathers its own entries and applies the
 * reflections of the strips to its left, in their order, so that no sum depends on the schedule. */
#ifndef HLM_PLAN_QR_PLAN_H
#define HLM_PLAN_QR_PLAN_H

#include "math/operands.h"
#include "plan/tiles.h"

typedef struct {
    int64_t update, update_size; /* in the workspace */
    int64_t work, work_size;     /* for its strips; at HLM_NONE if one thread does them all */
    double flops;                /* if A has full rank */
    int32_t supernode;           /* the first that it fills, unless its width is 0 */
    int32_t parent;
    int32_t width, columns; /* without the right-hand side */
    int32_t first_column;   /* in `stairs`, where it has columns + 1 */
    int32_t first_row;      /* in `rows`, where a spare one follows its own */
    int32_t first_strip, strip_count;
    int32_t first_link, link_count;
} hlm_qr_front;

/* What a front needs to know of a child. */
typedef struct {
    int64_t update;
    int32_t front, strip_count;
    int32_t first_column; /* of the update, in `stairs` */
    int32_t rest;         /* the update's columns, with the right-hand side */
} hlm_qr_link;

/* The row that a column of a child's update may have taken, or with no link a row of A. */
typedef struct {
    int32_t link, index;
} hlm_qr_row;

/* Where an entry of A goes: to one of the front's rows, and a column of the strip. */
typedef struct {
    int32_t value;
    uint32_t row : 27, column : 5;
} hlm_qr_entry;

typedef struct {
    int64_t work; /* within the front's: as many rows as it can have, and spare ones */
    int32_t first_entry, end_entry;
    int32_t first_overlap; /* followed by one for each link */
} hlm_qr_strip;

/* One strip of one front, or if `strip` is HLM_NONE, the whole of several fronts. */
typedef struct {
    int32_t first, end; /* in `sequence` */
    int32_t strip;
} hlm_qr_task;

/* What a device asks for. */
typedef struct {
    hlm_factor_style style;
    int32_t strip_width; /* at most 32 */
    int32_t spare_rows;
    int32_t threads; /* 0 makes a task of every strip */
} hlm_qr_shape;

typedef struct {
    hlm_qr_front *fronts; /* children come before their parents */
    hlm_qr_link *links;
    hlm_qr_row *rows;
    int32_t *stairs; /* per column: how many of the front's rows begin left of it */
    hlm_qr_strip *strips;
    hlm_qr_entry *entries;
    hlm_overlap *overlaps;
    int32_t *sequence;  /* the fronts in a postorder */
    hlm_qr_task *tasks; /* each needs only earlier ones */
    int32_t front_count, link_count, row_count, column_count, strip_count, overlap_count,
        task_count;
    int32_t most_rows, most_height; /* that a front lists, and that can be there at once */
    int64_t workspace_size, thread_work_size;
    double flops;
    double span; /* the rows of all reflections on the longest way to a root, and their latency */
} hlm_qr_plan;

/* An update is a packed trapezoid, whose row r has room from column r on. This is where that row's
 * column 0 would be. */
HLM_INLINE int64_t hlm_update_row(int64_t row, int64_t rest) {
    return row * rest - HLM_TRIANGLE(row);
}

/* A row of A is absent if it has only one entry and that is zero, as without damping. */
HLM_INLINE bool hlm_row_is_present(const hlm_csr *a, int32_t row) {
    return a->start[row + 1] - a->start[row] > 1 || a->values[a->start[row]] != 0;
}

hlm_status hlm_qr_plan_build(const hlm_csr *a, const hlm_supernodes *supernodes, hlm_qr_shape shape,
                             hlm_arena *arena, hlm_arena *scratch, hlm_qr_plan *plan,
                             hlm_error *error);

/* qr_schedule.c: the last step of that, which lists the tasks and lays out the workspace. False if
 * memory ran out. */
bool hlm_qr_schedule(int32_t threads, hlm_arena *arena, hlm_arena *scratch, hlm_qr_plan *plan);

#endif
