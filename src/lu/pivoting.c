/* KLU (Davis and Palamadai Natarajan, ACM TOMS 37, 2010) does the pivoting, on a matrix that has
 * been prepared so that it seldom has to leave the diagonal: large entries are matched onto the
 * diagonal, and then rows and columns are ordered alike. The factors thus keep the low fill and the
 * shallow tree of that order. KLU's numbers are dropped; only its pivots and patterns are kept. */
#include "lu/pivoting.h"

#include <klu.h>
#include <math.h>

#include "linear/csr.h"
#include "lu/matching.h"
#include "lu/order.h"

/* KLU stays on the diagonal while that has this much of the column's largest entry. */
static const double THRESHOLD = 1e-3;

typedef struct {
    hlm_pivot_rules rules;
    hlm_error *error;
    hlm_arena scratch;
    hlm_csr columns; /* A, scaled */
    int32_t *source; /* per entry of that: its number in A */
    int32_t *row_of, *column_of;
    int32_t block_count, *block_start, *block_of_row;
    hlm_csr inside; /* the entries of `columns` that lie in the diagonal blocks */
    klu_common klu;
    klu_symbolic *symbolic;
    klu_numeric *numeric;
} chooser;

static hlm_status klu_failure(const chooser *c) {
    return c->klu.status == KLU_TOO_LARGE ? HLM_FAIL_TOO_LARGE(c->error, "the LU factors")
                                          : HLM_FAIL_MEMORY(c->error);
}

static hlm_status give_order_to_klu(chooser *c, const hlm_csr *columns) {
    klu_free_symbolic(&c->symbolic, &c->klu);
    c->symbolic = klu_analyze_given(columns->rows, (int *)columns->start, (int *)columns->column,
                                    c->row_of, c->column_of, &c->klu);
    return c->symbolic ? HLM_OK : klu_failure(c);
}

/* Block triangular form saves the CPU work. On a GPU it would make the blocks wait in line. */
static hlm_status find_blocks(chooser *c) {
    const hlm_csr *all = &c->columns;
    const int32_t order = all->rows;
    c->inside = *all;
    if (!c->rules.for_host || c->rules.given_order) return HLM_OK;
    c->klu.btf = 1;
    HLM_TRY(give_order_to_klu(c, all));
    const klu_symbolic *form = c->symbolic;
    if (form->nblocks == 1) return HLM_OK;
    c->block_count = form->nblocks;
    c->block_start = HLM_NEW(&c->scratch, int32_t, form->nblocks + 1LL);
    c->block_of_row = HLM_NEW(&c->scratch, int32_t, order);
    int32_t *start = HLM_NEW_ZEROED(&c->scratch, int32_t, order + 1LL);
    int32_t *row = HLM_NEW(&c->scratch, int32_t, all->entries);
    double *values = HLM_NEW(&c->scratch, double, all->entries);
    if (c->scratch.failed) return HLM_FAIL_MEMORY(c->error);
    memcpy(c->block_start, form->R, (form->nblocks + 1LL) * sizeof *form->R);
    for (int32_t block = 0; block < form->nblocks; block++)
        for (int32_t i = form->R[block]; i < form->R[block + 1]; i++)
            c->block_of_row[c->row_of[form->Q[i]]] = block;
    int32_t kept = 0;
    for (int32_t column = 0; column < order; start[++column] = kept)
        for (int32_t e = all->start[column]; e < all->start[column + 1]; e++)
            if (c->block_of_row[all->column[e]] == c->block_of_row[c->row_of[column]])
                row[kept] = all->column[e], values[kept++] = all->values[e];
    c->inside = (hlm_csr){order, order, kept, start, row, values};
    return HLM_OK;
}

