#include "linear_system.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

bool linear_system_read(const char *stem, linear_system *system) {
    char a_path[4096], b_path[4096];
    (void)snprintf(a_path, sizeof a_path, "%s.mtx", stem);
    (void)snprintf(b_path, sizeof b_path, "%s_b.mtx", stem);
    hlm_matrix a = {.size = sizeof a};
    hlm_vectors b = {.size = sizeof b};
    hlm_matrices *owner = NULL;
    const bool is_read = hlm_matrices_create(&owner) == HLM_OK &&
                         hlm_matrices_read(owner, a_path, &a) == HLM_OK &&
                         hlm_matrices_read_vectors(owner, b_path, &b) == HLM_OK;
    *system = (linear_system){(int)a.rows, a.starts, a.column_indices, a.values, b.values, owner};
    return is_read && a.part == HLM_LOWER && b.count == 1 && b.length == a.rows;
}

void linear_system_release(linear_system *system) {
    hlm_matrices_destroy(system->owner);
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
