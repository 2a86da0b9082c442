#include "refactoring.h"

#include "card.h"

refactoring rf_open(bool single, bool is_cholesky, const char *const *settings) {
    refactoring r = {.single = single, .is_cholesky = is_cholesky};
    if (card_is_tested()) card_enter();
    hlm_options *options = tested_options(settings);
    assert_rf(&r, hlm_rf_create_handle(&r.handle), success);
    assert_rf(&r, hlm_rf_set_options(r.handle, options), success);
    assert_rf(&r, hlm_rf_create_rfinfo(&r.info, r.handle), success);
    if (is_cholesky)
        assert_rf(&r, hlm_rf_set_rfinfo_mode(r.info, hlm_rf_rfinfo_mode_cholesky), success);
    hlm_options_destroy(options);
    return r;
}

/* The handle goes first, as it may in rocSOLVER. */
void rf_close(refactoring *r) {
    assert_int_equal(hlm_rf_destroy_handle(r->handle), hlm_rf_status_success);
    assert_int_equal(hlm_rf_destroy_rfinfo(r->info), hlm_rf_status_success);
    for (int32_t i = 0; i < r->placed_count; i++)
        if (card_is_tested())
            DRIVER(cuMemFree_v2, (void *), r->placed[i]);
        else
            free(r->placed[i]);
    hlm_arena_release(&r->arena);
}

void rf_copy(void *to, const void *from, size_t bytes) {
    if (card_is_tested())
        card_copy(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

static void *place(refactoring *r, const void *from, size_t bytes) {
    assert_true(r->placed_count < HLM_COUNT_OF(r->placed));
    void **array = &r->placed[r->placed_count++];
    if (card_is_tested())
        DRIVER(cuMemAlloc_v2, (void **, size_t), array, HLM_MAX(bytes, 1));
    else
        *array = malloc(HLM_MAX(bytes, 1));
    rf_copy(*array, from ? from : hlm_arena_take_filled(&r->arena, (int64_t)bytes, 1, 0x7f), bytes);
    return *array;
}

int32_t *rf_place_indices(refactoring *r, const int32_t *indices, int64_t count) {
    return place(r, indices, count * sizeof *indices);
}

void *rf_place_numbers(refactoring *r, const double *numbers, int64_t count) {
    if (!r->single) return place(r, numbers, count * sizeof *numbers);
    float *narrow = numbers ? HLM_NEW(&r->arena, float, count) : NULL;
    for (int64_t i = 0; narrow && i < count; i++) narrow[i] = (float)numbers[i];
    return place(r, narrow, count * sizeof *narrow);
}

rf_matrix rf_place_matrix(refactoring *r, int32_t entries, const int32_t *ptr, const int32_t *ind,
                          const double *val) {
    return (rf_matrix){entries, rf_place_indices(r, ptr, r->n + 1),
                       rf_place_indices(r, ind, entries), rf_place_numbers(r, val, entries)};
}

int32_t *rf_fetch_indices(refactoring *r, const int32_t *indices, int64_t count) {
    int32_t *fetched = HLM_NEW(&r->arena, int32_t, count);
    rf_copy(fetched, indices, count * sizeof *fetched);
    return fetched;
}

double *rf_fetch_numbers(refactoring *r, const void *numbers, int64_t count) {
    double *wide = HLM_NEW(&r->arena, double, count);
    float *narrow = HLM_NEW(&r->arena, float, count);
    if (r->single)
        rf_copy(narrow, numbers, count * sizeof *narrow);
    else
        rf_copy(wide, numbers, count * sizeof *wide);
    for (int64_t i = 0; r->single && i < count; i++) wide[i] = (double)narrow[i];
    return wide;
}

void assert_rf_numbers(refactoring *r, const void *placed, const double *expected, int64_t count,
                       double tolerance) {
    const double *found = rf_fetch_numbers(r, placed, count);
    double largest = 0;
    for (int64_t i = 0; i < count; i++) largest = fmax(largest, fabs(expected[i]));
    for (int64_t i = 0; i < count; i++) assert_near(found[i], expected[i], tolerance * largest);
}

#define TYPED(name, ...)                                                                           \
    (r->single ? hlm_rf_scsrrf_##name(r->handle, r->n, __VA_ARGS__)                                \
               : hlm_rf_dcsrrf_##name(r->handle, r->n, __VA_ARGS__))
#define ARRAYS(m) r->m.ptr, r->m.ind, r->m.val
#define MATRIX(m) r->m.entries, ARRAYS(m)

hlm_rf_status rf_sum(const refactoring *r) {
    return TYPED(sumlu, MATRIX(l), MATRIX(u), ARRAYS(t));
}

hlm_rf_status rf_split(const refactoring *r) {
    return TYPED(splitlu, MATRIX(t), ARRAYS(l), ARRAYS(u));
}

hlm_rf_status rf_analyse(const refactoring *r) {
    return TYPED(analysis, r->nrhs, MATRIX(a), MATRIX(t), r->p, r->q, r->b, r->ldb, r->info);
}

hlm_rf_status rf_refactor(const refactoring *r) {
    if (r->is_cholesky) return TYPED(refactchol, MATRIX(a), MATRIX(t), r->q, r->info);
    return TYPED(refactlu, MATRIX(a), MATRIX(t), r->p, r->q, r->info);
}

hlm_rf_status rf_solve(const refactoring *r) {
    return TYPED(solve, r->nrhs, MATRIX(t), r->p, r->q, r->b, r->ldb, r->info);
}

hlm_rf_summary rf_report(const refactoring *r) {
    hlm_rf_summary report = {.size = sizeof report};
    assert_rf(r, hlm_rf_get_summary(r->handle, r->info, &report), success);
    return report;
}
