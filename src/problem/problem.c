/* The life of a problem. */
#include "problem/problem.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "expression/program.h"

hlm_batch *hlm_problem_add_batch(hlm_problem *problem, hlm_factor_type type, int32_t arity) {
    if (!hlm_reserve(&problem->batches, &problem->batches_capacity, problem->batch_count + 1,
                     sizeof(hlm_batch)))
        return NULL;
    hlm_space *spaces = malloc((size_t)arity * sizeof *spaces);
    if (!spaces) return NULL;
    hlm_batch *batch = &problem->batches[problem->batch_count++];
    *batch = (hlm_batch){.type = type, .arity = arity, .spaces = spaces};
    return batch;
}

hlm_status hlm_problem_create(hlm_problem **problem) {
    if (!problem) return HLM_BAD_INPUT;
    *problem = NULL;
    hlm_problem *fresh = calloc(1, sizeof *fresh);
    if (!fresh) return HLM_OUT_OF_MEMORY;
    fresh->loss_count = HLM_FIRST_OWN_LOSS;
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++) {
        const hlm_factor_shape shape = hlm_shape_of(type);
        hlm_batch *batch = hlm_problem_add_batch(fresh, type, shape.arity);
        if (!batch) {
            hlm_problem_destroy(fresh);
            return HLM_OUT_OF_MEMORY;
        }
        batch->residual_size = shape.residual_size;
        batch->measurement_size = shape.measurement_size;
        memcpy(batch->spaces, shape.spaces, (size_t)shape.arity * sizeof(hlm_space));
    }
    *problem = fresh;
    return HLM_OK;
}

void hlm_problem_clear(hlm_problem *problem) {
    for (int32_t b = 0; b < problem->batch_count; b++)
        problem->batches[b].count = problem->batches[b].line_count = 0;
    problem->variable_count = problem->value_count = 0;
    hlm_id_map_release(&problem->ids);
    if (problem->source) problem->release_source(problem->source);
    problem->source = NULL;
    problem->structure_revision++;
}

void hlm_problem_destroy(hlm_problem *problem) {
    if (!problem) return;
    hlm_problem_clear(problem);
    for (int32_t b = 0; b < problem->batch_count; b++) {
        const hlm_batch *batch = &problem->batches[b];
        hlm_program_destroy(batch->program);
        free(batch->spaces);
        free(batch->variables);
        free(batch->measurements);
        free(batch->information);
        free(batch->losses);
        free(batch->lines);
    }
    free(problem->batches);
    free(problem->variables);
    free(problem->values);
    free(problem->fixed_numbers);
    free(problem->company);
    free(problem);
}

const char *hlm_problem_message(const hlm_problem *problem) {
    return problem ? problem->error.text : "there is no problem handle; create one first";
}

void hlm_problem_on_warning(hlm_problem *problem, hlm_warning_callback callback, void *user) {
    if (!problem) return;
    problem->on_warning = callback;
    problem->warning_user = user;
}

void hlm_problem_on_read(hlm_problem *problem, hlm_read_callback callback, void *user) {
    if (!problem) return;
    problem->on_read = callback;
    problem->read_user = user;
}

void hlm_problem_warn(const hlm_problem *problem, const char *format, ...) {
    if (!problem->on_warning) return;
    hlm_error warning;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(warning.text, sizeof warning.text, format, arguments);
    va_end(arguments);
    problem->on_warning(problem->warning_user, warning.text);
}

int64_t hlm_problem_factor_count(const hlm_problem *problem) {
    int64_t count = 0;
    for (int32_t b = 0; b < problem->batch_count; b++) count += problem->batches[b].count;
    return count;
}

bool hlm_problem_has_callbacks(const hlm_problem *problem) {
    for (int32_t b = HLM_BUILT_IN_TYPES; b < problem->batch_count; b++)
        if (problem->batches[b].count > 0) return true;
    return false;
}

bool hlm_problem_has_device_callbacks(const hlm_problem *problem) {
    for (int32_t b = HLM_BUILT_IN_TYPES; b < problem->batch_count; b++)
        if (problem->batches[b].on_device && problem->batches[b].count > 0) return true;
    return false;
}

hlm_status hlm_check_editable(hlm_problem *problem) {
    if (!problem) return HLM_BAD_INPUT;
    if (!problem->solving) return HLM_OK;
    return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                    "the problem is being solved; change it once the solve has returned");
}
