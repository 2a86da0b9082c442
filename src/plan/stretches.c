#include "plan/stretches.h"

static hlm_stretch fill(const int32_t *start, int32_t rows, hlm_stretch_costs costs, int32_t block,
                        int32_t row) {
    hlm_stretch s = {.first_block = block, .first_row = row};
    for (int64_t left = costs.room; row < rows; row++) {
        const int32_t rest = start[row + 1] - (block + s.blocks);
        const int64_t needed = costs.per_row + rest * costs.per_block;
        if (needed > left) {
            const int32_t fitting = (int32_t)((left - costs.per_row) / costs.per_block);
            if (fitting > 0 && 2 * left > costs.room) s.blocks += fitting, s.rows++;
            break;
        }
        s.blocks += rest, s.rows++, left -= needed;
    }
    return s;
}

static bool ends_within_row(const int32_t *start, hlm_stretch s) {
    return s.first_block + s.blocks < start[s.first_row + s.rows];
}

/* Without `stretches` this only counts. */
static int32_t list_stretches(const int32_t *start, int32_t rows, hlm_stretch_costs costs,
                              hlm_stretch *stretches) {
    int32_t count = 0;
    for (int32_t block = 0, row = 0; row < rows; count++) {
        const hlm_stretch s = fill(start, rows, costs, block, row);
        if (stretches) stretches[count] = s;
        block += s.blocks, row += s.rows - ends_within_row(start, s);
    }
    return count;
}

/* Returns how many there are of that kind. */
static int32_t list_cuts(const int32_t *start, const hlm_stretches *plan, bool long_ones,
                         hlm_cut_row *cuts) {
    int32_t count = 0;
    for (int32_t first = 0; first < plan->count; first++) {
        const hlm_stretch s = plan->stretches[first];
        const int32_t row = s.first_row + s.rows - 1;
        if (!ends_within_row(start, s) || start[row] < s.first_block) continue;
        int32_t end = first + 1;
        while (end < plan->count && plan->stretches[end].first_row == row) end++;
        if ((end - first > HLM_FEW_PIECES) == long_ones)
            cuts[count++] = (hlm_cut_row){row, first, end - first};
    }
    return count;
}

/* Never so little that a row has to be cut for it. */
static int64_t room_to_use(const int32_t *start, int32_t rows, hlm_stretch_costs costs,
                           int32_t wanted) {
    int64_t room = (start[rows] * costs.per_block + rows * costs.per_row) / wanted;
    room = HLM_MAX(room, costs.room / 8);
    for (int32_t row = 0; row < rows && room < costs.room; row++)
        room = HLM_MAX(room, 2 * (costs.per_row + (start[row + 1] - start[row]) * costs.per_block));
    return HLM_MIN(room, costs.room);
}

bool hlm_plan_stretches(const int32_t *start, int32_t rows, hlm_stretch_costs costs, int32_t wanted,
                        hlm_arena *arena, hlm_stretches *plan) {
    costs.room = room_to_use(start, rows, costs, wanted);
    plan->count = list_stretches(start, rows, costs, NULL);
    plan->stretches = HLM_NEW(arena, hlm_stretch, plan->count);
    plan->cuts = HLM_NEW(arena, hlm_cut_row, plan->count);
    if (arena->failed) return false;
    list_stretches(start, rows, costs, plan->stretches);
    plan->short_cuts = list_cuts(start, plan, false, plan->cuts);
    plan->long_cuts = list_cuts(start, plan, true, plan->cuts + plan->short_cuts);
    return true;
}
