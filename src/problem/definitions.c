/* The factor types that users define, by a callback or by a formula. */
#include "expression/interpreter.h"
#include "problem/problem.h"

static hlm_status check_call(hlm_problem *problem, const hlm_factor_type *type) {
    HLM_TRY(hlm_check_editable(problem));
    return type ? HLM_OK
                : HLM_FAIL(&problem->error, HLM_BAD_INPUT, "`type` is NULL; pass its address");
}

static hlm_batch *add_defined_batch(hlm_problem *problem, int32_t arity, hlm_factor_type *type) {
    const hlm_factor_type next = HLM_FIRST_DEFINED_TYPE + problem->batch_count - HLM_BUILT_IN_TYPES;
    hlm_batch *batch = hlm_problem_add_batch(problem, next, arity);
    if (!batch) return NULL;
    problem->structure_revision++;
    *type = next;
    return batch;
}

/* The caller's struct may end before the fields that came later. */
static hlm_status import_definition(const hlm_factor_definition *given, hlm_factor_definition *ours,
                                    hlm_error *error) {
    if (!given || given->size < offsetof(hlm_factor_definition, finite_differences))
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the factor definition is missing or its size is not set; set `size` to "
                        "sizeof(hlm_factor_definition)");
    memcpy(ours, given, HLM_MIN(given->size, sizeof *ours));
    return HLM_OK;
}

static hlm_status check_definition(const hlm_factor_definition *definition, hlm_error *error) {
    if (!definition->evaluate || !definition->manifolds || !definition->value_sizes)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the factor definition is incomplete; set evaluate, manifolds and "
                        "value_sizes");
    if (definition->variable_count < 1 || definition->residual_size < 1 ||
        definition->residual_size > HLM_MAX_BLOCK || definition->measurement_size < 0)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "a size in the factor definition is out of range; give at least one "
                        "variable, 1 to %d residuals, and a measurement size of 0 or more",
                        HLM_MAX_BLOCK);
    int64_t steps = 0;
    for (int32_t i = 0; i < definition->variable_count; i++) {
        const hlm_space space = {definition->manifolds[i], definition->value_sizes[i]};
        HLM_TRY(hlm_check_space(space, error));
        steps += hlm_space_steps(space);
    }
    if (steps > HLM_MAX_BLOCK)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the factor's variables have more than %d unknowns; split the factor",
                        HLM_MAX_BLOCK);
    return HLM_OK;
}

hlm_status hlm_problem_define_callback(hlm_problem *problem,
                                       const hlm_factor_definition *definition,
                                       hlm_factor_type *type) {
    HLM_TRY(check_call(problem, type));
    hlm_factor_definition whole = {0};
    HLM_TRY(import_definition(definition, &whole, &problem->error));
    definition = &whole;
    HLM_TRY(check_definition(definition, &problem->error));
    hlm_batch *batch = add_defined_batch(problem, definition->variable_count, type);
    if (!batch) return HLM_FAIL_MEMORY(&problem->error);
    batch->residual_size = definition->residual_size;
    batch->measurement_size = definition->measurement_size;
    batch->evaluate = definition->evaluate;
    batch->user = definition->user;
    batch->difference_stretch = definition->finite_differences ? 1 : 0;
    batch->on_device = definition->on_device != 0;
    for (int32_t i = 0; i < batch->arity; i++)
        batch->spaces[i] = (hlm_space){definition->manifolds[i], definition->value_sizes[i]};
    return HLM_OK;
}

static void unpack(const hlm_interpreter *interpreter, const hlm_evaluation *at, int64_t factor) {
    const hlm_program *program = interpreter->program;
    const int32_t n = program->residual_size, lane = (int32_t)(factor % HLM_PACK);
    hlm_pack *next = interpreter->results;
    for (int32_t r = 0; r < n; r++) at->residuals[factor * n + r] = (*next++)[lane];
    for (int32_t r = 0; r < n && at->jacobians; r++)
        for (int32_t v = 0; v < program->arity; v++) {
            const int32_t steps = hlm_space_steps(program->spaces[v]);
            double *row = at->jacobians[v] + (factor * n + r) * steps;
            for (int32_t c = 0; c < steps; c++) row[c] = (*next++)[lane];
        }
}

/* Outside the back ends, a formula passes for a callback. */
static int32_t evaluate_formula(void *user, const hlm_evaluation *at) {
    const hlm_interpreter *interpreter = user;
    const hlm_program *program = interpreter->program;
    for (int64_t first = 0; first < at->count; first += HLM_PACK) {
        for (int32_t i = 0; i < HLM_PACK; i++) {
            const int64_t f = HLM_MIN(first + i, at->count - 1);
            interpreter->sources[0][i] = at->measurements + f * program->measurement_size;
            for (int32_t v = 0; v < program->arity; v++)
                interpreter->sources[1 + v][i] = at->values[v] + f * program->spaces[v].value_size;
        }
        hlm_interpret(interpreter, at->jacobians != NULL, interpreter->results);
        for (int64_t f = first; f < HLM_MIN(first + HLM_PACK, at->count); f++)
            unpack(interpreter, at, f);
    }
    return 0;
}

hlm_status hlm_problem_define_formula(hlm_problem *problem, const char *formula,
                                      hlm_factor_type *type) {
    HLM_TRY(check_call(problem, type));
    if (!formula)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT, "`formula` is NULL; pass its text");
    hlm_program *program = NULL;
    HLM_TRY(hlm_program_compile(formula, &program, &problem->error));
    hlm_interpreter *interpreter = HLM_NEW(&program->arena, hlm_interpreter, 1);
    if (interpreter) *interpreter = hlm_interpreter_create(program, &program->arena);
    hlm_batch *batch =
        program->arena.failed ? NULL : add_defined_batch(problem, program->arity, type);
    if (!batch) {
        hlm_program_destroy(program);
        return HLM_FAIL_MEMORY(&problem->error);
    }
    batch->residual_size = program->residual_size;
    batch->measurement_size = program->measurement_size;
    batch->evaluate = evaluate_formula;
    batch->user = interpreter;
    batch->program = program;
    memcpy(batch->spaces, program->spaces, program->arity * sizeof(hlm_space));
    return HLM_OK;
}
