#include "plan/qr_plan.h"

#include "plan/qr_tree.h"

enum { MOST_ROWS = 1 << 27 };             /* that an hlm_qr_entry can name */
enum { ALIGNMENT = 8 };                   /* in numbers, of all that is in the workspace */
static const double COLUMN_LATENCY = 150; /* in rows */

typedef struct {
    const hlm_csr *a;
    hlm_qr_shape shape;
    hlm_qr_tree tree;
    hlm_qr_plan *plan;
    int32_t *start, *members; /* per front: its rows of A, and then its children, as sources */
    int32_t *usual_rows;      /* per front: of its update, if A has full rank */
    int32_t *lead;            /* per row of A: its first column in its front */
    double *span;             /* per front: the plan's, as far as that */
    int32_t entry_count;

    /* Of the front at hand. */
    int32_t *local; /* per column of the factor */
    int32_t *next;  /* per column: where the next row that begins there goes */
    int32_t *most;  /* per column: the rows that begin there, if all do as far left as they can */
    int32_t *usual; /* the same if A has full rank */
} builder;

static void list_members(builder *b) {
    const int32_t sources = b->a->rows + b->tree.front_count;
    const hlm_qr_source *source = b->tree.rows;
    for (int32_t s = 0; s < sources; s++)
        if (source[s].target != HLM_NONE) b->start[source[s].target + 2]++;
    hlm_open_buckets(b->start, b->tree.front_count);
    for (int32_t s = 0; s < sources; s++)
        if (source[s].target != HLM_NONE) b->members[b->start[source[s].target + 1]++] = s;
}

/* Sizes each front and all of the tables. False if one outgrows its indices. */
static bool measure_fronts(const builder *b) {
    hlm_qr_plan *plan = b->plan;
    int64_t columns = 0, rows = 0, overlaps = 0;
    for (int32_t f = 0; f < plan->front_count; f++) {
        const hlm_qr_source *update = &b->tree.updates[f];
        const hlm_qr_pivots pivots = b->tree.pivots[f];
        hlm_qr_front *front = &plan->fronts[f];
        const int64_t size =
            hlm_update_row(update->most_rows, update->count + 1) + update->most_rows;
        *front =
            (hlm_qr_front){.update_size = HLM_ROUND_UP(size, ALIGNMENT),
                           .supernode = pivots.supernode,
                           .parent = update->target,
                           .width = pivots.width,
                           .columns = pivots.width + update->count,
                           .first_column = (int32_t)columns,
                           .first_row = (int32_t)rows,
                           .first_strip = plan->strip_count,
                           .strip_count = (pivots.width + update->count) / b->shape.strip_width + 1,
                           .first_link = plan->link_count};
        int64_t own_rows = 0;
        for (const int32_t *m = b->members + b->start[f]; m < b->members + b->start[f + 1]; m++) {
            front->link_count += *m >= b->a->rows;
            own_rows += *m >= b->a->rows ? b->tree.rows[*m].count : 1;
        }
        columns += front->columns + 1;
        rows += own_rows + 1;
        overlaps += (int64_t)front->link_count * front->strip_count;
        if (own_rows >= MOST_ROWS || HLM_MAX(HLM_MAX(columns, rows), overlaps) > INT32_MAX)
            return false;
        plan->most_rows = HLM_MAX(plan->most_rows, (int32_t)own_rows);
        plan->strip_count += front->strip_count;
        plan->link_count += front->link_count;
    }
    plan->column_count = (int32_t)columns;
    plan->row_count = (int32_t)rows;
    plan->overlap_count = (int32_t)overlaps;
    return true;
}

/* Counts a source's rows at their first columns, and its entries in their strips' `end_entry`. */
static void count_source(builder *b, const hlm_qr_front *front, int32_t member) {
    const hlm_qr_source *source = &b->tree.rows[member];
    if (member >= b->a->rows) {
        for (int32_t i = 0; i < source->count; i++) {
            const int32_t column = b->local[source->columns[i]];
            b->next[column]++;
            b->most[column] += i < source->most_rows;
            b->usual[column] += i < b->usual_rows[member - b->a->rows];
        }
        return;
    }
    int32_t lead = INT32_MAX;
    for (int32_t i = 0; i < source->count; i++) {
        const int32_t column = b->local[source->columns[i]];
        b->plan->strips[front->first_strip + column / b->shape.strip_width].end_entry++;
        lead = HLM_MIN(lead, column);
    }
    b->lead[member] = lead;
    b->next[lead]++, b->most[lead]++, b->usual[lead]++;
}

/* Turns the counts into places. */
static void climb_stairs(builder *b, int32_t f) {
    hlm_qr_plan *plan = b->plan;
    hlm_qr_front *front = &plan->fronts[f];
    int32_t *stairs = plan->stairs + front->first_column;
    int32_t listed = 0, height = 0, active = 0;
    for (int32_t s = 0, c = 0; s < front->strip_count; s++) {
        for (; c <= front->columns && c < (s + 1) * b->shape.strip_width; c++) {
            stairs[c] = listed;
            listed += b->next[c];
            b->next[c] = stairs[c];
            height += b->most[c];
            active += b->usual[c];
            if (active == 0 || c == front->columns) continue;
            b->span[f] += COLUMN_LATENCY + active;
            front->flops += 4.0 * active-- * (front->columns - c);
            b->usual_rows[f] += c >= front->width;
        }
        hlm_qr_strip *strip = &plan->strips[front->first_strip + s];
        const int32_t entries = strip->end_entry;
        *strip =
            (hlm_qr_strip){front->work_size, b->entry_count, b->entry_count, plan->overlap_count};
        b->entry_count += entries;
        plan->overlap_count += front->link_count;
        const bool is_last = s == front->strip_count - 1;
        const int64_t spare = is_last && b->shape.style == HLM_FOR_TILES ? 0 : b->shape.spare_rows;
        front->work_size += (height + spare) * b->shape.strip_width;
    }
    plan->most_height = HLM_MAX(plan->most_height, height);
    plan->flops += front->flops;
    double *above = front->parent == HLM_NONE ? &plan->span : &b->span[front->parent];
    *above = HLM_MAX(*above, b->span[f]);
}

