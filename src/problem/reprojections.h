/* Reprojection factors as a problem holds them: a batch per type, made on first use.
 *
 * Such a batch evaluates itself on the host as a callback's does, so it works with every solver.
 * The Schur solvers have kernels of their own for it. */
#ifndef HLM_PROBLEM_REPROJECTIONS_H
#define HLM_PROBLEM_REPROJECTIONS_H

#include "base/options.h"
#include "base/pool.h"
#include "math/reprojection.h"
#include "problem/gauge.h"

/* The variables of a factor, in order. The point is always last. */
enum { HLM_POSE_SLOT, HLM_INTRINSICS_SLOT, HLM_SENSOR_SLOT };

/* Appends the batch of a type whose camera model exists. NULL if memory ran out. */
hlm_batch *hlm_add_reprojection_batch(hlm_problem *problem, hlm_factor_type type);

/* Whether the problem has any such factor. */
bool hlm_is_bundle(const hlm_problem *problem);

/* The depth of a factor's point in `state`, which is laid out as the problem's values. */
double hlm_observed_depth(const hlm_problem *problem, const hlm_batch *batch, int64_t factor,
                          const double *state);

/* The reprojection factors whose depth is negative. */
int64_t hlm_count_behind(const hlm_problem *problem, const double *state, hlm_pool *pool);

/* Fills `holds` with what is fixed or unused, and what the options do not refine. No gauge is held:
 * damping copes with its freedom, and the solve converges sooner for it. */
void hlm_hold_in_bundle(const hlm_problem *problem, const hlm_options *options, hlm_hold *holds);

#endif
