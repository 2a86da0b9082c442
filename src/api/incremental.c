/* The public incremental solver. What is added goes through a problem first, for its checks. */
#include <inttypes.h>
#include <stdlib.h>

#include "incremental/graph.h"
#include "incremental/linearize.h"
#include "incremental/tree.h"
#include "incremental/update.h"
#include "problem/reprojections.h"

hlm_status hlm_incremental_create(hlm_incremental **solver) {
    if (!solver) return HLM_BAD_INPUT;
    *solver = NULL;
    hlm_incremental *fresh = calloc(1, sizeof *fresh);
    if (!fresh || hlm_problem_create(&fresh->checker) != HLM_OK) {
        free(fresh);
        return HLM_OUT_OF_MEMORY;
    }
    fresh->update = fresh->pass = 1;
    hlm_options_or_defaults(NULL, &fresh->defaults);
    *solver = fresh;
    return HLM_OK;
}

void hlm_incremental_destroy(hlm_incremental *solver) {
    if (!solver) return;
    hlm_incremental *s = solver;
    for (int64_t i = 0; i < s->nodes.all.count; i++) {
        hlm_clique *clique = ((hlm_node *)s->nodes.all.items[i])->clique;
        if (clique) hlm_clique_destroy(clique);
    }
    for (int64_t i = 0; i < s->nodes.all.count; i++) free(s->nodes.all.items[i]);
    for (int64_t i = 0; i < s->edges.all.count; i++) hlm_edge_destroy(s->edges.all.items[i]);
    const hlm_list *lists[] = {&s->new_nodes,     &s->new_edges,   &s->refixed_nodes, &s->roots,
                               &s->leaving_nodes, &s->loose_nodes, &s->loose_edges,   &s->built,
                               &s->leaving_edges, &s->retired,     &s->strained,      &s->stale,
                               &s->opened,        &s->stack,       &s->postponed};
    for (int32_t i = 0; i < HLM_COUNT_OF(lists); i++) free(lists[i]->items);
    for (int32_t i = 0; i < HLM_SCRATCH_COUNT; i++) free(s->scratch[i].memory);
    free(s->journal.bytes);
    hlm_registry_release(&s->nodes);
    hlm_registry_release(&s->edges);
    hlm_problem_destroy(s->checker);
    free(s);
}

const char *hlm_incremental_message(const hlm_incremental *solver) {
    return solver ? solver->error.text : "there is no solver handle; create one first";
}

static hlm_status check_idle(hlm_incremental *s) {
    if (!s) return HLM_BAD_INPUT;
    if (!s->busy) return HLM_OK;
    return HLM_FAIL(&s->error, HLM_BAD_INPUT,
                    "the solver is evaluating factors; call it once that has returned");
}

static hlm_status check_list(hlm_incremental *s, int64_t count, bool arrays_given) {
    HLM_TRY(check_idle(s));
    if (count == 0 || (count > 0 && arrays_given)) return HLM_OK;
    return HLM_FAIL(&s->error, HLM_BAD_INPUT,
                    "the count is negative or an array is NULL; pass `count` entries");
}

static hlm_status check_known(hlm_incremental *s, int64_t count, const uint64_t *ids) {
    HLM_TRY(check_list(s, count, ids));
    for (int64_t i = 0; i < count; i++)
        if (!hlm_registry_find(&s->nodes, ids[i]))
            return HLM_FAIL(&s->error, HLM_BAD_INPUT,
                            "there is no variable %" PRIu64
                            "; add it first, and do not name it once it is marginalized",
                            ids[i]);
    return HLM_OK;
}

/* Passes on the outcome of a call on the checker. */
static hlm_status checked(hlm_incremental *s, hlm_status status) {
    return status == HLM_OK ? HLM_OK : HLM_FAIL(&s->error, status, "%s", s->checker->error.text);
}

/* ---- Adding ---- */

static hlm_status take_variables(hlm_incremental *s) {
    const hlm_problem *given = s->checker;
    const int32_t count = given->variable_count;
    for (int32_t v = 0; v < count; v++)
        if (hlm_registry_find(&s->nodes, given->variables[v].id))
            return HLM_FAIL(&s->error, HLM_BAD_INPUT,
                            "id %" PRIu64 " is used twice; give each variable its own",
                            given->variables[v].id);
    if (!hlm_registry_reserve(&s->nodes, count) || !hlm_list_reserve(&s->new_nodes, count))
        return HLM_FAIL_MEMORY(&s->error);
    for (int32_t v = 0; v < count; v++) {
        const hlm_variable *variable = &given->variables[v];
        hlm_node *node = hlm_node_create(s, variable, given->values + variable->offset);
        if (!node) {
            while (v-- > 0) free(s->new_nodes.items[--s->new_nodes.count]);
            return HLM_FAIL_MEMORY(&s->error);
        }
        hlm_list_append(&s->new_nodes, node);
    }
    for (int64_t i = s->new_nodes.count - count; i < s->new_nodes.count; i++)
        hlm_registry_add(&s->nodes, s->new_nodes.items[i]);
    return HLM_OK;
}

