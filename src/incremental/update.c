/* An update makes the changes, runs passes, and marginalises. What it overwrites goes into the
 * journal, and what it removes is kept to the end, so that a failure anywhere can be undone. */
#include "incremental/update.h"

#include <stdlib.h>

#include "cpu/isa.h"
#include "incremental/graph.h"
#include "incremental/linearize.h"
#include "incremental/passes.h"
#include "incremental/prior.h"
#include "incremental/tree.h"

HLM_ISA_TABLE(hlm_front_kernels, KERNELS, hlm_front_kernels);

hlm_status hlm_check_incremental_options(const hlm_options *options, hlm_isa *isa,
                                         hlm_error *error) {
    const char *fault = NULL;
    if (options->device.kind == HLM_DEVICE_CUDA) fault = "runs on the CPU; leave out device";
    if (options->solver != HLM_SOLVER_AUTO && options->solver != HLM_SOLVER_CHOLESKY)
        fault = "updates a sparse Cholesky factor; leave out solver";
    if (options->precision != HLM_PRECISION_AUTO && options->precision != HLM_PRECISION_DOUBLE)
        fault = "works in double; leave out precision";
    if (options->method == HLM_METHOD_DOGLEG) fault = "takes Gauss-Newton steps; leave out method";
    if (options->linear.ordering != HLM_ORDERING_AUTO)
        fault = "orders as it goes; leave out ordering";
    if (options->loss.kind == HLM_LOSS_GNC) fault = HLM_NO_GNC;
    if (options->max_iterations == 0)
        fault = "needs an iteration to make a change; raise max-iterations";
    if (fault) return HLM_FAIL(error, HLM_BAD_INPUT, "incremental solving %s", fault);
    return hlm_choose_isa(options->instructions, isa, error);
}

/* ---- The changes ---- */

/* For an edge that is new, or that has gained a free node. */
static hlm_status open_nodes_of(hlm_incremental *s, hlm_edge *edge) {
    for (int32_t i = 0; i < edge->form.count; i++) {
        edge->form.nodes[i]->touched_in = s->update;
        HLM_TRY(hlm_open(s, edge->form.nodes[i]->clique));
    }
    if (!edge->clique && !edge->stale) HLM_TRY(hlm_push(s, &s->loose_edges, edge));
    return hlm_outdate(s, edge);
}

static hlm_status release(hlm_incremental *s, hlm_node *node) {
    HLM_TRY(hlm_save_node(s, node));
    node->fixed = false;
    memset(node->step, 0, (size_t)node->steps * sizeof(double));
    for (const hlm_link *link = node->edges.next; link->edge; link = link->next)
        HLM_TRY(open_nodes_of(s, link->edge));
    return hlm_push(s, &s->loose_nodes, node);
}

static hlm_status fix(hlm_incremental *s, hlm_node *node) {
    HLM_TRY(hlm_move_origin(s, node));
    s->totals.info.held_poses -= node->held;
    node->fixed = true, node->held = false;
    return HLM_OK;
}

static hlm_status make_changes(hlm_incremental *s) {
    for (int64_t i = 0; i < s->new_nodes.count; i++) {
        hlm_node *node = s->new_nodes.items[i];
        HLM_TRY(hlm_save_node(s, node));
        node->fixed = node->wants_fixed;
        if (!node->fixed) HLM_TRY(hlm_push(s, &s->loose_nodes, node));
        s->totals.info.variables++;
        s->totals.info.bytes += hlm_node_bytes(node);
    }
    for (int64_t i = 0; i < s->new_edges.count; i++) {
        hlm_edge *edge = s->new_edges.items[i];
        if (!edge->has_loss) edge->loss = s->options->loss;
        HLM_TRY(hlm_attach(s, edge));
        HLM_TRY(open_nodes_of(s, edge));
    }
    for (int64_t i = 0; i < s->leaving_edges.count; i++)
        HLM_TRY(hlm_detach(s, s->leaving_edges.items[i]));
    HLM_TRY(hlm_place_new_nodes(s));
    for (int64_t i = 0; i < s->refixed_nodes.count; i++) {
        hlm_node *node = s->refixed_nodes.items[i];
        if (node->fixed != node->wants_fixed)
            HLM_TRY(node->fixed ? release(s, node) : fix(s, node));
    }
    for (int64_t i = 0; i < s->postponed.count; i++)
        HLM_TRY(hlm_push(s, &s->strained, s->postponed.items[i]));
    return HLM_OK;
}

/* Back to where the changes were only noted. */
static void take_back_changes(hlm_incremental *s) {
    for (int64_t i = 0; i < s->stale.count; i++) ((hlm_edge *)s->stale.items[i])->stale = false;
    s->stale.count = s->strained.count = s->opened.count = s->stack.count = 0;
    s->loose_nodes.count = s->loose_edges.count = 0;
    hlm_journal_restore(&s->journal);
    hlm_settle_cliques(s, false);
    s->totals = s->totals_before;
    s->pass++;
}

