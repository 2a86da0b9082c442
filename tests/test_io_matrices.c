/* Matrix Market files: what each form means, what is refused, and the way back. */
#include "support/files.h"

#include <helmert/linear.h>

#include "support/allocator.h"
#include "support/random.h"

#define BANNER "%%MatrixMarket matrix "
#define GENERAL BANNER "coordinate real general\n"

enum { MOST = 12 };

typedef struct {
    int32_t rows, columns;
    double at[MOST * MOST]; /* by rows */
} dense;

static hlm_matrices *new_owner(void) {
    hlm_matrices *owner = NULL;
    assert_int_equal(hlm_matrices_create(&owner), HLM_OK);
    return owner;
}

static void assert_csr_is(const hlm_matrix *a, const dense *expected) {
    assert_true(a->format == HLM_CSR && a->base == 0 && a->number == HLM_DOUBLE);
    assert_true(a->rows == expected->rows && a->columns == expected->columns);
    assert_true(a->starts[0] == 0 && a->starts[a->rows] == a->entries);
    double found[MOST * MOST] = {0};
    for (int32_t row = 0; row < a->rows; row++)
        for (int32_t i = a->starts[row]; i < a->starts[row + 1]; i++) {
            const int32_t column = a->column_indices[i];
            assert_true(i == a->starts[row] || a->column_indices[i - 1] < column);
            assert_true(a->part == HLM_WHOLE || (a->part == HLM_LOWER && column <= row));
            found[row * a->columns + column] = ((const double *)a->values)[i];
            if (a->part == HLM_LOWER)
                found[column * a->columns + row] = ((const double *)a->values)[i];
        }
    assert_all_near(found, expected->at, a->rows * a->columns, 0);
}

/* As a matrix and as vectors. */
static void assert_file_is(const char *path, const dense *expected) {
    hlm_matrices *owner = new_owner();
    hlm_matrix a = {.size = sizeof a};
    hlm_vectors b = {.size = sizeof b};
    if (hlm_matrices_read(owner, path, &a) != HLM_OK ||
        hlm_matrices_read_vectors(owner, path, &b) != HLM_OK)
        fail_msg("%s", hlm_matrices_message(owner));
    assert_csr_is(&a, expected);
    assert_true(b.length == expected->rows && b.count == expected->columns);
    for (int32_t i = 0; i < b.length * b.count; i++)
        assert_true(((double *)b.values)[i % b.count * b.stride + i / b.count] == expected->at[i]);
    hlm_matrices_destroy(owner);
}

static void every_form_means_its_matrix(void **state) {
    (void)state;
    static const struct {
        const char *text;
        dense means;
    } forms[] = {
        {GENERAL "% note\n\n2 3 4\n2 3 .5\n1 2 1\n% more\n2 1 -2e0\n1 2 3 % again",
         {2, 3, {0, 4, 0, -2, 0, 0.5}}},
        {"\xef\xbb\xbf%MatrixMarket MATRIX Coordinate General\r\n 1\t2 1\r\n1 2 1,5\r\n\r\n",
         {1, 2, {0, 1.5}}},
        {BANNER "coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n", {2, 2, {0, 1, 1, 1}}},
        {BANNER "coordinate integer symmetric\n3 3 4\n1 3 5\n2 1 7\n1 1 2\n1 3 1\n",
         {3, 3, {2, 7, 6, 7, 0, 0, 6, 0, 0}}},
        {BANNER "coordinate real hermitian\n2 2 1\n1 2 5\n", {2, 2, {0, 5, 5, 0}}},
        {BANNER "coordinate real skew-symmetric\n3 3 2\n2 1 4\n2 3 1\n",
         {3, 3, {0, -4, 0, 4, 0, 1, 0, -1, 0}}},
        {BANNER "array real general\n2 3\n1\n2\n0\n4\n5\n6\n", {2, 3, {1, 0, 5, 2, 4, 6}}},
        {BANNER "array double symmetric\n2 2\n1\n2\n3\n", {2, 2, {1, 2, 2, 3}}},
        {BANNER "array real skew-symmetric\n3 3\n1\n2\n3\n",
         {3, 3, {0, -1, -2, 1, 0, -3, 2, 3, 0}}},
        {"%%MatrixMarket vector coordinate real general\n3 1\n2 8\n", {3, 1, {0, 8, 0}}},
        {"%%MatrixMarket vector array real\n2\n7\n8\n", {2, 1, {7, 8}}},
        {GENERAL "2 2 0\n", {2, 2, {0}}},
        {BANNER "array real general\n0 0\n", {0, 0, {0}}},
    };
    for (int32_t i = 0; i < HLM_COUNT_OF(forms); i++) {
        save_bytes("a.mtx", forms[i].text, strlen(forms[i].text));
        assert_file_is("a.mtx", &forms[i].means);
    }
}