hlm_status hlm_incremental_add_variables(hlm_incremental *solver, hlm_manifold manifold,
                                         int32_t value_size, int64_t count, const uint64_t *ids,
                                         const double *values) {
    HLM_TRY(check_idle(solver));
    hlm_problem_clear(solver->checker);
    HLM_TRY(checked(solver, hlm_problem_add_variables(solver->checker, manifold, value_size, count,
                                                      ids, values)));
    return take_variables(solver);
}

static hlm_status find_batch(hlm_incremental *s, hlm_factor_type type, int32_t *batch) {
    if (hlm_is_reprojection(type))
        return HLM_FAIL(&s->error, HLM_BAD_INPUT,
                        "incremental solving has no reprojection factors; define your own, or "
                        "solve the bundle as a whole");
    HLM_TRY(checked(s, hlm_problem_add_factors(s->checker, type, 0, NULL, NULL, NULL)));
    for (*batch = 0; s->checker->batches[*batch].type != type;) ++*batch;
    return HLM_OK;
}

/* Tells the checker of those variables that exist. */
static hlm_status lend_variables(hlm_incremental *s, int64_t count, const uint64_t *ids) {
    for (int64_t i = 0; i < count; i++) {
        const hlm_node *node = hlm_registry_find(&s->nodes, ids[i]);
        if (!node || hlm_problem_find(s->checker, ids[i]) != HLM_NONE) continue;
        HLM_TRY(checked(s, hlm_problem_add_variables(s->checker, node->space.manifold,
                                                     node->space.value_size, 1, &ids[i], NULL)));
    }
    return HLM_OK;
}

static hlm_status parse_loss(hlm_incremental *s, const char *text, hlm_loss *loss) {
    hlm_options parsed = {0};
    if (hlm_options_set(&parsed, "loss", text) != HLM_OK)
        return HLM_FAIL(&s->error, HLM_BAD_INPUT, "%s", parsed.error.text);
    if (parsed.loss.kind == HLM_LOSS_GNC)
        return HLM_FAIL(&s->error, HLM_BAD_INPUT, "incremental solving " HLM_NO_GNC);
    *loss = parsed.loss;
    return HLM_OK;
}

static hlm_status take_factors(hlm_incremental *s, int32_t batch, const hlm_loss *loss) {
    const int32_t count = s->checker->batches[batch].count;
    if (!hlm_registry_reserve(&s->edges, count) || !hlm_list_reserve(&s->new_edges, count))
        return HLM_FAIL_MEMORY(&s->error);
    for (int32_t f = 0; f < count; f++) {
        hlm_edge *edge = hlm_edge_create(s, batch, f);
        if (!edge) {
            while (f-- > 0) hlm_edge_destroy(s->new_edges.items[--s->new_edges.count]);
            return HLM_FAIL_MEMORY(&s->error);
        }
        edge->number = s->next_number + (uint64_t)f;
        edge->has_loss = loss != NULL;
        if (loss) edge->loss = *loss;
        hlm_list_append(&s->new_edges, edge);
    }
    for (int64_t i = s->new_edges.count - count; i < s->new_edges.count; i++)
        hlm_registry_add(&s->edges, s->new_edges.items[i]);
    s->next_number += (uint64_t)count;
    return HLM_OK;
}

hlm_status hlm_incremental_add_factors(hlm_incremental *solver, hlm_factor_type type, int64_t count,
                                       const uint64_t *ids, const double *measurements,
                                       const double *information, const char *loss,
                                       int64_t *first) {
    HLM_TRY(check_list(solver, count, ids));
    hlm_problem *checker = solver->checker;
    hlm_loss parsed = {0};
    int32_t batch = 0;
    if (loss) HLM_TRY(parse_loss(solver, loss, &parsed));
    hlm_problem_clear(checker);
    HLM_TRY(find_batch(solver, type, &batch));
    if (count <= INT32_MAX / 2)
        HLM_TRY(lend_variables(solver, count * checker->batches[batch].arity, ids));
    HLM_TRY(checked(solver,
                    hlm_problem_add_factors(checker, type, count, ids, measurements, information)));
    HLM_TRY(take_factors(solver, batch, loss ? &parsed : NULL));
    if (first) *first = (int64_t)solver->next_number - count;
    return HLM_OK;
}

hlm_status hlm_incremental_define_callback(hlm_incremental *solver,
                                           const hlm_factor_definition *definition,
                                           hlm_factor_type *type) {
    HLM_TRY(check_idle(solver));
    if (definition && definition->size >= sizeof *definition && definition->on_device)
        return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                        "incremental solving runs on the CPU; define the factor for host arrays");
    return checked(solver, hlm_problem_define_callback(solver->checker, definition, type));
}

hlm_status hlm_incremental_define_formula(hlm_incremental *solver, const char *formula,
                                          hlm_factor_type *type) {
    HLM_TRY(check_idle(solver));
    return checked(solver, hlm_problem_define_formula(solver->checker, formula, type));
}

/* ---- Other changes. Naming something twice is harmless ---- */

