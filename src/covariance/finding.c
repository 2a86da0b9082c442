#include "covariance/finding.h"

static const double WEAK_FROM = 1e4;
/* In standard deviations. A null vector's errors are below one. */
static const double MOVED_FROM = 3;
enum { POWER_STEPS = 60, KINDS = 16, UNITS = 3 };

/* Poses on one manifold are of a kind, and so are points of one size. HLM_NONE for the others. */
static int32_t kind_of(const hlm_posterior *p, int32_t v) {
    const hlm_variable *variable = &p->engine->problem->variables[v];
    return p->roles[v] == HLM_ROLE_POSE    ? variable->manifold
           : p->roles[v] == HLM_ROLE_POINT ? KINDS - variable->value_size
                                           : HLM_NONE;
}

static int32_t unit_of(hlm_step_shape shape, int32_t component) {
    return (component >= shape.shifts) + (component >= shape.shifts + shape.turns);
}

/* The geometric mean of the scales of one kind and unit, to a factor of two. A pose's own scale
 * would not do, since one stiff edge would make it seem weak. */
static void find_typical(const hlm_posterior *p, double *typical) {
    const hlm_problem *problem = p->engine->problem;
    int64_t exponents[KINDS][UNITS] = {{0}}, counts[KINDS][UNITS] = {{0}};
    double means[KINDS][UNITS];
    for (int32_t pass = 0; pass < 2; pass++) {
        for (int32_t v = 0; v < problem->variable_count; v++) {
            const hlm_step_shape shape = hlm_step_shape_of(&problem->variables[v], p->roles[v]);
            const hlm_span rows = hlm_rows_of(p, v);
            const int32_t kind = kind_of(p, v);
            for (int32_t i = 0, row = rows.first; i < rows.count; i++, row++) {
                const int32_t unit = unit_of(shape, i);
                if (pass == 1)
                    typical[row] = kind == HLM_NONE ? p->scale[row] : means[kind][unit];
                else if (kind != HLM_NONE && p->kinds[row] == HLM_ROW_FREE)
                    exponents[kind][unit] += ilogb(p->scale[row]), counts[kind][unit]++;
            }
        }
        for (int32_t kind = 0; kind < KINDS; kind++)
            for (int32_t unit = 0; unit < UNITS; unit++)
                means[kind][unit] = exp2(0.5 + (double)exponents[kind][unit] /
                                                   (double)HLM_MAX(counts[kind][unit], 1));
    }
}

bool hlm_finding_create(const hlm_posterior *p, hlm_arena *arena, hlm_finding *finding) {
    const int64_t size = p->largest_step;
    *finding =
        (hlm_finding){.directions = HLM_NEW(arena, double, (size * HLM_MAX(size, p->null_count))),
                      .moved = HLM_NEW(arena, bool, size),
                      .typical = HLM_NEW(arena, double, p->engine->layout.rows),
                      .marginal = HLM_NEW(arena, double, (size * size)),
                      .units = HLM_NEW(arena, double, size),
                      .spare = HLM_NEW(arena, double, size)};
    if (!arena->failed) find_typical(p, finding->typical);
    return !arena->failed;
}

void hlm_turn_block(const hlm_posterior *p, int32_t v, hlm_frame frame, int32_t other_size,
                    bool transposed, double *block) {
    const hlm_variable *variable = &p->engine->problem->variables[v];
    const int64_t size = hlm_variable_steps(variable);
    for (int32_t i = 0; frame == HLM_BODY_FRAME && i < other_size; i++)
        hlm_step_into_body(variable, p->state + variable->offset,
                           block + (transposed ? i * size : i), transposed ? 1 : other_size);
}

static double dot(int32_t size, const double *a, const double *b) {
    double sum = 0;
    for (int32_t i = 0; i < size; i++) sum += a[i] * b[i];
    return sum;
}

static void subtract(int32_t size, double multiple, const double *a, double *from) {
    for (int32_t i = 0; i < size; i++) from[i] -= multiple * a[i];
}

static int32_t main_axis(int32_t size, const double *step) {
    int32_t axis = 0;
    for (int32_t i = 1; i < size; i++)
        if (fabs(step[i]) > fabs(step[axis])) axis = i;
    return axis;
}

static void exchange(int64_t size, double *a, double *b) {
    for (int64_t i = 0; i < size; i++) {
        const double entry = a[i];
        a[i] = b[i], b[i] = entry;
    }
}

/* To unit length, with its largest component positive. */
static void normalise(int32_t size, double *step) {
    const double largest = step[main_axis(size, step)];
    for (int32_t i = 0; i < size; i++) step[i] /= largest;
    const double length = sqrt(dot(size, step, step));
    for (int32_t i = 0; i < size; i++) step[i] = step[i] / length + 0.0; /* never -0 */
}

static void load_marginal(const hlm_posterior *p, hlm_frame frame, hlm_finding *finding) {
    const hlm_span rows = hlm_rows_of(p, finding->variable);
    hlm_cpu_inverse_block(&p->inverse, rows, rows, finding->marginal);
    hlm_turn_block(p, finding->variable, frame, rows.count, false, finding->marginal);
    hlm_turn_block(p, finding->variable, frame, rows.count, true, finding->marginal);
}

/* ---- Undetermined directions ---- */

/* The variable's part of each null vector, in standard deviations, and without what is only error.
 */
