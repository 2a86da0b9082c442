/* csrrf.h against rocSOLVER's own test data, where that is present. HELMERT_DATA names the folder
 * that holds `csrrf`, if it is not in its usual place. */
#include <stdio.h>
#include <unistd.h>

#include "refactoring.h"

typedef struct {
    refactoring r;
    char folder[1024];
    double tolerance;
} data_case;

typedef struct {
    int32_t count;
    double *values;
    int32_t *indices;
} numbers;

/* The file's name is the two parts joined. */
static numbers read_numbers(data_case *c, const char *kind, const char *of) {
    enum { MOST = 8192 };
    char path[1100], word[64];
    snprintf(path, sizeof path, "%s/%s%s", c->folder, kind, of);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    numbers read = {0, HLM_NEW(&c->r.arena, double, MOST), HLM_NEW(&c->r.arena, int32_t, MOST)};
    for (; read.count < MOST && fscanf(file, "%63s", word) == 1; read.count++) {
        read.values[read.count] = strtod(word, NULL);
        read.indices[read.count] = (int32_t)strtol(word, NULL, 10);
    }
    assert_true(feof(file));
    fclose(file);
    return read;
}

static rf_matrix place_matrix(data_case *c, const char *name) {
    const numbers ind = read_numbers(c, "ind", name);
    return rf_place_matrix(&c->r, ind.count, read_numbers(c, "ptr", name).indices, ind.indices,
                           read_numbers(c, "val", name).values);
}

static void assert_matrix(data_case *c, rf_matrix found, const char *name, double tolerance) {
    const numbers ptr = read_numbers(c, "ptr", name), ind = read_numbers(c, "ind", name);
    assert_memory_equal(rf_fetch_indices(&c->r, found.ptr, ptr.count), ptr.indices,
                        ptr.count * sizeof(int32_t));
    assert_memory_equal(rf_fetch_indices(&c->r, found.ind, ind.count), ind.indices,
                        ind.count * sizeof(int32_t));
    assert_rf_numbers(&c->r, found.val, read_numbers(c, "val", name).values, ind.count, tolerance);
}

/* The files list B by rows. The columns get spare rows, which a solve must leave alone. */
static double *read_columns(data_case *c, const char *kind, const char *count) {
    const refactoring *r = &c->r;
    const numbers read = read_numbers(c, kind, count);
    double *columns = HLM_NEW(&c->r.arena, double, r->ldb * r->nrhs);
    assert_int_equal(read.count, r->n * r->nrhs);
    for (int32_t i = 0; i < r->ldb * r->nrhs; i++)
        columns[i] = i % r->ldb < r->n ? read.values[i % r->ldb * r->nrhs + i / r->ldb] : 0.5;
    return columns;
}

static void assert_solves(data_case *c, const char *count) {
    refactoring *r = &c->r;
    r->nrhs = (int32_t)strtol(count, NULL, 10);
    r->b = rf_place_numbers(r, read_columns(c, "B_", count), r->ldb * r->nrhs);
    assert_rf(r, rf_solve(r), success);
    assert_rf_numbers(r, r->b, read_columns(c, "X_", count), r->ldb * r->nrhs, c->tolerance);
}

static void check_data_set(const char *name, bool single) {
    const char *data = getenv("HELMERT_DATA") ? getenv("HELMERT_DATA") : HLM_DATA_FOLDER;
    data_case c = {.tolerance = single ? 1e-5 : 1e-13};
    snprintf(c.folder, sizeof c.folder, "%s/csrrf/%s", data, name);
    if (access(c.folder, R_OK) != 0) skip();
    refactoring *r = &c.r;
    *r = rf_open(single, name[0] == 'p', SETTINGS(NULL));
    const numbers q = read_numbers(&c, "Q", "");
    r->n = q.count, r->ldb = r->n + 3, r->nrhs = 10;
    r->q = rf_place_indices(r, q.indices, r->n);
    r->b = rf_place_numbers(r, NULL, r->ldb * r->nrhs);
    r->a = place_matrix(&c, "A");
    r->t = place_matrix(&c, "T");
    if (!r->is_cholesky) {
        r->p = rf_place_indices(r, read_numbers(&c, "P", "").indices, r->n);
        r->l = place_matrix(&c, "L");
        r->u = place_matrix(&c, "U");
        r->t = rf_place_matrix(r, r->t.entries, NULL, NULL, NULL);
        assert_rf(r, rf_sum(r), success);
        assert_matrix(&c, r->t, "T", single ? 1e-7 : 1e-15);
    }
    assert_rf(r, rf_analyse(r), success);
    assert_solves(&c, "10");

    r->t.val = rf_place_numbers(r, NULL, r->t.entries);
    assert_rf(r, rf_refactor(r), success);
    assert_matrix(&c, r->t, "T", c.tolerance);
    const hlm_rf_summary report = rf_report(r);
    assert_true(report.zero_pivot == -1 && report.entries_outside == 0);
    assert_solves(&c, "1");
    if (!tested.small || r->n < 50) assert_solves(&c, "30");
    if (!r->is_cholesky) {
        r->l = rf_place_matrix(r, r->t.entries + r->n, NULL, NULL, NULL);
        r->u = rf_place_matrix(r, r->t.entries, NULL, NULL, NULL);
        assert_rf(r, rf_split(r), success);
        assert_matrix(&c, r->l, "L", c.tolerance);
        assert_matrix(&c, r->u, "U", c.tolerance);
    }
    rf_close(r);
}

static void csrrf_matches_rocsolvers_data(void **state) {
    (void)state;
    const char *const names[] = {"mat_20_60", "mat_100_500", "posmat_20_60", "posmat_100_500"};
    for (int32_t i = 0; i < 2 * HLM_COUNT_OF(names); i++) check_data_set(names[i / 2], i % 2);
}

int run_csrrf_data_cases(void) {
    const struct CMUnitTest cases[] = {cmocka_unit_test(csrrf_matches_rocsolvers_data)};
    return cmocka_run_group_tests_name("csrrf data", cases, NULL, NULL);
}