hlm_status hlm_incremental_remove_factors(hlm_incremental *solver, int64_t count,
                                          const int64_t *numbers) {
    HLM_TRY(check_list(solver, count, numbers));
    for (int64_t i = 0; i < count; i++)
        if (numbers[i] < 0 || !hlm_registry_find(&solver->edges, (uint64_t)numbers[i]))
            return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                            "there is no factor %" PRId64 "; pass the number that it was added "
                            "with, unless it is removed or marginalized already",
                            numbers[i]);
    if (!hlm_list_reserve(&solver->leaving_edges, count)) return HLM_FAIL_MEMORY(&solver->error);
    for (int64_t i = 0; i < count; i++) {
        hlm_edge *edge = hlm_registry_find(&solver->edges, (uint64_t)numbers[i]);
        if (!edge->leaving) hlm_list_append(&solver->leaving_edges, edge);
        edge->leaving = true;
    }
    return HLM_OK;
}

hlm_status hlm_incremental_set_fixed(hlm_incremental *solver, int64_t count, const uint64_t *ids,
                                     int32_t fixed) {
    HLM_TRY(check_known(solver, count, ids));
    if (!hlm_list_reserve(&solver->refixed_nodes, count)) return HLM_FAIL_MEMORY(&solver->error);
    for (int64_t i = 0; i < count; i++) {
        hlm_node *node = hlm_registry_find(&solver->nodes, ids[i]);
        node->wants_fixed = fixed != 0;
        hlm_list_append(&solver->refixed_nodes, node);
    }
    return HLM_OK;
}

hlm_status hlm_incremental_marginalize(hlm_incremental *solver, int64_t count,
                                       const uint64_t *ids) {
    HLM_TRY(check_known(solver, count, ids));
    if (!hlm_list_reserve(&solver->leaving_nodes, count)) return HLM_FAIL_MEMORY(&solver->error);
    for (int64_t i = 0; i < count; i++) {
        hlm_node *node = hlm_registry_find(&solver->nodes, ids[i]);
        if (!node->leaving) hlm_list_append(&solver->leaving_nodes, node);
        node->leaving = true;
    }
    return HLM_OK;
}

hlm_status hlm_incremental_discard(hlm_incremental *solver) {
    HLM_TRY(check_idle(solver));
    hlm_drop_changes(solver);
    return HLM_OK;
}

/* ---- Updates and results ---- */

hlm_status hlm_incremental_update(hlm_incremental *solver, const hlm_options *options) {
    HLM_TRY(check_idle(solver));
    return hlm_run_update(solver, options, false);
}

hlm_status hlm_incremental_converge(hlm_incremental *solver, const hlm_options *options) {
    HLM_TRY(check_idle(solver));
    return hlm_run_update(solver, options, true);
}

hlm_status hlm_incremental_get_values(hlm_incremental *solver, int64_t count, const uint64_t *ids,
                                      double *values) {
    HLM_TRY(check_list(solver, count, ids && values));
    HLM_TRY(check_known(solver, count, ids));
    for (int64_t i = 0; i < count; i++)
        if (((hlm_node *)hlm_registry_find(&solver->nodes, ids[i]))->added_in == solver->update)
            return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                            "variable %" PRIu64 " has no estimate yet; update first", ids[i]);
    for (int64_t i = 0; i < count; i++) {
        const hlm_node *node = hlm_registry_find(&solver->nodes, ids[i]);
        hlm_refresh(solver, node->clique);
        memcpy(values, node->estimate, (size_t)node->space.value_size * sizeof *values);
        values += node->space.value_size;
    }
    return HLM_OK;
}

hlm_status hlm_incremental_get_spaces(hlm_incremental *solver, int64_t count, const uint64_t *ids,
                                      hlm_manifold *manifolds, int32_t *value_sizes) {
    HLM_TRY(check_list(solver, count, ids && manifolds && value_sizes));
    HLM_TRY(check_known(solver, count, ids));
    for (int64_t i = 0; i < count; i++) {
        const hlm_node *node = hlm_registry_find(&solver->nodes, ids[i]);
        manifolds[i] = node->space.manifold;
        value_sizes[i] = node->space.value_size;
    }
    return HLM_OK;
}

hlm_status hlm_incremental_score(hlm_incremental *solver, double *chi2, double *cost) {
    HLM_TRY(check_idle(solver));
    hlm_score score;
    solver->busy = true;
    const hlm_status status = hlm_score_edges(solver, &score);
    solver->busy = false;
    HLM_TRY(status);
    if (chi2) *chi2 = score.chi2;
    if (cost) *cost = score.cost;
    return HLM_OK;
}

hlm_status hlm_incremental_describe(hlm_incremental *solver, hlm_incremental_info *info) {
    if (!solver) return HLM_BAD_INPUT;
    if (hlm_export_struct(info, &solver->totals.info, sizeof *info) == HLM_OK) return HLM_OK;
    return HLM_FAIL(&solver->error, HLM_BAD_INPUT, "`info` has no size; set it to sizeof *info");
}
