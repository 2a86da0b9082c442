/* The gauge of bundles and of components with the caller's factors, which a solve leaves free.
 *
 * Each component offers candidates: the step of its first pose, and in a bundle one coordinate of
 * a far pose, for the scale. All are held at first. Each is then moved, with the free rows
 * following, and those whose motions the factors resist are released. What stays held is only what
 * nothing determines, so no information is added. */
#include <stdio.h>

#include "covariance/posterior.h"
#include "problem/components.h"

enum { MOST_CANDIDATES = 8, COMPONENTS_NAMED = 2 };
/* In a bundle, a pose with less than this share of another's factors is too shaky to rest on. */
static const double LEAST_SHARE = 0.1;
/* A motion is free if it changes the residuals by less than this much of its length, or if that is
 * all but this much of the change when it is made alone. */
static const double FREE_BELOW = 1e-9, CANCELLED_BELOW = 1e-6;

typedef struct {
    int32_t variable, component, row;
    double length; /* of its motion, squared */
} candidate;

typedef struct {
    int32_t most_factors, first_pose, count;
    bool has_callback;
    double reach; /* of the last candidate, if that is for the scale */
    candidate candidates[MOST_CANDIDATES];
    double products[MOST_CANDIDATES]
                   [MOST_CANDIDATES]; /* of the motions' changes to the residuals */
} component;

typedef struct {
    hlm_posterior *posterior;
    const hlm_problem *problem;
    int32_t count;
    component *components;
    int32_t *of_variable, *of_row; /* HLM_NONE outside all components */
    int32_t *factors;              /* per variable */
} survey;

static bool find_components(survey *s, hlm_arena *arena) {
    const hlm_problem *problem = s->problem;
    int32_t *labels = s->of_variable = HLM_NEW(arena, int32_t, problem->variable_count);
    s->factors = HLM_NEW_ZEROED(arena, int32_t, problem->variable_count);
    s->of_row = HLM_NEW(arena, int32_t, s->posterior->engine->layout.rows);
    if (arena->failed) return false;
    hlm_label_components(problem, true, labels);
    for (int32_t v = 0; v < problem->variable_count; v++) {
        if (labels[v] != HLM_NONE) labels[v] = labels[v] == v ? s->count++ : labels[labels[v]];
        const hlm_span rows = hlm_rows_of(s->posterior, v);
        for (int32_t i = 0; i < rows.count; i++) s->of_row[rows.first + i] = labels[v];
    }
    s->components = HLM_NEW_ZEROED(arena, component, s->count);
    if (arena->failed) return false;
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + problem->batch_count;
         batch++)
        for (int64_t i = 0; i < (int64_t)batch->count * batch->arity; i++) {
            const int32_t v = batch->variables[i];
            if (labels[v] == HLM_NONE) continue;
            component *part = &s->components[labels[v]];
            part->has_callback |= batch->evaluate != NULL;
            if (s->posterior->roles[v] != HLM_ROLE_POSE) continue;
            s->factors[v]++;
            part->most_factors = HLM_MAX(part->most_factors, s->factors[v]);
        }
    return true;
}

/* The variable's component, if it is a pose that may carry its gauge. Otherwise NULL. */
static component *component_to_carry(const survey *s, int32_t v) {
    const hlm_posterior *p = s->posterior;
    const hlm_span rows = hlm_rows_of(p, v);
    if (rows.count == 0 || p->roles[v] != HLM_ROLE_POSE) return NULL;
    for (int32_t i = 0; i < rows.count; i++)
        if (p->kinds[rows.first + i] != HLM_ROW_FREE) return NULL;
    component *part = &s->components[s->of_variable[v]];
    const bool shaky =
        p->engine->context.is_bundle && s->factors[v] < LEAST_SHARE * part->most_factors;
    return part->has_callback && !shaky ? part : NULL;
}

