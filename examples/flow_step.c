/* Three species drift and diffuse round a ring, and each turns into the next. An implicit step of
 * that is an unsymmetric system with a block for each cell and each of its neighbours. */
#include <helmert/linear.h>
#include <stdio.h>

enum { CELLS = 100, SPECIES = 3, BLOCKS = 3 * CELLS, UNKNOWNS = CELLS * SPECIES };

static int32_t starts[CELLS + 1], columns[BLOCKS];
static double blocks[BLOCKS][SPECIES][SPECIES], amounts[UNKNOWNS];

/* Upwind differences, with lengths in cells and times in steps. */
static void assemble(double speed, double diffusion, double rate) {
    for (int32_t cell = 0, b = 0; cell < CELLS; starts[++cell] = b)
        for (int32_t other = 0; other < CELLS; other++) {
            const int32_t ahead = (other - cell + CELLS) % CELLS;
            if (ahead > 1 && ahead < CELLS - 1) continue;
            for (int32_t s = 0; s < SPECIES; s++) {
                blocks[b][s][s] = ahead == 0   ? 1 + speed + 2 * diffusion + rate
                                  : ahead == 1 ? -diffusion
                                               : -diffusion - speed;
                if (ahead == 0) blocks[b][(s + 1) % SPECIES][s] = -rate;
            }
            columns[b++] = other;
        }
}

int main(void) {
    const hlm_matrix a = {.size = sizeof a,
                          .format = HLM_BSR,
                          .block_height = SPECIES,
                          .block_width = SPECIES,
                          .rows = UNKNOWNS,
                          .columns = UNKNOWNS,
                          .entries = BLOCKS,
                          .starts = starts,
                          .column_indices = columns,
                          .values = blocks};
    const hlm_vectors state = {
        .size = sizeof state, .count = 1, .length = UNKNOWNS, .values = amounts};
    amounts[0] = 1;
    assemble(0, 0, 0); /* for the pattern */

    hlm_linear *linear = NULL;
    hlm_options *options = NULL;
    int failed = hlm_options_create(&options) || hlm_options_set(options, "solver", "fgmres") ||
                 hlm_linear_create(&linear) || hlm_linear_analyse(linear, &a, options);
    hlm_options_destroy(options);
    for (int step = 1; step <= 4 && !failed; step++) {
        assemble(step, 0.5, 0.2);
        failed = hlm_linear_factor_and_solve(linear, &a, &state, &state);
    }

    double total = 0, centre = 0;
    for (int32_t cell = 0; cell < CELLS; cell++)
        for (int32_t s = 0; s < SPECIES; s++) {
            total += amounts[cell * SPECIES + s];
            centre += amounts[cell * SPECIES + s] * (cell < CELLS - 20 ? cell : cell - CELLS);
        }
    if (failed)
        (void)fprintf(stderr, "%s\n", hlm_linear_message(linear));
    else
        (void)printf("the total is %.6f, and its centre has moved %.3f cells\n", total, centre);
    hlm_linear_destroy(linear);
    return failed;
}
