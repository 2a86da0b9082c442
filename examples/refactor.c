/* Heat flows along a rod whose conductivity changes: one analysis, and many factorizations. */
#include <helmert/linear.h>
#include <stdio.h>

enum { CELLS = 5, ENTRIES = 2 * CELLS - 1 };

int main(void) {
    /* The lower triangle by rows: each cell's link to the one before, and then its diagonal. */
    const int32_t starts[] = {0, 1, 3, 5, 7, 9}, columns[] = {0, 0, 1, 1, 2, 2, 3, 3, 4};
    double values[ENTRIES], heat[CELLS] = {0, 0, 5, 0, 0};
    const hlm_matrix a = {.size = sizeof a,
                          .format = HLM_CSR,
                          .part = HLM_LOWER,
                          .rows = CELLS,
                          .columns = CELLS,
                          .entries = ENTRIES,
                          .starts = starts,
                          .column_indices = columns,
                          .values = values};
    const hlm_vectors state = {.size = sizeof state, .count = 1, .length = CELLS, .values = heat};

    hlm_linear *linear = NULL;
    int failed = hlm_linear_create(&linear) || hlm_linear_analyse(linear, &a, NULL);
    for (int step = 1; step <= 10 && !failed; step++) {
        for (int e = 0; e < ENTRIES; e++)
            values[e] = e % 2 ? -step : 1 + step * (e == 0 || e == ENTRIES - 1 ? 1 : 2);
        failed = hlm_linear_factor_and_solve(linear, &a, &state, &state);
    }
    if (failed)
        (void)fprintf(stderr, "%s\n", hlm_linear_message(linear));
    else
        (void)printf("the end has %.3f and the middle %.3f\n", heat[0], heat[2]);
    hlm_linear_destroy(linear);
    return failed;
}
