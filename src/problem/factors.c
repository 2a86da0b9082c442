/* Adding and changing factors. Every call checks all of its input before it writes. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/arena.h"
#include "problem/information.h"
#include "problem/reprojections.h"

hlm_batch *hlm_batch_of(const hlm_problem *problem, hlm_factor_type type) {
    for (int32_t b = 0; b < problem->batch_count; b++)
        if (problem->batches[b].type == type) return &problem->batches[b];
    return NULL;
}

static bool is_camera_type(hlm_factor_type type) {
    return hlm_is_reprojection(type) && hlm_camera_shape_of(hlm_model_of(type)).size > 0;
}

static hlm_status refuse_type(hlm_problem *problem, hlm_factor_type type) {
    return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                    "there is no factor type %d; use a built-in one or define it first", type);
}

static hlm_status find_batch(hlm_problem *problem, hlm_factor_type type, hlm_batch **batch) {
    HLM_TRY(hlm_check_editable(problem));
    *batch = hlm_batch_of(problem, type);
    if (*batch) return HLM_OK;
    if (!is_camera_type(type)) return refuse_type(problem, type);
    problem->structure_revision++;
    *batch = hlm_add_reprojection_batch(problem, type);
    return *batch ? HLM_OK : HLM_FAIL_MEMORY(&problem->error);
}

hlm_status hlm_problem_describe_type(hlm_problem *problem, hlm_factor_type type,
                                     hlm_type_info *info) {
    if (!problem) return HLM_BAD_INPUT;
    hlm_type_info ours = {.variable_count = hlm_has_rig(type) ? 4 : 3, 2, 2};
    const hlm_batch *batch = hlm_batch_of(problem, type);
    if (!batch && !is_camera_type(type)) return refuse_type(problem, type);
    if (batch)
        ours = (hlm_type_info){0, batch->arity, batch->residual_size, batch->measurement_size,
                               batch->count};
    if (hlm_export_struct(info, &ours, sizeof ours) == HLM_OK) return HLM_OK;
    return HLM_FAIL(&problem->error, HLM_BAD_INPUT, "`info` has no size; set it to sizeof *info");
}

static hlm_status refuse_factor(hlm_error *error, int64_t factor, const char *cause) {
    return HLM_FAIL(error, HLM_BAD_INPUT, "factor %" PRId64 " of this call has %s", factor, cause);
}

/* Other measurements need only be finite, and are stored as they come. */
static bool measures_quaternions(const hlm_batch *batch) {
    if (batch->evaluate) return false;
    const hlm_factor_shape shape = hlm_shape_of(batch->type);
    for (int32_t i = 0; i < HLM_MAX_PARTS; i++)
        if (hlm_quaternion_at(shape.parts[i].manifold) != HLM_NONE) return true;
    return false;
}

static hlm_status check_measurements(const hlm_batch *batch, int64_t count,
                                     const double *measurements, hlm_error *error) {
    const int32_t size = batch->measurement_size;
    const bool finite = hlm_all_finite(measurements, count * size);
    for (int64_t f = 0; f < count && !finite; f++)
        if (!hlm_all_finite(measurements + f * size, size))
            return refuse_factor(error, f, "a measurement that is not finite; correct it");
    if (!measures_quaternions(batch)) return HLM_OK;
    const hlm_factor_shape shape = hlm_shape_of(batch->type);
    for (int64_t f = 0; f < count; f++)
        for (int32_t i = 0; i < HLM_MAX_PARTS; measurements += shape.parts[i++].value_size) {
            const char *fault = hlm_fault_of_value(shape.parts[i].manifold, measurements);
            if (fault) return refuse_factor(error, f, fault);
        }
    return HLM_OK;
}

