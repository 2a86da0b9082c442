/* The block-sparse product's use of host memory. Its answers are the conformance suite's to check.
 */
#include <helmert/bsr.h>

#include "support/allocator.h"
#include "support/handles.h"

static void only_preparing_allocates_and_each_allocation_may_fail(void **state) {
    (void)state;
    skip_unless_allocations_can_fail();
    const hlm_matrix a = {.size = sizeof a,
                          .format = HLM_BSR,
                          .base = 1,
                          .rows = 2,
                          .columns = 2,
                          .entries = 1,
                          .starts = (const int32_t[]){1, 2},
                          .column_indices = (const int32_t[]){1},
                          .values = (const double[]){1, 2, 3, 4},
                          .block_height = 2,
                          .block_width = 2};
    const int64_t live_before = live;
    hlm_bsr *bsr = NULL;
    assert_int_equal(hlm_bsr_create(&bsr), HLM_OK);
    int64_t allocation = 0;
    for (bool failed = true; failed; allocation++) {
        until_failure = allocation;
        const hlm_status status = hlm_bsr_borrow(bsr, &a, NULL);
        failed = until_failure < 0;
        until_failure = -1;
        assert_int_equal(status, failed ? HLM_OUT_OF_MEMORY : HLM_OK);
    }
    assert_true(allocation > 3);

    double u[] = {1, 10}, v[2];
    const hlm_vectors x = {sizeof x, .count = 1, .length = 2, .values = u};
    const hlm_vectors y = {sizeof y, .count = 1, .length = 2, .values = v};
    until_failure = 0;
    const hlm_status plain = hlm_bsr_multiply(bsr, HLM_UNTRANSPOSED, 1, &x, 0, &y);
    const hlm_status transposed = hlm_bsr_multiply(bsr, HLM_TRANSPOSED, 1, &y, 0, &x);
    const bool allocated = until_failure < 0;
    until_failure = -1;
    assert_true(plain == HLM_OK && transposed == HLM_OK && !allocated);
    assert_true(u[0] == 21 + 3 * 43 && u[1] == 2 * 21 + 4 * 43);
    hlm_bsr_destroy(bsr);
    assert_int_equal(live, live_before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_preparing_allocates_and_each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
