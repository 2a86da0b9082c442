/* The table of helmert compare. */
#ifndef HLM_CLI_COMPARISON_H
#define HLM_CLI_COMPARISON_H

#include <stdio.h>

#include "report.h"
#include "trial.h"

typedef struct {
    trial_choice choice;
    trial_result result;
    double distance; /* from the reference's estimate; NaN if either has none */
} table_row;

typedef struct {
    table_row reference;
    int32_t count, finished;
    table_row *rows; /* from malloc */
} comparison;

/* In words, the table is printed piece by piece. Rows that were refused appear only in the foot. */
void print_table_head(FILE *stream);
void print_table_row(FILE *stream, const table_row *row);
void print_table_foot(FILE *stream, const comparison *table);

void print_table_json(FILE *stream, const char *file, const comparison *table);

/* A curve and a bar for each row that ran. */
void note_table(report_page *page, const comparison *table);

#endif
