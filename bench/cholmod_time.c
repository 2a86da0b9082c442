/* Times CHOLMOD's refactorization of a symmetric Matrix Market file, at its fastest settings.
 *
 * Usage: cholmod_time A. Times are the least of many. The caller sets the BLAS to one thread. */
#include <cholmod.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/clock.h"

typedef struct {
    const char *ordering, *kind;
    double analyse_seconds, factor_seconds;
} timing;

/* CHOLMOD is spared its permutation of A at each factorization, by being given A in order. */
static timing time_setting(cholmod_sparse *a, int ordering, int kind, cholmod_common *common) {
    timing result = {.factor_seconds = HUGE_VAL};
    common->nmethods = 1;
    common->method[0].ordering = ordering;
    common->supernodal = kind;
    common->postorder = true;
    double mark = hlm_now();
    cholmod_factor *factor = cholmod_analyze(a, common);
    result.analyse_seconds = hlm_lap(&mark);
    if (!factor) return result;
    cholmod_sparse *once = cholmod_ptranspose(a, 2, factor->Perm, NULL, 0, common);
    cholmod_sparse *twice = cholmod_transpose(once, 2, common);
    cholmod_sparse *ordered = (once->stype > 0) == (kind == CHOLMOD_SIMPLICIAL) ? once : twice;
    cholmod_free_factor(&factor, common);
    common->method[0].ordering = CHOLMOD_NATURAL;
    common->postorder = false;
    factor = cholmod_analyze(ordered, common);
    const double until = hlm_now() + 0.2;
    for (int i = 0; factor && (i < 3 || hlm_now() < until); i++) {
        mark = hlm_now();
        if (!cholmod_factorize(ordered, factor, common) || common->status != CHOLMOD_OK) break;
        result.factor_seconds = fmin(result.factor_seconds, hlm_lap(&mark));
    }
    cholmod_free_factor(&factor, common);
    cholmod_free_sparse(&once, common);
    cholmod_free_sparse(&twice, common);
    return result;
}

static timing fastest_setting(cholmod_sparse *a, cholmod_common *common) {
    static const int orderings[] = {CHOLMOD_AMD, CHOLMOD_METIS, CHOLMOD_NESDIS};
    static const char *const names[] = {"amd", "metis", "nesdis"};
    timing best = {.factor_seconds = HUGE_VAL};
    for (int i = 0; i < 6; i++) {
        timing t = time_setting(a, orderings[i / 2],
                                i % 2 ? CHOLMOD_SUPERNODAL : CHOLMOD_SIMPLICIAL, common);
        t.ordering = names[i / 2], t.kind = i % 2 ? "supernodal" : "simplicial";
        if (t.factor_seconds < best.factor_seconds) best = t;
    }
    return best;
}

int main(int argc, char **argv) {
    cholmod_common common;
    cholmod_start(&common);
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    cholmod_sparse *read = file ? cholmod_read_sparse(file, &common) : NULL;
    cholmod_sparse *a = read ? cholmod_copy(read, 1, 1, &common) : NULL;
    const timing best = a ? fastest_setting(a, &common) : (timing){0};
    if (best.kind)
        (void)printf("{\"version\": \"CHOLMOD %d.%d\", \"ordering\": \"%s\", \"kind\": \"%s\", "
                     "\"analyse_seconds\": %.4g, \"factor_seconds\": %.4g}\n",
                     CHOLMOD_MAIN_VERSION, CHOLMOD_SUB_VERSION, best.ordering, best.kind,
                     best.analyse_seconds, best.factor_seconds);
    else
        (void)fputs("usage: cholmod_time A, for a positive definite Matrix Market file\n", stderr);
    if (file) (void)fclose(file);
    cholmod_free_sparse(&read, &common);
    cholmod_free_sparse(&a, &common);
    cholmod_finish(&common);
    return best.kind ? 0 : 1;
}
