#include "plan/qr_tree.h"

#include <stdlib.h>

/* A front is split if it has more rows than this many per column, and the spare ones. A group is
 * closed one row per column earlier, so there is always one to close. */
enum { ROWS_PER_COLUMN = 4, SPARE_ROWS = 128 };

typedef struct {
    int32_t first, last; /* of its columns */
    int32_t source;
} member;

typedef struct {
    const hlm_supernodes *supernodes;
    hlm_arena *arena;
    hlm_qr_tree *tree;
    int32_t *head_of;       /* per column: the first supernode of its front */
    int32_t *waiting;       /* per such supernode: a source that goes there */
    int32_t *next;          /* per source: another with the same target */
    member *members;        /* of the front at hand */
    int32_t *seen, *united; /* per column: the last group that had it; and that group's columns */
    int32_t groups;
} builder;

static int by_columns(const void *left, const void *right) {
    const member *a = left, *b = right;
    if (a->first != b->first) return a->first - b->first;
    return a->last != b->last ? a->last - b->last : a->source - b->source;
}

static int ascending(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

static member member_of(const builder *b, int32_t source) {
    const hlm_qr_source *rows = &b->tree->rows[source];
    member m = {INT32_MAX, 0, source};
    for (int32_t i = 0; i < rows->count; i++) {
        m.first = HLM_MIN(m.first, rows->columns[i]);
        m.last = HLM_MAX(m.last, rows->columns[i]);
    }
    return m;
}

static void send_on(builder *b, int32_t source, int32_t column) {
    b->next[source] = b->waiting[b->head_of[column]];
    b->waiting[b->head_of[column]] = source;
}

static int64_t rows_of(const builder *b, const member *members, int32_t count) {
    int64_t rows = 0;
    for (int32_t i = 0; i < count; i++) rows += b->tree->rows[members[i].source].most_rows;
    return rows;
}

/* Returns the source that its update is. */
static int32_t add_front(builder *b, hlm_qr_pivots pivots, const int32_t *columns, int32_t below,
                         const member *members, int32_t count) {
    hlm_qr_tree *tree = b->tree;
    const int32_t front = tree->front_count++;
    const int64_t rows = rows_of(b, members, count);
    for (int32_t i = 0; i < count; i++) tree->rows[members[i].source].target = front;
    tree->pivots[front] = pivots;
    tree->updates[front] =
        (hlm_qr_source){columns + pivots.width, below, (int32_t)HLM_MIN(rows, below), HLM_NONE};
    return (int32_t)(tree->updates - tree->rows) + front;
}

/* Replaces runs of members with like columns by one front each. Returns how many are left. */
static int32_t reduce_in_groups(builder *b, int32_t count) {
    member *members = b->members;
    for (int32_t i = 0; i < count; i++) members[i] = member_of(b, members[i].source);
    qsort(members, (size_t)count, sizeof *members, by_columns);
    int32_t left = 0, first = 0, united = 0;
    int64_t rows = 0;
    b->groups++;
    for (int32_t i = 0; i < count; i++) {
        const hlm_qr_source *source = &b->tree->rows[members[i].source];
        for (const int32_t *c = source->columns; c < source->columns + source->count; c++)
            if (b->seen[*c] != b->groups) b->seen[b->united[united++] = *c] = b->groups;
        rows += source->most_rows;
        if (rows < (ROWS_PER_COLUMN - 1LL) * united + SPARE_ROWS) continue;
        int32_t *columns = HLM_NEW(b->arena, int32_t, united);
        if (!columns) return 0;
        for (int32_t c = 0; c < united; c++) columns[c] = b->united[c];
        qsort(columns, (size_t)united, sizeof *columns, ascending);
        members[left++].source = add_front(b, (hlm_qr_pivots){HLM_NONE, 0}, columns, united,
                                           members + first, i + 1 - first);
        first = i + 1, rows = united = 0, b->groups++;
    }
    while (first < count) members[left++] = members[first++];
    return left;
}

static void add_supernodes(builder *b, int32_t head, const hlm_supernode *last) {
    const hlm_supernode *node = &b->supernodes->nodes[head];
    int32_t *columns = HLM_NEW(b->arena, int32_t, node->width + node->below), total = 0, count = 0;
    if (!columns) return;
    for (; total < node->width; total++) columns[total] = node->column + total;
    for (int32_t r = node->first_run; r < node->end_run - 1; r++)
        for (int32_t i = 0; i < b->supernodes->runs[r].count; i++)
            columns[total++] = b->supernodes->runs[r].row + i;

    for (int32_t s = b->waiting[head]; s != HLM_NONE; s = b->next[s])
        b->members[count++].source = s;
    while (rows_of(b, b->members, count) > (int64_t)ROWS_PER_COLUMN * total + SPARE_ROWS)
        count = reduce_in_groups(b, count);
    const hlm_qr_pivots pivots = {head, total - last->below};
    const int32_t update = add_front(b, pivots, columns, last->below, b->members, count);
    if (last->below > 0) send_on(b, update, columns[pivots.width]);
}

/* Panels that were cut from one front come together again. */
static bool continues(const hlm_supernodes *supernodes, hlm_factor_style style, int32_t s) {
    const hlm_supernode *node = &supernodes->nodes[s];
    return style == HLM_FOR_PANELS && node->parent == s + 1 &&
           node->below == node[1].width + node[1].below;
}

bool hlm_qr_tree_build(const hlm_csr *a, const hlm_supernodes *supernodes, hlm_factor_style style,
                       hlm_arena *arena, hlm_qr_tree *tree) {
    /* Each group takes away more than the spare rows. */
    int64_t rows = a->rows;
    for (int32_t s = 0; s < supernodes->count; s++) rows += supernodes->nodes[s].below;
    const int64_t fronts = supernodes->count + rows / SPARE_ROWS, sources = a->rows + fronts;
    builder b = {.supernodes = supernodes,
                 .arena = arena,
                 .tree = tree,
                 .head_of = HLM_NEW(arena, int32_t, a->columns),
                 .waiting = HLM_NEW_UNSET(arena, supernodes->count),
                 .next = HLM_NEW(arena, int32_t, sources),
                 .members = HLM_NEW(arena, member, sources),
                 .seen = HLM_NEW_UNSET(arena, a->columns),
                 .united = HLM_NEW(arena, int32_t, a->columns)};
    *tree = (hlm_qr_tree){.rows = HLM_NEW(arena, hlm_qr_source, sources),
                          .pivots = HLM_NEW(arena, hlm_qr_pivots, fronts)};
    int32_t *place = HLM_NEW(arena, int32_t, a->columns);
    int32_t *columns = HLM_NEW(arena, int32_t, a->entries);
    if (arena->failed) return false;
    tree->updates = tree->rows + a->rows;

    for (int32_t s = 0, head = 0, c = 0; s < supernodes->count; s++) {
        for (const int32_t end = c + supernodes->nodes[s].width; c < end; c++)
            b.head_of[c] = head, place[supernodes->origin[c]] = c;
        if (!continues(supernodes, style, s)) head = s + 1;
    }
    for (int32_t e = 0; e < a->entries; e++) columns[e] = place[a->column[e]];
    for (int32_t r = 0; r < a->rows; r++) {
        const int32_t count = a->start[r + 1] - a->start[r];
        tree->rows[r] = (hlm_qr_source){columns + a->start[r], count, 1, HLM_NONE};
        if (count > 0) send_on(&b, r, member_of(&b, r).first);
    }
    for (int32_t s = 0; s < supernodes->count && !arena->failed; s++)
        if (!continues(supernodes, style, s))
            add_supernodes(&b, b.head_of[supernodes->nodes[s].column], &supernodes->nodes[s]);
    return !arena->failed;
}
