/* What the programs of the dense LDLT and Givens solvers work on. A team of threads runs each task
 * of a program: one thread on the CPU, and a block on the GPU. */
#ifndef HLM_MATH_DENSE_DATA_H
#define HLM_MATH_DENSE_DATA_H

#include "math/operands.h"

enum {
    HLM_LDLT_PANEL = 32,      /* the most columns in a panel; a 2 x 2 pivot may leave one unused */
    HLM_LDLT_STRIP = 16,      /* columns to a task of an update */
    HLM_PROGRESS_SPACING = 16 /* so that each row's progress has a cache line */
};

typedef struct {
    int32_t first, end; /* the last panel's columns */
    int32_t failed_column, rank;
    int32_t ticket;
} hlm_dense_state;

/* All pointers are on the device, and those to void are to hlm_real. */
typedef struct {
    hlm_csr a;
    double singular_below;
    const double *b;
    double *x;
    hlm_dense_state *state;

    /* The factor is the lower triangle, by columns, and in the end its mirror is the upper. */
    void *matrix;
    int64_t stride;
    void *reciprocals;    /* of its diagonal */
    void *reduced, *half; /* b on its way forward, and on its way back */
    int32_t *origin;      /* per column of the factor: its column of A */
    void *spare;          /* LDLT's panel of L D, or for Givens a row for each team */

    void *inverse, *beside;   /* LDLT: the diagonal of D^-1, and what lies under it */
    const int32_t *sequence;  /* Givens: the rows in the order in which they go in */
    int32_t *ends, *progress; /* where each row of R ends, and how far each row of A has come */
    int32_t teams;
} hlm_dense;

/* MANY has tasks in any order, and IN_TURN tasks that wait for earlier ones. ONE has one task. */
#define HLM_DENSE_PROGRAMS(MANY, IN_TURN, ONE)                                                     \
    MANY(load_column)                                                                              \
    ONE(factor_panel)                                                                              \
    MANY(update_strip)                                                                             \
    MANY(clear_row)                                                                                \
    IN_TURN(rotate_row)                                                                            \
    ONE(deflate)                                                                                   \
    MANY(mirror_column)                                                                            \
    ONE(substitute_forward)                                                                        \
    ONE(substitute_back)

#define HLM_NAME_DENSE_PROGRAM(name) HLM_DENSE_##name,
typedef enum {
    HLM_DENSE_PROGRAMS(HLM_NAME_DENSE_PROGRAM, HLM_NAME_DENSE_PROGRAM, HLM_NAME_DENSE_PROGRAM)
        HLM_DENSE_PROGRAM_COUNT
} hlm_dense_program;

/* A member's entry in a search. The largest wins, and of equals the first. */
typedef struct {
    double size;
    int32_t index;
} hlm_candidate;

#endif