/* `scratch` holds a matrix. */
static hlm_status check_matrix(int32_t n, int64_t factor, const double *matrix, double *scratch,
                               hlm_error *error) {
    if (hlm_information_is_plainly_definite(n, matrix)) return HLM_OK;
    if (!hlm_all_finite(matrix, HLM_TRIANGLE(n)))
        return refuse_factor(error, factor, "information that is not finite; correct it");
    if (hlm_information_is_semidefinite(n, matrix, scratch)) return HLM_OK;
    return refuse_factor(error, factor,
                         "an indefinite information matrix; pass the inverse covariance, or its "
                         "upper triangle by rows");
}

/* Checks `count` matrices, and meanwhile writes their triangles to `stored`, which only whole ones
 * need. One pass over the caller's memory takes half as long as two. */
static hlm_status take_information(int32_t n, int64_t count, const double *given, bool whole,
                                   double *stored, hlm_error *error) {
    const int64_t size = HLM_TRIANGLE(n);
    double *scratch = malloc((size_t)size * sizeof *scratch);
    if (!scratch) return HLM_FAIL_MEMORY(error);
    hlm_status status = HLM_OK;
    for (int64_t f = 0; f < count && status == HLM_OK; f++) {
        const double *matrix = whole ? stored + f * size : given + f * size;
        if (stored && !whole) memcpy(stored + f * size, matrix, (size_t)size * sizeof *matrix);
        status = whole && !hlm_information_pack(n, given + f * n * n, stored + f * size)
                     ? refuse_factor(error, f,
                                     "information that is not symmetric or not finite; pass the "
                                     "whole inverse covariance")
                     : check_matrix(n, f, matrix, scratch, error);
    }
    free(scratch);
    return status;
}

/* Copies the first of `count` matrices to the others. */
static void repeat_information(int32_t n, int64_t count, double *stored) {
    const int64_t size = HLM_TRIANGLE(n);
    for (int64_t f = 1; f < count; f++)
        memcpy(stored + f * size, stored, (size_t)size * sizeof *stored);
}

static hlm_status check_numbers(const hlm_batch *batch, int64_t count, const double *measurements,
                                const double *information, hlm_error *error) {
    if (measurements) HLM_TRY(check_measurements(batch, count, measurements, error));
    if (!information) return HLM_OK;
    return take_information(batch->residual_size, count, information, false, NULL, error);
}

void hlm_normalise_measurement(const hlm_factor_shape *shape, double *measurement) {
    for (int32_t i = 0; i < HLM_MAX_PARTS; measurement += shape->parts[i++].value_size)
        hlm_normalise(shape->parts[i].manifold, measurement);
}

static void store_numbers(hlm_batch *batch, int64_t first, int64_t count,
                          const double *measurements, const double *information) {
    const int32_t size = batch->measurement_size, triangle = HLM_TRIANGLE(batch->residual_size);
    if (information)
        memcpy(batch->information + first * triangle, information,
               (size_t)(count * triangle) * sizeof(double));
    if (!measurements || size == 0) return;
    double *stored = batch->measurements + first * size;
    memcpy(stored, measurements, (size_t)(count * size) * sizeof(double));
    if (!measures_quaternions(batch)) return;
    const hlm_factor_shape shape = hlm_shape_of(batch->type);
    for (int64_t f = 0; f < count; f++) hlm_normalise_measurement(&shape, stored + f * size);
}

static void store_identities(int32_t n, int64_t count, double *stored) {
    double *entry = stored;
    for (int32_t row = 0; row < n; row++)
        for (int32_t column = row; column < n; column++) *entry++ = row == column;
    repeat_information(n, count, stored);
}

/* Turns one factor's ids into indices. */
static hlm_status find_variables(hlm_problem *problem, const hlm_batch *batch, int64_t factor,
                                 const uint64_t *ids, int32_t *indices) {
    for (int32_t i = 0; i < batch->arity; i++) {
        indices[i] = hlm_problem_find(problem, ids[i]);
        const char *fault = NULL;
        if (indices[i] == HLM_NONE)
            fault = ", which does not exist; add it first";
        else if (problem->variables[indices[i]].manifold != batch->spaces[i].manifold ||
                 problem->variables[indices[i]].value_size != batch->spaces[i].value_size)
            fault = ", which is of another kind than the factor takes; check the order of its ids";
        for (int32_t earlier = 0; earlier < i; earlier++)
            if (ids[earlier] == ids[i]) fault = " twice; leave the factor out";
        if (fault)
            return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                            "factor %" PRId64 " of this call names variable %" PRIu64 "%s", factor,
                            ids[i], fault);
    }
    return HLM_OK;
}