static void faults_are_named(void **state) {
    (void)state;
    static const char *const faults[][2] = {
        {"", "a.mtx:1: there is no Matrix Market banner"},
        {"VERTEX_SE2 0 0 0 0\n", "helmert solve"},
        {BANNER "coordinate complex general\n1 1 1\n1 1 1 0\n", "a.mtx:1: the matrix is complex"},
        {BANNER "coordinate real upper\n", "\"upper\" has no place"},
        {BANNER "coordinate real general symmetric\n", "\"symmetric\" has no place"},
        {BANNER "real general\n", "names no format"},
        {BANNER "array pattern general\n", "cannot be a pattern"},
        {GENERAL, "a.mtx:2: the line of sizes"},
        {GENERAL "2 2\n", "a.mtx:2: the line of sizes"},
        {BANNER "array real general\n1 1 1\n1\n", "a.mtx:2: the line of sizes"},
        {GENERAL "4294967297 1 0\n", "too large"},
        {GENERAL "2000000000 1 0\n", "more rows or columns than entries"},
        {BANNER "array real general\n100000 100000\n", "too large"},
        {BANNER "coordinate real symmetric\n2 3 0\n", "2 x 3 has no symmetry"},
        {GENERAL "2 2 1\n0 1 1\n", "a.mtx:3: entry (0, 1) is outside"},
        {GENERAL "2 2 1\n1 3 1\n", "a.mtx:3: entry (1, 3) is outside"},
        {GENERAL "2 2 1\n1 -1 1\n", "\"-1\" is not an index"},
        {GENERAL "2 2 1\n1 1\n", "a.mtx:3: the line has too few"},
        {GENERAL "2 2 1\n1 1 1 0\n", "a.mtx:3: the line has too many"},
        {BANNER "coordinate pattern general\n2 2 1\n1 1 5\n", "too many"},
        {BANNER "array real general\n2 2\n1 2\n3 4\n", "too many"},
        {GENERAL "2 2 1\n1 1 nan\n", "\"nan\" is not a finite number"},
        {GENERAL "2 2 2000000000\n1 1 1\n", "ends after 1 of its 2000000000"},
        {GENERAL "2 2 1\n1 1 1\n2 2 1\n", "a.mtx:4: there are more than the 1"},
        {GENERAL "2 2 2\n2 1 1e308\n2 1 1e308\n", "repeats of entry (2, 1)"},
        {BANNER "coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n", "(2, 1) and (1, 2) are both"},
        {BANNER "coordinate real skew-symmetric\n2 2 1\n1 1 1\n", "zero diagonal"},
    };
    hlm_matrices *owner = new_owner();
    hlm_matrix a = {.size = sizeof a, .rows = -7};
    hlm_vectors b = {.size = sizeof b};
    for (int32_t i = 0; i < HLM_COUNT_OF(faults); i++) {
        save_bytes("a.mtx", faults[i][0], strlen(faults[i][0]));
        assert_int_equal(hlm_matrices_read_vectors(owner, "a.mtx", &b), HLM_BAD_INPUT);
        assert_int_equal(hlm_matrices_read(owner, "a.mtx", &a), HLM_BAD_INPUT);
        assert_contains(hlm_matrices_message(owner), faults[i][1]);
        assert_int_equal(a.rows, -7);
    }
    static const char vast[] = GENERAL "100000000 100000000 0\n";
    save_bytes("a.mtx", vast, strlen(vast));
    assert_int_equal(hlm_matrices_read_vectors(owner, "a.mtx", &b), HLM_OUT_OF_MEMORY);
    assert_contains(hlm_matrices_message(owner), "GB");
    hlm_matrices_destroy(owner);

    hlm_problem *problem = new_problem();
    assert_int_equal(hlm_problem_read(problem, "a.mtx", NULL), HLM_BAD_INPUT);
    assert_contains(hlm_problem_message(problem), "helmert linsolve");
    hlm_problem_destroy(problem);
}

