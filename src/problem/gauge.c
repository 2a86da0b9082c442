/* The built-in edges do not notice a motion of a whole component by its own group. For each
 * component of the variables that are not fixed, the motions that its anchors leave free are held
 * on one pose. */
#include "problem/gauge.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/arena.h"
#include "problem/anchors.h"
#include "problem/components.h"

enum { POSES_NAMED = 3 };

typedef struct {
    int32_t pose; /* the one with the lowest id, or HLM_NONE */
    /* Why nothing may be held, or NULL. A callback's symmetries are unknown. Those of a
     * registration are a fault of its scene, which a hold would hide from the diagnosis. */
    const char *left_alone;
    const hlm_anchor *anchors;
} component;

typedef struct {
    int32_t count;
    int32_t *of_variable; /* HLM_NONE for a variable that is fixed or has no factor */
    component *all;
    bool any_fixed;
} component_list;

static void find_components(const hlm_problem *problem, hlm_arena *arena, component_list *list) {
    const hlm_variable *variables = problem->variables;
    int32_t *labels = list->of_variable = HLM_NEW(arena, int32_t, problem->variable_count);
    if (arena->failed) return;
    for (int32_t v = 0; v < problem->variable_count; v++) list->any_fixed |= variables[v].fixed;
    hlm_label_components(problem, list->any_fixed, labels);
    for (int32_t v = 0; v < problem->variable_count; v++)
        if (labels[v] != HLM_NONE) labels[v] = labels[v] == v ? list->count++ : labels[labels[v]];

    list->all = HLM_NEW(arena, component, list->count);
    if (arena->failed) return;
    for (int32_t c = 0; c < list->count; c++) list->all[c] = (component){.pose = HLM_NONE};
    for (int32_t v = 0; v < problem->variable_count; v++) {
        if (labels[v] == HLM_NONE || !hlm_variable_is_pose(&variables[v])) continue;
        int32_t *pose = &list->all[labels[v]].pose;
        if (*pose == HLM_NONE || variables[v].id < variables[*pose].id) *pose = v;
    }
}

static void leave_alone(const hlm_batch *batch, const char *reason, component_list *list) {
    for (int64_t i = 0; i < (int64_t)batch->count * batch->arity; i++) {
        const int32_t c = list->of_variable[batch->variables[i]];
        if (c != HLM_NONE) list->all[c].left_alone = reason;
    }
}

static void add_anchor(component *part, hlm_factor_type type, int32_t factor, hlm_arena *arena) {
    hlm_anchor *anchor = HLM_NEW(arena, hlm_anchor, 1);
    if (!anchor) return;
    *anchor = (hlm_anchor){type, factor, part->anchors};
    part->anchors = anchor;
}

static void list_anchors(const hlm_batch *batch, hlm_arena *arena, component_list *list) {
    if (batch->arity == 2 && !list->any_fixed) return;
    for (int32_t f = 0; f < batch->count; f++) {
        const int32_t *ends = batch->variables + (int64_t)f * batch->arity;
        const int32_t first = list->of_variable[ends[0]];
        const int32_t second = batch->arity == 2 ? list->of_variable[ends[1]] : HLM_NONE;
        if (first == second) continue; /* otherwise just one of them is HLM_NONE */
        add_anchor(&list->all[HLM_MAX(first, second)], batch->type, f, arena);
    }
}

static hlm_hold choose_hold(const hlm_problem *problem, const component *part) {
    if (!part->anchors) return HLM_HOLD_ALL;
    const hlm_variable *pose = &problem->variables[part->pose];
    const hlm_hold hold = hlm_free_motions(problem, pose->manifold, part->anchors);
    return hold == (1 << hlm_variable_steps(pose)) - 1 ? HLM_HOLD_ALL : hold;
}

/* ---- The summary ---- */

#define APPEND(summary, ...)                                                                       \
    (void)snprintf((summary)->text + strlen((summary)->text),                                      \
                   sizeof(summary)->text - strlen((summary)->text), __VA_ARGS__)

static void name_hold(const hlm_variable *pose, hlm_hold hold, hlm_gauge_summary *summary) {
    static const char *const names[] = {"x", "y", "z", "rx", "ry", "rz", "scale"};
    const int32_t first = pose->manifold == HLM_SO3 ? 3 : 0;
    APPEND(summary, "%s", summary->text[0] ? ", " : "held ");
    if (hold != HLM_HOLD_ALL) {
        for (int32_t i = 0; first + i < HLM_COUNT_OF(names); i++)
            if (hold >> i & 1)
                APPEND(summary, "%s ",
                       pose->manifold == HLM_SE2 && i == 2 ? "theta" : names[first + i]);
        APPEND(summary, "of ");
    }
    APPEND(summary, "pose %" PRIu64, pose->id);
}

static const char *why_nothing_is_held(const component_list *list) {
    if (list->count == 0) return "no variable is free";
    for (int32_t c = 0; c < list->count; c++)
        if (list->all[c].left_alone) return list->all[c].left_alone;
    for (int32_t c = 0; c < list->count; c++)
        if (list->all[c].anchors && list->all[c].pose != HLM_NONE)
            return "fixed variables or priors set the frame";
    return "no pose is free";
}

static void hold_components(const hlm_problem *problem, const component_list *list, hlm_hold *holds,
                            hlm_gauge_summary *summary) {
    for (int32_t v = 0; v < problem->variable_count; v++)
        holds[v] = list->of_variable[v] == HLM_NONE ? HLM_HOLD_ALL : 0;
    summary->text[0] = '\0';
    int32_t held = 0;
    for (const component *part = list->all; part < list->all + list->count; part++) {
        if (part->pose == HLM_NONE || part->left_alone) continue;
        holds[part->pose] = choose_hold(problem, part);
        if (holds[part->pose] && held++ < POSES_NAMED)
            name_hold(&problem->variables[part->pose], holds[part->pose], summary);
    }
    summary->held_poses = held;
    if (held == 0) APPEND(summary, "held nothing: %s", why_nothing_is_held(list));
    if (held > POSES_NAMED) APPEND(summary, " and %d more", held - POSES_NAMED);
    if (held > 1) APPEND(summary, " (one per component)");
}

hlm_status hlm_choose_gauge(const hlm_problem *problem, hlm_hold *holds, hlm_gauge_summary *summary,
                            hlm_error *error) {
    hlm_arena arena = {0};
    component_list list = {0};
    find_components(problem, &arena, &list);
    for (int32_t b = 0; b < problem->batch_count && !arena.failed; b++) {
        const hlm_batch *batch = &problem->batches[b];
        if (batch->evaluate)
            leave_alone(batch, "user-defined factors may set the frame", &list);
        else if (hlm_is_registration(batch->type))
            leave_alone(batch, "registration factors set the frame", &list);
        else
            list_anchors(batch, &arena, &list);
    }
    for (int32_t v = 0; v < problem->variable_count && problem->fixed_numbers && !arena.failed; v++)
        if (problem->variables[v].partly_fixed && list.of_variable[v] != HLM_NONE)
            add_anchor(&list.all[list.of_variable[v]], HLM_NONE, v, &arena);
    const bool failed = arena.failed;
    if (!failed) hold_components(problem, &list, holds, summary);
    hlm_arena_release(&arena);
    return failed ? HLM_FAIL_MEMORY(error) : HLM_OK;
}
