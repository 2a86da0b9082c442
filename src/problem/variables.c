/* Adding, reading and changing variables. Every call checks all of its input before it writes. */
#include <float.h>
#include <inttypes.h>

#include "base/arena.h"
#include "problem/problem.h"

bool hlm_all_finite(const double *numbers, int64_t count) {
    /* Only an exponent of all ones carries into the sign. This form vectorises. */
    const uint64_t exponent = (uint64_t)0x7ff << 52, one = (uint64_t)1 << 52;
    uint64_t carries = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &numbers[i], sizeof bits);
        carries |= (bits & exponent) + one;
    }
    return carries >> 63 == 0;
}

bool hlm_is_rotation(const double quaternion[4]) {
    return isnormal(hlm_dot3(quaternion, quaternion) + quaternion[3] * quaternion[3]);
}

const char *hlm_fault_of_value(hlm_manifold manifold, const double *value) {
    const int32_t at = hlm_quaternion_at(manifold);
    if (at != HLM_NONE && !hlm_is_rotation(value + at))
        return "a quaternion that cannot be normalised; the identity is 0 0 0 1";
    if (manifold == HLM_SIM3 && !(value[HLM_SCALE_AT] >= DBL_MIN))
        return "a scale that is not positive; give the scale itself, after the quaternion";
    return NULL;
}

hlm_status hlm_check_space(hlm_space space, hlm_error *error) {
    const int32_t manifold = space.manifold, size = space.value_size;
    if (manifold == HLM_VECTOR
            ? size >= 1 && size <= HLM_MAX_BLOCK
            : manifold > 0 && manifold < HLM_MANIFOLDS && size == hlm_group_size(manifold))
        return HLM_OK;
    return HLM_FAIL(
        error, HLM_BAD_INPUT,
        "manifold %d with %d values does not exist; use HLM_SE2 with 3, HLM_SE3 with "
        "7, HLM_SIM3 with 8, HLM_SO2 with 1, HLM_SO3 with 4, or HLM_VECTOR with 1 to %d",
        manifold, size, HLM_MAX_BLOCK);
}

static hlm_status check_value(uint64_t id, hlm_space space, const double *value, hlm_error *error) {
    const char *fault = hlm_all_finite(value, space.value_size)
                            ? hlm_fault_of_value(space.manifold, value)
                            : "a value that is not finite; correct it";
    if (!fault) return HLM_OK;
    return HLM_FAIL(error, HLM_BAD_INPUT, "variable %" PRIu64 " has %s", id, fault);
}

static hlm_status check_list(hlm_problem *problem, int64_t count, bool arrays_given) {
    if (!problem) return HLM_BAD_INPUT;
    if (count == 0 || (count > 0 && arrays_given)) return HLM_OK;
    return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                    "the count is negative or an array is NULL; pass `count` entries");
}

static hlm_status check_known(hlm_problem *problem, int64_t count, const uint64_t *ids) {
    for (int64_t i = 0; i < count; i++)
        if (hlm_problem_find(problem, ids[i]) == HLM_NONE)
            return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                            "there is no variable %" PRIu64 "; add it first", ids[i]);
    return HLM_OK;
}

static hlm_status claim_ids(hlm_problem *problem, int32_t count, const uint64_t *ids) {
    for (int32_t i = 0; i < count; i++) {
        if (hlm_id_map_insert(&problem->ids, ids[i], problem->variable_count + i)) continue;
        const uint64_t repeated = ids[i];
        while (i-- > 0) hlm_id_map_undo(&problem->ids, ids[i]);
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "id %" PRIu64 " is used twice; give each variable its own", repeated);
    }
    return HLM_OK;
}

static void append_variable(hlm_problem *problem, uint64_t id, hlm_space space,
                            const double *value) {
    double *stored = problem->values + problem->value_count;
    for (int32_t i = 0; value && i < space.value_size; i++) stored[i] = value[i];
    if (!value) hlm_set_identity(space.manifold, space.value_size, stored);
    problem->variables[problem->variable_count++] =
        (hlm_variable){.id = id,
                       .offset = problem->value_count,
                       .value_size = (int16_t)space.value_size,
                       .manifold = (uint8_t)space.manifold,
                       .has_value = value != NULL};
    problem->value_count += space.value_size;
}

hlm_status hlm_problem_add_variables(hlm_problem *problem, hlm_manifold manifold,
                                     int32_t value_size, int64_t count, const uint64_t *ids,
                                     const double *values) {
    HLM_TRY(hlm_check_editable(problem));
    HLM_TRY(check_list(problem, count, ids));
    hlm_error *error = &problem->error;
    const hlm_space space = {manifold, value_size};
    HLM_TRY(hlm_check_space(space, error));
    if (count > (INT32_MAX - 1 - problem->value_count) / value_size)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the variables would hold 2^31 numbers or more; split the problem");
    for (int64_t i = 0; values && i < count; i++)
        HLM_TRY(check_value(ids[i], space, values + i * value_size, error));

    const int64_t total = problem->variable_count + count;
    if (!hlm_reserve(&problem->variables, &problem->variables_capacity, total,
                     sizeof(hlm_variable)) ||
        !hlm_reserve(&problem->values, &problem->values_capacity,
                     problem->value_count + count * value_size, sizeof(double)) ||
        !hlm_id_map_reserve(&problem->ids, total))
        return HLM_FAIL_MEMORY(error);
    HLM_TRY(claim_ids(problem, (int32_t)count, ids));
    for (int64_t i = 0; i < count; i++)
        append_variable(problem, ids[i], space, values ? values + i * value_size : NULL);
    problem->structure_revision += count > 0;
    return HLM_OK;
}

