/* A pattern that is too fine for a page is drawn on a coarser grid, and loses no entry. */
#include "report/cells.h"
#include "support/handles.h"

static void a_coarser_grid_has_the_cells_of_the_entries(void **state) {
    (void)state;
    enum { ROWS = 9000, COLUMNS = 4000, ENTRIES = 400000 };
    static hlm_cells fine, expected;
    hlm_error error;
    hlm_data data = {0};
    hlm_cells_clear(&fine, ROWS, COLUMNS);
    for (int64_t i = 0; i < ENTRIES; i++) hlm_cells_add(&fine, i * i % 8999, 1, i % COLUMNS, 1);
    assert_int_equal(hlm_output_open(&data.output, "/dev/null", &error), HLM_OK);
    assert_true(hlm_put_cells(&data, &fine));
    assert_int_equal(hlm_output_close(&data.output, HLM_OK), HLM_OK);

    assert_true(fine.width > 1 && fine.height == 3 * fine.width);
    assert_int_equal(fine.nonzeros, ENTRIES);
    for (int64_t i = 0; i < ENTRIES; i++) {
        const int64_t row = i * i % 8999 / fine.height;
        expected.bits[i % COLUMNS / fine.width][row / 64] |= (uint64_t)1 << row % 64;
    }
    assert_memory_equal(fine.bits, expected.bits, sizeof fine.bits);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_coarser_grid_has_the_cells_of_the_entries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
