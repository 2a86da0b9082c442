/* The assignment of least cost, where an entry costs -log |a|, by shortest augmenting paths (Duff
 * and Koster, SIAM J. Matrix Anal. Appl. 22, 2001). Rows and columns have prices that keep every
 * reduced cost from being negative, and those of matched entries at zero. The prices are the
 * logarithms of the scales. */
#include "lu/matching.h"

#include <math.h>

enum { SETTLED = -2 }; /* in place of a row's place in the heap */

typedef struct {
    const int32_t *start, *row;
    int32_t order, shares;
    double *values, *cost, *row_price, *column_price;
    int32_t *row_of, *column_of;

    /* Of one search, per row. */
    double *distance;
    int32_t *reached_from, *place;
    int32_t *heap, *reached, heap_count, reached_count;
} matcher;

static double reduced_cost(const matcher *m, int32_t entry, int32_t column) {
    const double cost = m->cost[entry] - m->row_price[m->row[entry]] - m->column_price[column];
    return cost > 0 ? cost : 0;
}

static void put_in_heap(matcher *m, int32_t row, int32_t place) {
    m->heap[place] = row;
    m->place[row] = place;
}

static void raise_in_heap(matcher *m, int32_t row, int32_t place) {
    for (; place > 0 && m->distance[m->heap[(place - 1) / 2]] > m->distance[row];
         place = (place - 1) / 2)
        put_in_heap(m, m->heap[(place - 1) / 2], place);
    put_in_heap(m, row, place);
}

static int32_t settle_nearest(matcher *m) {
    const int32_t nearest = m->heap[0], last = m->heap[--m->heap_count];
    int32_t place = 0;
    for (int64_t child = 1; child < m->heap_count; child = 2LL * place + 1) {
        if (child + 1 < m->heap_count &&
            m->distance[m->heap[child + 1]] < m->distance[m->heap[child]])
            child++;
        if (m->distance[m->heap[child]] >= m->distance[last]) break;
        put_in_heap(m, m->heap[child], place);
        place = (int32_t)child;
    }
    put_in_heap(m, last, place);
    m->place[nearest] = SETTLED;
    return nearest;
}

/* Dijkstra's search from a column to the nearest free row, which it returns; or HLM_NONE. */
static int32_t search(matcher *m, int32_t column) {
    int32_t end = HLM_NONE;
    double shortest = HUGE_VAL, so_far = 0;
    m->heap_count = m->reached_count = 0;
    for (;;) {
        for (int32_t e = m->start[column]; e < m->start[column + 1]; e++) {
            const int32_t row = m->row[e];
            const double distance = so_far + reduced_cost(m, e, column);
            if (distance >= shortest || distance >= m->distance[row]) continue;
            if (m->distance[row] == HUGE_VAL) m->reached[m->reached_count++] = row;
            m->distance[row] = distance;
            m->reached_from[row] = column;
            if (m->column_of[row] == HLM_NONE)
                end = row, shortest = distance;
            else
                raise_in_heap(m, row, m->place[row] == HLM_NONE ? m->heap_count++ : m->place[row]);
        }
        if (m->heap_count == 0 || m->distance[m->heap[0]] >= shortest) return end;
        const int32_t nearest = settle_nearest(m);
        so_far = m->distance[nearest];
        column = m->column_of[nearest];
    }
}

/* New prices make the path free of cost, and each column on it then takes the next row. */
static void augment(matcher *m, int32_t column, int32_t end) {
    const double length = m->distance[end];
    m->column_price[column] += length;
    for (const int32_t *row = m->reached; row < m->reached + m->reached_count; row++) {
        if (m->place[*row] == SETTLED) {
            m->row_price[*row] -= length - m->distance[*row];
            m->column_price[m->column_of[*row]] += length - m->distance[*row];
        }
        m->distance[*row] = HUGE_VAL;
        m->place[*row] = HLM_NONE;
    }
    for (int32_t row = end; row != HLM_NONE;) {
        const int32_t taker = m->reached_from[row], released = m->row_of[taker];
        m->row_of[taker] = row;
        m->column_of[row] = taker;
        row = released;
    }
}

