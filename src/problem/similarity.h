/* The similarity that best takes one set of points onto another, in Horn's closed form (J. Opt.
 * Soc. Am. A 4, 1987). */
#ifndef HLM_PROBLEM_SIMILARITY_H
#define HLM_PROBLEM_SIMILARITY_H

#include "base/common.h"

typedef struct {
    const double *from, *to;
    double weight;
} hlm_point_pair;

/* Weighted sums over the pairs, about their centres. */
typedef struct {
    double from[3], to[3]; /* the centres */
    double spread;         /* of |from|^2 */
    double products[3][3]; /* of from to^T */
} hlm_correlation;

typedef struct {
    double from[3], to[3]; /* the centres */
    double turn[4], scale;
} hlm_similarity;

hlm_correlation hlm_correlate(int64_t count, hlm_point_pair (*pair_at)(const void *, int64_t),
                              const void *context);

/* The scale is 1 unless `scales`, and where the points do not determine it. */
hlm_similarity hlm_fit_similarity(const hlm_correlation *sums, bool scales);

/* In place. A pose is SE(3)'s. */
void hlm_move_point(const hlm_similarity *s, double point[3]);
void hlm_move_pose(const hlm_similarity *s, double pose[7]);

#endif
