/* KLU with its defaults. With the setting "plain", it has the pivots that factor_with_klu gives. */
#include <klu.h>
#include <string.h>

#include "contender.h"

static klu_common common;
static klu_symbolic *symbolic;
static klu_numeric *numeric;

static void factor(const problem *p) {
    const compressed *a = &p->columns;
    klu_free_numeric(&numeric, &common);
    klu_free_symbolic(&symbolic, &common);
    symbolic = klu_analyze(p->order, a->start, a->index, &common);
    numeric = klu_factor(a->start, a->index, a->values, symbolic, &common);
    require(numeric && klu_flops(symbolic, numeric, &common), "klu_factor");
}

static void factor_plainly(const problem *p) {
    static int ordering = -1;
    klu_defaults(&common);
    common.btf = common.scale = 0;
    if (ordering < 0) {
        factor(p);
        const double flops_by_amd = common.flops;
        common.ordering = 1;
        factor(p);
        ordering = common.flops < flops_by_amd;
    }
    common.ordering = ordering;
    factor(p);
}

static compressed room_for(int order, int entries) {
    return (compressed){entries, zeroed(order, sizeof(int)), zeroed(entries, sizeof(int)),
                        zeroed(entries, sizeof(double))};
}

first_factors factor_with_klu(const problem *p) {
    factor_plainly(p);
    const compressed l = room_for(p->order, numeric->lnz), u = room_for(p->order, numeric->unz);
    int *rows = zeroed(p->order, sizeof(int)), *columns = zeroed(p->order, sizeof(int));
    require(klu_extract(numeric, symbolic, l.start, l.index, l.values, u.start, u.index, u.values,
                        NULL, NULL, NULL, rows, columns, NULL, NULL, &common),
            "klu_extract");
    return (first_factors){transposed(p->order, l), transposed(p->order, u), rows, columns};
}

static void begin(const problem *p) {
    require(!p->on_card, "KLU runs on the CPU");
    klu_defaults(&common);
    (strcmp(p->setting, "plain") == 0 ? factor_plainly : factor)(p);
}

static void refactor(const problem *p) {
    const compressed *a = &p->columns;
    require(klu_refactor(a->start, a->index, a->values, symbolic, numeric, &common),
            "klu_refactor");
}

static void solve(const problem *p) {
    copy_vector(p, p->x, p->given_b);
    require(klu_solve(symbolic, numeric, p->order, 1, p->x, &common), "klu_solve");
}

const contender KLU = {"klu", begin, refactor, solve};
