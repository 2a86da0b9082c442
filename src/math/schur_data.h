/* What the kernels of the Schur solvers work on. All pointers are in the device's memory.
 *
 * An observation is two weighted rows of the Jacobian: F for the camera's side, and E for one
 * point. With U = F^T F, W = F^T E and V = E^T E, the points drop out of the damped normal
 * equations and leave the reduced matrix S = H + U - W V^-1 W^T, where H is from all other factors.
 *
 * A view is the set of variables that the observations of one image share. The heavy kernels treat
 * each view as if its columns were its own, and light ones add up what views have in common. That
 * is all that shared intrinsics and rigs cost. Observations are sorted by view, unless the plan
 * has stripes (plan/stripes.h). */
#ifndef HLM_MATH_SCHUR_DATA_H
#define HLM_MATH_SCHUR_DATA_H

#include "math/losses.h"
#include "math/normal_system.h"
#include "math/packs.h"
#include "math/reprojection.h"

enum { HLM_VIEW_SLOTS = 3, HLM_MAX_VIEW_COLUMNS = 24, HLM_SEGMENT_LENGTH = 256 };

typedef struct {
    hlm_factor_type type;
    int32_t first_residual; /* a factor with three residuals is two observations, in two views */
    int32_t value[HLM_VIEW_SLOTS];  /* in the state: pose, intrinsics, sensor; HLM_NONE if absent */
    int32_t column[HLM_VIEW_SLOTS]; /* of F; HLM_NONE if absent or held */

    /* Of a formula, whose observations are evaluated before a kernel looks at them. */
    uint8_t residual_size, steps[HLM_VIEW_SLOTS + 1]; /* 0 for other factors; the point is last */
    int32_t first_observation;                        /* of its batch */
    int32_t first_own, own_count;
    int64_t first_result;
} hlm_view;

/* Up to HLM_SEGMENT_LENGTH observations of one view, or pairs: see hlm_pair_of. */
typedef struct {
    int32_t first, count;
    int32_t view, other_view;
} hlm_segment;

/* Two observations of one point. */
typedef struct {
    int32_t one, other;
} hlm_observation_pair;

/* A block of S, and which parts of the segments' products add up to it. */
typedef struct {
    int32_t value;
    int16_t rows, columns;
    int32_t first_part,
        end_part; /* each is an offset into `products`, doubled, plus 1 to transpose */
} hlm_reduced_block;

/* An entry of H, and its place in S or its column. */
typedef struct {
    int32_t value, place;
} hlm_own_entry;

typedef struct {
    int32_t diagonal; /* in H's numbers */
    int32_t held;
} hlm_reduced_row;

/* Consecutive rows of S that are one block. */
typedef struct {
    int32_t row, size;
    int32_t value; /* of its diagonal block */
} hlm_group;

/* Where a kernel that totals leaves its HLM_SUM_COUNT sums. */
enum { HLM_TOTAL_RZ, HLM_TOTAL_RZ_ODD, HLM_TOTAL_PQ, HLM_TOTAL_OTHER, HLM_TOTAL_SLOTS };

/* What a pass over the observations is for. */
typedef enum {
    HLM_PASS_GRADIENT,  /* b, and the points' V and D */
    HLM_PASS_DIAGONAL,  /* the rest of D, straight after that */
    HLM_PASS_REDUCE,    /* the right-hand side of S */
    HLM_PASS_MULTIPLY,  /* S times the direction */
    HLM_PASS_SUBSTITUTE /* the points' part of x */
} hlm_pass;

/* Ranks work on a row in two halves, and add their sums up in between. */
typedef enum { HLM_WHOLE_ROW, HLM_BEFORE_EXCHANGE, HLM_AFTER_EXCHANGE } hlm_row_half;