/* Until now, `row_of` has had each column's match. The order holds within each block. */
static hlm_status put_in_order(chooser *c, hlm_pool *pool, const char **name) {
    const int32_t count = c->columns.rows;
    const int32_t *order = c->rules.given_order, *match = c->row_of;
    *name = "given";
    if (!order)
        HLM_TRY(hlm_order_matched(&c->inside, match, c->rules.ordering, c->rules.for_host, pool,
                                  &c->scratch, &order, name, c->error));
    int32_t *placed = HLM_NEW_ZEROED(&c->scratch, int32_t, c->block_count);
    c->row_of = HLM_NEW(&c->scratch, int32_t, count);
    if (c->scratch.failed) return HLM_FAIL_MEMORY(c->error);
    for (int32_t i = 0; i < count; i++) {
        const int32_t row = match[order[i]], block = c->block_count ? c->block_of_row[row] : 0;
        const int32_t place = c->block_count ? c->block_start[block] + placed[block]++ : i;
        c->row_of[place] = row;
        c->column_of[place] = order[i];
    }
    return HLM_OK;
}

static hlm_status factor_with_klu(chooser *c, int32_t *singular_column) {
    const hlm_csr *a = &c->inside;
    c->klu.btf = 0;
    c->klu.scale = 0;
    c->klu.tol = c->rules.strict ? 1 : THRESHOLD;
    c->klu.initmem = 2;
    c->klu.memgrow = 2;
    HLM_TRY(give_order_to_klu(c, a));
    c->numeric = klu_factor((int *)a->start, (int *)a->column, a->values, c->symbolic, &c->klu);
    if (c->klu.status == KLU_SINGULAR) *singular_column = c->klu.singular_col;
    if (!c->numeric) return c->klu.status == KLU_SINGULAR ? HLM_OK : klu_failure(c);
    const double *pivot = c->numeric->Udiag;
    for (int32_t i = a->rows - 1; i >= 0; i--)
        if (!(fabs(pivot[i]) > c->rules.singular_below)) *singular_column = c->column_of[i];
    return HLM_OK;
}

/* T by columns, in no order within them. */
typedef struct {
    int32_t *start, *row, *source;
    int32_t *rank;  /* per row of A: its row of T */
    int32_t *entry; /* per row of T: its latest entry */
} lister;

static void list_entry(const lister *l, int32_t column, int32_t row, int32_t source) {
    if (l->entry[row] < l->start[column]) {
        l->entry[row] = l->start[column + 1]++;
        l->row[l->entry[row]] = row;
    }
    l->source[l->entry[row]] = source;
}

/* The entries of L and U, and then those of A, which adds the ones outside the blocks. */
static hlm_status list_columns(chooser *c, const hlm_lu_pattern *pattern, lister *l) {
    hlm_arena *scratch = &c->scratch;
    const hlm_csr *a = &c->columns;
    const int32_t order = a->rows, counts[] = {c->numeric->lnz, c->numeric->unz};
    const int64_t entries = (int64_t)counts[0] + counts[1] - order + a->entries - c->inside.entries;
    if (entries > INT32_MAX) return HLM_FAIL_TOO_LARGE(c->error, "the LU factors");
    *l = (lister){HLM_NEW_ZEROED(scratch, int32_t, order + 1LL), HLM_NEW(scratch, int32_t, entries),
                  HLM_NEW(scratch, int32_t, entries), HLM_NEW(scratch, int32_t, order),
                  HLM_NEW_UNSET(scratch, order)};
    int32_t *start[2], *row[2];
    for (int32_t half = 0; half < 2; half++) {
        start[half] = HLM_NEW(scratch, int32_t, order + 1LL);
        row[half] = HLM_NEW(scratch, int32_t, counts[half]);
    }
    double *unwanted = HLM_NEW(scratch, double, HLM_MAX(counts[0], counts[1]));
    if (scratch->failed) return HLM_FAIL_MEMORY(c->error);
    klu_extract(c->numeric, c->symbolic, start[0], row[0], unwanted, start[1], row[1], unwanted,
                NULL, NULL, NULL, pattern->row_of, pattern->column_of, NULL, NULL, &c->klu);
    for (int32_t i = 0; i < order; i++) l->rank[pattern->row_of[i]] = i;
    for (int32_t column = 0; column < order; column++) {
        const int32_t of_a = pattern->column_of[column];
        l->start[column + 1] = l->start[column];
        for (int32_t half = 0; half < 2; half++)
            for (int32_t e = start[half][column]; e < start[half][column + 1]; e++)
                list_entry(l, column, row[half][e], HLM_NONE);
        for (int32_t e = a->start[of_a]; e < a->start[of_a + 1]; e++)
            list_entry(l, column, l->rank[a->column[e]], c->source[e]);
    }
    return HLM_OK;
}

