#include "comparison.h"

#include <math.h>
#include <string.h>

#include "json.h"

#define COLUMNS "%-6s  %-15s  %-19s  %-9s  %9s  %10s  %16s  %8s  %s"

typedef struct {
    char text[32];
} cell;

static cell number_cell(double value, int digits, bool as_power) {
    cell shown = {"-"};
    if (!isnan(value))
        (void)snprintf(shown.text, sizeof shown.text, as_power && value != 0 ? "%.*e" : "%.*g",
                       digits - (as_power && value != 0), value);
    return shown;
}

static cell time_cell(double seconds) {
    cell shown = {"-"};
    if (seconds < 1)
        (void)snprintf(shown.text, sizeof shown.text, "%.1f ms", 1000 * seconds);
    else if (!isnan(seconds))
        (void)snprintf(shown.text, sizeof shown.text, "%.2f s", seconds);
    return shown;
}

void print_table_head(FILE *stream) {
    (void)fprintf(stream, COLUMNS "\n", "device", "solver", "preconditioner", "precision", "time",
                  "iterations", "final chi2", "distance", "result");
}

void print_table_row(FILE *stream, const table_row *row) {
    const trial_outcome *outcome = &row->result.outcome;
    const char *preconditioner = row->choice.of[CHOICE_PRECONDITIONER];
    const cell time = time_cell(outcome->seconds), chi2 = number_cell(outcome->chi2, 10, false);
    const cell iterations = number_cell(outcome->iterations, 10, false);
    const cell distance = number_cell(row->distance, 2, true);
    (void)fprintf(stream, COLUMNS "%s%s%s\n", row->choice.of[CHOICE_DEVICE],
                  row->choice.of[CHOICE_SOLVER], *preconditioner ? preconditioner : "-",
                  row->choice.of[CHOICE_PRECISION], time.text, iterations.text, chi2.text,
                  distance.text, outcome->termination,
                  outcome->promoted ? ", went over to double" : "", *outcome->message ? ": " : "",
                  outcome->message);
    (void)fflush(stream);
}

/* Whether a row is the first that was refused for its reason. If so, `common` is what all those
 * rows share, and is empty in the rest. */
static bool begins_refusal(const comparison *table, const table_row *row, trial_choice *common) {
    if (!row->result.outcome.was_refused) return false;
    *common = row->choice;
    for (const table_row *other = table->rows; other < table->rows + table->finished; other++) {
        if (!other->result.outcome.was_refused ||
            strcmp(other->result.outcome.message, row->result.outcome.message) != 0)
            continue;
        if (other < row) return false;
        for (int i = 0; i < CHOICE_COUNT; i++)
            if (strcmp(common->of[i], other->choice.of[i]) != 0) common->of[i][0] = '\0';
    }
    return true;
}

static void print_choice(FILE *stream, const trial_choice *choice) {
    for (int i = 0; i < CHOICE_COUNT; i++)
        if (*choice->of[i]) (void)fprintf(stream, " %s", choice->of[i]);
}

void print_table_foot(FILE *stream, const comparison *table) {
    const trial_outcome *reference = &table->reference.result.outcome;
    (void)fputs("\nDistance is the most that any variable lies from the estimate of", stream);
    print_choice(stream, &table->reference.choice);
    (void)fprintf(stream, " (%s%s),\nin its own units, with rotations in radians.\n",
                  reference->termination, reference->has_estimate ? "" : ", so there is none");
    trial_choice common;
    for (const table_row *row = table->rows; row < table->rows + table->finished; row++) {
        if (!begins_refusal(table, row, &common)) continue;
        (void)fputs("Left out", stream);
        print_choice(stream, &common);
        (void)fprintf(stream, ": %s\n", row->result.outcome.message);
    }
}

static void json_choice(json_writer *json, const trial_choice *choice) {
    for (int i = 0; i < CHOICE_COUNT; i++)
        json_text(json, CHOICE_NAMES[i], *choice->of[i] ? choice->of[i] : NULL);
}

