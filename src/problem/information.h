/* Checks and repairs of information matrices, which are stored as their upper triangle by rows. */
#ifndef HLM_PROBLEM_INFORMATION_H
#define HLM_PROBLEM_INFORMATION_H

#include "base/common.h"

/* A quick test for the usual orders. If true, the matrix is finite and positive definite. */
bool hlm_information_is_plainly_definite(int32_t n, const double *information);

/* Whether a finite matrix of order n is positive semidefinite, up to the rounding of a file with
 * six digits. `scratch` holds a matrix. */
bool hlm_information_is_semidefinite(int32_t n, const double *information, double *scratch);

/* Takes the triangle of a whole matrix. False unless that is symmetric, up to the same rounding. */
bool hlm_information_pack(int32_t n, const double *whole, double *information);

/* Sets the negative eigenvalues of a built-in factor's finite matrix to zero. */
void hlm_information_repair(int32_t n, double *information);

/* U with W = U^T U, stored as W is. Where W is only semidefinite, U gets a row of zeros. */
void hlm_information_root(int32_t n, const double *w, double *u);

#endif