typedef struct hlm_schur_data {
    /* The plan. */
    int32_t columns;      /* of F: the most that a view has, rounded up to a multiple of 3 */
    int32_t order;        /* of S. Point p has the three rows from order + 3 p of b, D and x */
    int32_t free_points;  /* the others come after them */
    int32_t own_segments; /* those of one view, which come first */
    int32_t stripes, view_count, observation_count, pair_count, largest_block;
    const hlm_view *views;
    const int32_t *view_rows;            /* per view and column; 0 for padding */
    const int32_t *view_of, *point_of;   /* per observation */
    const int32_t *point_value;          /* per point: in the state */
    const int32_t *track_start, *tracks; /* per point: its observations */
    const int32_t *first_point;          /* per stripe */
    const hlm_segment *segments;
    const hlm_observation_pair *pairs;
    const int32_t *row_start, *row_parts; /* per row of S: what of `column_sums` adds up to it */
    const hlm_reduced_row *rows;
    const hlm_reduced_block *blocks;
    const int64_t *block_parts;
    const hlm_group *groups;
    const hlm_own_entry *own_entries; /* those in S's pattern */
    const int32_t *own_start;         /* H by rows, both triangles */
    const hlm_own_entry *own_by_row;

    /* The factors, per observation. */
    int32_t measurement_size, information_size; /* the latter is 0 for identities */
    const double *measurements, *information;
    hlm_batch_losses losses;
    const int32_t *value_at; /* of formulas alone, batch after batch */
    double *results;

    /* The work. F, E and what passes between views and points are in the solve's precision. */
    const double *state; /* that is being evaluated */
    double *trial;
    hlm_camera_frame *frames; /* per view */
    void *f, *e;              /* per observation, by rows */
    double *residuals;      /* per observation: 2, negated; afterwards room for F times a vector */
    void *point_shares;     /* without stripes, per observation: 3, E^T times that */
    double *view_vectors;   /* with stripes, per view and column: the vector */
    double *stripe_sums;    /* per stripe, view and column: 2 */
    double *point_blocks;   /* per free point: V's lower triangle by rows */
    double *point_inverses; /* the same of the inverse of the damped V's Cholesky factor */
    double *column_sums;    /* per own segment and column */
    double *row_sums;       /* per row of S, between its halves */
    double *products;       /* per segment: columns x columns, by rows */
    hlm_normal_system system;
    hlm_normal_system reduced; /* S, or its diagonal blocks; its scale is the whole damping term */
    double *direction, *product, *preconditioned; /* of conjugate gradients */
    double *partial_sums, *totals;

    /* The call. */
    double damping;
    hlm_pass pass;
    hlm_row_half half;
    int32_t iteration; /* of conjugate gradients */
    int32_t total;     /* slot */
    int32_t first_item;
} hlm_schur_data;

/* EACH(name) does an item by itself. TEAM(name, threads, sums) adds up a list for each item, on the
 * GPU with that many threads. TOTAL(name) adds up over all items. OWN(name) is written for each
 * device. */
// clang-format off
#define HLM_SCHUR_KERNELS(EACH, TEAM, TOTAL, OWN)                                                  \
    EACH(place_view) EACH(linearize) EACH(invert_point) EACH(apply_view) EACH(add_own_entry)       \
    EACH(linearize_results) EACH(locate_view) EACH(bend_point) EACH(factor_group)                  \
    EACH(turn_direction)                                                                           \
    TEAM(point_block, 4, 9) TEAM(solve_point, 4, 3) TEAM(row, 32, 1)                               \
    TEAM(short_entry, 1, 1) TEAM(long_entry, 32, 1)                                                \
    TOTAL(score) TOTAL(descent) TOTAL(point_descent) TOTAL(curvature) TOTAL(advance)               \
    OWN(sum_columns) OWN(multiply_segment)
// clang-format on
/* Those for stripes, which only the CPU has. */
#define HLM_SWEEP_KERNELS(EACH) EACH(spread_vector) EACH(sweep_stripe) EACH(fold_stripes)

#define HLM_KERNEL_ID(name) HLM_KERNEL_##name,
#define HLM_TEAM_ID(name, threads, sums) HLM_KERNEL_##name,
typedef enum {
    HLM_SCHUR_KERNELS(HLM_KERNEL_ID, HLM_TEAM_ID, HLM_KERNEL_ID, HLM_KERNEL_ID)
        HLM_SWEEP_KERNELS(HLM_KERNEL_ID)
} hlm_schur_kernel;
enum { HLM_COMMON_KERNEL_COUNT = HLM_KERNEL_spread_vector };

/* A kernel that totals has a row of partial sums for at most every so many items. */
enum { HLM_ITEMS_PER_PARTIAL_SUM = 128 };

#endif
