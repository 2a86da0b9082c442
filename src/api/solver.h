#ifndef HLM_API_SOLVER_H
#define HLM_API_SOLVER_H

#include "minimize/engine.h"
#include "minimize/minimizer.h"

struct hlm_solver {
    hlm_problem *problem;
    hlm_iteration_callback on_iteration;
    void *user;
    hlm_options options; /* of the last solve */

    hlm_engine engine;
    /* What the engine was built for, if it has work. */
    uint64_t structure_revision, factors_revision;
    hlm_arena arena;
    hlm_hold *holds, *fresh_holds;
    double *state; /* the start, and then the estimate */

    bool solved;
    hlm_termination termination;
    hlm_summary summary;
    char device[24], device_name[256];
    hlm_gauge_summary gauge;
    hlm_error error;
};

/* Takes the options, and fills `state` and `holds` as a solve would. */
hlm_status hlm_solver_find_start(hlm_solver *solver, const hlm_options *options);

/* Chooses and starts the device, and builds the engine on it from the solver's state. */
hlm_status hlm_solver_build_engine(hlm_solver *solver, hlm_score *score);

/* shares.c: what the solve of one rank's share adds, before the plan and after the last step. */
hlm_status hlm_prepare_share(hlm_solver *solver);
hlm_status hlm_summarise_shares(hlm_solver *solver);

void hlm_write_estimate(hlm_problem *problem, const hlm_hold *holds, const double *state);
void hlm_warn_of_loose_components(const hlm_solver *solver);

/* Solves a problem that has doubtful factors, and fills in the summary and `run`. */
hlm_status hlm_solve_graduated(hlm_solver *solver, hlm_minimizer *run);

/* The part of the solve at hand that its `seconds` leave out. */
static inline double hlm_loading_seconds(const hlm_solver *solver) {
    return solver->summary.device_start_seconds + solver->summary.compile_seconds;
}

/* The number of threads to solve with. */
int32_t hlm_solver_threads(const hlm_solver *solver);

#endif
