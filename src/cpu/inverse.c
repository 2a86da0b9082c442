#include "cpu/inverse.h"

HLM_ISA_TABLE(hlm_inverse_kernels, KERNELS, hlm_inverse_kernels);

bool hlm_cpu_inverse_create(hlm_cpu_cholesky *cholesky, hlm_isa isa, hlm_arena *arena,
                            hlm_cpu_inverse *inverse) {
    const hlm_supernodes *supernodes = cholesky->supernodes;
    const int32_t lanes = cholesky->kernels->lanes, rows = cholesky->schedule->max_rows;
    int64_t padded = 0;
    for (const hlm_supernode *node = supernodes->nodes;
         node < supernodes->nodes + supernodes->count; node++) {
        const int64_t own = (int64_t)(node->width + node->below) * HLM_ROUND_UP(node->width, lanes);
        padded = HLM_MAX(padded, own);
    }
    if (padded > INT32_MAX / 2) return false; /* places within a panel are 32-bit */
    *inverse = (hlm_cpu_inverse){.cholesky = cholesky,
                                 .kernels = KERNELS[isa],
                                 .diagonal = HLM_NEW(arena, double, supernodes->order),
                                 .places = HLM_NEW(arena, hlm_panel_place, supernodes->order),
                                 .scratch = HLM_NEW(arena, hlm_inverse_scratch, cholesky->threads)};
    for (int32_t t = 0; t < cholesky->threads && !arena->failed; t++)
        inverse->scratch[t] = (hlm_inverse_scratch){.solved = HLM_NEW(arena, double, padded),
                                                    .sums = HLM_NEW(arena, double, padded),
                                                    .row_at = HLM_NEW(arena, int32_t, rows),
                                                    .column_at = HLM_NEW(arena, int32_t, rows)};
    if (arena->failed) return false;
    for (int32_t s = 0; s < supernodes->count; s++) {
        const hlm_supernode *node = &supernodes->nodes[s];
        for (int32_t c = 0; c < node->width; c++)
            inverse->places[supernodes->origin[node->column + c]] = (hlm_panel_place){s, c};
    }
    return true;
}

static void invert_task(void *context, int32_t index, int32_t thread) {
    const hlm_cpu_inverse *inverse = context;
    const hlm_cpu_cholesky *cholesky = inverse->cholesky;
    const hlm_panels *schedule = cholesky->schedule;
    const hlm_panel_task task = schedule->tasks[schedule->task_count - 1 - index];
    for (int32_t s = task.end - 1; s >= task.first; s--) {
        inverse->kernels->invert(inverse, s, &inverse->scratch[thread]);
        atomic_store_explicit(&cholesky->finished[s], cholesky->pass, memory_order_release);
    }
}

void hlm_cpu_invert(hlm_cpu_inverse *inverse, hlm_pool *pool) {
    inverse->cholesky->pass++;
    hlm_pool_run(pool, inverse->cholesky->schedule->task_count, invert_task, inverse);
}

/* Which of a panel's rows a later column is, or HLM_NONE. */
static int32_t row_in_panel(const hlm_supernodes *supernodes, int32_t panel,
                            hlm_panel_place later) {
    if (later.panel == panel) return later.column;
    const hlm_supernode *node = &supernodes->nodes[panel];
    const int32_t wanted = supernodes->nodes[later.panel].column + later.column;
    int32_t row = node->width;
    const hlm_run *run = supernodes->runs + node->first_run;
    for (; run->row + run->count <= wanted; run++) row += run->count;
    return run->row <= wanted ? row + wanted - run->row : HLM_NONE;
}

bool hlm_cpu_inverse_block(const hlm_cpu_inverse *inverse, hlm_span rows, hlm_span columns,
                           double *block) {
    const hlm_panel_place row = inverse->places[rows.first],
                          column = inverse->places[columns.first];
    const bool below = row.panel >= column.panel;
    const hlm_panel_place earlier = below ? column : row;
    const int64_t at =
        row_in_panel(inverse->cholesky->supernodes, earlier.panel, below ? row : column);
    if (at == HLM_NONE) return false;
    const int64_t width = inverse->cholesky->panels[earlier.panel].width;
    const double *from =
        inverse->cholesky->panels[earlier.panel].numbers + at * width + earlier.column;
    for (int32_t r = 0; r < rows.count; r++)
        for (int32_t c = 0; c < columns.count; c++)
            *block++ = from[below ? r * width + c : c * width + r];
    return true;
}

double *hlm_cpu_midway(const hlm_cpu_inverse *inverse, int32_t row) {
    const hlm_panel_place place = inverse->places[row];
    const hlm_panel panel = inverse->cholesky->panels[place.panel];
    return panel.numbers + (int64_t)place.column * panel.stride + panel.width +
           inverse->cholesky->supernodes->nodes[place.panel].below;
}

static double factor_entry(const double *corner, int64_t stride, int32_t row, int32_t column) {
    const double stored = corner[column * stride + row];
    return row == column && stored != 0 ? 1 / stored : stored;
}

void hlm_cpu_pivot_block(const hlm_cpu_inverse *inverse, hlm_span span, double *block) {
    const hlm_panel_place place = inverse->places[span.first];
    const hlm_panel panel = inverse->cholesky->panels[place.panel];
    const double *corner = panel.numbers + (int64_t)place.column * (panel.stride + 1);
    for (int32_t r = 0; r < span.count; r++)
        for (int32_t c = 0; c <= r; c++) {
            double sum = 0;
            for (int32_t k = 0; k <= c; k++)
                sum += factor_entry(corner, panel.stride, r, k) *
                       factor_entry(corner, panel.stride, c, k);
            block[r * span.count + c] = block[c * span.count + r] = sum;
        }
}
