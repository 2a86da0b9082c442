/* All that the covariance knows of manifolds: the components of a step, and their names. */
#ifndef HLM_COVARIANCE_STEPS_H
#define HLM_COVARIANCE_STEPS_H

#include "base/decimal.h"
#include "problem/problem.h"

/* What the factors use a variable for. */
typedef enum {
    HLM_ROLE_NONE, /* it has no factor */
    HLM_ROLE_POSE,
    HLM_ROLE_POINT,
    HLM_ROLE_OTHER /* intrinsics, a camera's pose on its rig, or a vector of the caller's */
} hlm_role;

/* Fills a zeroed array with each variable's hlm_role. */
void hlm_find_roles(const hlm_problem *problem, uint8_t *roles);

/* A step begins with a position's components, and goes on with a rotation's. Those of one kind
 * share a unit. Of any others nothing is known. */
typedef struct {
    int32_t shifts, turns;
} hlm_step_shape;

hlm_step_shape hlm_step_shape_of(const hlm_variable *variable, hlm_role role);

/* Turns a step, whose components are `stride` apart, from the world's axes to those of the variable
 * at `value`. */
void hlm_step_into_body(const hlm_variable *variable, const double *value, double *step,
                        int64_t stride);

typedef struct {
    char text[HLM_NUMBER_BYTES + 16];
} hlm_name;

/* "x", "theta", "rz", or "v4" in a vector. */
hlm_name hlm_component_name(const hlm_variable *variable, hlm_role role, int32_t component);

/* "pose 7" or "point 7". A bundle's ids are taken apart, as in "intrinsics 7". */
hlm_name hlm_variable_name(const hlm_variable *variable, hlm_role role, bool in_bundle);

/* The id as the command takes it: "7", or in a bundle also "pose:7". */
hlm_name hlm_id_label(uint64_t id, bool in_bundle);

#endif
