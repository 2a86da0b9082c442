/* Cholesky by the schedule of plan/simplicial.h. It is included once for each SIZE of block, where
 * `line` is one of a block's columns. Diagonal blocks hold reciprocals on their own diagonal. */

#define STRIDE (SIZE == 3 ? 4 : 1)
#define FOR_EACH(i, first, end)                                                                    \
    HLM_UNROLL                                                                                     \
    for (int32_t i = (first); (i) < (end); (i)++)
#define SIZED(name) HLM_PASTE(name##_, SIZE)

typedef union {
    SIZED(line) lines[SIZE];
    hlm_real at[SIZE][STRIDE]; /* by columns */
} SIZED(block);
#define block SIZED(block)

/* Rows that only pad a block are the identity's. `floors` gets what each pivot has to exceed. */
HLM_INLINE void SIZED(load_wave)(const hlm_cpu_cholesky *cholesky, const hlm_wave *wave,
                                 hlm_real floors[][SIZE]) {
    const hlm_simplicial plan = *cholesky->simplicial;
    block *l = (block *)cholesky->blocks;
    const double *matrix = cholesky->matrix, damping = cholesky->damping;
    const hlm_real tolerance = (hlm_real)cholesky->singular_below;
    const int32_t first = wave->column, end = wave[1].column;
    memset(l + first, 0, (size_t)(end - first) * sizeof *l);
    memset(l + plan.start[first], 0, (size_t)(plan.start[end] - plan.start[first]) * sizeof *l);
    for (const hlm_move *m = plan.moves + wave->move, *last = plan.moves + wave[1].move; m < last;
         m++)
        ((hlm_real *)l)[m->to] = (hlm_real)matrix[m->from];
    for (int32_t k = first; k < end; k++)
        FOR_EACH(c, 0, SIZE) {
            hlm_real *diagonal = &l[k].at[c][c];
            if (c > 0 && c >= plan.height[k])
                *diagonal = 1;
            else if (damping != 0)
                *diagonal += (hlm_real)(damping * cholesky->scale[plan.origin[k] + c]);
            floors[k - first][c] = *diagonal > 0 ? tolerance * *diagonal : 0;
        }
}

HLM_INLINE void SIZED(subtract_products)(block *l, const hlm_block_product *p,
                                         const hlm_block_product *end) {
    for (; p < end; p++) {
        const block *left = l + p->left, *right = l + p->right;
        block *target = l + p->target;
        SIZED(line) sums[SIZE];
        FOR_EACH(c, 0, SIZE) {
            sums[c] = left->lines[0] * right->at[0][c];
            FOR_EACH(t, 1, SIZE) sums[c] += left->lines[t] * right->at[t][c];
        }
        FOR_EACH(c, 0, SIZE) target->lines[c] -= sums[c];
    }
}

/* Returns the first column whose pivot is too small, or HLM_NONE. */
HLM_INLINE int32_t SIZED(factor_block)(block *diagonal, const hlm_real *floors) {
    block a = *diagonal;
    int32_t failed = HLM_NONE;
    FOR_EACH(c, 0, SIZE) {
        if (__builtin_expect(!(a.at[c][c] > floors[c] && isfinite(a.at[c][c])), 0)) {
            a.at[c][c] = INFINITY; /* empties the column, which keeps the rest finite */
            if (failed == HLM_NONE) failed = c;
        }
        const hlm_real inverse = 1 / a.at[c][c], root = diagonal->at[c][c] = hlm_root(inverse);
        FOR_EACH(r, c + 1, SIZE) {
            diagonal->at[c][r] = a.at[c][r] * root;
            FOR_EACH(k, c + 1, r + 1) a.at[k][r] -= a.at[c][r] * (a.at[c][k] * inverse);
        }
    }
    return failed;
}

