/* The tasks of the GPU's substitutions. Unknowns are numbered as they could be found one by one:
 * L's rows downwards, and then U's upwards. */
#include "linear/csr.h"
#include "lu/flow.h"

enum { LANES = 32, SHORTEST_CHAIN = 4 };
/* Within a level, unknowns go by their depth in a group that is too shallow to be a chain, and then
 * by their team. The chains come last. */
enum {
    TEAM_KINDS = 3,
    CHAIN_KEY = (SHORTEST_CHAIN - 1) * TEAM_KINDS,
    KEYS_PER_LEVEL = CHAIN_KEY + 1
};
static const uint16_t TEAMS[TEAM_KINDS] = {LANES, 4, 1};

/* An unknown joins the group that it would be waiting for, if there is only one. */
typedef struct {
    int32_t group, level;
    int32_t lane, depth; /* within the group */
} member;

/* A group has the number of its first unknown. */
typedef struct {
    int32_t count, depth, first_link;
} group;

typedef struct {
    const hlm_lu_pattern *pattern;
    int32_t count;
    member *members;
    group *groups;
    hlm_lu_unknown *unknowns;
    hlm_lu_slice *slices;
    hlm_lu_link *links;
    int32_t *outer_column, *inner;
    int32_t unknown_count, slice_count, link_count, inner_count;
} scheduler;

static hlm_lu_unknown unknown_at(const scheduler *s, int32_t number) {
    const int32_t *start = s->pattern->t.start, *diagonal = s->pattern->diagonal;
    const int32_t row = HLM_MIN(number, s->count - 1 - number);
    return row == number ? (hlm_lu_unknown){row, start[row], diagonal[row], false, false}
                         : (hlm_lu_unknown){row, diagonal[row] + 1, start[row + 1], true, false};
}

static member needed_by(const scheduler *s, hlm_lu_unknown u, int32_t entry) {
    const int32_t column = s->pattern->t.column[entry];
    return s->members[u.is_upper ? s->count - 1 - column : column];
}

/* Returns the number of levels. */
static int32_t form_groups(const scheduler *s) {
    int32_t levels = 0;
    for (int32_t number = 0; number < s->count; number++) {
        const hlm_lu_unknown u = unknown_at(s, number);
        member latest = {HLM_NONE, u.is_upper ? s->members[u.row].level : HLM_NONE, 0, 0};
        for (int32_t e = u.first; e < u.end; e++) {
            const member other = needed_by(s, u, e);
            if (other.level > latest.level) latest = other;
            if (other.level < latest.level) continue;
            if (other.group != latest.group) latest.group = HLM_NONE;
            latest.depth = HLM_MAX(latest.depth, other.depth);
        }
        member *own = &s->members[number];
        if (latest.group != HLM_NONE && s->groups[latest.group].count < LANES)
            *own = (member){latest.group, latest.level, s->groups[latest.group].count,
                            latest.depth + 1};
        else
            *own = (member){number, latest.level + 1, 0, 0};
        s->groups[own->group].count++;
        s->groups[own->group].depth = HLM_MAX(s->groups[own->group].depth, own->depth + 1);
        levels = HLM_MAX(levels, own->level + 1);
    }
    return levels;
}

static bool is_in_chain(const scheduler *s, int32_t number) {
    return s->groups[s->members[number].group].depth >= SHORTEST_CHAIN;
}

/* Takes the entries within its chain away from the unknown. They lie in the order of their lanes,
 * which in U is backwards. */
static void add_link(scheduler *s, int32_t number) {
    const hlm_lu_unknown u = unknown_at(s, number);
    const member own = s->members[number];
    group *chain = &s->groups[own.group];
    if (own.lane == 0) chain->first_link = s->link_count, s->link_count += chain->count;
    hlm_lu_link link = {u.row, u.is_upper ? u.first - 1 : HLM_NONE, 0, s->inner_count};
    for (int32_t i = 0; i < u.end - u.first; i++) {
        const int32_t e = u.is_upper ? u.end - 1 - i : u.first + i;
        const member other = needed_by(s, u, e);
        if (other.group != own.group) continue;
        link.needs |= 1U << other.lane;
        s->inner[s->inner_count++] = e;
        s->outer_column[e] = HLM_NONE;
    }
    s->links[chain->first_link + own.lane] = link;
}