static void offer(const survey *s, component *part, int32_t at, int32_t v, int32_t i) {
    part->candidates[at] = (candidate){v, i, hlm_rows_of(s->posterior, v).first + i, 0};
    part->count = at + 1;
}

static void offer_scale(const survey *s, component *part, int32_t v) {
    const hlm_variable *pose = &s->problem->variables[v];
    const hlm_variable *first = &s->problem->variables[part->first_pose];
    const double *state = s->posterior->state;
    for (int32_t i = 0; pose->manifold == HLM_SE3 && first->manifold == HLM_SE3 && i < 3; i++) {
        const double reach = fabs(state[pose->offset + i] - state[first->offset + i]);
        if (reach <= part->reach) continue;
        part->reach = reach;
        offer(s, part, hlm_variable_steps(first), v, i);
    }
}

static void offer_candidates(const survey *s) {
    const hlm_variable *variables = s->problem->variables;
    for (int32_t v = 0; v < s->problem->variable_count; v++) {
        component *part = component_to_carry(s, v);
        if (!part || (part->count > 0 && variables[part->first_pose].id < variables[v].id))
            continue;
        part->first_pose = v;
        for (int32_t i = 0; i < hlm_variable_steps(&variables[v]); i++) offer(s, part, i, v, i);
    }
    for (int32_t v = 0; v < s->problem->variable_count; v++) {
        component *part = component_to_carry(s, v);
        if (part && s->posterior->engine->context.is_bundle) offer_scale(s, part, v);
    }
    for (const component *part = s->components; part < s->components + s->count; part++)
        for (int32_t k = 0; k < part->count; k++)
            s->posterior->kinds[part->candidates[k].row] = HLM_ROW_HELD;
}

/* Moves candidate k of all components at once, since they do not touch. `changes` has the
 * residuals' changes for each k in turn. */
static void try_candidates(const survey *s, int32_t k, double *step, double *changes) {
    hlm_posterior *p = s->posterior;
    const hlm_csr *j = &p->jacobian.matrix;
    memset(step, 0, (size_t)j->columns * sizeof *step);
    for (const component *part = s->components; part < s->components + s->count; part++)
        if (k < part->count)
            step[part->candidates[k].row] = 1 / sqrt(p->scale[part->candidates[k].row]);
    hlm_complete_step(p, step, s->count == 1 ? FREE_BELOW / 10 : 0);
    for (int32_t row = 0; row < j->columns; row++)
        s->components[s->of_row[row]].candidates[k].length += p->scale[row] * step[row] * step[row];
    for (int64_t row = 0; row < j->rows; row++) {
        if (j->start[row] == j->start[row + 1]) continue;
        component *part = &s->components[s->of_row[j->column[j->start[row]]]];
        changes[k * (int64_t)j->rows + row] = p->residuals[row];
        for (int64_t other = 0; other <= k; other++)
            part->products[other][k] = part->products[k][other] +=
                p->residuals[row] * changes[other * j->rows + row];
    }
}

/* How much sooner a candidate is released than its pivot alone would have it. A free turn is then
 * held by a rotation, and the far pose holds only a free scale. */
static double preference(const survey *s, const component *part, int32_t k) {
    const hlm_variable *pose = &s->problem->variables[part->first_pose];
    if (k >= hlm_variable_steps(pose)) return 1e6;
    return k < hlm_step_shape_of(pose, HLM_ROLE_POSE).shifts ? 1e4 : 1;
}

/* Cholesky with pivoting on the products: a candidate with a pivot is released. Returns whether any
 * was. */
