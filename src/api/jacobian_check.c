/* The public check of a callback's Jacobians. */
#include "problem/jacobian_check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/relay.h"
#include "problem/start.h"

static const double DEFAULT_TOLERANCE = 1e-6;

static hlm_status check_arguments(const hlm_batch *batch, hlm_factor_type type, double tolerance,
                                  const hlm_jacobian_check *check, hlm_error *error) {
    if (!batch || type < HLM_FIRST_DEFINED_TYPE)
        return HLM_FAIL(
            error, HLM_BAD_INPUT,
            "factor type %d is not one of this problem's own; name one that you defined", type);
    if (batch->difference_stretch != 0)
        return HLM_FAIL(
            error, HLM_BAD_INPUT,
            "factor type %d has no Jacobians to check; define it without finite_differences", type);
    if (!(tolerance >= 0 && tolerance < 1))
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the tolerance is %g; give a share between 0 and 1, or 0 for the default",
                        tolerance);
    if (check && check->size <= sizeof check->size)
        return HLM_FAIL(error, HLM_BAD_INPUT, "`check` has no size; set it to sizeof *check");
    return HLM_OK;
}

static hlm_status search_on_device(hlm_problem *problem, const hlm_batch *batch,
                                   const double *state, double tolerance,
                                   const hlm_options *options, hlm_jacobian_check *worst) {
    hlm_options defaults;
    options = hlm_options_or_defaults(options, &defaults);
    if (options->device.kind == HLM_DEVICE_CPU)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "factor type %d is evaluated on a GPU; use device cuda", batch->type);
    hlm_relay relay = {0};
    hlm_status status = relay.status = hlm_relay_open(batch, options, &relay);
    if (status == HLM_OK)
        status =
            hlm_find_worst_entry(problem, &relay.batch, state, tolerance, worst, &problem->error);
    if (relay.status != HLM_OK) status = relay.status, problem->error = relay.error;
    hlm_relay_close(&relay);
    return status;
}

static hlm_status search(hlm_problem *problem, const hlm_batch *batch, double tolerance,
                         const hlm_options *options, hlm_jacobian_check *worst) {
    double *state = malloc(((size_t)problem->value_count + 1) * sizeof *state);
    if (!state) return HLM_FAIL_MEMORY(&problem->error);
    hlm_status status = hlm_start(problem, HLM_INIT_FILE, state, &problem->error);
    if (status == HLM_OK)
        status =
            batch->on_device
                ? search_on_device(problem, batch, state, tolerance, options, worst)
                : hlm_find_worst_entry(problem, batch, state, tolerance, worst, &problem->error);
    free(state);
    return status;
}

hlm_status hlm_problem_check_jacobians(hlm_problem *problem, hlm_factor_type type, double tolerance,
                                       const hlm_options *options, hlm_jacobian_check *check) {
    HLM_TRY(hlm_check_editable(problem));
    const hlm_batch *batch = hlm_batch_of(problem, type);
    HLM_TRY(check_arguments(batch, type, tolerance, check, &problem->error));
    hlm_jacobian_check worst = {.factor = HLM_NONE};
    hlm_status status = HLM_OK;
    problem->solving = true;
    if (batch->count > 0)
        status =
            search(problem, batch, tolerance > 0 ? tolerance : DEFAULT_TOLERANCE, options, &worst);
    problem->solving = false;
    if (status != HLM_OK) worst = (hlm_jacobian_check){.factor = HLM_NONE};
    if (check) (void)hlm_export_struct(check, &worst, sizeof worst);
    if (worst.wrong_entries == 0) return status;
    return HLM_FAIL(
        &problem->error, HLM_NUMERICAL_FAILURE,
        "factor %" PRId64 " of type %d has %.9g in row %d, column %d of its Jacobian %d, "
        "for variable %" PRIu64 ", where differences give %.9g (wrong entries in all: %" PRId64
        "); give derivatives by rows, for steps in the world frame",
        worst.factor, type, worst.given, worst.row, worst.column, worst.variable, worst.id,
        worst.estimated, worst.wrong_entries);
}