typedef struct {
    int32_t starts[MOST + 1], rows[MOST * MOST], columns[MOST * MOST];
    double doubles[MOST * MOST];
    float floats[MOST * MOST];
} storage;

/* Fills `a`, whose form is set, and returns what it stands for. */
static dense draw_matrix(uint64_t *seed, hlm_matrix *a, storage *arrays) {
    dense whole = {1 + random_below(seed, MOST), 1 + random_below(seed, MOST), {0}};
    if (a->part != HLM_WHOLE) whole.columns = whole.rows;
    const bool by_rows = a->format == HLM_CSR;
    const int32_t lines = by_rows ? whole.rows : whole.columns;
    const int32_t length = by_rows ? whole.columns : whole.rows;
    int32_t count = 0;
    arrays->starts[0] = a->base;
    for (int32_t i = 0; i < lines * length; i++) {
        const int32_t place = a->format == HLM_COO ? i * 149 % (lines * length) : i;
        const int32_t row = by_rows ? place / length : place % length;
        const int32_t column = by_rows ? place % length : place / length;
        const bool stored = a->part == HLM_LOWER ? row >= column : !a->part || row <= column;
        if (stored && random_below(seed, 3) == 0) {
            double value = random_normal(seed) * pow(10, random_below(seed, 60) - 30);
            arrays->floats[count] = (float)value;
            if (a->number == HLM_FLOAT) value = arrays->floats[count];
            arrays->rows[count] = row + a->base, arrays->columns[count] = column + a->base;
            whole.at[row * whole.columns + column] = arrays->doubles[count++] = value;
            if (a->part != HLM_WHOLE) whole.at[column * whole.columns + row] = value;
        }
        arrays->starts[i / length + 1] = count + a->base;
    }
    a->rows = whole.rows, a->columns = whole.columns, a->entries = count;
    a->starts = a->format == HLM_COO ? NULL : arrays->starts;
    a->row_indices = a->format == HLM_CSR ? NULL : arrays->rows;
    a->column_indices = a->format == HLM_CSC ? NULL : arrays->columns;
    a->values = a->number == HLM_FLOAT ? (void *)arrays->floats : (void *)arrays->doubles;
    return whole;
}

static void every_form_of_matrix_comes_back_exactly(void **state) {
    (void)state;
    static const char *const names[] = {"a.mtx", "a.mtx.gz", "a.mtx", "a.mtx.bz2", "a.mtx"};
    hlm_matrices *owner = new_owner();
    uint64_t seed = 4;
    for (int32_t i = 0; i < 4 * 36; i++) {
        storage arrays;
        hlm_matrix a = {.size = sizeof a,
                        .format = i % 3,
                        .part = i / 3 % 3,
                        .base = i / 9 % 2,
                        .number = i / 18 % 2};
        const dense whole = draw_matrix(&seed, &a, &arrays);
        assert_int_equal(hlm_matrices_write(owner, names[i % 5], &a), HLM_OK);
        assert_file_is(names[i % 5], &whole);
    }
    hlm_matrices_destroy(owner);
}

static void blocks_are_written_as_their_numbers(void **state) {
    (void)state;
    hlm_matrices *owner = new_owner();
    hlm_matrix a = {.size = sizeof a,
                    .format = HLM_BSR,
                    .base = 1,
                    .rows = 2,
                    .columns = 6,
                    .entries = 1,
                    .starts = (const int32_t[]){1, 2},
                    .column_indices = (const int32_t[]){2},
                    .values = (const double[]){1, 2, 3, 4, 5, 6},
                    .block_height = 2,
                    .block_width = 3,
                    .block_order = HLM_COLUMN_MAJOR};
    assert_int_equal(hlm_matrices_write(owner, "a.mtx", &a), HLM_OK);
    assert_file_is("a.mtx", &(dense){2, 6, {0, 0, 0, 1, 3, 5, 0, 0, 0, 2, 4, 6}});
    a.part = HLM_UPPER, a.columns = a.block_width = 2, a.block_order = HLM_ROW_MAJOR;
    a.column_indices = (const int32_t[]){1};
    assert_int_equal(hlm_matrices_write(owner, "a.mtx", &a), HLM_OK);
    assert_file_is("a.mtx", &(dense){2, 2, {1, 2, 2, 4}});
    hlm_matrices_destroy(owner);
}

