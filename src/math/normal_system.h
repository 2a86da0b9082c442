/* The normal equations, as the kernels of either device see them. */
#ifndef HLM_MATH_NORMAL_SYSTEM_H
#define HLM_MATH_NORMAL_SYSTEM_H

#include "base/common.h"

/* A variable that the solve moves. */
typedef struct {
    int32_t value;    /* where its numbers begin in the state */
    int32_t row;      /* its first row of H */
    int32_t diagonal; /* where its diagonal block begins in H's numbers */
    int16_t size;     /* of its step */
    uint8_t manifold;
    bool partly_held; /* whether any of its rows is */
} hlm_unknown;

/* The normal equations H x = b at the current estimate, where b = -J^T W e. */
typedef struct {
    double *matrix;
    double *rhs;
    double *scale;          /* D, the diagonal that damping and step lengths are measured by */
    double *newton;         /* x, the solution of (H + damping D) x = b */
    bool scale_is_identity; /* rather than the diagonal of H */
    bool scale_remembers;   /* then it falls by at most half at each linearization */
    int32_t borrowed_rows;  /* the first rows, if another rank counts them in a step's sums */
    const bool *held;       /* per row; may be NULL if none is */
} hlm_normal_system;

#endif