/* ---- The passes ---- */

/* Only the count of the work stays. */
static hlm_status start_over(hlm_incremental *s) {
    const hlm_standing spent = s->totals;
    take_back_changes(s);
    s->totals.kernels = spent.kernels;
    hlm_incremental_info *info = &s->totals.info;
    info->iterations = spent.info.iterations, info->factor_flops = spent.info.factor_flops;
    info->eliminated_variables = spent.info.eliminated_variables;
    info->relinearized_variables = spent.info.relinearized_variables;
    return make_changes(s);
}

static hlm_status finish_with_care(hlm_incremental *s) {
    const hlm_status status = hlm_descend(s);
    if (status > HLM_NOT_CONVERGED || s->leaving_nodes.count == 0) return status;
    HLM_TRY(hlm_marginalise(s));
    HLM_TRY(hlm_factor_in_place(s));
    return status;
}

static hlm_status optimise(hlm_incremental *s, bool thorough) {
    HLM_TRY(make_changes(s));
    hlm_status status = hlm_relieve_strain(s);
    const bool lost = s->lost || status == HLM_NUMERICAL_FAILURE;
    if (status > HLM_NOT_CONVERGED && status != HLM_NUMERICAL_FAILURE) return status;
    if (lost) HLM_TRY(start_over(s));
    if (lost || thorough || s->totals.descent.under_way) return finish_with_care(s);
    if (s->leaving_nodes.count == 0) return status;
    HLM_TRY(hlm_marginalise(s));
    status = hlm_relieve_strain(s);
    return s->lost && status == HLM_NOT_CONVERGED ? hlm_descend(s) : status;
}

static hlm_status update(hlm_incremental *s, bool thorough) {
    hlm_isa isa = HLM_ISA_AUTO;
    HLM_TRY(hlm_check_incremental_options(s->options, &isa, &s->error));
    if (s->options->loss.kind != HLM_LOSS_NONE && s->options->loss_on != HLM_LOSS_ON_ALL)
        return HLM_FAIL(&s->error, HLM_BAD_INPUT,
                        "an update cannot tell loop closures from odometry; leave out loss-on, and "
                        "give the loss with the factors");
    s->totals.kernels = KERNELS[isa];
    const hlm_status status = optimise(s, thorough);
    s->totals.info.updates++;
    return status;
}

/* ---- The end ---- */

static void release_all(hlm_incremental *s, const hlm_list *nodes, const hlm_list *edges) {
    for (int64_t i = edges->count - 1; i >= 0; i--) {
        hlm_registry_remove(&s->edges, edges->items[i]);
        hlm_edge_destroy(edges->items[i]);
    }
    for (int64_t i = nodes->count - 1; i >= 0; i--) {
        hlm_registry_remove(&s->nodes, nodes->items[i]);
        free(nodes->items[i]);
    }
    s->new_nodes.count = s->new_edges.count = s->refixed_nodes.count = 0;
    s->leaving_nodes.count = s->leaving_edges.count = 0;
    s->update++;
}

void hlm_drop_changes(hlm_incremental *s) {
    for (int64_t i = 0; i < s->refixed_nodes.count; i++) {
        hlm_node *node = s->refixed_nodes.items[i];
        node->wants_fixed = node->fixed;
    }
    for (int64_t i = 0; i < s->leaving_nodes.count; i++)
        ((hlm_node *)s->leaving_nodes.items[i])->leaving = false;
    for (int64_t i = 0; i < s->leaving_edges.count; i++) {
        hlm_edge *edge = s->leaving_edges.items[i];
        edge->leaving = edge->gone = false;
    }
    release_all(s, &s->new_nodes, &s->new_edges);
}

hlm_status hlm_run_update(hlm_incremental *s, const hlm_options *options, bool thorough) {
    s->totals_before = s->totals;
    s->journal.used = 0;
    s->options = options ? options : &s->defaults;
    s->busy = true, s->stalled = false;
    const hlm_status status = update(s, thorough);
    s->busy = false;
    s->options = NULL;
    if (status > HLM_NOT_CONVERGED) {
        take_back_changes(s);
        hlm_drop_changes(s);
        return status;
    }
    const hlm_list spare = {s->postponed.items, 0, s->postponed.capacity};
    s->postponed = s->strained, s->strained = spare;
    hlm_settle_cliques(s, true);
    release_all(s, &s->leaving_nodes, &s->leaving_edges);
    if (status == HLM_OK) s->error.text[0] = '\0';
    return status;
}
