/* Runs a routine on a pack of factors. Each instruction is a loop that the compiler turns into a
 * few vector operations, so that choosing it costs little beside doing it. */
#ifndef HLM_EXPRESSION_INTERPRETER_H
#define HLM_EXPRESSION_INTERPRETER_H

#include "expression/program.h"

typedef double hlm_pack[HLM_PACK];
typedef const double *hlm_pack_sources[HLM_PACK]; /* where each factor has some numbers */

/* One thread's arrays. */
typedef struct hlm_interpreter {
    const hlm_program *program;
    hlm_pack_sources *sources; /* the measurements, and then each variable's values */
    hlm_pack *registers, *results;
} hlm_interpreter;

static inline hlm_interpreter hlm_interpreter_create(const hlm_program *program, hlm_arena *arena) {
    const hlm_routine *routines = program->routines;
    const hlm_interpreter interpreter = {
        program, HLM_NEW(arena, hlm_pack_sources, 1 + program->arity),
        HLM_NEW(arena, hlm_pack, HLM_MAX(routines[0].register_count, routines[1].register_count)),
        HLM_NEW(arena, hlm_pack, routines[1].result_count)};
    return interpreter;
}

#if defined(__clang__)
#define HLM_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define HLM_INDEPENDENT _Pragma("GCC ivdep")
#endif

#define HLM_INTERPRET(operation, name, count, value)                                               \
    case HLM_OP_##operation:                                                                       \
        HLM_INDEPENDENT                                                                            \
        for (int32_t i = 0; i < HLM_PACK; i++) {                                                   \
            const double a = first[i], b = second[i], c = third[i];                                \
            (void)b, (void)c, target[i] = value;                                                   \
        }                                                                                          \
        break;

/* Each angle goes by its own size, so that no result depends on the others of its pack. */
static inline void hlm_turn_pack(const double *angles, bool wants_sine, double *target) {
    const double largest_quick_angle = 1e4;
    for (int32_t i = 0; i < HLM_PACK; i += HLM_LANES) {
        const hlm_lane angle = hlm_load(angles + i);
        hlm_lane sine, cosine;
        hlm_sincos(angle, &sine, &cosine);
        hlm_store(target + i, wants_sine ? sine : cosine);
        for (int32_t k = 0; k < HLM_LANES; k++)
            if (fabs(HLM_LANE(angle, k)) > largest_quick_angle)
                target[i + k] = (wants_sine ? sin : cos)(HLM_LANE(angle, k));
    }
}

static inline void hlm_interpret(const hlm_interpreter *interpreter, bool with_jacobians,
                                 hlm_pack *results) {
    const hlm_routine *routine = &interpreter->program->routines[with_jacobians];
    const hlm_instruction *end = routine->code + routine->length;
    hlm_pack *registers = interpreter->registers;
    for (const hlm_instruction *next = routine->code; next < end; next++) {
        const hlm_computation *now = &next->computation;
        const double *first = registers[now->operands[0]], *second = registers[now->operands[1]],
                     *third = registers[now->operands[2]];
        double *target = registers[next->target];
        const double constant = now->constant;
        const int32_t place = now->place;
        if (now->operation == HLM_OP_SIN || now->operation == HLM_OP_COS) {
            hlm_turn_pack(first, now->operation == HLM_OP_SIN, target);
            continue;
        }
        switch (now->operation) {
            HLM_OPERATIONS(HLM_INTERPRET)
        case HLM_OP_CONSTANT:
            for (int32_t i = 0; i < HLM_PACK; i++) target[i] = constant;
            break;
        case HLM_OP_STORE:
            HLM_INDEPENDENT
            for (int32_t i = 0; i < HLM_PACK; i++) results[place][i] = constant * first[i];
            break;
        default: {
            const double *const *from =
                interpreter->sources[now->operation == HLM_OP_VALUE ? 1 + now->variable : 0];
            for (int32_t i = 0; i < HLM_PACK; i += HLM_LANES) {
                hlm_lane lane = hlm_splat(0);
                _Pragma("GCC unroll 8") for (int32_t k = 0; k < HLM_LANES; k++) HLM_LANE(lane, k) =
                    from[i + k][place];
                hlm_store(target + i, lane);
            }
        }
        }
    }
}

#endif
