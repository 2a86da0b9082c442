/* Multiplies by a matrix of 2 x 3 blocks, changes one of its values, and multiplies again. */
#include <helmert/bsr.h>

#include <stdio.h>

int main(void) {
    /* One row of blocks, with a block in the second of its two columns. */
    const int32_t starts[] = {0, 1}, columns[] = {1};
    double values[] = {1, 2, 3, 4, 5, 6}, u[] = {0, 0, 0, 1, 1, 1}, v[2];
    const hlm_matrix a = {sizeof a,
                          HLM_BSR,
                          .rows = 2,
                          .columns = 6,
                          .entries = 1,
                          .starts = starts,
                          .column_indices = columns,
                          .values = values,
                          .block_height = 2,
                          .block_width = 3};
    const hlm_vectors x = {sizeof x, .count = 1, .length = 6, .values = u};
    const hlm_vectors y = {sizeof y, .count = 1, .length = 2, .values = v};

    hlm_bsr *bsr = NULL;
    hlm_status status = hlm_bsr_create(&bsr);
    if (status == HLM_OK) status = hlm_bsr_borrow(bsr, &a, NULL);
    for (int round = 0; round < 2 && status == HLM_OK; round++) {
        status = hlm_bsr_multiply(bsr, HLM_UNTRANSPOSED, 1, &x, 0, &y);
        if (status == HLM_OK) printf("%g %g\n", v[0], v[1]);
        values[0] += 10;
    }
    if (status != HLM_OK) fprintf(stderr, "%s\n", hlm_bsr_message(bsr));
    hlm_bsr_destroy(bsr);
    return status;
}