/* A task is an unknown, or from `count` on a chain. Returns how many there are. */
static int32_t list_tasks(scheduler *s, int32_t *key, int32_t *chains) {
    int32_t tasks = s->count;
    for (int32_t number = 0; number < s->count; number++) {
        const member own = s->members[number];
        const hlm_lu_unknown u = unknown_at(s, number);
        const bool is_link = is_in_chain(s, number);
        key[number] = own.level * KEYS_PER_LEVEL + (is_link ? 0 : own.depth * TEAM_KINDS) +
                      (u.end - u.first <= 16) + (u.end - u.first <= 4);
        if (is_link) add_link(s, number);
        if (!is_link || own.lane > 0) continue;
        chains[tasks - s->count] = number;
        key[tasks++] = own.level * KEYS_PER_LEVEL + CHAIN_KEY;
    }
    return tasks;
}

static void add_unknown(scheduler *s, int32_t number, int32_t key, bool has_new_key) {
    const uint16_t team = TEAMS[key % KEYS_PER_LEVEL % TEAM_KINDS];
    if (has_new_key || s->slices[s->slice_count - 1].count * team == LANES)
        s->slices[s->slice_count++] = (hlm_lu_slice){s->unknown_count, 0, team};
    s->slices[s->slice_count - 1].count++;
    s->unknowns[s->unknown_count] = unknown_at(s, number);
    s->unknowns[s->unknown_count++].hands_over = is_in_chain(s, number);
}

void hlm_plan_flow_solve(hlm_flow_planner *p) {
    const hlm_csr *t = &p->pattern->t;
    hlm_lu_flow *flow = p->flow;
    const int32_t count = 2 * t->rows, most_tasks = count + count / SHORTEST_CHAIN;
    scheduler s = {.pattern = p->pattern,
                   .count = count,
                   .members = HLM_NEW(&p->arena, member, count),
                   .groups = HLM_NEW_ZEROED(&p->arena, group, count),
                   .unknowns = HLM_NEW(&p->arena, hlm_lu_unknown, count),
                   .slices = HLM_NEW(&p->arena, hlm_lu_slice, most_tasks),
                   .links = HLM_NEW(&p->arena, hlm_lu_link, count),
                   .outer_column = HLM_NEW(&p->arena, int32_t, t->entries),
                   .inner = HLM_NEW(&p->arena, int32_t, t->entries)};
    int32_t *key = HLM_NEW(&p->arena, int32_t, most_tasks);
    int32_t *chains = HLM_NEW(&p->arena, int32_t, most_tasks - count);
    if (p->arena.failed) return;
    if (t->entries > 0) memcpy(s.outer_column, t->column, t->entries * sizeof *t->column);
    flow->solve_levels = form_groups(&s);
    const int32_t tasks = list_tasks(&s, key, chains);
    const int32_t *order =
        hlm_sort_by_key(key, tasks, flow->solve_levels * KEYS_PER_LEVEL, &p->arena);
    if (!order) return;
    for (int32_t i = 0; i < tasks; i++) {
        const group *chain = order[i] >= count ? &s.groups[chains[order[i] - count]] : NULL;
        if (chain)
            s.slices[s.slice_count++] =
                (hlm_lu_slice){chain->first_link, (uint16_t)chain->count, 0};
        else
            add_unknown(&s, order[i], key[order[i]], i == 0 || key[order[i]] != key[order[i - 1]]);
    }
    flow->slice_count = s.slice_count;
    HLM_REQUEST_COPY(&p->request, flow->unknowns, count, s.unknowns);
    HLM_REQUEST_COPY(&p->request, flow->outer_column, t->entries, s.outer_column);
    HLM_REQUEST_COPY(&p->request, flow->links, s.link_count, s.links);
    HLM_REQUEST_COPY(&p->request, flow->inner, s.inner_count, s.inner);
    HLM_REQUEST_COPY(&p->request, flow->slices, s.slice_count, s.slices);
}
