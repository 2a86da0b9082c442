/* Small subtrees go to one thread each. The fronts above them are shared: each strip is a task. */
#include "plan/qr_plan.h"

enum { TASKS_PER_THREAD = 4 };
/* In flops: what a column costs beside its arithmetic, and the least work that is worth a task. */
static const double COLUMN_OVERHEAD = 2e3, SMALLEST_TASK = 2e5;

/* In the region of the workspace for a front's depth, and in the other one. */
typedef struct {
    int64_t own, other;
} extent;

/* There is one more than there are fronts, which stands above all roots. */
typedef struct {
    double work;  /* with all below it, as are the next two */
    int32_t size; /* in fronts */
    extent need;
    extent next;  /* where its next child goes */
    extent place; /* from its parent's on, and in the end from the workspace's start */
    int32_t end;  /* in the sequence, of the children that have no place there yet */
    int32_t lead; /* strips from its first to the root's last */
    bool is_shared;
} subtree;

static subtree *above(const hlm_qr_plan *plan, subtree *trees, int32_t f) {
    return &trees[plan->fronts[f].parent == HLM_NONE ? plan->front_count : plan->fronts[f].parent];
}

/* Returns the most work for one task. */
static double share_out(int32_t threads, subtree *trees, hlm_qr_plan *plan) {
    const int32_t count = plan->front_count;
    for (int32_t f = 0; f < count; f++) {
        trees[f].work += plan->fronts[f].flops + COLUMN_OVERHEAD * plan->fronts[f].columns;
        above(plan, trees, f)->work += trees[f].work;
        above(plan, trees, f)->size += ++trees[f].size;
    }
    const double total = trees[count].work;
    const double limit = threads == 0 ? 0
                         : threads == 1
                             ? total
                             : HLM_MAX(total / TASKS_PER_THREAD / threads, SMALLEST_TASK);
    trees[count].is_shared = total > limit;
    trees[count].end = count;
    for (int32_t f = count - 1; f >= 0; f--) {
        subtree *parent = above(plan, trees, f);
        trees[f].is_shared = trees[f].work > limit;
        trees[f].lead = parent->lead + plan->fronts[f].strip_count;
        plan->sequence[trees[f].end = parent->end - 1] = f;
        parent->end -= trees[f].size;
    }
    return limit;
}

/* Subtrees come first. Strips follow by their distance from the root, so the longest way leads. */
static bool list_tasks(subtree *trees, double limit, hlm_arena *arena, hlm_arena *scratch,
                       hlm_qr_plan *plan) {
    int32_t longest = 0, most = 0;
    for (int32_t f = 0; f < plan->front_count; f++) {
        longest = HLM_MAX(longest, trees[f].lead);
        most += trees[f].is_shared ? plan->fronts[f].strip_count : above(plan, trees, f)->is_shared;
    }
    int32_t *start = HLM_NEW_ZEROED(scratch, int32_t, longest + 2);
    hlm_qr_task *tasks = plan->tasks = HLM_NEW(arena, hlm_qr_task, most + 1);
    if (!start || !tasks) return false;

    hlm_qr_task *open = NULL; /* the task that the next subtree may join */
    double work = 0;
    for (int32_t i = 0; i < plan->front_count; i++) {
        const int32_t f = plan->sequence[i];
        if (trees[f].is_shared) {
            for (int32_t s = 0; s < plan->fronts[f].strip_count; s++)
                start[longest - trees[f].lead + s + 2]++;
            open = NULL;
            continue;
        }
        if (!open) *(open = tasks++) = (hlm_qr_task){i, i, HLM_NONE}, work = 0;
        open->end++;
        if (above(plan, trees, f)->is_shared && (work += trees[f].work) > limit / 4) open = NULL;
    }
    hlm_open_buckets(start, longest);
    plan->task_count = (int32_t)(tasks - plan->tasks) + start[longest + 1];
    for (int32_t i = 0; i < plan->front_count; i++) {
        const int32_t f = plan->sequence[i];
        for (int32_t s = 0; trees[f].is_shared && s < plan->fronts[f].strip_count; s++)
            tasks[start[longest - trees[f].lead + s + 1]++] = (hlm_qr_task){i, i + 1, s};
    }
    return true;
}

/* A front starts only once its children need nothing below them any more. So fronts at
 * even and odd depths take turns in two regions, and each lies over its grandchildren. Children
 * that run one after the other also share all room but that of their updates. */
static void place_fronts(subtree *trees, hlm_qr_plan *plan) {
    const int32_t count = plan->front_count;
    for (int32_t f = 0; f < count; f++) {
        const hlm_qr_front *front = &plan->fronts[f];
        subtree *tree = &trees[f], *parent = above(plan, trees, f);
        const int64_t size = front->update_size + (tree->is_shared ? front->work_size : 0);
        tree->need.own = HLM_MAX(tree->need.own, size);
        tree->place = (extent){parent->next.other, parent->next.own};
        parent->need.own = HLM_MAX(parent->need.own, tree->place.other + tree->need.other);
        parent->need.other = HLM_MAX(parent->need.other, tree->place.own + tree->need.own);
        if (parent->is_shared)
            parent->next = parent->need;
        else
            parent->next.other += front->update_size;
    }
    plan->workspace_size = trees[count].need.own + trees[count].need.other;
    trees[count].place = (extent){0, trees[count].need.own};
    for (int32_t f = count - 1; f >= 0; f--) {
        hlm_qr_front *front = &plan->fronts[f];
        const extent base = above(plan, trees, f)->place;
        trees[f].place.other += base.own;
        front->update = trees[f].place.own += base.other;
        front->work = trees[f].is_shared ? front->update + front->update_size : HLM_NONE;
        if (!trees[f].is_shared)
            plan->thread_work_size = HLM_MAX(plan->thread_work_size, front->work_size);
    }
    for (hlm_qr_link *link = plan->links; link < plan->links + plan->link_count; link++)
        link->update = plan->fronts[link->front].update;
}

bool hlm_qr_schedule(int32_t threads, hlm_arena *arena, hlm_arena *scratch, hlm_qr_plan *plan) {
    subtree *trees = HLM_NEW_ZEROED(scratch, subtree, plan->front_count + 1);
    plan->sequence = HLM_NEW(arena, int32_t, plan->front_count);
    if (!trees || !plan->sequence) return false;
    const double limit = share_out(threads, trees, plan);
    place_fronts(trees, plan);
    return list_tasks(trees, limit, arena, scratch, plan);
}