static bool reserve_factors(hlm_batch *batch, int64_t total) {
    return (!batch->losses || hlm_reserve(&batch->losses, &batch->losses_capacity, total, 1)) &&
           hlm_reserve(&batch->variables, &batch->variables_capacity, total * batch->arity,
                       sizeof(int32_t)) &&
           hlm_reserve(&batch->measurements, &batch->measurements_capacity,
                       total * batch->measurement_size + 1, sizeof(double)) &&
           hlm_reserve(&batch->information, &batch->information_capacity,
                       total * HLM_TRIANGLE(batch->residual_size), sizeof(double));
}

/* Writes all but the information behind the batch's last factor, where it does not count yet. */
static hlm_status stage_factors(hlm_problem *problem, hlm_batch *batch, int64_t count,
                                const uint64_t *ids, const double *measurements) {
    hlm_error *error = &problem->error;
    if (count < 0 || !ids || (!measurements && batch->measurement_size > 0))
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the count is negative, or ids or measurements are NULL; pass `count` "
                        "entries");
    if (count > INT32_MAX / 2 - batch->count)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "there would be 2^30 factors of one type or more; split the problem");
    HLM_TRY(check_numbers(batch, count, measurements, NULL, error));
    if (!reserve_factors(batch, batch->count + count)) return HLM_FAIL_MEMORY(error);
    for (int64_t f = 0; f < count; f++)
        HLM_TRY(find_variables(problem, batch, f, ids + f * batch->arity,
                               batch->variables + (batch->count + f) * batch->arity));
    store_numbers(batch, batch->count, count, measurements, NULL);
    return HLM_OK;
}

static hlm_status admit_staged(hlm_problem *problem, hlm_batch *batch, int64_t count,
                               bool weighted) {
    if (batch->losses) memset(batch->losses + batch->count, 0, (size_t)count);
    batch->weighted |= weighted;
    batch->count += (int32_t)count;
    problem->structure_revision++;
    return HLM_OK;
}

hlm_status hlm_problem_add_factors(hlm_problem *problem, hlm_factor_type type, int64_t count,
                                   const uint64_t *ids, const double *measurements,
                                   const double *information) {
    hlm_batch *batch = NULL;
    HLM_TRY(find_batch(problem, type, &batch));
    if (count == 0) return HLM_OK;
    HLM_TRY(stage_factors(problem, batch, count, ids, measurements));
    const int32_t n = batch->residual_size;
    double *stored = batch->information + (int64_t)batch->count * HLM_TRIANGLE(n);
    if (information)
        HLM_TRY(take_information(n, count, information, false, stored, &problem->error));
    else
        store_identities(n, count, stored);
    return admit_staged(problem, batch, count, information != NULL);
}

hlm_status hlm_problem_add_factors_whole(hlm_problem *problem, hlm_factor_type type, int64_t count,
                                         const uint64_t *ids, const double *measurements,
                                         int64_t matrix_count, const double *information) {
    hlm_batch *batch = NULL;
    HLM_TRY(find_batch(problem, type, &batch));
    hlm_error *error = &problem->error;
    if (count == 0) return HLM_OK;
    if (!information || (matrix_count != 1 && matrix_count != count))
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the information is NULL, or its count is wrong; give one matrix, or one "
                        "for each factor");
    HLM_TRY(stage_factors(problem, batch, count, ids, measurements));
    const int32_t n = batch->residual_size;
    double *stored = batch->information + (int64_t)batch->count * HLM_TRIANGLE(n);
    HLM_TRY(take_information(n, matrix_count, information, true, stored, error));
    if (matrix_count == 1) repeat_information(n, count, stored);
    return admit_staged(problem, batch, count, true);
}

