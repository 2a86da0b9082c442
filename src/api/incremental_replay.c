/* Replays a problem as a front end would have built it: a pose per update, with each factor as soon
 * as its poses are there, and any other variable with its first factor from a pose. */
#include <stdlib.h>

#include "base/clock.h"
#include "incremental/update.h"
#include "problem/chi2.h"
#include "problem/closures.h"
#include "problem/reprojections.h"
#include "problem/start.h"

/* A variable or a factor, and when it is added. */
typedef struct {
    int32_t turn;
    int32_t batch; /* HLM_NONE for a variable */
    int32_t age;   /* of a factor's oldest variable, so that odometry comes first and places */
    int32_t index;
} arrival;

typedef struct {
    hlm_incremental *solver;
    hlm_problem *problem;
    hlm_options options; /* without the loss, which the problem hands to its factors */
    hlm_arena arena;
    double *state;  /* the start, and then the estimate */
    int32_t *turns; /* per variable */
    bool *placed;   /* per variable: whether a factor of its turn gives it a value */
    arrival *arrivals;
    int64_t arrival_count;
    int32_t turn_count, done;
    hlm_replay_summary summary;
} replay;

static int by_turn(const void *left, const void *right) {
    const arrival *a = left, *b = right;
    if (a->turn != b->turn) return a->turn - b->turn;
    if (a->age != b->age) return a->age - b->age;
    return a->batch != b->batch ? a->batch - b->batch : a->index - b->index;
}

static const int32_t *variables_of(const hlm_batch *batch, int64_t factor) {
    return batch->variables + factor * batch->arity;
}

/* A variable that no pose sees comes with the last one. */
static void give_turns(replay *r) {
    const hlm_problem *problem = r->problem;
    r->turn_count = 1;
    for (int32_t v = 0; v < problem->variable_count; v++)
        r->turn_count = HLM_MAX(r->turn_count, r->turns[v] + 1);
    for (int32_t v = 0; v < problem->variable_count; v++)
        if (r->turns[v] == HLM_NONE) r->turns[v] = r->turn_count - 1;
    for (const hlm_batch *b = problem->batches; b < problem->batches + problem->batch_count; b++)
        for (int32_t f = 0; f < b->count; f++) {
            const int32_t *ends = variables_of(b, f);
            int32_t turn = HLM_NONE;
            for (int32_t i = 0; i < b->arity; i++)
                if (b->spaces[i].manifold != HLM_VECTOR) turn = HLM_MAX(turn, r->turns[ends[i]]);
            for (int32_t i = 0; i < b->arity && turn != HLM_NONE; i++)
                if (b->spaces[i].manifold == HLM_VECTOR)
                    r->turns[ends[i]] = HLM_MIN(r->turns[ends[i]], turn);
        }
}

static void list_factor(replay *r, int32_t b, int32_t f) {
    const hlm_batch *batch = &r->problem->batches[b];
    const int32_t *ends = variables_of(batch, f);
    int32_t first = INT32_MAX, last = 0;
    for (int32_t i = 0; i < batch->arity; i++)
        first = HLM_MIN(first, r->turns[ends[i]]), last = HLM_MAX(last, r->turns[ends[i]]);
    r->arrivals[r->arrival_count++] = (arrival){last, b, last - first, f};
    if (batch->arity != 2) return;
    if (r->turns[ends[1]] == last) r->placed[ends[1]] = true;
    if (r->turns[ends[0]] == last && batch->spaces[1].manifold != HLM_VECTOR)
        r->placed[ends[0]] = true;
}

static hlm_status schedule(replay *r) {
    const hlm_problem *problem = r->problem;
    const int32_t count = problem->variable_count;
    r->state = HLM_NEW(&r->arena, double, problem->value_count);
    r->turns = hlm_rank_poses(problem, &r->arena);
    r->placed = HLM_NEW_ZEROED(&r->arena, bool, count);
    r->arrivals = HLM_NEW(&r->arena, arrival, count + hlm_problem_factor_count(problem));
    if (r->arena.failed) return HLM_FAIL_MEMORY(&r->solver->error);
    give_turns(r);
    for (int32_t v = 0; v < count; v++)
        r->arrivals[r->arrival_count++] = (arrival){r->turns[v], HLM_NONE, HLM_NONE, v};
    for (int32_t b = 0; b < problem->batch_count; b++)
        for (int32_t f = 0; f < problem->batches[b].count; f++) list_factor(r, b, f);
    qsort(r->arrivals, (size_t)r->arrival_count, sizeof(arrival), by_turn);
    return HLM_OK;
}

/* ---- Feeding the solver ---- */

