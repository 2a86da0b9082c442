/* The edges that a solve rejected, and those that fit worst. */
#ifndef HLM_CLI_EDGES_H
#define HLM_CLI_EDGES_H

#include "command.h"
#include "json.h"

typedef struct {
    int64_t index;
    double chi2;
} scored_edge;

typedef struct {
    hlm_problem *problem;
    bool rejects, lists_worst, in_bundle;
    int64_t most_worst;
    scored_edge *edges; /* the rejected in their order, and then the others from the worst down */
    int64_t rejected, worst;
    double kept_chi2;
} edge_lists;

bool asks_for_gnc(const invocation *call);

/* Reads the flags. Whatever follows, `edges` is to be freed. */
hlm_status plan_edge_lists(const invocation *call, hlm_problem *problem, edge_lists *lists);
hlm_status fill_edge_lists(edge_lists *lists);

void json_edge_lists(json_writer *json, const edge_lists *lists);
void print_edge_lists(FILE *stream, const edge_lists *lists);

#endif
