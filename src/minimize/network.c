/* Left-looking L D L^T. The panels of cpu/cholesky.h are built for blocks, and would spend most of
 * their time on bookkeeping here. Instead, a few columns with the same rows form a strip, whose
 * numbers lie by rows. Its own rows come first, and hold D on their diagonal. */
#include "minimize/network.h"

#include <stdatomic.h>
#include <string.h>

enum { WIDEST = 4, TASKS_PER_THREAD = 8, PAIRS_PER_CLEARING = 1 << 17 };
/* A pivot that is less than this much of its diagonal is mostly rounding. */
static const double LEAST_PIVOT = 1e-10;

typedef struct hlm_strip {
    hlm_pair *values;
    int32_t *rows; /* rising */
    int32_t first, width, height;
    int32_t listed; /* of its rows, so far */
    int32_t parent;
    atomic_bool is_done;
} strip;

/* An earlier strip, and the first of its rows that are columns of a later one. */
typedef struct {
    int32_t strip, row;
} update;

typedef struct {
    int32_t first, end;
} run;

typedef struct {
    hlm_network *network;
    hlm_pool *pool;
    hlm_pair *values;
    int64_t value_count;
    int32_t *strip_of;     /* per node */
    hlm_pair *diagonal;    /* of the Laplacians */
    int32_t *update_start; /* per strip */
    update *updates;
    run *tasks;      /* of strips */
    int32_t *places; /* per thread and node: where its row lies in the strip at hand */
    atomic_bool is_adrift;
} factoring;

static bool continues(const hlm_elimination *tree, int32_t j) {
    return tree->parent[j - 1] == j && tree->blocks_below[j - 1] == tree->blocks_below[j] + 1;
}

static void clear_values(void *context, int32_t index, int32_t thread) {
    (void)thread;
    const factoring *f = context;
    const int64_t first = (int64_t)index * PAIRS_PER_CLEARING;
    memset(f->values + first, 0,
           (size_t)HLM_MIN(f->value_count - first, PAIRS_PER_CLEARING) * sizeof *f->values);
}

static void form_strips(const hlm_elimination *tree, hlm_arena *arena, factoring *f) {
    hlm_network *network = f->network;
    int64_t row_count = 0;
    for (int32_t j = 0; j < tree->count;) {
        strip *s = &network->strips[network->strip_count];
        *s = (strip){.first = j, .height = tree->blocks_below[j] + 1};
        do f->strip_of[j++] = network->strip_count;
        while (++s->width < WIDEST && j < tree->count && continues(tree, j));
        network->strip_count++;
        row_count += s->height;
        f->value_count += (int64_t)s->height * s->width;
    }
    int32_t *rows = HLM_NEW(arena, int32_t, row_count);
    hlm_pair *values = f->values = HLM_NEW(arena, hlm_pair, f->value_count);
    if (arena->failed) return;
    hlm_pool_run(f->pool, (int32_t)HLM_CEIL_DIV(f->value_count, PAIRS_PER_CLEARING), clear_values,
                 f);
    for (strip *s = network->strips; s < network->strips + network->strip_count; s++) {
        const int32_t parent = tree->parent[s->first + s->width - 1];
        s->parent = parent == HLM_NONE ? HLM_NONE : f->strip_of[parent];
        s->rows = rows, rows += s->height;
        s->values = values, values += (int64_t)s->height * s->width;
        s->rows[s->listed++] = s->first;
    }
}

/* Row i has entries on the tree's paths from its ties up to its own strip. */
static void list_row(const factoring *f, int32_t i, const hlm_tie *ties, const int32_t *own,
                     int32_t count) {
    strip *strips = f->network->strips, *home = &strips[f->strip_of[i]];
    if (i > home->first) home->rows[home->listed++] = i;
    home->values[(i - home->first) * (home->width + 1)] = f->diagonal[i];
    for (int32_t l = 0; l < count; l++) {
        const hlm_tie *tie = &ties[own[l]];
        const int32_t j = HLM_MIN(tie->from, tie->to);
        strip *start = &strips[f->strip_of[j]];
        for (strip *s = start; s->rows[s->listed - 1] != i; s = &strips[s->parent])
            s->rows[s->listed++] = i;
        start->values[(int64_t)(start->listed - 1) * start->width + j - start->first] -=
            tie->weights;
    }
}

