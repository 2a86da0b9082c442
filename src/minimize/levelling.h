/* Spreads the gaps that a pose graph's edges leave over its poses, as a surveyor spreads the
 * misclosures of a levelling network. That takes a small part of the time of a step. */
#ifndef HLM_MINIMIZE_LEVELLING_H
#define HLM_MINIMIZE_LEVELLING_H

#include "minimize/engine.h"
#include "minimize/network.h"

/* It starts zeroed apart from the engine, and serves one solve. */
typedef struct {
    const hlm_engine *engine;
    hlm_arena arena;
    bool is_prepared, is_usable;
    hlm_manifold manifold;
    int32_t *node_of;  /* per variable */
    hlm_tie *ties;     /* of edges, sightings and priors, in that order */
    double (*gaps)[3]; /* per tie of a batch: how much more its end is to move than its start */
    hlm_network network;
    double *heights;          /* per node, and the ground */
    struct hlm_swing *swings; /* likewise */
} hlm_levelling;

/* Whether the problem is edges, sightings and pose priors of one dimension, all of whose variables
 * are either free or held whole. */
bool hlm_suits_levelling(const hlm_problem *problem, const hlm_layout *layout);

/* Factors the network, once. The calls below need `is_usable` from here. */
hlm_status hlm_prepare_levelling(hlm_levelling *levelling);

/* The orientations must wind each loop rightly already, as those of a tame tree do. */
void hlm_level_orientations(const hlm_levelling *levelling, double *state);
void hlm_level_positions(const hlm_levelling *levelling, double *state);

/* After the start. A large planar graph's levelling is dropped, since it would add a third to the
 * solve's memory, and save little more time than it takes. */
void hlm_keep_levelling_for_steps(hlm_levelling *levelling);

/* A step moves poses along tangents, where its turns should swing them along arcs. This moves
 * `trial` so that each edge changes from `state` as the step's linear model said that it would. */
void hlm_level_step(void *levelling, const double *state, double *trial);

#endif
