#ifndef HLM_API_REPORT_H
#define HLM_API_REPORT_H

#include <helmert/report.h>

#include "base/arena.h"
#include "problem/problem.h"

typedef enum { HLM_FACTS, HLM_CURVES, HLM_TIMES, HLM_NOTE_KINDS } hlm_note_kind;

/* What one call has added: its two texts, and its numbers. */
typedef struct {
    hlm_note_kind kind;
    const char *name, *text;
    double step, value;
} hlm_note;

struct hlm_report {
    hlm_problem *problem;
    int32_t variable_count; /* the problem's, like the next two, when the report was created */
    hlm_variable *variables;
    double *values;
    hlm_note *notes; /* from malloc */
    int64_t note_count, notes_capacity;
    hlm_arena arena;
    hlm_error error;
};

#endif
