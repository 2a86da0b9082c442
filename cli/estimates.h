/* The values of all of a problem's variables, as one array. */
#ifndef HLM_CLI_ESTIMATES_H
#define HLM_CLI_ESTIMATES_H

#include <helmert/helmert.h>

typedef struct {
    hlm_problem *problem;
    int64_t count, value_count;
    uint64_t *ids;
    hlm_manifold *manifolds;
    int32_t *sizes; /* of their values */
    double *start;  /* the file's values, with odometry chained for missing ones */
} variable_list;

/* Reports its own failures. Release the list even after one. */
hlm_status list_variables(hlm_problem *problem, variable_list *list);
void release_variables(variable_list *list);

/* The largest over the variables. For a pose it is the root of the squared distance between the
 * positions plus the squared angle between the orientations, and any squared log of the scales'
 * ratio. */
double estimate_distance(const variable_list *list, const double *a, const double *b);

#endif
