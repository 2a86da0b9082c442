/* Built-in factors written again as formulas. The benchmark uses these too. */
#ifndef HLM_TESTS_SUPPORT_FORMULAS_H
#define HLM_TESTS_SUPPORT_FORMULAS_H

#include <stdlib.h>

#include "problem/problem.h"

#define RIGID_ERROR "\n residual position(d), select(d[6] < 0, -1, 1) * d[3:6]"

/* NULL if there is none. */
static inline const char *formula_of(hlm_factor_type type) {
    switch (type) {
    case HLM_SE2_BETWEEN:
        return "variable a: se2, b: se2; data z: se2; residual (inverse(a * z) * b)[:]";
    case HLM_SE2_POINT: return "variable a: se2, p: 2; data z: 2; residual inverse(a) * p - z";
    case HLM_SE3_BETWEEN:
        return "variable a: se3, b: se3; data z: se3; d = inverse(z) * inverse(a) * b" RIGID_ERROR;
    case HLM_SE3_POINT:
        return "variable a: se3, p: 3; data z: 3, o: se3; residual inverse(a * o) * p - z";
    case HLM_POINT3_PRIOR: return "variable p: 3; data z: 3; residual p - z";
    case HLM_SIM3_BETWEEN:
        return "variable a: sim3, b: sim3; data z: sim3; residual log(inverse(a * z) * b)";
    case HLM_SO2_BETWEEN:
        return "variable a: so2, b: so2; data z: so2; residual log(inverse(a * z) * b)";
    case HLM_SO3_BETWEEN:
        return "variable a: so3, b: so3; data z: so3; residual log(inverse(a * z) * b)";
    case HLM_REPROJECTION(HLM_CAMERA_BAL):
        return "variable camera: se3, lens: 3, point: 3; data pixel: 2\n"
               "p = inverse(rotation(camera)) * (point - position(camera))\n"
               "u = -p[:2] / p[2]; s = dot(u, u)\n"
               "residual lens[0] * (1 + s * (lens[1] + s * lens[2])) * u - pixel";
    default: return NULL;
    }
}

/* Moves the factors of each type that has a formula to a new type. */
static inline hlm_status rewrite_as_formulas(hlm_problem *problem) {
    hlm_status status = HLM_OK;
    for (int32_t b = 0, end = problem->batch_count; b < end && status == HLM_OK; b++) {
        const hlm_batch old = problem->batches[b];
        if (old.count == 0 || !formula_of(old.type)) continue;
        const int64_t ends = (int64_t)old.count * old.arity;
        uint64_t *ids = malloc((size_t)ends * sizeof *ids);
        if (!ids) return HLM_OUT_OF_MEMORY;
        for (int64_t i = 0; i < ends; i++) ids[i] = problem->variables[old.variables[i]].id;
        hlm_factor_type type = 0;
        status = hlm_problem_define_formula(problem, formula_of(old.type), &type);
        if (status == HLM_OK)
            status = hlm_problem_add_factors(problem, type, old.count, ids, old.measurements,
                                             old.weighted ? old.information : NULL);
        problem->batches[b].count = 0;
        free(ids);
    }
    return status;
}

#endif
