/* How far to trust an estimate: its covariance, and the variables that the factors leave open.
 *
 * The covariance is the inverse of J^T W J over the variables' steps, with the gauge held and
 * robust losses weighing the factors as in a solve. It is computed on the CPU, in double precision.
 * The conventions are those of helmert.h. */
#ifndef HELMERT_COVARIANCE_H
#define HELMERT_COVARIANCE_H

#include <helmert/helmert.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hlm_covariance hlm_covariance;

/* The problem must outlive its covariance. */
HLM_API hlm_status hlm_covariance_create(hlm_problem *problem, hlm_covariance **covariance);
HLM_API void hlm_covariance_destroy(hlm_covariance *covariance);
HLM_API const char *hlm_covariance_message(const hlm_covariance *covariance);

/* The axes that a pose's steps go along and turn about. Vectors are the same in both. */
typedef int32_t hlm_frame;
enum { HLM_WORLD_FRAME = 0, HLM_BODY_FRAME = 1 };

/* Works out all marginals at the problem's values. A singular problem is no failure. The options
 * give the loss and what a bundle holds. `solver` may be NULL; one that has solved the problem
 * lends its plan, which saves time, and its options if `options` is NULL. The result lasts until
 * variables or factors are added, fixed or released, and does not follow new values. */
HLM_API hlm_status hlm_covariance_compute(hlm_covariance *covariance, const hlm_solver *solver,
                                          hlm_frame frame, const hlm_options *options);

/* The pointers last until the next hlm_covariance_compute that succeeds. */
typedef struct {
    uint32_t size;
    hlm_frame frame;
    const char *device; /* "cpu" */
    const char *gauge;  /* what the covariance is relative to, in words */
    int64_t undetermined_count, weak_count;
    const uint64_t *undetermined, *weak; /* ids, in the order of the problem's variables */
    double rounding; /* about the worst error of an entry, over its two standard deviations */
    double seconds;
} hlm_covariance_summary;

HLM_API hlm_status hlm_covariance_get_summary(hlm_covariance *covariance,
                                              hlm_covariance_summary *summary);

/* The pointers last until the next call on the covariance. */
typedef struct {
    uint32_t size;
    int32_t step_size;        /* the order of its marginal */
    int32_t undetermined;     /* the number of directions that the factors leave open */
    int32_t direction_count;  /* that number; otherwise 1 if it is weak, and else 0 */
    const double *directions; /* orthonormal steps, one after the other */
    /* Its largest standard deviation, over that of a typical variable of its kind whose neighbours
     * are known. From 10,000 on it is weak. */
    double dilution;
    const char *text; /* such as "pose 7 is undetermined in theta"; empty if all is well */
} hlm_diagnosis;

HLM_API hlm_status hlm_covariance_diagnose(hlm_covariance *covariance, uint64_t id,
                                           hlm_diagnosis *diagnosis);

/* What stands for a variable's undetermined directions. */
typedef int32_t hlm_covariance_part;
enum {
    HLM_WHOLE_COVARIANCE = 0, /* a component that they move: variance infinite, covariances NaN */
    HLM_DETERMINED_PART = 1   /* zero: they are projected out, and every entry is finite */
};

/* Fills `blocks` with the covariance of ids[i] and other_ids[i] for each i in turn, by rows: the
 * first variable's step size by the second's. NULL for `other_ids` gives marginals. What is fixed
 * or held has covariance zero. */
HLM_API hlm_status hlm_covariance_get(hlm_covariance *covariance, hlm_covariance_part part,
                                      int64_t count, const uint64_t *ids, const uint64_t *other_ids,
                                      double *blocks);

/* Writes the same blocks, whole, as CSV, and with NULL for `ids` the marginals of all variables.
 * Names and failures are treated as by hlm_problem_write. */
HLM_API hlm_status hlm_covariance_write(hlm_covariance *covariance, const char *path, int64_t count,
                                        const uint64_t *ids, const uint64_t *other_ids);

#ifdef __cplusplus
}
#endif

#endif