static hlm_loss loss_of(const hlm_problem *problem, const hlm_batch *batch, int64_t factor) {
    return problem->losses[batch->losses ? batch->losses[factor] : HLM_BY_OPTION];
}

static hlm_status add_variable(const replay *r, int32_t v) {
    const hlm_variable *variable = &r->problem->variables[v];
    const bool place = r->placed[v] && !variable->fixed && r->options.init == HLM_INIT_AUTO;
    HLM_TRY(hlm_incremental_add_variables(r->solver, variable->manifold, variable->value_size, 1,
                                          &variable->id,
                                          place ? NULL : r->state + variable->offset));
    return hlm_incremental_set_fixed(r->solver, variable->fixed, &variable->id, 1);
}

static hlm_status add_factor(const replay *r, int32_t b, int64_t f) {
    const hlm_batch *batch = &r->problem->batches[b];
    hlm_incremental *solver = r->solver;
    uint64_t ids[HLM_MAX_ARITY];
    for (int32_t i = 0; i < batch->arity; i++)
        ids[i] = r->problem->variables[variables_of(batch, f)[i]].id;
    HLM_TRY(hlm_incremental_add_factors(solver, batch->type, 1, ids, hlm_measurement_of(batch, f),
                                        batch->information + f * HLM_TRIANGLE(batch->residual_size),
                                        NULL, NULL));
    hlm_edge *edge = solver->new_edges.items[solver->new_edges.count - 1];
    edge->loss = loss_of(r->problem, batch, f), edge->has_loss = true;
    return HLM_OK;
}

static hlm_status read_variable(const replay *r, int32_t v) {
    const hlm_variable *variable = &r->problem->variables[v];
    return hlm_incremental_get_values(r->solver, 1, &variable->id, r->state + variable->offset);
}

static hlm_status take_turn(replay *r, const arrival **next) {
    const arrival *first = *next, *end = r->arrivals + r->arrival_count;
    for (; *next < end && (*next)->turn == r->done; ++*next) {
        const arrival *at = *next;
        HLM_TRY(at->batch == HLM_NONE ? add_variable(r, at->index)
                                      : add_factor(r, at->batch, at->index));
    }
    /* Later updates take up what this one has no iterations left for. */
    const hlm_status status = hlm_incremental_update(r->solver, &r->options);
    if (status != HLM_NOT_CONVERGED) HLM_TRY(status);
    for (; first < *next && first->batch == HLM_NONE; first++)
        HLM_TRY(read_variable(r, first->index));
    return HLM_OK;
}

static hlm_status stop(replay *r, const char *termination, const char *message) {
    r->summary.termination = termination;
    return HLM_FAIL(&r->solver->error, HLM_NOT_CONVERGED, "%s", message);
}

static hlm_status feed(replay *r, hlm_replay_callback on_update, void *user, double began) {
    hlm_replay_summary *summary = &r->summary;
    for (const arrival *next = r->arrivals; r->done < r->turn_count;) {
        double mark = hlm_now();
        if (mark - began > r->options.time_limit)
            return stop(r, "time-limit", "the replay has not ended in its time; raise time-limit");
        HLM_TRY(take_turn(r, &next));
        const double seconds = hlm_lap(&mark);
        summary->update_seconds += seconds;
        summary->slowest_update_seconds = fmax(summary->slowest_update_seconds, seconds);
        r->done++;
        if (on_update && on_update(user, r->done, r->turn_count) != 0)
            return stop(r, "stopped", "the replay was stopped on request; replay again to end it");
    }
    HLM_TRY(hlm_incremental_score(r->solver, &summary->chi2_before_closing, NULL));
    double mark = hlm_now();
    const hlm_status status = hlm_incremental_converge(r->solver, &r->options);
    summary->update_seconds += summary->closing_seconds = hlm_lap(&mark);
    summary->termination = status == HLM_OK     ? "converged"
                           : r->solver->stalled ? "stalled"
                                                : "max-iterations";
    return status;
}

/* ---- The estimate ---- */

/* The variables that a stopped replay has not reached are chained on from the others. */
static hlm_status place_the_rest(replay *r) {
    hlm_problem view = *r->problem;
    view.values = HLM_NEW(&r->arena, double, view.value_count);
    view.variables = HLM_NEW(&r->arena, hlm_variable, view.variable_count);
    if (r->arena.failed) return HLM_FAIL_MEMORY(&r->solver->error);
    memcpy(view.values, r->state, (size_t)view.value_count * sizeof(double));
    for (int32_t v = 0; v < view.variable_count; v++) {
        view.variables[v] = r->problem->variables[v];
        view.variables[v].has_value = r->turns[v] < r->done || view.variables[v].fixed ||
                                      !r->placed[v] || r->options.init != HLM_INIT_AUTO;
    }
    return hlm_start(&view, HLM_INIT_FILE, r->state, &r->solver->error);
}

