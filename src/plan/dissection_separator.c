/* The difference between a vertex's distances from two far-apart poles serves as a coordinate. The
 * separator is either one level of it, or the smallest cut through the middle band of its levels,
 * whichever is thinner for the balance that it gives. */
#include <string.h>

#include "plan/dissection_steps.h"

enum { PERCENT_AT_EACH_END = 30 };

/* A second pair of poles saves about a tenth of the flops. That repays the search if the cube of
 * the separator's weight is at least this many times the part's vertex count. */
static const double WORTH_A_SECOND_TRY = 4000;

typedef struct {
    double cost;
    int64_t weight;
    int32_t count; /* of the vertices in the part's `separator` */
} choice;

int32_t hlm_search_levels(const hlm_part *part, int32_t root, int32_t *queue) {
    const int32_t *start = part->graph.start, *neighbours = part->graph.neighbours;
    int32_t *level = part->level, count = 0;
    level[queue[count++] = root] = 0;
    for (int32_t head = 0; head < count; head++) {
        const int32_t v = queue[head], next_level = level[v] + 1, end = start[v + 1];
        for (int32_t i = start[v]; i < end; i++)
            if (level[neighbours[i]] == HLM_UNREACHED)
                level[queue[count++] = neighbours[i]] = next_level;
    }
    return count;
}

/* Keeps the old levels in `previous`, and lists the vertices by their new ones. */
static void search_again(const hlm_part *part, int32_t root) {
    for (int32_t i = 0; i < part->count; i++) {
        const int32_t v = part->vertices[i];
        part->previous[v] = part->level[v];
        part->level[v] = HLM_UNREACHED;
    }
    hlm_search_levels(part, root, part->vertices);
}

/* From the levels of one search to the coordinate, which runs from 0 to the value returned.
 * `remote` becomes the vertex that is farthest from both poles. */
static int32_t lay_coordinate(const hlm_part *part, int32_t *remote) {
    const int32_t *last = &part->vertices[part->count - 1];
    int32_t *level = part->level, length = level[*last];
    search_again(part, *last);
    if (level[*last] > length + length / 8) { /* the first pole was not near an end */
        length = level[*last];
        search_again(part, *last);
    }
    for (int32_t i = 0, farthest = -1; i < part->count; i++) {
        const int32_t v = part->vertices[i], nearer = HLM_MIN(part->previous[v], level[v]);
        if (nearer > farthest) farthest = nearer, *remote = v;
        level[v] = (part->previous[v] - level[v] + length) / 2;
    }
    return length;
}

static bool improves(choice *best, int64_t weight, int64_t one_side, int64_t total) {
    const double cost = (double)weight / ((double)one_side * (double)(total - one_side - weight));
    if (best->weight > 0 && cost >= best->cost) return false;
    best->cost = cost;
    best->weight = weight;
    return true;
}

static void take_level(const hlm_part *part, int32_t level, choice *best) {
    best->count = 0;
    for (int32_t i = 0; i < part->count; i++)
        if (part->level[part->vertices[i]] == level)
            part->separator[best->count++] = part->vertices[i];
}

static void try_coordinate(const hlm_part *part, int32_t length, choice *best) {
    if (length < 2) return;
    const int32_t *weights = part->graph.weight;
    int32_t *level_weights = memset(part->spare, 0, (size_t)(length + 1) * sizeof(int32_t));
    int64_t total = 0;
    for (int32_t i = 0; i < part->count; i++) {
        const int32_t v = part->vertices[i];
        level_weights[part->level[v]] += weights[v];
        total += weights[v];
    }
    const int64_t end_weight = total * PERCENT_AT_EACH_END / 100;
    int32_t low = 1, high = length - 1, best_level = HLM_NONE;
    int64_t below = level_weights[0], above = level_weights[length];
    while (low < high && below + level_weights[low] <= end_weight) below += level_weights[low++];
    while (low < high && above + level_weights[high] <= end_weight) above += level_weights[high--];

    int64_t passed = 0, weight = 0;
    for (int32_t level = low; level <= high; passed += level_weights[level++])
        if (improves(best, level_weights[level], below + passed, total)) best_level = level;
    if (best_level != HLM_NONE) take_level(part, best_level, best);

    const int32_t count = hlm_find_minimum_cut(part, low, high, &passed);
    for (int32_t i = 0; i < count; i++) weight += weights[part->spare[i]];
    if (count == 0 || !improves(best, weight, below + passed, total)) return;
    memcpy(part->separator, part->spare, (size_t)count * sizeof(int32_t));
    best->count = count;
}

bool hlm_remove_separator(const hlm_part *part) {
    choice best = {0};
    int32_t remote = HLM_NONE;
    try_coordinate(part, lay_coordinate(part, &remote), &best);
    const double weight = (double)best.weight;
    if (weight * weight * weight >= WORTH_A_SECOND_TRY * part->count) {
        search_again(part, remote);
        try_coordinate(part, lay_coordinate(part, &remote), &best);
    }
    for (int32_t i = 0; i < best.count; i++) part->level[part->separator[i]] = HLM_REMOVED;
    return best.count > 0;
}