static hlm_status take_pattern(chooser *c, hlm_arena *arena, hlm_lu_pattern *pattern) {
    const int32_t order = c->columns.rows;
    int32_t *block_start = HLM_NEW(arena, int32_t, c->block_count + 1LL);
    *pattern = (hlm_lu_pattern){.row_of = HLM_NEW(arena, int32_t, order),
                                .column_of = HLM_NEW(arena, int32_t, order),
                                .block_count = c->block_count,
                                .block_start = block_start};
    if (arena->failed) return HLM_FAIL_MEMORY(c->error);
    if (c->block_count)
        memcpy(block_start, c->block_start, (c->block_count + 1LL) * sizeof *block_start);
    lister l;
    HLM_TRY(list_columns(c, pattern, &l));
    const hlm_csr by_columns = {order, order, l.start[order], l.start, l.row, NULL};
    if (!hlm_csr_transpose(&by_columns, arena, &pattern->t, &pattern->source))
        return HLM_FAIL_MEMORY(c->error);
    for (int32_t e = 0; e < by_columns.entries; e++)
        pattern->source[e] = l.source[pattern->source[e]];
    pattern->diagonal = hlm_csr_diagonal(&pattern->t, arena);
    return pattern->diagonal ? HLM_OK : HLM_FAIL_MEMORY(c->error);
}

static hlm_status choose(chooser *c, const hlm_csr *a, hlm_pool *pool, hlm_arena *arena,
                         hlm_pivots *pivots) {
    double *values = HLM_NEW(&c->scratch, double, a->entries);
    c->column_of = HLM_NEW(&c->scratch, int32_t, a->rows);
    if (!hlm_csr_transpose(a, &c->scratch, &c->columns, &c->source))
        return HLM_FAIL_MEMORY(c->error);
    c->columns.values = values;
    for (int32_t e = 0; e < a->entries; e++) {
        values[e] = a->values[c->source[e]];
        if (!isfinite(values[e])) pivots->singular_column = a->column[c->source[e]];
    }
    if (pivots->singular_column != HLM_NONE) return HLM_OK;
    c->row_of = hlm_match_and_scale(&c->columns, pool, &c->scratch, &pivots->singular_column);
    if (!c->row_of) return HLM_FAIL_MEMORY(c->error);
    if (pivots->singular_column != HLM_NONE) return HLM_OK;
    for (int32_t column = 0; column < a->rows; column++) c->column_of[column] = column;
    HLM_TRY(find_blocks(c));
    HLM_TRY(put_in_order(c, pool, &pivots->ordering));
    HLM_TRY(factor_with_klu(c, &pivots->singular_column));
    if (pivots->singular_column != HLM_NONE) return HLM_OK;
    klu_flops(c->symbolic, c->numeric, &c->klu);
    pivots->flops = c->klu.flops;
    return take_pattern(c, arena, &pivots->pattern);
}

hlm_status hlm_choose_pivots(const hlm_csr *a, hlm_pivot_rules rules, const hlm_context *context,
                             hlm_arena *arena, hlm_pivots *pivots) {
    *pivots = (hlm_pivots){.singular_column = HLM_NONE, .ordering = "none", .pattern.t = *a};
    if (a->rows == 0) return HLM_OK; /* which KLU refuses */
    chooser c = {.rules = rules, .error = context->error};
    klu_defaults(&c.klu);
    const hlm_status status = choose(&c, a, context->pool, arena, pivots);
    klu_free_numeric(&c.numeric, &c.klu);
    klu_free_symbolic(&c.symbolic, &c.klu);
    hlm_arena_release(&c.scratch);
    return status;
}