static void score_estimate(replay *r) {
    const hlm_problem *problem = r->problem;
    for (const hlm_batch *b = problem->batches; b < problem->batches + problem->batch_count; b++)
        for (int32_t f = 0; f < b->count; f++) {
            const double chi2 = hlm_factor_chi2(problem, b, f, r->state);
            r->summary.final_chi2 += chi2;
            r->summary.final_cost += hlm_apply_loss(loss_of(problem, b, f), chi2).cost;
        }
}

/* What never moved keeps its bits. */
static hlm_status store_estimate(replay *r) {
    hlm_problem *problem = r->problem;
    for (int32_t v = 0; v < problem->variable_count; v++)
        if (r->turns[v] < r->done) HLM_TRY(read_variable(r, v));
    if (r->done < r->turn_count) HLM_TRY(place_the_rest(r));
    score_estimate(r);
    for (int32_t v = 0; v < problem->variable_count; v++) {
        hlm_variable *variable = &problem->variables[v];
        const hlm_node *node = hlm_registry_find(&r->solver->nodes, variable->id);
        const bool kept = variable->fixed || (node && (node->held || !node->edges.next->edge));
        if (kept && variable->has_value) continue;
        memcpy(problem->values + variable->offset, r->state + variable->offset,
               variable->value_size * sizeof(double));
        variable->has_value = true;
    }
    return HLM_OK;
}

static hlm_status check_replay(const replay *r, hlm_isa *isa) {
    hlm_error *error = &r->solver->error;
    const char *fault = NULL;
    if (!r->problem || r->problem->solving)
        fault = "needs a problem that is not being solved; pass one";
    else if (r->solver->busy || r->solver->nodes.all.count > 0)
        fault = "needs an empty solver; create another";
    else if (hlm_is_bundle(r->problem))
        fault = "is for pose graphs, and this is a bundle; solve it as a whole";
    else if (hlm_problem_has_callbacks(r->problem))
        fault = "is for built-in factors; add your own to the incremental solver directly";
    else if (hlm_first_partly_fixed(r->problem))
        fault = "cannot hold single components; release them, or solve the problem as a whole";
    else if (r->options.init != HLM_INIT_AUTO && r->options.init != HLM_INIT_FILE)
        fault = "starts each pose from its odometry or from the file; use init auto or file";
    if (fault) return HLM_FAIL(error, HLM_BAD_INPUT, "a replay %s", fault);
    return hlm_check_incremental_options(&r->options, isa, error);
}

static hlm_status run(replay *r, hlm_replay_callback on_update, void *user, double began) {
    hlm_error *error = &r->solver->error;
    HLM_TRY(hlm_apply_loss_option(r->problem, &r->options, error));
    r->options.loss.kind = HLM_LOSS_NONE;
    if (hlm_has_doubtful_factors(r->problem))
        return HLM_FAIL(error, HLM_BAD_INPUT, "incremental solving " HLM_NO_GNC);
    HLM_TRY(schedule(r));
    HLM_TRY(hlm_start(r->problem, HLM_INIT_FILE, r->state, error));
    /* Values that overflow are no obstacle to a start that leaves them aside. */
    (void)hlm_problem_chi2(r->problem, r->state, &r->summary.initial_chi2, error);
    const hlm_status status = feed(r, on_update, user, began);
    if (status != HLM_NOT_CONVERGED) HLM_TRY(status);
    HLM_TRY(store_estimate(r));
    return status;
}

hlm_status hlm_incremental_replay(hlm_incremental *solver, hlm_problem *problem,
                                  const hlm_options *options, hlm_replay_callback on_update,
                                  void *user, hlm_replay_summary *summary) {
    if (!solver) return HLM_BAD_INPUT;
    const double began = hlm_now();
    replay r = {solver, problem, options ? *options : solver->defaults,
                .summary = {.chi2_before_closing = (double)NAN}};
    hlm_isa isa = HLM_ISA_AUTO;
    HLM_TRY(check_replay(&r, &isa));
    if (summary && summary->size <= sizeof summary->size)
        return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                        "`summary` has no size; set it to sizeof *summary");
    problem->solving = true;
    const hlm_status status = run(&r, on_update, user, began);
    problem->solving = false;
    hlm_arena_release(&r.arena);
    if (status > HLM_NOT_CONVERGED) {
        hlm_drop_changes(solver);
        return status;
    }
    r.summary.device_name = HLM_ISA_NAMES[isa];
    r.summary.seconds = hlm_now() - began;
    if (summary) hlm_export_struct(summary, &r.summary, sizeof r.summary);
    return status;
}
