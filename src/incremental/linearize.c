#include "incremental/linearize.h"

#include <float.h>
#include <inttypes.h>

#include "incremental/graph.h"
#include "incremental/prior.h"
#include "incremental/tree.h"
#include "problem/calls.h"

/* Data that fit better than this, per factor, are not worth more passes. */
static const double LEAST_MEAN_CHI2 = 1e-8;
static const double LEAST_THRESHOLD = 1e-6;

/* What is left of a squared Jacobian that has vanished. */
static const double FLAT_BELOW = 1e-12;

/* One edge's numbers at its nodes' estimates, and room to work in. */
typedef struct {
    const hlm_batch *type;
    double *residual, *jacobian;
    double *step, *spare, *weighted, *blocks, *scratch;
    void **pointers;
} evaluation;

static hlm_status prepare(hlm_incremental *s, const hlm_edge *edge, evaluation *at) {
    const hlm_batch *type = &s->checker->batches[edge->batch];
    const int64_t n = type->residual_size, steps = edge->form.size - 1;
    double *memory = hlm_scratch_for(s, HLM_SCRATCH_EVALUATION,
                                     n * (2 * steps + 3) + steps + 2 * type->arity +
                                         hlm_call_scratch_size(type, 1),
                                     sizeof *memory);
    if (!memory) return HLM_FAIL_MEMORY(&s->error);
    *at = (evaluation){type, .residual = memory, .spare = memory + n, .weighted = memory + 2 * n,
                       .step = memory + 3 * n};
    at->jacobian = at->step + steps;
    at->blocks = at->jacobian + n * steps;
    at->pointers = (void **)(at->blocks + n * steps);
    at->scratch = at->blocks + n * steps + 2 * type->arity;
    double *next = at->step;
    for (int32_t i = 0; i < type->arity; i++)
        for (int32_t c = 0; c < edge->form.nodes[i]->steps; c++)
            *next++ = hlm_step_of(s, edge->form.nodes[i], c);
    return HLM_OK;
}

void hlm_evaluate_row(hlm_factor_type type, const double *x, const double *z, double *e,
                      double *j) {
    hlm_evaluate(type, x, z, e, j);
}

static hlm_status call_back(hlm_incremental *s, const hlm_edge *edge, const evaluation *at,
                            double *residual, double *jacobian) {
    const int32_t n = at->type->residual_size, arity = edge->form.count;
    double **blocks = (double **)at->pointers + arity, *next = at->blocks;
    for (int32_t i = 0; i < arity; next += n * edge->form.nodes[i++]->steps) blocks[i] = next;
    memset(at->blocks, 0, (size_t)(next - at->blocks) * sizeof *next);
    const hlm_evaluation asked = {.count = 1,
                                  .first = (int64_t)edge->number,
                                  .values = (const double *const *)at->pointers,
                                  .measurements = edge->measurement,
                                  .residuals = residual,
                                  .jacobians = blocks};
    HLM_TRY(hlm_call_back(at->type, asked, at->scratch, &s->error));
    for (int32_t r = 0; r < n; r++)
        for (int32_t i = 0; i < arity; i++)
            for (int32_t c = 0; c < edge->form.nodes[i]->steps; c++) *jacobian++ = *blocks[i]++;
    return HLM_OK;
}

static hlm_status evaluate(hlm_incremental *s, const hlm_edge *edge, const evaluation *at,
                           bool at_origins, double *residual, double *jacobian) {
    hlm_node *const *nodes = edge->form.nodes;
    for (int32_t i = 0; i < edge->form.count; i++)
        at->pointers[i] = at_origins ? nodes[i]->origin : nodes[i]->estimate;
    if (!hlm_is_built_in(edge)) return call_back(s, edge, at, residual, jacobian);
    double x[HLM_MAX_VALUES] = {0}, *next = x;
    for (int32_t i = 0; i < edge->form.count; i++)
        for (int32_t c = 0; c < nodes[i]->space.value_size; c++)
            *next++ = ((const double *)at->pointers[i])[c];
    hlm_evaluate_row(edge->batch, x, edge->measurement, residual, jacobian);
    return HLM_OK;
}

static hlm_status refuse_numbers(hlm_incremental *s, const hlm_edge *edge) {
    return HLM_FAIL(&s->error, HLM_NUMERICAL_FAILURE,
                    "chi2 is not finite at factor %" PRIu64 " on variable %" PRIu64
                    "; check its value, and the factor's measurement and information",
                    edge->number, edge->form.nodes[0]->id);
}

/* ---- The model, with sizes that are constants for the common shapes ---- */

/* The square of the greatest relative change, from the model's Jacobian to `scale` times that at
 * the estimate. A node's lengths count together, and so do its angles. */
