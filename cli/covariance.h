/* --covariance and --diagnose, for solve and info. */
#ifndef HLM_CLI_COVARIANCE_H
#define HLM_CLI_COVARIANCE_H

#include <helmert/covariance.h>

#include "command.h"
#include "json.h"

/* It starts zeroed. Where neither flag is given, all calls below do nothing. */
typedef struct {
    hlm_covariance *covariance;
    hlm_frame frame;
    bool in_bundle;
    int64_t count;
    uint64_t *ids, *other_ids; /* NULL for all marginals */
} covariance_job;

/* Catches faults in the flags before the work begins. These two report their own failures. */
hlm_status prepare_covariance(const invocation *call, hlm_problem *problem, covariance_job *job);

/* Computes, writes the file, and warns of doubtful variables. `solver` may be NULL. */
hlm_status run_covariance(const invocation *call, const hlm_solver *solver, covariance_job *job);

/* The job's part of a summary. In words, labels are padded to `indent` characters. */
void json_covariance(const invocation *call, const covariance_job *job, json_writer *json);
void print_covariance(const invocation *call, const covariance_job *job, FILE *stream, int indent);

void release_covariance(covariance_job *job);

#endif
