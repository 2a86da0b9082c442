#ifndef HLM_API_REPORT_H
#define HLM_API_REPORT_H

#include <helmert_private.h>

#include "base/arena.h"
#include "problem/problem.h"

typedef enum { HLM_FACTS, HLM_CURVES, HLM_TIMES, HLM_NOTE_KINDS } hlm_note_kind;

/* What one call has added: its two texts, and its numbers. */
typedef struct {
    hlm_note_kind kind;
    const char *name, *text;
    double step, value;
} hlm_note;

typedef struct {
    double number, chi2, cost;
} hlm_noted_iteration;

struct hlm_report {
    hlm_problem *problem;
    int32_t variable_count; /* the problem's, like the next two, when the report was created */
    hlm_variable *variables;
    double *values;
    hlm_note *notes; /* from malloc, like the next */
    hlm_noted_iteration *iterations;
    int64_t note_count, notes_capacity, iteration_count, iterations_capacity;
    hlm_arena arena;
    hlm_error error;
};

#endif
