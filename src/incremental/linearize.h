/* Edges' linear models: making them, and telling when they are out of date.
 *
 * Jacobians are taken at the nodes' origins, so that all edges agree on which motions are rigid.
 * The residual and the robust weight are right at the estimate that the model was made at. */
#ifndef HLM_INCREMENTAL_LINEARIZE_H
#define HLM_INCREMENTAL_LINEARIZE_H

#include "incremental/state.h"

/* How far the edge's model is off at the estimate, in multiples of `relinearize-above`. That is the
 * greater of the relative change in its Jacobian, and the error in its residual beside a typical
 * residual. Neither depends on units. The nodes must be solved. */
hlm_status hlm_measure_strain(hlm_incremental *s, const hlm_edge *edge, double *strain);

/* Lists an edge as `stale`. */
hlm_status hlm_outdate(hlm_incremental *s, hlm_edge *edge);

/* Moves a node's origin to its estimate, which outdates its edges. A fixed node stays. */
hlm_status hlm_move_origin(hlm_incremental *s, hlm_node *node);

/* Moves the nodes of the strained edges, linearizes the stale ones, and opens their cliques. */
hlm_status hlm_relinearize(hlm_incremental *s);

/* Of all edges, at the estimate. */
hlm_status hlm_score_edges(hlm_incremental *s, hlm_score *score);

/* hlm_evaluate, compiled once. */
void hlm_evaluate_row(hlm_factor_type type, const double *x, const double *z, double *e, double *j);

#endif
