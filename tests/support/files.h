/* For tests of files: a scratch folder to work in, and problems from and to text. */
#ifndef HLM_TESTS_SUPPORT_FILES_H
#define HLM_TESTS_SUPPORT_FILES_H

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/handles.h"

/* A cmocka set-up and tear-down, between which the working folder is a fresh one. */
static inline int enter_scratch(void **state) {
    static char folder[1024];
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/helmert-test-XXXXXX", parent ? parent : "/tmp");
    *state = folder;
    return !mkdtemp(folder) || chdir(folder) != 0;
}

static inline int remove_entry(const char *path, const struct stat *about, int kind,
                               struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static inline int leave_scratch(void **state) {
    return chdir("..") != 0 || nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0;
}

static inline void save_bytes(const char *path, const char *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

/* From malloc, with a NUL added. `size` may be NULL. */
static inline char *load_bytes(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    fseek(file, 0, SEEK_END);
    const size_t length = (size_t)ftell(file);
    rewind(file);
    char *bytes = calloc(length + 1, 1);
    assert_int_equal(fread(bytes, 1, length, file), length);
    fclose(file);
    if (size) *size = length;
    return bytes;
}

static inline void assert_file_holds(const char *path, const char *expected) {
    char *text = load_bytes(path, NULL);
    assert_string_equal(text, expected);
    free(text);
}

static inline hlm_problem *problem_from_file(const char *path) {
    hlm_problem *problem = new_problem();
    if (hlm_problem_read(problem, path, NULL) != HLM_OK)
        fail_msg("%s", hlm_problem_message(problem));
    return problem;
}

static inline hlm_problem *problem_from_text(const char *text) {
    save_bytes("in.g2o", text, strlen(text));
    return problem_from_file("in.g2o");
}

static inline void assert_writes(hlm_problem *problem, const char *expected) {
    assert_int_equal(hlm_problem_write(problem, "out.g2o", NULL), HLM_OK);
    assert_file_holds("out.g2o", expected);
}

static inline void assert_all_near(const double *a, const double *b, int64_t count,
                                   double tolerance) {
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(a[i] - b[i]) <= tolerance)) fail_msg("%.17g is not %.17g", a[i], b[i]);
}

/* Reading normalises a measured quaternion again, which may change its last bit. */
static inline void assert_same_factors(const hlm_problem *a, const hlm_problem *b) {
    for (int32_t type = 0; type < HLM_BUILT_IN_TYPES; type++) {
        const hlm_batch *x = &a->batches[type], *y = &b->batches[type];
        const int64_t count = x->count;
        assert_int_equal(count, y->count);
        for (int64_t i = 0; i < count * x->arity; i++)
            assert_int_equal(a->variables[x->variables[i]].id, b->variables[y->variables[i]].id);
        assert_all_near(x->measurements, y->measurements, count * x->measurement_size,
                        x->measurement_size > 3 ? 5e-16 : 0);
        assert_all_near(x->information, y->information, count * HLM_TRIANGLE(x->residual_size), 0);
    }
}

static inline void assert_same_problem(const hlm_problem *a, const hlm_problem *b) {
    assert_int_equal(a->variable_count, b->variable_count);
    for (const hlm_variable *x = a->variables; x < a->variables + a->variable_count; x++) {
        assert_int_not_equal(hlm_problem_find(b, x->id), HLM_NONE);
        const hlm_variable *y = &b->variables[hlm_problem_find(b, x->id)];
        assert_true(x->manifold == y->manifold && x->value_size == y->value_size);
        assert_true(x->fixed == y->fixed && x->has_value == y->has_value);
        assert_all_near(a->values + x->offset, b->values + y->offset, x->value_size, 0);
    }
    assert_same_factors(a, b);
}

#endif