/* Prices that leave a free entry in every row and column, and the matches that these allow. The
 * diagonal comes first, since it keeps a symmetric pattern symmetric. */
static void start_greedily(matcher *m, int32_t order) {
    for (int32_t row = 0; row < order; row++) m->row_price[row] = m->distance[row] = HUGE_VAL;
    for (int32_t e = 0; e < m->start[order]; e++)
        m->row_price[m->row[e]] = HLM_MIN(m->row_price[m->row[e]], m->cost[e]);
    for (int32_t row = 0; row < order; row++)
        if (m->row_price[row] == HUGE_VAL) m->row_price[row] = 0;
    for (int32_t column = 0; column < order; column++) {
        double least = HUGE_VAL;
        for (int32_t e = m->start[column]; e < m->start[column + 1]; e++)
            least = HLM_MIN(least, m->cost[e] - m->row_price[m->row[e]]);
        m->column_price[column] = least < HUGE_VAL ? least : 0;
    }
    for (int32_t pass = 0; pass < 2; pass++)
        for (int32_t column = 0; column < order; column++)
            for (int32_t e = m->start[column];
                 e < m->start[column + 1] && m->row_of[column] == HLM_NONE; e++) {
                const int32_t row = m->row[e];
                if ((pass > 0 || row == column) && m->column_of[row] == HLM_NONE &&
                    reduced_cost(m, e, column) == 0)
                    m->row_of[column] = row, m->column_of[row] = column;
            }
}

static int32_t first_column(const matcher *m, int32_t share) {
    return (int32_t)((int64_t)m->order * share / m->shares);
}

static void find_costs(void *context, int32_t share, int32_t thread) {
    (void)thread;
    const matcher *m = context;
    for (int32_t e = m->start[first_column(m, share)]; e < m->start[first_column(m, share + 1)];
         e++)
        m->cost[e] = m->values[e] != 0 ? -log(fabs(m->values[e])) : HUGE_VAL;
}

/* The scales themselves may be beyond the range of a double. */
static void scale(void *context, int32_t share, int32_t thread) {
    (void)thread;
    const matcher *m = context;
    for (int32_t column = first_column(m, share); column < first_column(m, share + 1); column++)
        for (int32_t e = m->start[column]; e < m->start[column + 1]; e++)
            m->values[e] = copysign(exp(-reduced_cost(m, e, column)), m->values[e]);
}

int32_t *hlm_match_and_scale(const hlm_csr *columns, hlm_pool *pool, hlm_arena *arena,
                             int32_t *unmatched) {
    const int32_t order = columns->rows;
    matcher m = {.start = columns->start,
                 .row = columns->column,
                 .order = order,
                 .shares = hlm_pool_size(pool),
                 .values = columns->values,
                 .cost = HLM_NEW(arena, double, columns->entries),
                 .row_price = HLM_NEW(arena, double, order),
                 .column_price = HLM_NEW(arena, double, order),
                 .row_of = HLM_NEW_UNSET(arena, order),
                 .column_of = HLM_NEW_UNSET(arena, order),
                 .distance = HLM_NEW(arena, double, order),
                 .reached_from = HLM_NEW(arena, int32_t, order),
                 .place = HLM_NEW_UNSET(arena, order),
                 .heap = HLM_NEW(arena, int32_t, order),
                 .reached = HLM_NEW(arena, int32_t, order)};
    if (arena->failed) return NULL;
    hlm_pool_run(pool, m.shares, find_costs, &m);
    start_greedily(&m, order);
    for (*unmatched = 0; *unmatched < order; ++*unmatched) {
        if (m.row_of[*unmatched] != HLM_NONE) continue;
        const int32_t end = search(&m, *unmatched);
        if (end == HLM_NONE) return m.row_of;
        augment(&m, *unmatched, end);
    }
    *unmatched = HLM_NONE;
    hlm_pool_run(pool, m.shares, scale, &m);
    return m.row_of;
}