static void vectors_are_written_as_an_array(void **state) {
    (void)state;
    hlm_matrices *owner = new_owner();
    float values[] = {1, -2.5F, NAN, 4, 0.125F};
    hlm_vectors x = {sizeof x, HLM_FLOAT, HLM_HOST_MEMORY, 2, 2, 3, values};
    static const char expected[] = BANNER "array real general\n2 2\n1\n-2.5\n4\n0.125\n";
    assert_int_equal(hlm_matrices_write_vectors(owner, "x.mtx", &x), HLM_OK);
    assert_file_holds("x.mtx", expected);
    x.stride = 0;
    assert_int_equal(hlm_matrices_write_vectors(owner, "x.mtx", &x), HLM_BAD_INPUT);
    assert_contains(hlm_matrices_message(owner), "entry (1, 2), counted from 1, is not finite");
    x.stride = 1;
    assert_int_equal(hlm_matrices_write_vectors(owner, "x.mtx", &x), HLM_BAD_INPUT);
    assert_file_holds("x.mtx", expected);
    hlm_matrices_destroy(owner);
}

static void a_wrong_matrix_is_not_written(void **state) {
    (void)state;
    static const int32_t starts[] = {0, 1, 2}, falling[] = {0, 3, 2}, columns[] = {1, 0};
    static const double values[] = {1, 2};
    const hlm_matrix good = {.size = sizeof good,
                             .rows = 2,
                             .columns = 2,
                             .entries = 2,
                             .starts = starts,
                             .column_indices = columns,
                             .values = values};
    hlm_matrices *owner = new_owner();
    save_bytes("a.mtx", "old", 3);
#define REFUSED(change, words)                                                                     \
    do {                                                                                           \
        hlm_matrix a = good;                                                                       \
        a.change;                                                                                  \
        assert_int_equal(hlm_matrices_write(owner, "a.mtx", &a), HLM_BAD_INPUT);                   \
        assert_contains(hlm_matrices_message(owner), words);                                       \
    } while (0)
    REFUSED(size = 8, "`size`");
    REFUSED(format = 4, "format is 4");
    REFUSED(format = HLM_BSR, "block_height is 0");
    REFUSED(number = 2, "number is 2");
    REFUSED(memory = HLM_DEVICE_MEMORY, "host memory");
    REFUSED(rows = -1, "-1 rows");
    REFUSED(values = NULL, "NULL");
    REFUSED(base = 1, "must run from 1 to 3");
    REFUSED(starts = falling, "never fall");
    REFUSED(columns = 1, "row 0 and column 1, is out of range");
    REFUSED(part = HLM_UPPER, "row 1 and column 0, lies outside the triangle");
    assert_file_holds("a.mtx", "old");

    struct {
        hlm_matrix a;
        int64_t later;
    } newer = {{.size = sizeof newer}, 77};
    assert_int_equal(hlm_matrices_write(owner, "a.mtx", &good), HLM_OK);
    assert_int_equal(hlm_matrices_read(owner, "a.mtx", &newer.a), HLM_OK);
    assert_true(newer.a.size == sizeof newer && newer.a.entries == 2 && newer.later == 77);
    hlm_matrices_destroy(owner);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    skip_unless_allocations_can_fail();
    static const char text[] =
        BANNER "coordinate real skew-symmetric\n3 3 3\n3 2 1\n1 2 2\n3 1 3\n";
    save_bytes("a.mtx", text, strlen(text));
    int64_t allocation = 0;
    for (bool failed = true; failed; allocation++) {
        const int64_t live_before = live;
        hlm_matrices *owner = new_owner();
        hlm_matrix a = {.size = sizeof a};
        until_failure = allocation;
        const hlm_status status = hlm_matrices_read(owner, "a.mtx", &a);
        failed = until_failure < 0;
        until_failure = -1;
        assert_int_equal(status, failed ? HLM_OUT_OF_MEMORY : HLM_OK);
        assert_int_equal(hlm_matrices_read(owner, "a.mtx", &a), HLM_OK);
        hlm_matrices_destroy(owner);
        assert_int_equal(live, live_before);
    }
    assert_true(allocation > 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_means_its_matrix),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(every_form_of_matrix_comes_back_exactly),
        cmocka_unit_test(blocks_are_written_as_their_numbers),
        cmocka_unit_test(vectors_are_written_as_an_array),
        cmocka_unit_test(a_wrong_matrix_is_not_written),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
