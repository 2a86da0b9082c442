/* The public report: its handle, and what the caller adds to it. */
#include "api/report.h"

#include <stdlib.h>
#include <string.h>

static void *keep(hlm_report *report, const void *array, int64_t count, size_t size) {
    void *copy = hlm_arena_take(&report->arena, count, size);
    return copy && count > 0 ? memcpy(copy, array, (size_t)count * size) : copy;
}

hlm_status hlm_report_create(hlm_problem *problem, hlm_report **report) {
    if (report) *report = NULL;
    if (!problem || !report) return HLM_BAD_INPUT;
    hlm_report *fresh = calloc(1, sizeof *fresh);
    if (!fresh) return HLM_OUT_OF_MEMORY;
    fresh->problem = problem;
    fresh->variable_count = problem->variable_count;
    fresh->variables =
        keep(fresh, problem->variables, problem->variable_count, sizeof(hlm_variable));
    fresh->values = keep(fresh, problem->values, problem->value_count, sizeof(double));
    if (fresh->arena.failed) {
        hlm_report_destroy(fresh);
        return HLM_OUT_OF_MEMORY;
    }
    *report = fresh;
    return HLM_OK;
}

void hlm_report_destroy(hlm_report *report) {
    if (!report) return;
    hlm_arena_release(&report->arena);
    free(report->notes);
    free(report->iterations);
    free(report);
}

const char *hlm_report_message(const hlm_report *report) {
    return report ? report->error.text : "there is no report handle; create one first";
}

hlm_status hlm_report_add_iteration(hlm_report *report, const hlm_iteration *iteration) {
    if (!report) return HLM_BAD_INPUT;
    if (!iteration || iteration->size < offsetof(hlm_iteration, damping))
        return HLM_FAIL(&report->error, HLM_BAD_INPUT,
                        "the iteration is NULL, or has no size; pass the one that the solver gave");
    if (!hlm_reserve(&report->iterations, &report->iterations_capacity, report->iteration_count + 1,
                     sizeof *report->iterations))
        return HLM_FAIL_MEMORY(&report->error);
    report->iterations[report->iteration_count++] =
        (hlm_noted_iteration){iteration->iteration, iteration->chi2, iteration->cost};
    return HLM_OK;
}

static hlm_status add(hlm_report *report, hlm_note note) {
    if (!report) return HLM_BAD_INPUT;
    if (!note.name || !note.text)
        return HLM_FAIL(&report->error, HLM_BAD_INPUT, "a text is NULL; give both");
    hlm_arena_forget_failure(&report->arena);
    note.name = keep(report, note.name, (int64_t)strlen(note.name) + 1, 1);
    note.text = keep(report, note.text, (int64_t)strlen(note.text) + 1, 1);
    if (report->arena.failed ||
        !hlm_reserve(&report->notes, &report->notes_capacity, report->note_count + 1, sizeof note))
        return HLM_FAIL_MEMORY(&report->error);
    report->notes[report->note_count++] = note;
    return HLM_OK;
}

hlm_status hlm_report_add_fact(hlm_report *report, const char *name, const char *text) {
    return add(report, (hlm_note){HLM_FACTS, name, text, 0, 0});
}

hlm_status hlm_report_add_chi2(hlm_report *report, const char *run, const char *unit, int64_t step,
                               double chi2) {
    return add(report, (hlm_note){HLM_CURVES, run, unit, (double)step, chi2});
}

hlm_status hlm_report_add_time(hlm_report *report, const char *run, const char *stage,
                               double seconds) {
    return add(report, (hlm_note){HLM_TIMES, run, stage, 0, seconds});
}
