/* Incremental solving on the CPU: a graph that grows and shrinks, and its estimate.
 *
 * The calls that add, remove, fix and marginalize only note a change. An update makes all noted
 * changes, and redoes the part of the factorization that they affect. If it fails, it drops them,
 * and everything is as the last update left it. The conventions are those of helmert.h. */
#ifndef HELMERT_INCREMENTAL_H
#define HELMERT_INCREMENTAL_H

#include <helmert/helmert.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hlm_incremental hlm_incremental;

HLM_API hlm_status hlm_incremental_create(hlm_incremental **solver);
HLM_API void hlm_incremental_destroy(hlm_incremental *solver);
HLM_API const char *hlm_incremental_message(const hlm_incremental *solver);

/* ---- Changes for the next update ---- */

/* As hlm_problem_add_variables. With NULL for `values`, the update places each variable by one of
 * its factors, from the current estimate. */
HLM_API hlm_status hlm_incremental_add_variables(hlm_incremental *solver, hlm_manifold manifold,
                                                 int32_t value_size, int64_t count,
                                                 const uint64_t *ids, const double *values);

/* As hlm_problem_add_factors, for any type but the reprojections. `loss` is written as for the
 * option, and NULL takes that of the next update. The factors get consecutive numbers, which are
 * never used again. `first`, unless NULL, receives the lowest. */
HLM_API hlm_status hlm_incremental_add_factors(hlm_incremental *solver, hlm_factor_type type,
                                               int64_t count, const uint64_t *ids,
                                               const double *measurements,
                                               const double *information, const char *loss,
                                               int64_t *first);

/* As hlm_problem_define_callback, and at once. An evaluation's `first` is the factor's number. */
HLM_API hlm_status hlm_incremental_define_callback(hlm_incremental *solver,
                                                   const hlm_factor_definition *definition,
                                                   hlm_factor_type *type);

/* As hlm_problem_define_formula, and at once. */
HLM_API hlm_status hlm_incremental_define_formula(hlm_incremental *solver, const char *formula,
                                                  hlm_factor_type *type);

HLM_API hlm_status hlm_incremental_remove_factors(hlm_incremental *solver, int64_t count,
                                                  const int64_t *numbers);

/* Holds the named variables at their estimates, or with 0 for `fixed` releases them. */
HLM_API hlm_status hlm_incremental_set_fixed(hlm_incremental *solver, int64_t count,
                                             const uint64_t *ids, int32_t fixed);

/* Replaces the named variables and all their factors with a prior on their neighbours. This is the
 * last thing that the update does, in the order given. Their ids are then free again. */
HLM_API hlm_status hlm_incremental_marginalize(hlm_incremental *solver, int64_t count,
                                               const uint64_t *ids);

/* Drops the changes noted since the last update. */
HLM_API hlm_status hlm_incremental_discard(hlm_incremental *solver);

/* ---- Updates ---- */

/* Makes the noted changes, and iterates until it finds nothing more to relinearize. The options are
 * `relinearize-above`, `max-iterations`, `tolerance`, `loss`, `singular-below` and `instructions`.
 * After HLM_NOT_CONVERGED the changes are made too, and the next update goes on from there. */
HLM_API hlm_status hlm_incremental_update(hlm_incremental *solver, const hlm_options *options);

/* An update that goes on to relinearize everything, until the cost falls by less than the option
 * `tolerance`. It takes about as long as a batch solve from a good start. */
HLM_API hlm_status hlm_incremental_converge(hlm_incremental *solver, const hlm_options *options);

/* ---- Results, as of the last update ---- */

HLM_API hlm_status hlm_incremental_get_values(hlm_incremental *solver, int64_t count,
                                              const uint64_t *ids, double *values);

/* As hlm_problem_get_spaces. */
HLM_API hlm_status hlm_incremental_get_spaces(hlm_incremental *solver, int64_t count,
                                              const uint64_t *ids, hlm_manifold *manifolds,
                                              int32_t *value_sizes);

/* Evaluates every factor. What was marginalized still counts, by way of its prior. `cost` includes
 * the robust losses. Either may be NULL. */
HLM_API hlm_status hlm_incremental_score(hlm_incremental *solver, double *chi2, double *cost);

typedef struct {
    uint32_t size;
    uint32_t reserved;
    int64_t variables, factors, priors; /* the priors are those left by marginalization */
    int64_t unknowns;
    int64_t held_poses; /* one in each component that nothing ties to the world */
    int64_t factor_nonzeros;
    int64_t bytes; /* of the graph and its factorization */
    /* Sums over all updates. Each iteration is a partial factorization. */
    int64_t updates, iterations, eliminated_variables, relinearized_variables;
    double factor_flops;
} hlm_incremental_info;

HLM_API hlm_status hlm_incremental_describe(hlm_incremental *solver, hlm_incremental_info *info);

/* ---- Replaying a problem ---- */

/* Called after each update. Anything but 0 stops the replay. */
typedef int32_t (*hlm_replay_callback)(void *user, int64_t done, int64_t total);

typedef struct {
    uint32_t size;
    uint32_t reserved;
    /* "converged", "max-iterations", "time-limit", "stopped" or "stalled" */
    const char *termination;
    const char *device_name; /* the instruction set */
    double initial_chi2;     /* at the problem's own values */
    double chi2_before_closing;
    double final_chi2, final_cost;
    double seconds;
    /* An update's time includes adding to the graph, and reading the new pose. */
    double update_seconds;         /* of all updates, the closing one too */
    double slowest_update_seconds; /* of those that add a pose */
    double closing_seconds;
} hlm_replay_summary;

/* Feeds a problem to an empty solver, one pose per update by rising id, closes with
 * hlm_incremental_converge, and leaves the estimate in the problem. It also reads the options
 * `init`, `loss-on` and `time-limit`. `on_update` and `summary` may be NULL. After a failure the
 * problem is as it was, and the solver has the updates before it. */
HLM_API hlm_status hlm_incremental_replay(hlm_incremental *solver, hlm_problem *problem,
                                          const hlm_options *options, hlm_replay_callback on_update,
                                          void *user, hlm_replay_summary *summary);

#ifdef __cplusplus
}
#endif

#endif
