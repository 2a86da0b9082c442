#include "expression/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define AS_FUNCTION(operation, name, count, value)                                                 \
    "static __device__ double " #operation "(double a, double b, double c) { return " #value "; "  \
    "}\n"
#define AS_NAME(operation, ...) #operation,

static const char OPENING[] = "struct run {\n"
                              "    const int *value_at;\n"
                              "    const double *state, *measurements;\n"
                              "    double *results;\n"
                              "    int count, measurement_stride;\n"
                              "};\n" HLM_OPERATIONS(AS_FUNCTION);

/* A constant goes by its bits, which no locale changes. */
static void write_instruction(FILE *out, const hlm_instruction *instruction) {
    static const char *const NAMES[] = {HLM_OPERATIONS(AS_NAME)};
    const hlm_computation *c = &instruction->computation;
    const int32_t *from = c->operands;
    if (c->operation == HLM_OP_STORE) {
        (void)fprintf(out, "    results[%d] = %sr%d;\n", c->place * HLM_PACK,
                      c->constant < 0 ? "-" : "", from[0]);
        return;
    }
    uint64_t bits = 0;
    memcpy(&bits, &c->constant, sizeof bits);
    (void)fprintf(out, "    r%d = ", instruction->target);
    if (c->operation == HLM_OP_CONSTANT)
        (void)fprintf(out, "__longlong_as_double(0x%" PRIx64 "ULL);\n", bits);
    else if (c->operation == HLM_OP_VALUE)
        (void)fprintf(out, "state[value_at[%d] + %d];\n", c->variable, c->place);
    else if (c->operation == HLM_OP_DATUM)
        (void)fprintf(out, "data[%d];\n", c->place);
    else
        (void)fprintf(out, "%s(r%d, r%d, r%d);\n", NAMES[c->operation], from[0], from[1], from[2]);
}

static void write_kernel(FILE *out, const char *name, int32_t arity, const hlm_routine *routine) {
    (void)fprintf(
        out,
        "extern \"C\" __global__ void __launch_bounds__(%d) %s(run at) {\n"
        "    const long long f = (long long)blockIdx.x * blockDim.x + threadIdx.x;\n"
        "    if (f >= at.count) return;\n"
        "    const int *__restrict__ value_at = at.value_at + f * %d;\n"
        "    const double *__restrict__ state = at.state;\n"
        "    const double *__restrict__ data = at.measurements + f * at.measurement_stride;\n"
        "    double *__restrict__ results = at.results + f / %d * %d + f %% %d;\n",
        HLM_FORMULA_THREADS, name, arity, HLM_PACK, HLM_PACK * routine->result_count, HLM_PACK);
    for (int32_t r = 0; r < routine->register_count; r++)
        (void)fprintf(out, "    double r%d = 0;\n", r);
    for (int32_t i = 0; i < routine->length; i++) write_instruction(out, &routine->code[i]);
    (void)fputs("}\n", out);
}

char *hlm_program_source(const hlm_program *program) {
    static const char *const KERNELS[] = HLM_FORMULA_KERNELS;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out) return NULL;
    (void)fputs(OPENING, out);
    for (int32_t i = 0; i < HLM_COUNT_OF(KERNELS); i++)
        write_kernel(out, KERNELS[i], program->arity, &program->routines[i]);
    const bool failed = ferror(out);
    if (fclose(out) == 0 && !failed) return text;
    free(text);
    return NULL;
}