static void assemble(const factoring *f, const hlm_tie *ties, int64_t count, hlm_arena *arena) {
    const int32_t nodes = f->network->count;
    int32_t *start = HLM_NEW_ZEROED(arena, int32_t, nodes + 3);
    int32_t *by_row = HLM_NEW(arena, int32_t, count);
    if (arena->failed) return;
    for (const hlm_tie *tie = ties; tie < ties + count; tie++) {
        start[HLM_MAX(tie->from, tie->to) + 2]++;
        f->diagonal[tie->from] += tie->weights;
        f->diagonal[tie->to] += tie->weights;
    }
    hlm_open_buckets(start, nodes + 1);
    for (int32_t l = 0; l < count; l++) by_row[start[HLM_MAX(ties[l].from, ties[l].to) + 1]++] = l;
    for (int32_t i = 0; i < nodes; i++)
        list_row(f, i, ties, by_row + start[i], start[i + 1] - start[i]);
}

/* Counts each strip's updates, or once there is room for them lists them. */
static void bucket_updates(const factoring *f) {
    for (int32_t s = 0; s < f->network->strip_count; s++) {
        const strip *source = &f->network->strips[s];
        for (int32_t i = source->width, last = HLM_NONE; i < source->height; i++) {
            const int32_t target = f->strip_of[source->rows[i]];
            if (target == last) continue;
            last = target;
            if (f->updates)
                f->updates[f->update_start[target + 1]++] = (update){s, i};
            else
                f->update_start[target + 2]++;
        }
    }
}

/* Small subtrees come first, and then each strip above them. Returns the number of tasks. */
static int32_t list_tasks(const factoring *f, hlm_arena *arena) {
    const strip *strips = f->network->strips;
    const int32_t count = f->network->strip_count, threads = hlm_pool_size(f->pool);
    f->tasks[0] = (run){0, count};
    if (threads == 1) return 1;
    double *work = HLM_NEW_ZEROED(arena, double, count), total = 0;
    if (!work) return 0;
    for (int32_t s = 0; s < count; s++) {
        work[s] += (double)strips[s].height * strips[s].height * strips[s].width;
        *(strips[s].parent == HLM_NONE ? &total : &work[strips[s].parent]) += work[s];
    }
    const double limit = total / threads / TASKS_PER_THREAD;
    int32_t tasks = 0;
    for (int32_t s = 0, first = 0; s < count; s++) {
        if (strips[s].parent != HLM_NONE && work[strips[s].parent] <= limit) continue;
        if (work[s] <= limit) f->tasks[tasks++] = (run){first, s + 1};
        first = s + 1;
    }
    for (int32_t s = 0; s < count; s++)
        if (work[s] > limit) f->tasks[tasks++] = (run){s, s + 1};
    return tasks;
}

HLM_INLINE void subtract(const strip *source, int32_t width, int32_t top, const int32_t *place,
                         const strip *target) {
    const int32_t *rows = source->rows, height = source->height;
    const hlm_pair *values = source->values;
    for (; top < height && rows[top] < target->first + target->width; top++) {
        hlm_pair *column = target->values + (rows[top] - target->first), scaled[WIDEST];
        HLM_UNROLL
        for (int32_t k = 0; k < width; k++)
            scaled[k] = values[(int64_t)top * width + k] * values[k * (width + 1)];
        for (int64_t i = top; i < height; i++) {
            hlm_pair sum = values[i * width] * scaled[0];
            HLM_UNROLL
            for (int32_t k = 1; k < width; k++) sum += values[i * width + k] * scaled[k];
            column[place[rows[i]]] -= sum;
        }
    }
}

HLM_INLINE bool factor_strip(const strip *s, int32_t width, const hlm_pair *diagonal) {
    hlm_pair inverse[WIDEST] = {0};
    for (int32_t i = 0; i < s->height; i++) {
        hlm_pair *row = s->values + (int64_t)i * width, scaled[WIDEST];
        HLM_UNROLL
        for (int32_t k = 0; k < width; k++) {
            if (k > i) break;
            scaled[k] = row[k];
            HLM_UNROLL
            for (int32_t m = 0; m < k; m++) scaled[k] -= scaled[m] * s->values[k * width + m];
            row[k] = k < i ? scaled[k] * inverse[k] : scaled[k];
        }
        if (i >= width) continue;
        const hlm_pair margin = row[i] - LEAST_PIVOT * diagonal[i];
        if (!(margin[0] > 0 && margin[1] > 0)) return false;
        inverse[i] = 1 / row[i];
    }
    return true;
}

/* Calls an inline function so that it is compiled for each width. */
#define BY_WIDTH(function, s, ...)                                                                 \
    ((s)->width == 1   ? function(s, 1, __VA_ARGS__)                                               \
     : (s)->width == 2 ? function(s, 2, __VA_ARGS__)                                               \
     : (s)->width == 3 ? function(s, 3, __VA_ARGS__)                                               \
                       : function(s, WIDEST, __VA_ARGS__))

