/* What the iterative solvers work on, in one precision.
 *
 * Their maths is written once, as *sweeps*: loops whose items are independent, and which add up a
 * few sums. A device's *crew* (cpu/crew.h, cuda/crew.cuh) shares each sweep out among its *hands*,
 * and returns the sums to the code between the sweeps. On the CPU the caller runs that code. On the
 * GPU every thread of one kernel does, so a whole solve can be one launch.
 *
 * The other headers of maths in this folder come after a crew and its products. */
#ifndef HLM_KRYLOV_DATA_H
#define HLM_KRYLOV_DATA_H

#include "base/lane.h"
#include "krylov/levels.h"
#include "krylov/tiling.h"

#define HLM_BY_PRECISION(in_double, in_single)                                                     \
    (sizeof(hlm_real) == sizeof(float) ? (in_single) : (in_double))

typedef struct __attribute__((aligned(16))) {
    double first, second;
} hlm_dots;

/* After a sweep the hands must meet. That is quicker if its sums are left to a later meeting. */
#define HLM_CREW_PASS(crew, name, s, work) (HLM_DO_SWEEP(crew, name, s, work), hlm_meet(crew))
#define HLM_CREW_RUN(crew, name, s, work)                                                          \
    (HLM_DO_SWEEP(crew, name, s, work), hlm_meet_and_add(crew))

/* Stands for an end while there is none. */
enum { HLM_ITERATING = -1 };

/* Of fgmres, since its last restart. */
typedef struct {
    double first_rr;
    double length, along;         /* of the basis' newest vector, and of the next along it */
    double normal, normal_square; /* the normal's newest entry, and its length squared */
} hlm_cycle;

/* Of bicgstab. */
typedef struct {
    int32_t shadows, shadow_since, least_at; /* a count, and two iterations */
    double least_rr, omega;
} hlm_course;

/* The scalars of a solve. They stay on the device from one look of the host's to the next. */
typedef struct {
    int32_t end; /* hlm_solve_end */
    int32_t iterations;
    int32_t stage;           /* of the incomplete factor, or its level while it is built */
    int32_t step;            /* within a cycle of fgmres, or an iteration of bicgstab */
    double a_scale, b_scale; /* powers of two, which bring the mean entries near 1 */
    double shift;            /* of the incomplete factor's diagonal blocks, as a part of them */
    double goal, normal_goal;
    double alpha, beta, rz, rr;
    hlm_cycle cycle;
    hlm_course course;
} hlm_progress;

typedef struct HLM_R(hlm_operator) {
    hlm_csr given;
    hlm_slicing slicing;
    hlm_real *values; /* the given ones, or in single precision a scaled copy */
} hlm_operator;

/* What fgmres keeps through a cycle. fgmres.h and arnoldi.h explain the names. */
typedef struct HLM_R(hlm_subspace) {
    int32_t shortest, longest;     /* steps of a cycle */
    int32_t pieces, piece_rows;    /* into which a product of two vectors is cut */
    hlm_real *basis, *directions;  /* longest + 1 vectors, and longest */
    hlm_dots *parts, *projections; /* per vector of the basis and piece, and their sums */
    double *triangle;              /* longest + 1 columns of as many numbers */
    double *normal, *weights;
} hlm_subspace;

/* All pointers are on the device. */
typedef struct HLM_R(hlm_krylov) {
    hlm_linear_solver solver;
    hlm_preconditioner preconditioner;
    hlm_operator a, transposed;
    int32_t longest_column;

    hlm_tiling tiling;
    hlm_real *tiles, *diagonal;
    hlm_real *row_size, *column_size; /* by which whole tiles' pivots are judged */
    int32_t *pivot_row;
    hlm_levels levels;
    hlm_real *eliminated, *factor; /* before and after the product with the inverted tiles */

    hlm_real *r[2], *q, *p, *x;
    /* With an incomplete factor, z is followed by the two vectors that it comes from. The last of
     * them, or else z itself, is `tiled`. */
    hlm_real *z, *tiled;
    hlm_real *direction, *t; /* bicgstab's */
    hlm_subspace subspace;
    hlm_progress *progress;
    hlm_dots *partial_dots; /* the GPU's */
    int32_t *arrivals;

    /* Of the run at hand. It pauses once the count of iterations is `pause_at`. */
    const double *b;
    double *answer;
    hlm_iteration_limits limits;
    int32_t pause_at;
    bool resumes;
} hlm_krylov;

/* The items of a hand's team. All of its members get the same ones. */
typedef struct {
    int64_t first, end;
    int32_t step, member, team;
} hlm_share;

#define HLM_FOR_SHARE(i, share)                                                                    \
    for (int64_t i = (share).first; (i) < (share).end; (i) += (share).step)
/* A team's members split the numbers below `count`. */
#define HLM_FOR_MEMBER(i, share, count)                                                            \
    for (int32_t i = (share).member; (i) < (count); (i) += (share).team)

/* The slices of one stage of a matrix, times x. */
typedef struct HLM_R(hlm_product) {
    const hlm_slicing *slicing;
    int32_t first, end;
    const hlm_real *values, *x;
    const hlm_real *soon[3]; /* vectors whose entry in each row is read next, or NULL */
    /* Whether this is a stage of the incomplete factor, and x is z. Each row then sets its unknown
     * to that unknown's entry in `sources`, less the product. */
    bool substitutes;
    const hlm_real *sources;
} hlm_product;

HLM_INLINE hlm_product hlm_product_with(const hlm_operator *a, const hlm_real *x) {
    const hlm_product product = {&a->slicing, 0,   a->slicing.slice_count, a->values, x, {NULL},
                                 false,       NULL};
    return product;
}

/* Takes one row of a product, or one unknown of a substitution. */
typedef void (*hlm_row_taker)(const hlm_krylov *k, const hlm_progress *s, int32_t row,
                              hlm_real product, hlm_dots *dots);

/* With v = from - alpha along, `tiled` = the inverted tiles times v. The dots are v^T v and
 * v^T tiled. v is kept in `to`, which is not `from`. That and `along` may be NULL together. */
typedef struct HLM_R(hlm_tile_product) {
    const hlm_real *from, *along;
    hlm_real alpha;
    hlm_real *to;
} hlm_tile_product;

#endif