static int32_t SIZED(factor)(const hlm_cpu_cholesky *cholesky) {
    const hlm_simplicial plan = *cholesky->simplicial;
    block *l = (block *)cholesky->blocks;
    int32_t failed_row = HLM_NONE;
    for (const hlm_wave *wave = plan.waves; wave < plan.waves + plan.wave_count; wave++) {
        const int32_t first = wave->column, end = wave[1].column;
        hlm_real floors[HLM_WAVE][SIZE];
        SIZED(load_wave)(cholesky, wave, floors);
        SIZED(subtract_products)(l, plan.products + wave->product, plan.products + wave[1].product);
        for (int32_t k = first; k < end; k++) {
            const int32_t failed = SIZED(factor_block)(l + k, floors[k - first]);
            if (failed != HLM_NONE && failed_row == HLM_NONE)
                failed_row = plan.origin[k] + HLM_MIN(failed, plan.height[k] - 1);
        }
        for (int32_t q = plan.start[first], last = plan.start[end]; q < last; q++) {
            const block *diagonal = l + plan.column[q];
            SIZED(line) lines[SIZE];
            FOR_EACH(c, 0, SIZE) {
                lines[c] = l[q].lines[c];
                FOR_EACH(t, 0, c) lines[c] -= lines[t] * diagonal->at[t][c];
                lines[c] *= diagonal->at[c][c];
            }
            FOR_EACH(c, 0, SIZE) l[q].lines[c] = lines[c];
        }
    }
    return failed_row;
}

/* The solution is a line for each column. */
static void SIZED(forward)(const hlm_cpu_cholesky *cholesky) {
    const hlm_simplicial plan = *cholesky->simplicial;
    const block *l = (const block *)cholesky->blocks;
    hlm_real(*y)[STRIDE] = (hlm_real(*)[STRIDE])cholesky->solution;
    memset(y, 0, (size_t)plan.columns * sizeof *y);
    for (const hlm_wave *wave = plan.waves; wave < plan.waves + plan.wave_count; wave++) {
        for (int32_t k = wave->column; k < wave[1].column; k++)
            FOR_EACH(c, 0, SIZE) {
                hlm_real value = y[k][c];
                if (c < plan.height[k]) value += (hlm_real)cholesky->rhs[plan.origin[k] + c];
                FOR_EACH(t, 0, c) value -= l[k].at[t][c] * y[k][t];
                y[k][c] = value * l[k].at[c][c];
            }
        for (int32_t q = plan.start[wave->column]; q < plan.start[wave[1].column]; q++) {
            SIZED(line) sum = l[q].lines[0] * y[plan.column[q]][0];
            FOR_EACH(t, 1, SIZE) sum += l[q].lines[t] * y[plan.column[q]][t];
            *(SIZED(line) *)y[plan.row[q]] -= sum;
        }
    }
}

static void SIZED(substitute)(const hlm_cpu_cholesky *cholesky) {
    const hlm_simplicial plan = *cholesky->simplicial;
    const block *l = (const block *)cholesky->blocks;
    hlm_real(*x)[STRIDE] = (hlm_real(*)[STRIDE])cholesky->solution;
    for (int32_t w = plan.wave_count - 1; w >= 0; w--) {
        const int32_t first = plan.waves[w].column, end = plan.waves[w + 1].column;
        block sums[HLM_WAVE];
        memset(sums, 0, (size_t)(end - first) * sizeof *sums);
        for (int32_t q = plan.start[end] - 1; q >= plan.start[first]; q--) {
            const SIZED(line) known = *(const SIZED(line) *)x[plan.row[q]];
            FOR_EACH(c, 0, SIZE) sums[plan.column[q] - first].lines[c] += l[q].lines[c] * known;
        }
        for (int32_t k = first; k < end; k++)
            FOR_EACH(from_end, 0, SIZE) {
                const int32_t c = SIZE - 1 - from_end;
                hlm_real value = x[k][c];
                FOR_EACH(r, 0, SIZE) value -= sums[k - first].at[c][r];
                FOR_EACH(r, c + 1, SIZE) value -= l[k].at[c][r] * x[k][r];
                x[k][c] = value * l[k].at[c][c];
                if (c < plan.height[k]) cholesky->x[plan.origin[k] + c] = (double)x[k][c];
            }
    }
}

#undef block
