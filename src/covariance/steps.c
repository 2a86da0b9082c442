#include "covariance/steps.h"

#include <inttypes.h>
#include <stdio.h>

#include "problem/bundle_ids.h"
#include "problem/reprojections.h"

static hlm_role role_in(const hlm_batch *batch, int32_t slot) {
    if (hlm_is_reprojection(batch->type))
        return slot == HLM_POSE_SLOT      ? HLM_ROLE_POSE
               : slot == batch->arity - 1 ? HLM_ROLE_POINT
                                          : HLM_ROLE_OTHER;
    if (batch->spaces[slot].manifold != HLM_VECTOR) return HLM_ROLE_POSE;
    return batch->evaluate ? HLM_ROLE_OTHER : HLM_ROLE_POINT;
}

void hlm_find_roles(const hlm_problem *problem, uint8_t *roles) {
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + problem->batch_count;
         batch++)
        for (int32_t slot = 0; slot < batch->arity; slot++) {
            const uint8_t role = (uint8_t)role_in(batch, slot);
            const bool overrules = hlm_is_reprojection(batch->type);
            for (int64_t f = 0; f < batch->count; f++) {
                uint8_t *known = &roles[batch->variables[f * batch->arity + slot]];
                if (overrules || *known == HLM_ROLE_NONE) *known = role;
            }
        }
}

hlm_step_shape hlm_step_shape_of(const hlm_variable *variable, hlm_role role) {
    const hlm_manifold manifold = variable->manifold;
    if (manifold == HLM_VECTOR)
        return (hlm_step_shape){role == HLM_ROLE_POINT ? variable->value_size : 0, 0};
    return (hlm_step_shape){hlm_position_size(manifold, variable->value_size),
                            hlm_quaternion_at(manifold) == HLM_NONE ? 1 : 3};
}

void hlm_step_into_body(const hlm_variable *variable, const double *value, double *step,
                        int64_t stride) {
    const hlm_step_shape shape = hlm_step_shape_of(variable, HLM_ROLE_OTHER);
    if (shape.shifts == 2) {
        double sine = 0, cosine = 1;
        hlm_sincos(value[2], &sine, &cosine);
        const double x = step[0], y = step[stride];
        step[0] = cosine * x + sine * y, step[stride] = cosine * y - sine * x;
    }
    for (int32_t i = 0; shape.turns == 3 && i <= shape.shifts; i += 3, step += 3 * stride) {
        double local[3];
        hlm_quat_unrotate(value + shape.shifts, (double[]){step[0], step[stride], step[2 * stride]},
                          local);
        for (int32_t axis = 0; axis < 3; axis++) step[axis * stride] = local[axis];
    }
}

hlm_name hlm_component_name(const hlm_variable *variable, hlm_role role, int32_t component) {
    const hlm_step_shape shape = hlm_step_shape_of(variable, role);
    const int32_t turn = component - shape.shifts;
    if (turn < 0) return (hlm_name){{"xyz"[component]}};
    if (turn < shape.turns)
        return shape.turns == 1 ? (hlm_name){"theta"} : (hlm_name){{'r', "xyz"[turn]}};
    if (variable->manifold != HLM_VECTOR) return (hlm_name){"scale"};
    hlm_name name = {"v"};
    hlm_print_unsigned(name.text + 1, (uint64_t)component);
    return name;
}

/* NULL unless the id is more than its number. */
static const char *kind_in_bundle(uint64_t id) {
    return hlm_id_is(id, HLM_ID_POSE)         ? "pose"
           : hlm_id_is(id, HLM_ID_INTRINSICS) ? "intrinsics"
           : hlm_id_is(id, HLM_ID_SENSOR)     ? "sensor"
                                              : NULL;
}

static hlm_name joined(const char *kind, const char *separator, uint64_t number) {
    hlm_name name;
    (void)snprintf(name.text, sizeof name.text, "%s%s%" PRIu64, kind, separator, number);
    return name;
}

hlm_name hlm_variable_name(const hlm_variable *variable, hlm_role role, bool in_bundle) {
    const char *kind = in_bundle ? kind_in_bundle(variable->id) : NULL;
    if (kind) return joined(kind, " ", hlm_id_number(variable->id));
    kind = hlm_variable_is_pose(variable) ? "pose" : role == HLM_ROLE_POINT ? "point" : "variable";
    return joined(kind, " ", variable->id);
}

hlm_name hlm_id_label(uint64_t id, bool in_bundle) {
    const char *kind = in_bundle ? kind_in_bundle(id) : NULL;
    return kind ? joined(kind, ":", hlm_id_number(id)) : joined("", "", id);
}
