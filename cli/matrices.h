/* What the commands that handle Matrix Market files share. */
#ifndef HLM_CLI_MATRICES_H
#define HLM_CLI_MATRICES_H

#include <helmert/linear.h>

#include "command.h"
#include "json.h"

/* Lends `work` an owner of matrices. */
hlm_status with_matrices(hlm_status (*work)(const invocation *, hlm_problem *, hlm_matrices *),
                         const invocation *call, hlm_problem *problem);

/* Returns the status of a call on the owner, after reporting it if it is a failure. */
hlm_status matrices_reported(const hlm_matrices *owner, hlm_status status);

/* A matrix's sizes, as a line of a summary and as keys of an open object. */
void print_matrix(FILE *stream, const hlm_matrix *a);
void json_matrix(json_writer *json, const hlm_matrix *a);

#endif