static void factor_run(void *context, int32_t index, int32_t thread) {
    factoring *f = context;
    strip *strips = f->network->strips;
    int32_t *place = f->places + (int64_t)thread * f->network->count;
    for (int32_t t = f->tasks[index].first; t < f->tasks[index].end; t++) {
        strip *target = &strips[t];
        for (int32_t i = 0; i < target->height; i++) place[target->rows[i]] = i * target->width;
        for (int32_t u = f->update_start[t]; u < f->update_start[t + 1]; u++) {
            const strip *source = &strips[f->updates[u].strip];
            for (uint32_t turns = 0; !source->is_done;) hlm_pause(&turns);
            BY_WIDTH(subtract, source, f->updates[u].row, place, target);
        }
        if (!BY_WIDTH(factor_strip, target, f->diagonal + target->first)) f->is_adrift = true;
        atomic_store_explicit(&target->is_done, true, memory_order_release);
    }
}

bool hlm_network_factor(const hlm_elimination *elimination, const hlm_tie *ties, int64_t count,
                        hlm_pool *pool, hlm_arena *arena, hlm_network *network) {
    const int32_t nodes = elimination->count;
    *network = (hlm_network){.count = nodes, .strips = HLM_NEW(arena, strip, nodes)};
    factoring f = {.network = network,
                   .pool = pool,
                   .strip_of = HLM_NEW(arena, int32_t, nodes),
                   .diagonal = HLM_NEW_ZEROED(arena, hlm_pair, nodes + 1),
                   .update_start = HLM_NEW_ZEROED(arena, int32_t, nodes + 2),
                   .tasks = HLM_NEW(arena, run, nodes + 1),
                   .places = HLM_NEW(arena, int32_t, (int64_t)nodes * hlm_pool_size(pool))};
    if (!arena->failed) form_strips(elimination, arena, &f);
    if (!arena->failed) assemble(&f, ties, count, arena);
    if (arena->failed) return false;
    bucket_updates(&f);
    hlm_open_buckets(f.update_start, network->strip_count);
    f.updates = HLM_NEW(arena, update, f.update_start[network->strip_count + 1]);
    const int32_t tasks = list_tasks(&f, arena);
    if (arena->failed) return false;
    bucket_updates(&f);
    hlm_pool_run(pool, tasks, factor_run, &f);
    return !f.is_adrift;
}

HLM_INLINE void forward(const strip *s, int32_t width, int32_t weight, int32_t pairs, hlm_pair *x) {
    hlm_pair own[WIDEST][2];
    const hlm_pair *row = s->values;
    HLM_UNROLL
    for (int32_t i = 0; i < width; i++, row += width)
        for (int32_t p = 0; p < pairs; p++) {
            own[i][p] = x[(s->first + i) * pairs + p];
            for (int32_t k = 0; k < i; k++) own[i][p] -= row[k][weight] * own[k][p];
            x[(s->first + i) * pairs + p] = own[i][p] / row[i][weight];
        }
    for (int32_t i = width; i < s->height; i++, row += width)
        for (int32_t p = 0; p < pairs; p++) {
            hlm_pair sum = row[0][weight] * own[0][p];
            HLM_UNROLL
            for (int32_t k = 1; k < width; k++) sum += row[k][weight] * own[k][p];
            x[s->rows[i] * pairs + p] -= sum;
        }
}

HLM_INLINE void backward(const strip *s, int32_t width, int32_t weight, int32_t pairs,
                         hlm_pair *x) {
    hlm_pair own[WIDEST][2] = {0};
    for (int32_t i = s->height - 1; i >= width; i--) {
        HLM_UNROLL
        for (int32_t k = 0; k < width; k++)
            for (int32_t p = 0; p < pairs; p++)
                own[k][p] += s->values[(int64_t)i * width + k][weight] * x[s->rows[i] * pairs + p];
    }
    HLM_UNROLL
    for (int32_t i = width - 1; i >= 0; i--)
        for (int32_t p = 0; p < pairs; p++) {
            const hlm_pair height = x[(s->first + i) * pairs + p] -= own[i][p];
            for (int32_t k = 0; k < i; k++) own[k][p] += s->values[i * width + k][weight] * height;
        }
}

HLM_INLINE void solve(const hlm_network *network, int32_t weight, int32_t pairs, hlm_pair *x) {
    const strip *strips = network->strips;
    for (int32_t s = 0; s < network->strip_count; s++)
        BY_WIDTH(forward, &strips[s], weight, pairs, x);
    for (int32_t s = network->strip_count - 1; s >= 0; s--)
        BY_WIDTH(backward, &strips[s], weight, pairs, x);
}

void hlm_network_solve(const hlm_network *network, int32_t weight, int32_t pairs, hlm_pair *x) {
    if (pairs == 1)
        solve(network, weight, 1, x);
    else
        solve(network, weight, 2, x);
}
