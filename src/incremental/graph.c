#include "incremental/graph.h"

#include <stdlib.h>

#include "incremental/tree.h"

static int64_t node_numbers(hlm_space space) {
    return hlm_space_steps(space) + 2 * space.value_size;
}

int64_t hlm_node_bytes(const hlm_node *node) {
    return (int64_t)(sizeof *node + (size_t)node_numbers(node->space) * sizeof(double));
}

hlm_node *hlm_node_create(const hlm_incremental *s, const hlm_variable *variable,
                          const double *value) {
    const hlm_space space = {variable->manifold, variable->value_size};
    hlm_node *node = calloc(1, sizeof *node + (size_t)node_numbers(space) * sizeof(double));
    if (!node) return NULL;
    node->id = variable->id;
    node->space = space;
    node->steps = hlm_space_steps(space);
    node->added_in = s->update;
    node->edges.next = node->edges.previous = &node->edges;
    node->has_value = variable->has_value;
    node->origin = node->step + node->steps;
    node->estimate = node->origin + space.value_size;
    /* No step at all gives a quaternion unit length. */
    hlm_retract(space.manifold, node->steps, value, node->step, node->origin);
    memcpy(node->estimate, node->origin, (size_t)space.value_size * sizeof(double));
    return node;
}

/* The numbers begin at the form's terms. */
static hlm_edge *create_edge(const hlm_incremental *s, int32_t count, int32_t size,
                             int64_t numbers) {
    const size_t bytes = sizeof(hlm_edge) + (size_t)count * (sizeof(hlm_link) + sizeof(void *)) +
                         (size_t)numbers * sizeof(double);
    hlm_edge *edge = malloc(bytes);
    if (!edge) return NULL;
    *edge = (hlm_edge){.factors = 1,
                       .form = {.count = count, .size = size},
                       .links = (hlm_link *)(edge + 1),
                       .added_in = s->update,
                       .saved_in = s->update,
                       .bytes = (int64_t)bytes};
    edge->form.nodes = (hlm_node **)(edge->links + count);
    edge->form.terms = (double *)(edge->form.nodes + count);
    return edge;
}

hlm_edge *hlm_edge_create(const hlm_incremental *s, int32_t batch, int64_t factor) {
    const hlm_batch *type = &s->checker->batches[batch];
    const int64_t size = hlm_batch_steps(type) + 1, residuals = type->residual_size;
    const int64_t model = HLM_TRIANGLE(size) + size + 1 + residuals * size;
    const int64_t measured = type->measurement_size, triangle = HLM_TRIANGLE(residuals);
    hlm_edge *edge =
        create_edge(s, type->arity, (int32_t)size,
                    HLM_MAX(model + measured + triangle, HLM_TRIANGLE(size) + HLM_FRONT_SLACK));
    if (!edge) return NULL;
    edge->batch = batch;
    edge->form.diagonal = edge->form.terms + HLM_TRIANGLE(size);
    edge->weight = edge->form.diagonal + size;
    edge->residual = edge->weight + 1;
    edge->jacobian = edge->residual + residuals;
    edge->measurement = edge->form.terms + model;
    edge->information = edge->measurement + measured;
    memcpy(edge->measurement, type->measurements + factor * measured,
           (size_t)measured * sizeof(double));
    memcpy(edge->information, type->information + factor * triangle,
           (size_t)triangle * sizeof(double));
    for (int32_t i = 0; i < type->arity; i++)
        edge->form.nodes[i] = hlm_registry_find(
            &s->nodes, s->checker->variables[type->variables[factor * type->arity + i]].id);
    return edge;
}

