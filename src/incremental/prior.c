/* A prior is a quadratic form in how far its nodes have gone since it was made.
 *
 * Measured in the world, that would make a turn of the whole map look like a deformation. So, as in
 * Carlevaris-Bianco and Eustice (2013), one pose is the reference, and the other poses and the
 * landmarks are measured from it, by the residuals of built-in factors that fitted exactly then.
 * The inverse of those residuals' Jacobian at that time turns them back into steps. */
#include "incremental/prior.h"

#include <float.h>

#include "incremental/linearize.h"
#include "problem/placement.h"

enum { MOST_COLUMNS = 1 + HLM_MAX_STEPS };

/* One entry of the map from (-1, steps) to (-1, distances gone). */
typedef struct {
    int32_t row, column;
    double value;
} entry;

/* Rows of a node's distance gone: its value, and its derivatives by the reference and the node. */
typedef double chart[HLM_MAX_RESIDUALS][MOST_COLUMNS];

typedef struct {
    const hlm_node *node;
    const double *then; /* its value */
    int32_t row;
} member;

/* The built-in type that measures `node` from a pose, or HLM_NONE if it stays in the world. */
static hlm_factor_type type_between(const hlm_node *pose, const hlm_node *node) {
    const hlm_manifold manifold = pose->space.manifold;
    if (node->space.manifold == manifold) return hlm_between_type(manifold);
    if (!node->is_landmark) return HLM_NONE;
    if (manifold == HLM_SE2 && node->steps == 2) return HLM_SE2_POINT;
    return manifold == HLM_SE3 && node->steps == 3 ? HLM_SE3_POINT : HLM_NONE;
}

/* A sensor's pose in the measurement, if there is one, is the identity. */
static void fit_measurement(hlm_factor_type type, const member *from, member to,
                            double z[2 * HLM_MAX_MEASUREMENT]) {
    const member *pose = from ? from : &to;
    const hlm_factor_type between = hlm_between_type(pose->node->space.manifold);
    double *identity = z + to.node->space.value_size, inverse[HLM_MAX_VALUES];
    double value[HLM_MAX_VALUES];
    memcpy(z, to.then, (size_t)to.node->space.value_size * sizeof *z);
    hlm_place_first(between, pose->then, pose->then, identity);
    if (!from) return;
    hlm_place_first(between, identity, pose->then, inverse);
    hlm_place_second(type, inverse, z, value);
    memcpy(z, value, (size_t)to.node->space.value_size * sizeof *z);
}

static void evaluate_at(hlm_factor_type type, const member *from, member to, bool now,
                        const double *z, double *e, double *j) {
    double x[HLM_MAX_VALUES];
    const int32_t at = from ? from->node->space.value_size : 0;
    if (from) memcpy(x, now ? from->node->estimate : from->then, (size_t)at * sizeof *x);
    memcpy(x + at, now ? to.node->estimate : to.then,
           (size_t)to.node->space.value_size * sizeof *x);
    hlm_evaluate_row(type, x, z, e, j);
}

/* Solves B gone + A reference = e for `gone`, where [A B] was the Jacobian. With steps in the world
 * and no residual, B's columns are orthogonal. */
static void measure(hlm_factor_type type, const member *from, chart reference, member to,
                    chart gone) {
    const int32_t n = to.node->steps, at = from ? from->node->steps : 0, steps = at + n;
    double z[2 * HLM_MAX_MEASUREMENT], e[HLM_MAX_RESIDUALS];
    double then[HLM_MAX_RESIDUALS * HLM_MAX_STEPS], now[HLM_MAX_RESIDUALS * HLM_MAX_STEPS];
    fit_measurement(type, from, to, z);
    evaluate_at(type, from, to, false, z, e, then);
    evaluate_at(type, from, to, true, z, e, now);
    for (int32_t c = 0; c <= steps; c++) {
        double rest[HLM_MAX_RESIDUALS];
        for (int32_t r = 0; r < n; r++) {
            rest[r] = c == 0 ? e[r] : now[r * steps + c - 1];
            for (int32_t k = 0; c <= at && k < at; k++)
                rest[r] -= then[r * steps + k] * reference[k][c];
        }
        for (int32_t k = 0; k < n; k++) {
            double product = 0, length = 0;
            for (int32_t r = 0; r < n; r++) {
                const double b = then[r * steps + at + k];
                product += b * rest[r], length += b * b;
            }
            gone[k][c] = product / length;
        }
    }
}

static entry *list_chart(chart gone, const member *from, member to, entry *next) {
    const int32_t at = from ? from->node->steps : 0;
    for (int32_t r = 0; r < to.node->steps; r++) {
        *next++ = (entry){to.row + r, 0, -gone[r][0]};
        for (int32_t c = 0; c < at + to.node->steps; c++)
            *next++ = (entry){to.row + r, c < at ? from->row + c : to.row + c - at, gone[r][c + 1]};
    }
    return next;
}