static void json_row(json_writer *json, const char *key, const table_row *row) {
    const trial_result *result = &row->result;
    const trial_outcome *outcome = &result->outcome;
    json_open(json, key);
    json_choice(json, &row->choice);
    json_text(json, "termination", outcome->termination);
    json_text(json, "message", *outcome->message ? outcome->message : NULL);
    json_boolean(json, "promoted", outcome->promoted);
    json_real(json, "seconds", outcome->seconds);
    json_integer(json, "iterations", outcome->iterations);
    json_integer(json, "linear_iterations", outcome->linear_iterations);
    json_real(json, "final_chi2", outcome->chi2);
    json_real(json, "distance", row->distance);
    json_open_list(json, "history");
    for (int32_t i = 0; i < result->step_count; i++) {
        const hlm_iteration *step = &result->steps[i];
        json_open(json, NULL);
        json_integer(json, "iteration", step->iteration);
        json_real(json, "chi2", step->chi2);
        json_real(json, "linear_residual", i > 0 ? step->linear_residual : (double)NAN);
        json_integer(json, "linear_iterations", step->linear_iterations);
        json_real(json, "seconds", step->seconds);
        json_close(json);
    }
    json_close_list(json);
    json_close(json);
}

void print_table_json(FILE *stream, const char *file, const comparison *table) {
    const table_row *end = table->rows + table->finished;
    json_writer json = {.stream = stream};
    json_open(&json, NULL);
    json_text(&json, "file", file);
    json_row(&json, "reference", &table->reference);
    json_open_list(&json, "rows");
    for (const table_row *row = table->rows; row < end; row++)
        if (!row->result.outcome.was_refused) json_row(&json, NULL, row);
    json_close_list(&json);
    json_open_list(&json, "left_out");
    trial_choice common;
    for (const table_row *row = table->rows; row < end; row++) {
        if (!begins_refusal(table, row, &common)) continue;
        json_open(&json, NULL);
        json_choice(&json, &common);
        json_text(&json, "message", row->result.outcome.message);
        json_close(&json);
    }
    json_close_list(&json);
    json_close(&json);
}

typedef struct {
    char text[sizeof(trial_choice) + sizeof(cell)];
} row_name;

static row_name name_of(const table_row *row, bool with_result) {
    const char(*of)[sizeof row->choice.of[0]] = row->choice.of;
    row_name name;
    (void)snprintf(name.text, sizeof name.text, "%s %s%s%s %s%s%s", of[CHOICE_DEVICE],
                   of[CHOICE_SOLVER], *of[CHOICE_PRECONDITIONER] ? " " : "",
                   of[CHOICE_PRECONDITIONER], of[CHOICE_PRECISION], with_result ? ": " : "",
                   with_result ? row->result.outcome.termination : "");
    return name;
}

void note_table(report_page *page, const comparison *table) {
    const trial_outcome *reference = &table->reference.result.outcome;
    note_fact(page, "estimate", reference->has_estimate ? "that of %s" : "none from %s",
              name_of(&table->reference, true).text);
    for (const table_row *row = table->rows; row < table->rows + table->finished; row++) {
        const trial_result *result = &row->result;
        const trial_outcome *outcome = &result->outcome;
        if (outcome->was_refused) continue;
        const row_name name = name_of(row, strcmp(outcome->termination, "converged") != 0);
        for (int32_t i = 0; i < result->step_count; i++)
            note_chi2(page, name.text, "iteration", result->steps[i].iteration,
                      result->steps[i].chi2);
        for (int i = 0; i < MOST_STAGES && *outcome->stages[i].name; i++)
            note_time(page, name.text, outcome->stages[i].name, outcome->stages[i].seconds);
        if (!*outcome->stages[0].name) note_time(page, name.text, "cut short", outcome->seconds);
    }
}
