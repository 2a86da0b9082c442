/* One run of helmert linsolve. A single system is a sequence of one. */
#ifndef HLM_CLI_LINSOLVE_H
#define HLM_CLI_LINSOLVE_H

#include <helmert/linear.h>

#include "command.h"

/* It counts from 1, so that the library's messages name rows as the file does. */
typedef struct {
    const char *path;
    hlm_matrix a;
    void *memory; /* from malloc, with all of its arrays */
} matrix_file;

typedef struct {
    const char *file, *rhs;
    hlm_linear_summary summary; /* with the pivotings of this system alone */
    bool converged;
    double seconds;
} solved_system;

typedef struct {
    const invocation *call;
    hlm_linear *linear;
    matrix_file first, later, next; /* `next` is read ahead, since it may be a B */
    const char *rhs;
    hlm_vectors b, x; /* their values are from malloc; x has all the solutions so far */

    solved_system *systems, total; /* the total has the largest errors */
    int32_t count;
    double read_seconds, write_seconds;
} linear_job;

void print_linear_job(const linear_job *job);

#endif