static entry *list_member(const member *reference, chart of_reference, member to, entry *next) {
    const hlm_factor_type relative = reference->node && reference->node != to.node
                                         ? type_between(reference->node, to.node)
                                         : HLM_NONE;
    const member *from = relative == HLM_NONE ? NULL : reference;
    if (from || hlm_is_pose(to.node)) {
        chart gone;
        measure(from ? relative : hlm_prior_type(to.node->space.manifold), from, of_reference, to,
                gone);
        return list_chart(gone, from, to, next);
    }
    for (int32_t r = 0; r < to.node->steps; r++) {
        *next++ = (entry){to.row + r, 0, to.then[r] - to.node->estimate[r]};
        *next++ = (entry){to.row + r, to.row + r, 1};
    }
    return next;
}

static member next_member(member before, const hlm_edge *prior, int32_t i) {
    if (i == 0) return (member){prior->form.nodes[0], prior->measurement, 1};
    return (member){prior->form.nodes[i], before.then + before.node->space.value_size,
                    before.row + before.node->steps};
}

/* The map at the nodes' estimates. */
static hlm_status list_entries(hlm_incremental *s, const hlm_edge *prior, entry **first,
                               entry **end) {
    entry *next = *first = hlm_scratch_for(s, HLM_SCRATCH_EVALUATION,
                                           (int64_t)prior->form.size * MOST_COLUMNS, sizeof *next);
    if (!next) return HLM_FAIL_MEMORY(&s->error);
    *next++ = (entry){0, 0, 1};
    member reference = {0}, at = {0};
    for (int32_t i = 0; i < prior->form.count && !reference.node; i++) {
        at = next_member(at, prior, i);
        if (hlm_is_pose(at.node)) reference = at;
    }
    chart of_reference = {{0}};
    if (reference.node)
        measure(hlm_prior_type(reference.node->space.manifold), NULL, NULL, reference,
                of_reference);
    for (int32_t i = 0; i < prior->form.count; i++) {
        at = next_member(at, prior, i);
        next = list_member(&reference, of_reference, at, next);
    }
    *end = next;
    return HLM_OK;
}

/* product = (map^T square)^T */
static void apply_map(const entry *first, const entry *end, int64_t size,
                      const double *restrict square, double *restrict product) {
    memset(product, 0, (size_t)(size * size) * sizeof *product);
    for (const entry *at = first; at < end; at++)
        for (int64_t c = 0; c < size; c++)
            product[at->column * size + c] += at->value * square[at->row * size + c];
    for (int64_t r = 0; r < size; r++)
        for (int64_t c = 0; c < r; c++) {
            const double lower = product[r * size + c];
            product[r * size + c] = product[c * size + r], product[c * size + r] = lower;
        }
}

hlm_status hlm_linearize_prior(hlm_incremental *s, hlm_edge *prior) {
    entry *first = NULL, *end = NULL;
    HLM_TRY(list_entries(s, prior, &first, &end));
    const int64_t size = prior->form.size;
    double *square = hlm_scratch_for(s, HLM_SCRATCH_FRONT, 2 * size * size, sizeof *square);
    if (!square) return HLM_FAIL_MEMORY(&s->error);
    for (int64_t r = 0; r < size; r++)
        for (int64_t c = 0; c <= r; c++)
            square[r * size + c] = square[c * size + r] = prior->information[HLM_TRIANGLE(r) + c];
    apply_map(first, end, size, square, square + size * size);
    apply_map(first, end, size, square + size * size, square);
    for (int64_t r = 0; r < size; r++)
        memcpy(prior->form.terms + HLM_TRIANGLE(r), square + r * size,
               (size_t)(r + 1) * sizeof *square);
    return HLM_OK;
}

static double value_at(const double *terms, int32_t size, const double *x) {
    double value = 0;
    for (int32_t r = 0; r < size; terms += ++r) {
        double sum = terms[r] * x[r];
        for (int32_t c = 0; c < r; c++) sum += 2 * terms[c] * x[c];
        value += sum * x[r];
    }
    return value;
}

hlm_status hlm_score_prior(hlm_incremental *s, const hlm_edge *prior, hlm_prior_score *score) {
    const hlm_form *form = &prior->form;
    entry *first = NULL, *end = NULL;
    HLM_TRY(list_entries(s, prior, &first, &end));
    double *gone = hlm_scratch_for(s, HLM_SCRATCH_FRONT, 2 * (int64_t)form->size, sizeof *gone);
    if (!gone) return HLM_FAIL_MEMORY(&s->error);
    for (const entry *at = first; at < end; at++)
        if (at->column == 0) gone[at->row] = at->value;
    double *step = gone + form->size, scale = fabs(prior->information[0]);
    step[0] = 1; /* both vectors are negated */
    for (int32_t i = 0, row = 1; i < form->count; i++)
        for (int32_t c = 0; c < form->nodes[i]->steps; c++, row++) {
            step[row] = -hlm_step_of(s, form->nodes[i], c);
            scale += form->diagonal[row] * (gone[row] * gone[row] + step[row] * step[row]);
        }
    *score = (hlm_prior_score){value_at(prior->information, form->size, gone),
                               value_at(form->terms, form->size, step), 64 * DBL_EPSILON * scale};
    return HLM_OK;
}
