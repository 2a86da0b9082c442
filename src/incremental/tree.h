/* The forest of cliques: opening it, building it again, and solving it. */
#ifndef HLM_INCREMENTAL_TREE_H
#define HLM_INCREMENTAL_TREE_H

#include "incremental/state.h"

/* ---- cliques.c ---- */

/* Marks a clique and its ancestors as the top, which this pass redoes. NULL passes. */
hlm_status hlm_open(hlm_incremental *s, hlm_clique *clique);

/* Takes the open cliques out of the forest. */
hlm_status hlm_retire_top(hlm_incremental *s);

/* A clique with the counts and sizes of `shape`, and room for its lists and numbers. */
hlm_status hlm_clique_create(hlm_incremental *s, const hlm_clique *shape, hlm_clique **clique);

/* Leaves its nodes and edges without a clique. */
void hlm_clique_destroy(hlm_clique *clique);

/* Points its nodes, edges and children at it. */
void hlm_adopt(hlm_clique *clique);

/* At the end of an update, releases either the cliques that it retired or those that it built. */
void hlm_settle_cliques(hlm_incremental *s, bool succeeded);

/* ---- elimination.c ---- */

/* Replaces the top and the loose nodes and edges with new cliques, and lists their `roots`. */
hlm_status hlm_rebuild_top(hlm_incremental *s);

/* A front that is being assembled. */
typedef struct {
    hlm_dense_front dense;
    double *diagonal;
} hlm_assembly;

/* Begins a front of zeros over the nodes, of which the first `kept` are not eliminated. */
hlm_status hlm_begin_front(hlm_incremental *s, hlm_node *const *nodes, int32_t count, int32_t kept,
                           hlm_assembly *front);

/* Each of the form's nodes is in the front, or fixed. */
hlm_status hlm_add_form(hlm_incremental *s, const hlm_assembly *front, const hlm_form *form);

/* Eliminates the front's last nodes, which are given again, into a packed triangle. */
void hlm_finish_front(hlm_incremental *s, const hlm_assembly *front, hlm_node *const *nodes,
                      int32_t count, double *packed);

/* ---- substitution.c ---- */

/* Brings the steps and estimates of a clique's nodes up to date. NULL passes. */
void hlm_refresh(hlm_incremental *s, hlm_clique *clique);

/* Solves from the new roots down for as far as edges notice, and lists the `strained` ones. */
hlm_status hlm_find_strain(hlm_incremental *s);

/* Makes every step zero. All cliques must be of this update. */
void hlm_cancel_steps(hlm_incremental *s);

#endif
