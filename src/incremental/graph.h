/* The life of nodes and edges. */
#ifndef HLM_INCREMENTAL_GRAPH_H
#define HLM_INCREMENTAL_GRAPH_H

#include "incremental/state.h"

/* These three return NULL if memory ran out. Release a node with free. */
hlm_node *hlm_node_create(const hlm_incremental *s, const hlm_variable *variable,
                          const double *value);

/* From a factor of the checker, whose variables have the ids of nodes. */
hlm_edge *hlm_edge_create(const hlm_incremental *s, int32_t batch, int64_t factor);

/* With room for its numbers, which are left to the caller. */
hlm_edge *hlm_prior_create(const hlm_incremental *s, hlm_node *const *nodes, int32_t count);

void hlm_edge_destroy(hlm_edge *edge);

int64_t hlm_node_bytes(const hlm_node *node);

/* Each remembers, once in an update, all that the update may change. */
hlm_status hlm_save_node(hlm_incremental *s, hlm_node *node);
hlm_status hlm_save_edge(hlm_incremental *s, hlm_edge *edge);

/* Puts an edge into its nodes' rings. */
hlm_status hlm_attach(hlm_incremental *s, hlm_edge *edge);

/* Takes it out of them, and opens its clique. It is released when the update succeeds. */
hlm_status hlm_detach(hlm_incremental *s, hlm_edge *edge);

/* Whether the edge notices a rigid motion of all its free nodes, or may do so. */
bool hlm_anchors(const hlm_edge *edge);

/* Gives each new node that has no value one from its edges, or else leaves it at the origin. */
hlm_status hlm_place_new_nodes(hlm_incremental *s);

#endif
