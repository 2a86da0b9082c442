/* helmert compare: lists the rows that the flags leave, and runs them after a reference. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "comparison.h"
#include "console.h"

static bool is(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

/* The value of a flag that narrows the table; else NULL. */
static const char *narrowed(const invocation *call, int part) {
    const char *value = setting(call, CHOICE_NAMES[part]);
    return value && !is(value, "auto") ? value : NULL;
}

static bool takes_preconditioner(const char *solver) {
    return is(solver, "pcg") || is(solver, "cgls");
}

/* The values of one part of a choice, between bars, once the parts before it are settled. */
static const char *values_for(const invocation *call, const trial_choice *choice, int part) {
    if (narrowed(call, part)) return narrowed(call, part);
    if (part == CHOICE_DEVICE) return "cpu|cuda";
    if (part == CHOICE_PRECONDITIONER && !takes_preconditioner(choice->of[CHOICE_SOLVER]))
        return "";
    hlm_option_info option;
    find_option(CHOICE_NAMES[part], &option);
    return option.values;
}

/* What was asked for by name is tried, so that the library says what is wrong with it. */
static bool is_worth_trying(const invocation *call, bool is_bundle, const trial_choice *choice) {
    const char *solver = choice->of[CHOICE_SOLVER];
    for (int part = 0; part < CHOICE_COUNT; part++)
        if (is(choice->of[part], "auto")) return false;
    if (*choice->of[CHOICE_PRECONDITIONER] && !takes_preconditioner(solver)) return false;
    if (is(solver, "lu") || is(solver, "fgmres") || is(solver, "bicgstab"))
        return narrowed(call, CHOICE_SOLVER);
    if (is(choice->of[CHOICE_PRECONDITIONER], "ilu")) return narrowed(call, CHOICE_PRECONDITIONER);
    if (is(solver, "cudss") && is(choice->of[CHOICE_DEVICE], "cpu"))
        return narrowed(call, CHOICE_SOLVER) && narrowed(call, CHOICE_DEVICE);
    if (is(solver, "cgls") && is(choice->of[CHOICE_PRECONDITIONER], "incomplete-cholesky"))
        return narrowed(call, CHOICE_SOLVER) && narrowed(call, CHOICE_PRECONDITIONER);
    return is_bundle || !strstr(solver, "schur") || narrowed(call, CHOICE_SOLVER);
}

/* Moves the first of `*values` into a choice. After the last, `*values` is NULL. */
static bool take_value(const char **values, trial_choice *choice, int part) {
    if (!*values) return false;
    const size_t length = strcspn(*values, "|");
    (void)snprintf(choice->of[part], sizeof choice->of[part], "%.*s", (int)length, *values);
    *values = (*values)[length] ? *values + length + 1 : NULL;
    return true;
}

static hlm_status list_rows(const invocation *call, bool is_bundle, comparison *table) {
    trial_choice choice = {0};
    const char *untried[CHOICE_COUNT] = {values_for(call, &choice, 0)};
    for (int part = 0; part >= 0;) {
        if (!take_value(&untried[part], &choice, part)) {
            part--;
        } else if (part + 1 < CHOICE_COUNT) {
            part++;
            untried[part] = values_for(call, &choice, part);
        } else if (is_worth_trying(call, is_bundle, &choice)) {
            table_row *rows = realloc(table->rows, ((size_t)table->count + 1) * sizeof *rows);
            if (!rows) return fail_for_memory();
            table->rows = rows;
            rows[table->count++] = (table_row){.choice = choice, .distance = (double)NAN};
        }
    }
    if (table->count > 0) return HLM_OK;
    return fail(HLM_BAD_INPUT, "%s takes no preconditioner; use pcg or cgls, or leave that out",
                narrowed(call, CHOICE_SOLVER));
}

static bool agree_before(const trial_choice *a, const trial_choice *b, int end) {
    for (int part = 0; part < end; part++)
        if (!is(a->of[part], b->of[part])) return false;
    return true;
}

/* Lower precision is at most about twice as fast, which is too little if a row in double precision
 * has not finished one iteration. */
static bool skip_if_hopeless(const comparison *table, table_row *row) {
    const table_row *first = table->rows;
    while (!agree_before(&first->choice, &row->choice, CHOICE_PRECISION)) first++;
    const trial_outcome *outcome = &first->result.outcome;
    if (!is(outcome->termination, "time-limit") || outcome->has_estimate || outcome->iterations > 0)
        return false;
    row->result.outcome = (trial_outcome){
        .status = HLM_NOT_CONVERGED,
        .termination = "skipped",
        .message = "in double, no iteration ended in time; --precision runs this row",
        .chi2 = (double)NAN,
        .seconds = (double)NAN};
    return true;
}