HLM_INLINE double jacobian_change(int32_t n, int32_t steps, const hlm_edge *edge,
                                  const evaluation *at, double model_scale, double scale) {
    double *restrict changes = at->blocks, *restrict sizes = at->step;
    for (int32_t c = 0; c < steps; c++) {
        double change = 0, size = 0;
        for (int32_t r = 0; r < n; r++) {
            const double w = edge->information[hlm_information_index(n, r, r)];
            const double before = edge->jacobian[r * steps + c], now = at->jacobian[r * steps + c];
            const double difference = scale * now - model_scale * before;
            change += w * difference * difference;
            size += w * (before * before + now * now);
        }
        changes[c] = change, sizes[c] = size;
    }
    double greatest = 0;
    for (int32_t i = 0, c = 0; i < edge->form.count; i++) {
        const hlm_node *node = edge->form.nodes[i];
        const int32_t lengths = hlm_position_size(node->space.manifold, node->space.value_size);
        const int32_t ends[2] = {c + lengths, c + node->steps};
        for (int part = 0; part < 2; part++) {
            double change = 0, size = 0;
            for (; c < ends[part]; c++) change += changes[c], size += sizes[c];
            if (!node->fixed && 2 * change > greatest * size) greatest = 2 * change / size;
        }
    }
    return greatest;
}

/* What rounding the nodes' values can do to chi2. */
static double rounding_of(const hlm_edge *edge) {
    double sum = 0;
    for (int32_t i = 0, row = 1; i < edge->form.count; i++) {
        const hlm_node *node = edge->form.nodes[i];
        for (int32_t c = 0; c < node->steps; c++)
            sum += edge->form.diagonal[row++] * (1 + node->origin[c] * node->origin[c]);
    }
    return 64 * DBL_EPSILON * DBL_EPSILON * sum;
}

HLM_INLINE double squared_strain(int32_t n, int32_t steps, const hlm_edge *edge,
                                 const evaluation *at, double mean_chi2, double threshold) {
    for (int32_t r = 0; r < n; r++)
        at->spare[r] = at->residual[r] - edge->residual[r] -
                       hlm_strided_dot(steps, edge->jacobian + r * steps, at->step, 1);
    const double error = *edge->weight * hlm_chi2(n, edge->information, at->spare, at->weighted);
    double before = 1, now = 1;
    if (edge->loss.kind != HLM_LOSS_NONE) {
        const double chi2 = hlm_chi2(n, edge->information, at->residual, at->weighted);
        before = sqrt(*edge->weight), now = sqrt(hlm_apply_loss(edge->loss, chi2).weight);
    }
    const double change = jacobian_change(n, steps, edge, at, before, now) / threshold;
    const double allowed = threshold * mean_chi2;
    if (error <= change * allowed) return change;
    return error <= rounding_of(edge) ? change : error / allowed;
}

HLM_INLINE void fill_model(int32_t n, int32_t steps, hlm_edge *edge, const evaluation *at) {
    const double chi2 = hlm_chi2(n, edge->information, at->residual, at->weighted);
    const double weight = *edge->weight = hlm_apply_loss(edge->loss, chi2).weight;
    for (int32_t r = 0; r < n; r++)
        edge->residual[r] =
            at->residual[r] - hlm_strided_dot(steps, edge->jacobian + r * steps, at->step, 1);
    double *terms = edge->form.terms;
    hlm_normal_terms(n, steps, edge->information, edge->residual, edge->jacobian, at->weighted,
                     terms);
    for (int32_t i = 0; weight != 1 && i < HLM_TERM_COUNT(steps); i++) terms[i] *= weight;
    for (int32_t r = 0; r <= steps; r++) edge->form.diagonal[r] = terms[HLM_TRIANGLE(r) + r];
}

