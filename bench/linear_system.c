#include "linear_system.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int row, column;
    double value;
} entry;

static FILE *open_part(const char *stem, const char *ending) {
    char path[4096];
    snprintf(path, sizeof path, "%s%s", stem, ending);
    return fopen(path, "r");
}

/* Reads the next line that is not a comment, which must begin with `count` numbers. */
static bool read_numbers(FILE *file, int count, double *numbers) {
    char line[1024];
    do {
        if (!fgets(line, sizeof line, file)) return false;
    } while (line[0] == '%');
    char *next = line;
    for (int i = 0; i < count; i++) {
        const char *start = next;
        numbers[i] = strtod(start, &next);
        if (next == start) return false;
    }
    return true;
}

static bool within(double number, double last) {
    return number >= 1 && number <= last;
}

static int by_position(const void *first, const void *second) {
    const entry *a = first, *b = second;
    return a->row != b->row ? a->row - b->row : a->column - b->column;
}

/* Entries may come in any order, and repeated ones are summed. */
static void compress(entry *entries, int count, linear_system *system) {
    qsort(entries, (size_t)count, sizeof *entries, by_position);
    int stored = 0;
    for (int k = 0; k < count; k++) {
        if (k == 0 || by_position(&entries[k - 1], &entries[k]) != 0) {
            system->columns[stored++] = entries[k].column;
            system->row_starts[entries[k].row + 1]++;
        }
        system->values[stored - 1] += entries[k].value;
    }
    for (int i = 0; i < system->size; i++) system->row_starts[i + 1] += system->row_starts[i];
}

static bool read_matrix(FILE *file, linear_system *system) {
    double line[3];
    if (!read_numbers(file, 3, line) || !within(line[0], INT_MAX - 1) || !within(line[2], INT_MAX))
        return false;
    const int count = (int)line[2];
    system->size = (int)line[0];
    system->row_starts = calloc((size_t)system->size + 1, sizeof *system->row_starts);
    system->columns = calloc((size_t)count, sizeof *system->columns);
    system->values = calloc((size_t)count, sizeof *system->values);
    entry *entries = calloc((size_t)count, sizeof *entries);
    bool ok = system->row_starts && system->columns && system->values && entries;
    for (int k = 0; ok && k < count; k++) {
        ok = read_numbers(file, 3, line) && within(line[0], system->size) &&
             within(line[1], line[0]);
        if (ok) entries[k] = (entry){(int)line[0] - 1, (int)line[1] - 1, line[2]};
    }
    if (ok) compress(entries, count, system);
    free(entries);
    return ok;
}

static bool read_right_side(FILE *file, linear_system *system) {
    double shape[2];
    system->b = calloc((size_t)system->size, sizeof *system->b);
    bool ok = system->b && read_numbers(file, 2, shape) && shape[0] == system->size;
    for (int i = 0; ok && i < system->size; i++) ok = read_numbers(file, 1, &system->b[i]);
    return ok;
}

bool linear_system_read(const char *stem, linear_system *system) {
    *system = (linear_system){0};
    FILE *a = open_part(stem, ".mtx"), *b = open_part(stem, "_b.mtx");
    const bool ok = a && b && read_matrix(a, system) && read_right_side(b, system);
    if (a) fclose(a);
    if (b) fclose(b);
    return ok;
}

void linear_system_release(linear_system *system) {
    free(system->row_starts);
    free(system->columns);
    free(system->values);
    free(system->b);
}

double linear_system_residual(const linear_system *system, const double *x) {
    double *product = calloc((size_t)system->size, sizeof *product);
    if (!product) return (double)NAN;
    for (int i = 0; i < system->size; i++) {
        for (int k = system->row_starts[i]; k < system->row_starts[i + 1]; k++) {
            const int j = system->columns[k];
            product[i] += system->values[k] * x[j];
            if (j != i) product[j] += system->values[k] * x[i];
        }
    }
    double left = 0, whole = 0;
    for (int i = 0; i < system->size; i++) {
        left = hypot(left, system->b[i] - product[i]);
        whole = hypot(whole, system->b[i]);
    }
    free(product);
    return left / whole;
}