/* `reference` has room for an estimate. */
static hlm_status run_rows(trial_runner *runner, comparison *table, double *reference,
                           FILE *words) {
    const table_row *first = &table->reference;
    TRY(run_trial(runner, &first->choice, &table->reference.result));
    const trial_outcome *standard = &first->result.outcome;
    if (standard->was_refused) return fail(standard->status, "%s", standard->message);
    memcpy(reference, runner->estimate, (size_t)runner->variables->value_count * sizeof(double));
    table->reference.distance = standard->has_estimate ? 0 : (double)NAN;

    const table_row *refused = NULL;
    int32_t shown = 0;
    while (table->finished < table->count && !is_interrupted() && !(words && ferror(words))) {
        table_row *row = &table->rows[table->finished];
        if (agree_before(&row->choice, &first->choice, CHOICE_COUNT)) {
            *row = *first;
        } else if (!skip_if_hopeless(table, row)) {
            TRY(run_trial(runner, &row->choice, &row->result));
            if (standard->has_estimate && row->result.outcome.has_estimate)
                row->distance = estimate_distance(runner->variables, runner->estimate, reference);
        }
        table->finished++;
        if (row->result.outcome.was_refused) {
            refused = row;
        } else if (shown++, words) {
            if (shown == 1) print_table_head(words);
            print_table_row(words, row);
        }
    }
    if (is_interrupted())
        return fail(HLM_NOT_CONVERGED,
                    "the table was stopped on request; run it again for the rest");
    if (shown > 0 || !refused) return HLM_OK;
    return fail(refused->result.outcome.status, "%s", refused->result.outcome.message);
}

/* The page shows the reference's estimate. */
static hlm_status draw(const invocation *call, const variable_list *variables,
                       const comparison *table, const double *reference) {
    if (!call->flags[FLAG_REPORT]) return HLM_OK;
    hlm_problem *problem = variables->problem;
    report_page page = {0};
    hlm_status status = begin_page(call, problem, &page);
    if (status == HLM_OK && table->reference.result.outcome.has_estimate)
        status = reported(
            problem, hlm_problem_set_values(problem, variables->count, variables->ids, reference));
    note_table(&page, table);
    if (status == HLM_OK) status = write_page(call, &page, NULL, NULL);
    release_page(&page);
    return status;
}

static hlm_status compare(const invocation *call, const variable_list *variables,
                          comparison *table) {
    const bool json = call->flags[FLAG_JSON];
    FILE *words = json ? stderr : summary_stream(call);
    if (call->flags[FLAG_QUIET]) words = NULL;
    const char *limit = setting(call, "time-limit");
    trial_runner runner = {.variables = variables,
                           .call = call,
                           .time_limit = is(limit, "none") ? HUGE_VAL : strtod(limit, NULL)};
    double *reference = calloc((size_t)variables->value_count + 1, sizeof *reference);
    if (!reference) return fail_for_memory();
    catch_interrupts();
    const hlm_status status = run_rows(&runner, table, reference, words);
    release_runner(&runner);
    const hlm_status drawn =
        status > HLM_NOT_CONVERGED ? status : draw(call, variables, table, reference);
    free(reference);
    TRY(drawn);
    if (words) print_table_foot(words, table);
    if (json) print_table_json(summary_stream(call), call->operand, table);
    return status;
}

hlm_status run_compare(const invocation *call, hlm_problem *problem) {
    TRY(check_own_output(call, FLAG_REPORT));
    TRY(read_problem(call, problem));
    hlm_problem_info info = {.size = sizeof info};
    TRY(reported(problem, hlm_problem_describe(problem, &info)));
    const bool is_bundle = info.observations > 0;
    comparison table = {.reference.choice = {{"cpu", "cholesky", "", "double"}}};
    const char *device = narrowed(call, CHOICE_DEVICE), *solver = is_bundle ? "sparse-schur" : NULL;
    take_value(&device, &table.reference.choice, CHOICE_DEVICE);
    take_value(&solver, &table.reference.choice, CHOICE_SOLVER);

    variable_list variables = {0};
    hlm_status status = list_rows(call, is_bundle, &table);
    if (status == HLM_OK) status = list_variables(problem, &variables);
    if (status == HLM_OK) status = compare(call, &variables, &table);
    release_variables(&variables);
    for (int32_t i = 0; i < table.count; i++)
        if (table.rows[i].result.steps != table.reference.result.steps)
            free(table.rows[i].result.steps);
    free(table.reference.result.steps);
    free(table.rows);
    return status;
}
