/* Left-looking L D L^T. The panels of cpu/cholesky.h are built for blocks, and would spend most of
 * their time on bookkeeping here. Instead, a few columns with the same rows form a strip, whose
 * numbers lie by rows. Its own rows come first, and hold D on their diagonal. */
#include "minimize/network.h"

enum { WIDEST = 4, ROWS_PER_SHARE = 80 };
/* A pivot that is less than this much of its diagonal is mostly rounding. */
static const double LEAST_PIVOT = 1e-10;

typedef struct hlm_strip {
    hlm_pair *values;
    int32_t *rows; /* rising */
    int32_t first, width, height;
    int32_t used;          /* rows that have been listed, or later have updated their strips */
    int32_t parent;        /* while rows are listed */
    int32_t waiting, next; /* the list of strips that are to update this one */
} strip;

typedef struct {
    hlm_network *network;
    int32_t *strip_of;  /* per node */
    int32_t *place;     /* per node: where its row lies in the strip at hand */
    hlm_pair *diagonal; /* of the Laplacians */
    hlm_pool *pool;
    const strip *target; /* the strip at hand */
    int32_t shares;      /* of its rows */
} factoring;

static bool continues(const hlm_elimination *tree, int32_t j) {
    return tree->parent[j - 1] == j && tree->blocks_below[j - 1] == tree->blocks_below[j] + 1;
}

static void form_strips(const hlm_elimination *tree, hlm_arena *arena, factoring *f) {
    hlm_network *network = f->network;
    int64_t row_count = 0, value_count = 0;
    for (int32_t j = 0; j < tree->count;) {
        strip *s = &network->strips[network->strip_count];
        *s = (strip){.first = j, .height = tree->blocks_below[j] + 1, .waiting = HLM_NONE};
        do f->strip_of[j++] = network->strip_count;
        while (++s->width < WIDEST && j < tree->count && continues(tree, j));
        network->strip_count++;
        row_count += s->height;
        value_count += (int64_t)s->height * s->width;
    }
    int32_t *rows = HLM_NEW(arena, int32_t, row_count);
    hlm_pair *values = HLM_NEW_ZEROED(arena, hlm_pair, value_count);
    if (arena->failed) return;
    for (strip *s = network->strips; s < network->strips + network->strip_count; s++) {
        const int32_t parent = tree->parent[s->first + s->width - 1];
        s->parent = parent == HLM_NONE ? HLM_NONE : f->strip_of[parent];
        s->rows = rows, rows += s->height;
        s->values = values, values += (int64_t)s->height * s->width;
        s->rows[s->used++] = s->first;
    }
}

/* Row i has entries on the tree's paths from its ties up to its own strip. */
static void list_row(const factoring *f, int32_t i, const hlm_tie *ties, const int32_t *own,
                     int32_t count) {
    strip *strips = f->network->strips, *home = &strips[f->strip_of[i]];
    if (i > home->first) home->rows[home->used++] = i;
    home->values[(i - home->first) * (home->width + 1)] = f->diagonal[i];
    for (int32_t l = 0; l < count; l++) {
        const hlm_tie *tie = &ties[own[l]];
        const int32_t j = HLM_MIN(tie->from, tie->to);
        strip *start = &strips[f->strip_of[j]];
        for (strip *s = start; s->rows[s->used - 1] != i; s = &strips[s->parent])
            s->rows[s->used++] = i;
        start->values[(int64_t)(start->used - 1) * start->width + j - start->first] -= tie->weights;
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

/* The first of a source's unused rows that is `node` or later. */
static int32_t find_row(const strip *source, int32_t node) {
    int32_t low = source->used, high = source->height;
    while (low < high) {
        const int32_t middle = (low + high) / 2;
        if (source->rows[middle] < node)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool reaches(const strip *source, int32_t row, const strip *target) {
    return row < source->height && source->rows[row] < target->first + target->width;
}

/* Updates the strip at hand by the source's rows from `first` to before `end`. */
HLM_INLINE void subtract(const strip *source, int32_t width, const factoring *f, int32_t first,
                         int32_t end) {
    const int32_t *rows = source->rows, *place = f->place;
    const hlm_pair *values = source->values;
    for (int32_t top = source->used; reaches(source, top, f->target); top++) {
        hlm_pair *column = f->target->values + (rows[top] - f->target->first), scaled[WIDEST];
        HLM_UNROLL
        for (int32_t k = 0; k < width; k++)
            scaled[k] = values[(int64_t)top * width + k] * values[k * (width + 1)];
        for (int64_t i = HLM_MAX(top, first); i < end; i++) {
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

static void pass_on(const factoring *f, int32_t index) {
    strip *strips = f->network->strips, *s = &strips[index];
    if (s->used == s->height) return;
    strip *target = &strips[f->strip_of[s->rows[s->used]]];
    s->next = target->waiting;
    target->waiting = index;
}

/* Each share adds up in the same order as the whole would. */
static void update_share(void *context, int32_t share, int32_t thread) {
    (void)thread;
    const factoring *f = context;
    const strip *strips = f->network->strips, *target = f->target;
    const int32_t each = target->height / f->shares;
    for (int32_t s = target->waiting; s != HLM_NONE; s = strips[s].next) {
        const strip *source = &strips[s];
        const int32_t first = share == 0 ? 0 : find_row(source, target->rows[share * each]);
        const int32_t end = share + 1 == f->shares
                                ? source->height
                                : find_row(source, target->rows[(share + 1) * each]);
        BY_WIDTH(subtract, source, f, first, end);
    }
}

static void update(factoring *f, const strip *target) {
    strip *strips = f->network->strips;
    for (int32_t i = 0; i < target->height; i++) f->place[target->rows[i]] = i * target->width;
    f->target = target;
    f->shares = HLM_MIN(hlm_pool_size(f->pool), target->height / ROWS_PER_SHARE + 1);
    hlm_pool_run(f->pool, f->shares, update_share, f);
    for (int32_t s = target->waiting, next = 0; s != HLM_NONE; s = next) {
        next = strips[s].next;
        while (reaches(&strips[s], strips[s].used, target)) strips[s].used++;
        pass_on(f, s);
    }
}

static bool factor_strips(factoring *f) {
    for (int32_t t = 0; t < f->network->strip_count; t++) {
        strip *target = &f->network->strips[t];
        if (target->waiting != HLM_NONE) update(f, target);
        if (!BY_WIDTH(factor_strip, target, f->diagonal + target->first)) return false;
        target->used = target->width;
        pass_on(f, t);
    }
    return true;
}

bool hlm_network_factor(const hlm_elimination *elimination, const hlm_tie *ties, int64_t count,
                        hlm_pool *pool, hlm_arena *arena, hlm_network *network) {
    const int32_t nodes = elimination->count;
    *network = (hlm_network){.count = nodes, .strips = HLM_NEW(arena, strip, nodes)};
    factoring f = {.network = network,
                   .strip_of = HLM_NEW(arena, int32_t, nodes),
                   .place = HLM_NEW(arena, int32_t, nodes),
                   .diagonal = HLM_NEW_ZEROED(arena, hlm_pair, nodes + 1),
                   .pool = pool};
    if (!arena->failed) form_strips(elimination, arena, &f);
    if (!arena->failed) assemble(&f, ties, count, arena);
    return !arena->failed && factor_strips(&f);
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
