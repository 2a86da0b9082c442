#include "expression/program.h"

#include <stdlib.h>

#include "expression/derivatives.h"

typedef struct {
    const hlm_graph *graph;
    hlm_routine *routine;
    /* Per node. */
    int32_t *uses; /* that are still to come */
    int32_t *register_of, *first_result;
    bool *is_fused;       /* a product that the sum which uses it works out */
    int32_t *next_result; /* per result: another of the same node */
    int32_t *free_registers, free_count;
} scheduler;

static bool is_sum(const hlm_computation *node) {
    return node->operation == HLM_OP_ADD || node->operation == HLM_OP_SUBTRACT;
}

static void fuse_products(const scheduler *s) {
    const hlm_computation *nodes = s->graph->nodes;
    for (hlm_term term = 0; term < s->graph->count; term++)
        for (int32_t i = 1; i >= 0 && s->uses[term] > 0 && is_sum(&nodes[term]); i--) {
            const hlm_term operand = nodes[term].operands[i];
            if (nodes[operand].operation != HLM_OP_MULTIPLY || s->uses[operand] > 1) continue;
            s->is_fused[operand] = true;
            break;
        }
}

static hlm_computation with_product(const scheduler *s, hlm_computation node) {
    for (int32_t i = 0; i < 2 && is_sum(&node); i++) {
        if (!s->is_fused[node.operands[i]]) continue;
        const int32_t *factors = s->graph->nodes[node.operands[i]].operands;
        const hlm_operation difference = i == 0 ? HLM_OP_PRODUCT_LESS : HLM_OP_LESS_PRODUCT;
        return (hlm_computation){node.operation == HLM_OP_ADD ? HLM_OP_ADD_PRODUCT : difference,
                                 .operands = {factors[0], factors[1], node.operands[1 - i]}};
    }
    return node;
}

/* The register that was freed last is the likeliest to be in the cache. */
static int32_t emit(scheduler *s, hlm_computation computation) {
    for (int32_t i = 0; i < hlm_operand_count(computation.operation); i++) {
        const hlm_term operand = computation.operands[i];
        computation.operands[i] = s->register_of[operand];
        if (--s->uses[operand] == 0) s->free_registers[s->free_count++] = s->register_of[operand];
    }
    hlm_routine *routine = s->routine;
    int32_t target = 0;
    if (computation.operation != HLM_OP_STORE)
        target = s->free_count > 0 ? s->free_registers[--s->free_count] : routine->register_count++;
    routine->code[routine->length++] = (hlm_instruction){computation, target};
    return target;
}

static void emit_all(scheduler *s, const hlm_term *results, const double *signs) {
    for (int32_t r = 0; r < s->routine->result_count; r++) {
        s->next_result[r] = s->first_result[results[r]];
        s->first_result[results[r]] = r;
    }
    fuse_products(s);
    for (hlm_term term = 0; term < s->graph->count; term++) {
        if (s->uses[term] == 0 || s->is_fused[term]) continue;
        s->register_of[term] = emit(s, with_product(s, s->graph->nodes[term]));
        for (int32_t r = s->first_result[term]; r != HLM_NONE; r = s->next_result[r])
            emit(s, (hlm_computation){HLM_OP_STORE, {term}, .place = r, .constant = signs[r]});
    }
}

static void schedule(const hlm_graph *graph, const hlm_term *results, const double *signs,
                     hlm_arena *arena, hlm_arena *scratch, hlm_routine *routine) {
    scheduler s = {graph,
                   routine,
                   .uses = HLM_NEW_ZEROED(scratch, int32_t, graph->count),
                   .register_of = HLM_NEW(scratch, int32_t, graph->count),
                   .first_result = HLM_NEW_UNSET(scratch, graph->count),
                   .is_fused = HLM_NEW_ZEROED(scratch, bool, graph->count),
                   .next_result = HLM_NEW(scratch, int32_t, routine->result_count),
                   .free_registers = HLM_NEW(scratch, int32_t, graph->count)};
    if (scratch->failed) return;
    hlm_count_uses(graph, results, routine->result_count, s.uses);
    int32_t length = routine->result_count;
    for (hlm_term term = 0; term < graph->count; term++) length += s.uses[term] > 0;
    routine->code = HLM_NEW(arena, hlm_instruction, length);
    if (routine->code) emit_all(&s, results, signs);
}

static hlm_status build(hlm_formula *formula, hlm_arena *scratch, hlm_program *program,
                        hlm_error *error) {
    const int32_t n = formula->residual_size,
                  steps = hlm_steps_before(formula->spaces, formula->arity);
    program->arity = formula->arity;
    program->residual_size = program->routines[0].result_count = n;
    program->measurement_size = formula->measurement_size;
    program->routines[1].result_count = n * (1 + steps);
    program->spaces = HLM_NEW(&program->arena, hlm_space, formula->arity);
    hlm_term *results = HLM_NEW(scratch, hlm_term, program->routines[1].result_count);
    double *signs = HLM_NEW(scratch, double, program->routines[1].result_count);
    if (!results || !signs || !program->spaces || !hlm_differentiate(formula, results + n))
        return HLM_FAIL_MEMORY(error);
    HLM_TRY(hlm_formula_status(formula, error));
    memcpy(program->spaces, formula->spaces, formula->arity * sizeof(hlm_space));
    memcpy(results, formula->residuals, n * sizeof *results);
    for (int32_t r = 0; r < program->routines[1].result_count; r++) {
        const hlm_computation *node = &formula->graph.nodes[results[r]];
        signs[r] = node->operation == HLM_OP_NEGATE ? -1 : 1;
        if (signs[r] < 0) results[r] = node->operands[0];
    }
    for (int32_t i = 0; i < HLM_COUNT_OF(program->routines); i++)
        schedule(&formula->graph, results, signs, &program->arena, scratch, &program->routines[i]);
    return scratch->failed || program->arena.failed ? HLM_FAIL_MEMORY(error) : HLM_OK;
}

hlm_status hlm_program_compile(const char *text, hlm_program **program, hlm_error *error) {
    hlm_program *fresh = calloc(1, sizeof *fresh);
    if (!fresh) return HLM_FAIL_MEMORY(error);
    hlm_arena scratch = {0};
    hlm_formula formula = {.graph = hlm_graph_create()};
    hlm_status status = hlm_parse_formula(text, &scratch, &formula, error);
    if (status == HLM_OK) status = build(&formula, &scratch, fresh, error);
    hlm_graph_release(&formula.graph);
    hlm_arena_release(&scratch);
    if (status != HLM_OK) hlm_program_destroy(fresh);
    *program = status == HLM_OK ? fresh : NULL;
    return status;
}

void hlm_program_destroy(hlm_program *program) {
    if (program) hlm_arena_release(&program->arena);
    free(program);
}