#define WITH_SHAPE(at, edge, function, ...)                                                        \
    ((edge)->batch == HLM_SE2_BETWEEN                                                              \
         ? function(3, 6, edge, at, ##__VA_ARGS__)                                                 \
         : function((at)->type->residual_size, (edge)->form.size - 1, edge, at, ##__VA_ARGS__))

static double squared_threshold(const hlm_incremental *s) {
    const double threshold = HLM_MAX(s->options->relinearize_above, LEAST_THRESHOLD);
    return threshold * threshold;
}

/* A step uphill to where the Jacobian vanishes would pass for convergence. Built-in factors have no
 * such places. */
static bool is_on_plateau(const hlm_edge *edge, const evaluation *at) {
    const int32_t n = at->type->residual_size, entries = n * (edge->form.size - 1);
    return hlm_strided_dot(entries, at->jacobian, at->jacobian, 1) <
               FLAT_BELOW * hlm_strided_dot(entries, edge->jacobian, edge->jacobian, 1) &&
           hlm_chi2(n, edge->information, at->residual, at->weighted) >
               hlm_chi2(n, edge->information, edge->residual, at->weighted);
}

/* A prior has no residual to compare, only its chi2. */
static hlm_status measure_prior(hlm_incremental *s, const hlm_edge *prior, double mean_chi2,
                                double *strain) {
    hlm_prior_score score;
    HLM_TRY(hlm_score_prior(s, prior, &score));
    const double of_values = rounding_of(prior);
    const double rounding = score.rounding + of_values + 2 * sqrt(of_values * fabs(score.chi2));
    const double error = fdim(fabs(score.chi2 - score.modelled), rounding);
    *strain = sqrt(error / (squared_threshold(s) * mean_chi2));
    return HLM_OK;
}

hlm_status hlm_measure_strain(hlm_incremental *s, const hlm_edge *edge, double *strain) {
    const double mean_chi2 = HLM_MAX(s->totals.mean_chi2, LEAST_MEAN_CHI2);
    if (hlm_is_prior(edge)) return measure_prior(s, edge, mean_chi2, strain);
    evaluation at;
    HLM_TRY(prepare(s, edge, &at));
    HLM_TRY(evaluate(s, edge, &at, false, at.residual, at.jacobian));
    s->lost |= !hlm_is_built_in(edge) && is_on_plateau(edge, &at);
    *strain = sqrt(fabs(WITH_SHAPE(&at, edge, squared_strain, mean_chi2, squared_threshold(s))));
    return isfinite(*strain) ? HLM_OK : refuse_numbers(s, edge);
}

/* ---- Linearizing ---- */

hlm_status hlm_outdate(hlm_incremental *s, hlm_edge *edge) {
    if (edge->stale) return HLM_OK;
    HLM_TRY(hlm_push(s, &s->stale, edge));
    edge->stale = true;
    return HLM_OK;
}

hlm_status hlm_move_origin(hlm_incremental *s, hlm_node *node) {
    if (node->moved_in == s->pass || !node->clique) return HLM_OK;
    HLM_TRY(hlm_open(s, node->clique));
    HLM_TRY(hlm_save_node(s, node));
    memcpy(node->origin, node->estimate, (size_t)node->space.value_size * sizeof(double));
    node->moved_in = s->pass;
    s->totals.info.relinearized_variables++;
    for (const hlm_link *link = node->edges.next; link->edge; link = link->next)
        HLM_TRY(hlm_outdate(s, link->edge));
    return HLM_OK;
}

static hlm_status move_origins(hlm_incremental *s, const hlm_edge *edge) {
    for (int32_t i = 0; i < edge->form.count; i++) HLM_TRY(hlm_move_origin(s, edge->form.nodes[i]));
    return HLM_OK;
}

static hlm_status linearize(hlm_incremental *s, hlm_edge *edge) {
    evaluation at;
    HLM_TRY(prepare(s, edge, &at));
    const int32_t n = at.type->residual_size, steps = edge->form.size - 1;
    bool stepped = false;
    for (int32_t c = 0; c < steps; c++) stepped |= at.step[c] != 0;
    HLM_TRY(evaluate(s, edge, &at, false, at.residual, stepped ? at.jacobian : edge->jacobian));
    if (stepped) HLM_TRY(evaluate(s, edge, &at, true, at.spare, edge->jacobian));
    WITH_SHAPE(&at, edge, fill_model);
    if (!hlm_all_finite(edge->form.diagonal, edge->form.size)) return refuse_numbers(s, edge);
    /* An origin that lags behind its neighbours' gives the edge a wrong lever. */
    if (stepped && 2 * jacobian_change(n, steps, edge, &at, 1, 1) > squared_threshold(s))
        return move_origins(s, edge);
    return HLM_OK;
}

hlm_status hlm_relinearize(hlm_incremental *s) {
    for (int64_t i = 0; i < s->strained.count; i++) {
        HLM_TRY(hlm_outdate(s, s->strained.items[i]));
        HLM_TRY(move_origins(s, s->strained.items[i]));
    }
    s->strained.count = 0;
    for (int64_t i = 0; i < s->stale.count; i++) {
        hlm_edge *edge = s->stale.items[i];
        if (hlm_is_prior(edge)) HLM_TRY(move_origins(s, edge));
        edge->stale = false;
        if (edge->gone) continue;
        HLM_TRY(hlm_open(s, edge->clique));
        HLM_TRY(hlm_save_edge(s, edge));
        HLM_TRY(hlm_is_prior(edge) ? hlm_linearize_prior(s, edge) : linearize(s, edge));
    }
    s->stale.count = 0;
    return HLM_OK;
}

hlm_status hlm_score_edges(hlm_incremental *s, hlm_score *score) {
    *score = (hlm_score){s->totals.lost_chi2, s->totals.lost_chi2};
    for (int64_t i = 0; i < s->edges.all.count; i++) {
        const hlm_edge *edge = s->edges.all.items[i];
        if (edge->gone || (edge->added_in == s->update && !s->options)) continue;
        hlm_refresh(s, edge->clique);
        double chi2 = 0;
        if (hlm_is_prior(edge)) {
            hlm_prior_score of_prior;
            HLM_TRY(hlm_score_prior(s, edge, &of_prior));
            chi2 = of_prior.chi2;
        } else {
            evaluation at;
            HLM_TRY(prepare(s, edge, &at));
            HLM_TRY(evaluate(s, edge, &at, false, at.residual, at.jacobian));
            chi2 = hlm_chi2(at.type->residual_size, edge->information, at.residual, at.weighted);
        }
        score->chi2 += chi2;
        score->cost += hlm_apply_loss(edge->loss, chi2).cost;
    }
    return HLM_OK;
}