static hlm_variable *known_variable(const hlm_problem *problem, uint64_t id) {
    return &problem->variables[hlm_problem_find(problem, id)];
}

hlm_status hlm_problem_set_values(hlm_problem *problem, int64_t count, const uint64_t *ids,
                                  const double *values) {
    HLM_TRY(hlm_check_editable(problem));
    HLM_TRY(check_list(problem, count, ids && values));
    HLM_TRY(check_known(problem, count, ids));
    const double *value = values;
    for (int64_t i = 0; i < count; i++) {
        const hlm_variable *variable = known_variable(problem, ids[i]);
        const hlm_space space = {variable->manifold, variable->value_size};
        HLM_TRY(check_value(ids[i], space, value, &problem->error));
        value += variable->value_size;
    }
    for (int64_t i = 0; i < count; i++) {
        hlm_variable *variable = known_variable(problem, ids[i]);
        memcpy(problem->values + variable->offset, values, variable->value_size * sizeof(double));
        variable->has_value = true;
        values += variable->value_size;
    }
    return HLM_OK;
}

hlm_status hlm_problem_get_values(hlm_problem *problem, int64_t count, const uint64_t *ids,
                                  double *values) {
    HLM_TRY(check_list(problem, count, ids && values));
    HLM_TRY(check_known(problem, count, ids));
    for (int64_t i = 0; i < count; i++) {
        const hlm_variable *variable = known_variable(problem, ids[i]);
        memcpy(values, problem->values + variable->offset, variable->value_size * sizeof(double));
        values += variable->value_size;
    }
    return HLM_OK;
}

hlm_status hlm_problem_get_ids(hlm_problem *problem, int64_t count, uint64_t *ids) {
    HLM_TRY(check_list(problem, count, ids));
    if (count > problem->variable_count)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "the count is %" PRId64 "; the problem has %d variables", count,
                        problem->variable_count);
    for (int64_t i = 0; i < count; i++) ids[i] = problem->variables[i].id;
    return HLM_OK;
}

hlm_status hlm_problem_get_spaces(hlm_problem *problem, int64_t count, const uint64_t *ids,
                                  hlm_manifold *manifolds, int32_t *value_sizes) {
    HLM_TRY(check_list(problem, count, ids && manifolds && value_sizes));
    HLM_TRY(check_known(problem, count, ids));
    for (int64_t i = 0; i < count; i++) {
        const hlm_variable *variable = known_variable(problem, ids[i]);
        manifolds[i] = variable->manifold;
        value_sizes[i] = variable->value_size;
    }
    return HLM_OK;
}

hlm_status hlm_problem_set_fixed(hlm_problem *problem, int64_t count, const uint64_t *ids,
                                 int32_t fixed) {
    HLM_TRY(hlm_check_editable(problem));
    HLM_TRY(check_list(problem, count, ids));
    HLM_TRY(check_known(problem, count, ids));
    for (int64_t i = 0; i < count; i++) {
        hlm_variable *variable = known_variable(problem, ids[i]);
        problem->structure_revision += variable->fixed != (fixed != 0);
        variable->fixed = fixed != 0;
    }
    return HLM_OK;
}

static hlm_status check_component(const hlm_variable *variable, int32_t component,
                                  hlm_error *error) {
    if (hlm_variable_is_pose(variable))
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "variable %" PRIu64 " is not a vector, so it has no components to fix; fix "
                        "all of it, or give it a prior",
                        variable->id);
    if (component >= 0 && component < variable->value_size) return HLM_OK;
    return HLM_FAIL(error, HLM_BAD_INPUT,
                    "variable %" PRIu64 " has no component %d; name one from 0 to %d", variable->id,
                    component, variable->value_size - 1);
}

static void fix_component(hlm_problem *problem, hlm_variable *variable, int32_t component,
                          bool fixed) {
    if (hlm_is_fixed_number(problem, variable, component) == fixed) return;
    bool *marks = problem->fixed_numbers + variable->offset;
    if (!variable->partly_fixed) memset(marks, false, (size_t)variable->value_size);
    marks[component] = fixed;
    variable->partly_fixed = fixed || memchr(marks, true, (size_t)variable->value_size);
    problem->structure_revision++;
}

hlm_status hlm_problem_set_fixed_components(hlm_problem *problem, int64_t count,
                                            const uint64_t *ids, const int32_t *components,
                                            int32_t fixed) {
    HLM_TRY(hlm_check_editable(problem));
    HLM_TRY(check_list(problem, count, ids && components));
    HLM_TRY(check_known(problem, count, ids));
    for (int64_t i = 0; i < count; i++)
        HLM_TRY(check_component(known_variable(problem, ids[i]), components[i], &problem->error));
    if (!hlm_reserve(&problem->fixed_numbers, &problem->fixed_numbers_capacity,
                     problem->value_count, sizeof(bool)))
        return HLM_FAIL_MEMORY(&problem->error);
    for (int64_t i = 0; i < count; i++)
        fix_component(problem, known_variable(problem, ids[i]), components[i], fixed != 0);
    return HLM_OK;
}

const hlm_variable *hlm_first_partly_fixed(const hlm_problem *problem) {
    for (int32_t v = 0; v < problem->variable_count && problem->fixed_numbers; v++)
        if (problem->variables[v].partly_fixed) return &problem->variables[v];
    return NULL;
}