hlm_edge *hlm_prior_create(const hlm_incremental *s, hlm_node *const *nodes, int32_t count) {
    int64_t size = 1, values = 0;
    for (int32_t i = 0; i < count; i++)
        size += nodes[i]->steps, values += nodes[i]->space.value_size;
    hlm_edge *prior = create_edge(s, count, (int32_t)size, 0);
    /* Apart, so that a run of marginalisations need not keep those of the priors on its way. */
    const size_t bytes =
        (size_t)(2 * HLM_TRIANGLE(size) + size + values + HLM_FRONT_SLACK) * sizeof(double);
    double *numbers = prior ? malloc(bytes) : NULL;
    if (!numbers) {
        free(prior);
        return NULL;
    }
    prior->batch = HLM_NONE;
    prior->bytes += (int64_t)bytes;
    if (count > 0) memcpy(prior->form.nodes, nodes, (size_t)count * sizeof(void *));
    prior->form.terms = numbers;
    prior->form.diagonal = numbers + HLM_TRIANGLE(size);
    prior->information = prior->form.diagonal + size;
    prior->measurement = prior->information + HLM_TRIANGLE(size);
    return prior;
}

void hlm_edge_destroy(hlm_edge *edge) {
    if (hlm_is_prior(edge)) free(edge->form.terms);
    free(edge);
}

hlm_status hlm_save_node(hlm_incremental *s, hlm_node *node) {
    if (node->saved_in == s->update) return HLM_OK;
    node->saved_in = s->update;
    char *from = (char *)&node->has_value;
    return hlm_remember(s, from, (size_t)((char *)node + hlm_node_bytes(node) - from));
}

hlm_status hlm_save_edge(hlm_incremental *s, hlm_edge *edge) {
    if (edge->saved_in == s->update) return HLM_OK;
    edge->saved_in = s->update;
    const double *end = hlm_is_prior(edge) ? edge->form.diagonal : edge->measurement;
    return hlm_remember(s, edge->form.terms, (size_t)(end - edge->form.terms) * sizeof *end);
}

static hlm_status join(hlm_incremental *s, hlm_link *before, hlm_link *after) {
    HLM_TRY(hlm_remember(s, &before->next, sizeof(void *)));
    HLM_TRY(hlm_remember(s, &after->previous, sizeof(void *)));
    before->next = after, after->previous = before;
    return HLM_OK;
}

static void count_edge(hlm_incremental *s, const hlm_edge *edge, int64_t change) {
    hlm_incremental_info *info = &s->totals.info;
    *(hlm_is_prior(edge) ? &info->priors : &info->factors) += change;
    info->bytes += change * edge->bytes;
}

hlm_status hlm_attach(hlm_incremental *s, hlm_edge *edge) {
    for (int32_t i = 0; i < edge->form.count; i++) {
        hlm_node *node = edge->form.nodes[i];
        edge->links[i] = (hlm_link){.edge = edge};
        HLM_TRY(join(s, node->edges.previous, &edge->links[i]));
        HLM_TRY(join(s, &edge->links[i], &node->edges));
        if (i == 0 || !hlm_is_built_in(edge) || hlm_is_pose(node) || node->is_landmark) continue;
        HLM_TRY(hlm_save_node(s, node));
        node->is_landmark = true;
    }
    count_edge(s, edge, 1);
    return HLM_OK;
}

hlm_status hlm_detach(hlm_incremental *s, hlm_edge *edge) {
    if (!edge->leaving) HLM_TRY(hlm_push(s, &s->leaving_edges, edge));
    edge->leaving = edge->gone = true;
    for (int32_t i = 0; i < edge->form.count; i++)
        HLM_TRY(join(s, edge->links[i].previous, edge->links[i].next));
    count_edge(s, edge, -1);
    return hlm_open(s, edge->clique);
}

bool hlm_anchors(const hlm_edge *edge) {
    bool anchors =
        hlm_is_prior(edge) ? edge->anchors : !hlm_is_built_in(edge) || edge->form.count == 1;
    for (int32_t i = 0; i < edge->form.count; i++) anchors |= edge->form.nodes[i]->fixed;
    return anchors;
}