static bool release_resisted(const survey *s, component *part) {
    uint8_t *kinds = s->posterior->kinds;
    double least[MOST_CANDIDATES] = {0};
    for (int32_t k = 0; k < part->count; k++)
        least[k] = FREE_BELOW * FREE_BELOW * part->candidates[k].length +
                   CANCELLED_BELOW * CANCELLED_BELOW * part->products[k][k];
    for (bool any = false;; any = true) {
        int32_t best = HLM_NONE;
        double largest = 0;
        for (int32_t k = 0; k < part->count; k++) {
            const double pivot = part->products[k][k];
            if (kinds[part->candidates[k].row] != HLM_ROW_HELD || pivot <= least[k]) continue;
            const double score = preference(s, part, k) * pivot / part->candidates[k].length;
            if (score > largest) best = k, largest = score;
        }
        if (best == HLM_NONE) return any;
        kinds[part->candidates[best].row] = HLM_ROW_FREE;
        for (int32_t r = 0; r < part->count; r++) {
            if (r == best) continue;
            const double multiple = part->products[r][best] / part->products[best][best];
            for (int32_t c = 0; c < part->count; c++)
                part->products[r][c] -= multiple * part->products[best][c];
        }
    }
}

#define APPEND(text, ...)                                                                          \
    (void)snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

/* Of the candidates from `first` to `end`, which are one variable's. */
static void name_held(const survey *s, const candidate *first, const candidate *end) {
    hlm_posterior *p = s->posterior;
    int32_t held = 0;
    for (const candidate *c = first; c < end; c++) held += p->kinds[c->row] == HLM_ROW_HELD;
    if (held == 0) return;
    const hlm_variable *pose = &s->problem->variables[first->variable];
    if (p->datum[0]) APPEND(p->datum, ", ");
    if (held < hlm_variable_steps(pose)) {
        for (const candidate *c = first; c < end; c++)
            if (p->kinds[c->row] == HLM_ROW_HELD)
                APPEND(p->datum, "%s ", hlm_component_name(pose, HLM_ROLE_POSE, c->component).text);
        APPEND(p->datum, "of ");
    }
    APPEND(p->datum, "%s",
           hlm_variable_name(pose, HLM_ROLE_POSE, p->engine->context.is_bundle).text);
}

static void name_datum(const survey *s) {
    int32_t holding = 0;
    for (const component *part = s->components; part < s->components + s->count; part++) {
        const candidate *first = part->candidates, *end = first + part->count;
        bool holds = false;
        for (const candidate *c = first; c < end; c++)
            holds |= s->posterior->kinds[c->row] == HLM_ROW_HELD;
        if (!holds || holding++ >= COMPONENTS_NAMED) continue;
        name_held(s, first, end - (part->reach > 0));
        name_held(s, end - (part->reach > 0), end);
    }
    if (holding > COMPONENTS_NAMED)
        APPEND(s->posterior->datum, " and the like in %d more components",
               holding - COMPONENTS_NAMED);
}

static hlm_status hold_datum(survey *s, hlm_arena *arena) {
    hlm_posterior *p = s->posterior;
    if (!find_components(s, arena)) return HLM_FAIL_MEMORY(p->engine->context.error);
    offer_candidates(s);
    HLM_TRY(hlm_find_rank(p));
    int32_t most = 0;
    for (int32_t c = 0; c < s->count; c++) most = HLM_MAX(most, s->components[c].count);
    double *step = HLM_NEW(arena, double, p->jacobian.matrix.columns);
    double *changes = HLM_NEW(arena, double, ((int64_t)most * p->jacobian.matrix.rows));
    if (arena->failed) return HLM_FAIL_MEMORY(p->engine->context.error);
    for (int32_t k = 0; k < most; k++) try_candidates(s, k, step, changes);
    bool released = false;
    for (int32_t c = 0; c < s->count; c++) released |= release_resisted(s, &s->components[c]);
    name_datum(s);
    return released ? hlm_find_rank(p) : HLM_OK;
}

hlm_status hlm_hold_datum(hlm_posterior *posterior) {
    hlm_arena arena = {0};
    survey s = {.posterior = posterior, .problem = posterior->engine->problem};
    const hlm_status status = hold_datum(&s, &arena);
    hlm_arena_release(&arena);
    return status;
}