static hlm_status find_range(hlm_problem *problem, hlm_factor_type type, int64_t first,
                             int64_t count, hlm_batch **batch) {
    HLM_TRY(find_batch(problem, type, batch));
    if (first < 0 || count < 0 || count > (*batch)->count - first)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "%" PRId64 " factors from number %" PRId64 " are out of range; there are "
                        "%d of type %d",
                        count, first, (*batch)->count, type);
    return HLM_OK;
}

hlm_status hlm_problem_set_factors(hlm_problem *problem, hlm_factor_type type, int64_t first,
                                   int64_t count, const double *measurements,
                                   const double *information) {
    hlm_batch *batch = NULL;
    HLM_TRY(find_range(problem, type, first, count, &batch));
    if (count == 0) return HLM_OK;
    HLM_TRY(check_numbers(batch, count, measurements, information, &problem->error));
    store_numbers(batch, first, count, measurements, information);
    problem->factors_revision++;
    batch->weighted |= information != NULL;
    return HLM_OK;
}

hlm_status hlm_problem_get_factors(hlm_problem *problem, hlm_factor_type type, int64_t first,
                                   int64_t count, uint64_t *ids, double *measurements,
                                   double *information, int64_t *lines) {
    hlm_batch *batch = NULL;
    HLM_TRY(find_range(problem, type, first, count, &batch));
    if (count == 0) return HLM_OK;
    const int32_t size = batch->measurement_size, triangle = HLM_TRIANGLE(batch->residual_size);
    for (int64_t i = 0; ids && i < count * batch->arity; i++)
        ids[i] = problem->variables[batch->variables[first * batch->arity + i]].id;
    if (measurements)
        memcpy(measurements, batch->measurements + first * size,
               (size_t)(count * size) * sizeof *measurements);
    if (information)
        memcpy(information, batch->information + first * triangle,
               (size_t)(count * triangle) * sizeof *information);
    for (int64_t f = 0; lines && f < count; f++)
        lines[f] = first + f < batch->line_count ? batch->lines[first + f] : 0;
    return HLM_OK;
}

static bool is_same_loss(hlm_loss a, hlm_loss b) {
    return a.kind == b.kind && a.scale == b.scale && a.width == b.width;
}

bool hlm_batch_list_losses(hlm_batch *batch) {
    if (batch->losses) return true;
    if (!hlm_reserve(&batch->losses, &batch->losses_capacity, batch->count, 1) || !batch->losses)
        return false;
    memset(batch->losses, HLM_BY_OPTION, (size_t)batch->count);
    return true;
}

hlm_status hlm_problem_set_loss(hlm_problem *problem, hlm_factor_type type, int64_t first,
                                int64_t count, const char *loss) {
    hlm_batch *batch = NULL;
    HLM_TRY(find_range(problem, type, first, count, &batch));
    hlm_options parsed = {0};
    if (hlm_options_set(&parsed, "loss", loss) != HLM_OK)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT, "%s", parsed.error.text);
    if (parsed.loss.kind == HLM_LOSS_GNC && batch->evaluate)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "gnc is for the factors of pose graphs; give this type another loss");
    if (count == 0) return HLM_OK;
    int32_t entry = HLM_FIRST_OWN_LOSS;
    while (entry < problem->loss_count && !is_same_loss(problem->losses[entry], parsed.loss))
        entry++;
    if (entry == HLM_MAX_LOSSES)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "a problem has at most %d different losses; scale the information instead",
                        HLM_MAX_LOSSES - HLM_FIRST_OWN_LOSS);
    if (!hlm_batch_list_losses(batch)) return HLM_FAIL_MEMORY(&problem->error);
    problem->losses[entry] = parsed.loss;
    problem->loss_count = HLM_MAX(problem->loss_count, entry + 1);
    memset(batch->losses + first, entry, (size_t)count);
    problem->structure_revision++;
    return HLM_OK;
}