static void load_nulls(const hlm_posterior *p, hlm_frame frame, hlm_finding *finding) {
    const hlm_span rows = hlm_rows_of(p, finding->variable);
    const int64_t size = rows.count;
    double *steps = finding->directions;
    load_marginal(p, frame, finding);
    for (int64_t k = 0; k < p->null_count; k++)
        memcpy(steps + k * size, p->nulls + k * p->engine->layout.rows + rows.first,
               (size_t)size * sizeof *steps);
    hlm_turn_block(p, finding->variable, frame, p->null_count, true, steps);
    for (int32_t i = 0; i < size; i++) {
        finding->units[i] =
            sqrt(fabs(finding->marginal[i * (size + 1)]) + 1 / p->scale[rows.first + i]);
        for (int32_t k = 0; k < p->null_count; k++)
            finding->moved[i] |= fabs(steps[k * size + i] /= finding->units[i]) > MOVED_FROM;
        for (int32_t k = 0; k < p->null_count && !finding->moved[i]; k++) steps[k * size + i] = 0;
    }
}

/* Gauss-Jordan elimination with complete pivoting, which leaves a free axis as a step of its own.
 * Returns the rank, and has that many steps first. */
static int32_t reduce(int32_t count, int64_t size, double *steps) {
    for (int32_t rank = 0;; rank++) {
        int64_t best = HLM_NONE;
        double largest = MOVED_FROM, *own = steps + rank * size;
        for (int64_t at = rank * size; at < count * size; at++)
            if (fabs(steps[at]) > largest) best = at, largest = fabs(steps[at]);
        if (best == HLM_NONE) return rank;
        const int64_t pivot = best % size;
        exchange(size, own, steps + best - pivot);
        for (double *other = steps; other < steps + count * size; other += size) {
            if (other == own) continue;
            subtract((int32_t)size, other[pivot] / own[pivot], own, other);
            other[pivot] = 0;
        }
    }
}

void hlm_find_undetermined(const hlm_posterior *p, int32_t v, hlm_frame frame,
                           hlm_finding *finding) {
    const hlm_variable *variable = &p->engine->problem->variables[v];
    const int32_t size = finding->size = hlm_variable_steps(variable);
    const bool isolated = p->roles[v] == HLM_ROLE_NONE && !variable->fixed;
    double *steps = finding->directions;
    finding->variable = v;
    finding->undetermined = isolated ? size : 0;
    for (int32_t i = 0; i < size; i++) finding->moved[i] = isolated;
    if (p->null_count > 0 && hlm_rows_of(p, v).count > 0) {
        load_nulls(p, frame, finding);
        finding->undetermined = reduce(p->null_count, size, steps);
    }
    if (finding->undetermined == size) {
        for (int64_t at = 0; at < (int64_t)size * size; at++) steps[at] = at % (size + 1) == 0;
        return;
    }
    for (double *step = steps; step < steps + (int64_t)finding->undetermined * size; step += size) {
        for (int32_t i = 0; i < size; i++) step[i] *= finding->units[i];
        for (int32_t pass = 0; pass < 2; pass++)
            for (const double *earlier = steps; earlier < step; earlier += size)
                subtract(size, dot(size, earlier, step), earlier, step);
        normalise(size, step);
        for (double *own = step; own > steps && main_axis(size, own) < main_axis(size, own - size);
             own -= size)
            exchange(size, own, own - size);
    }
}

/* ---- Weak directions ---- */

/* By the power method on the scaled marginal, from the axis with the largest variance. */
static void find_weakest(const hlm_posterior *p, hlm_frame frame, hlm_finding *finding) {
    const hlm_span rows = hlm_rows_of(p, finding->variable);
    const int32_t size = rows.count;
    double *scaled = finding->marginal, *step = finding->directions, *product = finding->spare;
    load_marginal(p, frame, finding);
    for (int32_t i = 0; i < size; i++) finding->units[i] = sqrt(finding->typical[rows.first + i]);
    int64_t largest = 0;
    for (int64_t r = 0; r < size; r++) {
        for (int32_t c = 0; c < size; c++)
            scaled[r * size + c] *= finding->units[r] * finding->units[c];
        if (scaled[r * (size + 1)] > scaled[largest * (size + 1)]) largest = r;
    }
    for (int32_t i = 0; i < size; i++) step[i] = i == largest;
    double variance = scaled[largest * (size + 1)];
    for (int32_t turn = 0; turn < POWER_STEPS && variance > 0; turn++) {
        for (int64_t i = 0; i < size; i++) product[i] = dot(size, scaled + i * size, step);
        const double before = variance;
        variance = sqrt(dot(size, product, product));
        for (int32_t i = 0; i < size; i++) step[i] = product[i] / variance;
        if (turn > 0 && variance < (1 + 1e-9) * before) break;
    }
    finding->dilution = sqrt(fmax(variance, 0));
    for (int32_t i = 0; i < size; i++) step[i] /= finding->units[i];
    normalise(size, step);
}

void hlm_judge(const hlm_posterior *p, int32_t v, hlm_frame frame, hlm_finding *finding) {
    hlm_find_undetermined(p, v, frame, finding);
    finding->dilution = finding->undetermined > 0 ? HUGE_VAL : 0;
    if (finding->undetermined == 0 && hlm_rows_of(p, v).count > 0) find_weakest(p, frame, finding);
    finding->weak = finding->undetermined == 0 && finding->dilution >= WEAK_FROM;
}

bool hlm_is_clearly_sound(const hlm_posterior *p, int32_t v, const hlm_finding *finding) {
    const hlm_span rows = hlm_rows_of(p, v);
    double trace = 0;
    for (int32_t row = rows.first; row < rows.first + rows.count; row++) {
        trace += p->inverse.diagonal[row] * finding->typical[row];
        for (int64_t k = 0; k < p->null_count; k++)
            if (fabs(p->nulls[k * p->engine->layout.rows + row]) * sqrt(p->scale[row]) > 1)
                return false;
    }
    return p->roles[v] != HLM_ROLE_NONE && trace < WEAK_FROM * WEAK_FROM;
}