static void place_row(builder *b, const hlm_qr_front *front, int32_t row) {
    hlm_qr_plan *plan = b->plan;
    const hlm_qr_source *source = &b->tree.rows[row];
    const int32_t place = b->next[b->lead[row]]++, width = b->shape.strip_width;
    plan->rows[front->first_row + place] = (hlm_qr_row){HLM_NONE, row};
    for (int32_t i = 0; i < source->count; i++) {
        const int32_t column = b->local[source->columns[i]];
        plan->entries[plan->strips[front->first_strip + column / width].end_entry++] =
            (hlm_qr_entry){b->a->start[row] + i, (uint32_t)place, (uint32_t)(column % width)};
    }
}

static void place_child(builder *b, const hlm_qr_front *front, int32_t link, int32_t f) {
    hlm_qr_plan *plan = b->plan;
    const hlm_qr_source *source = &b->tree.updates[f];
    const hlm_qr_front *child = &plan->fronts[f];
    plan->links[front->first_link + link] = (hlm_qr_link){
        0, f, child->strip_count, child->first_column + child->width, source->count + 1};
    for (int32_t i = 0; i <= source->count; i++) {
        const int32_t column = i < source->count ? b->local[source->columns[i]] : front->columns;
        const hlm_qr_strip *strip =
            &plan->strips[front->first_strip + column / b->shape.strip_width];
        hlm_overlap *overlap = &plan->overlaps[strip->first_overlap + link];
        overlap->mask |= 1U << column % b->shape.strip_width;
        if (i < source->count)
            plan->rows[front->first_row + b->next[column]++] = (hlm_qr_row){link, i};
    }
    for (int32_t s = 0, before = 0; s < front->strip_count; s++) {
        hlm_overlap *overlap =
            &plan->overlaps[plan->strips[front->first_strip + s].first_overlap + link];
        overlap->first = before;
        before += __builtin_popcount(overlap->mask);
    }
}

static void lay_out_front(builder *b, int32_t f) {
    const hlm_qr_front *front = &b->plan->fronts[f];
    const int32_t *columns = b->tree.updates[f].columns - front->width;
    const int32_t *first = b->members + b->start[f], *end = b->members + b->start[f + 1];
    for (int32_t c = 0; c < front->columns; c++) b->local[columns[c]] = c;
    for (int32_t c = 0; c <= front->columns; c++) b->next[c] = b->most[c] = b->usual[c] = 0;
    for (const int32_t *m = first; m < end; m++) count_source(b, front, *m);
    climb_stairs(b, f);
    const int32_t *children = end - front->link_count;
    for (const int32_t *m = first; m < children; m++) place_row(b, front, *m);
    for (int32_t link = 0; link < front->link_count; link++)
        place_child(b, front, link, children[link] - b->a->rows);
}

hlm_status hlm_qr_plan_build(const hlm_csr *a, const hlm_supernodes *supernodes, hlm_qr_shape shape,
                             hlm_arena *arena, hlm_arena *scratch, hlm_qr_plan *plan,
                             hlm_error *error) {
    builder b = {.a = a, .shape = shape, .plan = plan};
    if (!hlm_qr_tree_build(a, supernodes, shape.style, scratch, &b.tree))
        return HLM_FAIL_MEMORY(error);
    const int32_t count = b.tree.front_count;
    *plan = (hlm_qr_plan){.fronts = HLM_NEW(arena, hlm_qr_front, count), .front_count = count};
    b.start = HLM_NEW_ZEROED(scratch, int32_t, count + 2);
    b.members = HLM_NEW(scratch, int32_t, (int64_t)a->rows + count);
    b.usual_rows = HLM_NEW_ZEROED(scratch, int32_t, count);
    b.span = HLM_NEW_ZEROED(scratch, double, count);
    b.lead = HLM_NEW(scratch, int32_t, a->rows);
    b.local = HLM_NEW(scratch, int32_t, a->columns);
    b.next = HLM_NEW(scratch, int32_t, a->columns + 1);
    b.most = HLM_NEW(scratch, int32_t, a->columns + 1);
    b.usual = HLM_NEW(scratch, int32_t, a->columns + 1);
    if (arena->failed || scratch->failed) return HLM_FAIL_MEMORY(error);
    list_members(&b);
    if (!measure_fronts(&b)) return HLM_FAIL_TOO_LARGE(error, "the factor's fronts");

    plan->links = HLM_NEW(arena, hlm_qr_link, plan->link_count);
    plan->rows = HLM_NEW_ZEROED(arena, hlm_qr_row, plan->row_count);
    plan->stairs = HLM_NEW(arena, int32_t, plan->column_count);
    plan->strips = HLM_NEW_ZEROED(arena, hlm_qr_strip, plan->strip_count);
    plan->entries = HLM_NEW(arena, hlm_qr_entry, a->entries);
    plan->overlaps = HLM_NEW_ZEROED(arena, hlm_overlap, plan->overlap_count);
    if (arena->failed) return HLM_FAIL_MEMORY(error);
    plan->overlap_count = 0;
    for (int32_t f = 0; f < count; f++) lay_out_front(&b, f);
    return hlm_qr_schedule(shape.threads, arena, scratch, plan) ? HLM_OK : HLM_FAIL_MEMORY(error);
}
