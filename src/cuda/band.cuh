/* One block makes the Householder reflections of a strip, which is stored by rows.
 *
 * Each is I - tau v v^T, with v not scaled. One pass over the rows applies a reflection and finds
 * the next column's products with all columns, which are its length, V^T V and the next steps. */
#ifndef HLM_CUDA_BAND_CUH
#define HLM_CUDA_BAND_CUH

#include "cuda/tile.cuh"

inline namespace HLM_REAL_NAMES {

typedef hlm_real hlm_strip_row[HLM_TILE];

/* A strip is reduced in registers. If it has more rows than a band, its bands take turns.
 *
 * Eight lanes share a row, so the block holds sixteen rows at once, a rung. A thread's four
 * columns lie eight apart, and turn so that the one being reflected is always in slot 0. */
enum { HLM_ROW_LANES = 8, HLM_SLOTS = HLM_TILE / HLM_ROW_LANES };
enum { HLM_RUNG = HLM_TILE_THREADS / HLM_ROW_LANES, HLM_RUNGS_AT_ONCE = 4 };
enum { HLM_BAND_RUNGS = 16, HLM_BAND_ROWS = HLM_BAND_RUNGS * HLM_RUNG };
struct hlm_band {
    hlm_strip_row *rows; /* of the whole strip */
    int32_t height, first;
    int turn; /* the first column of slot 0 */
    hlm_real at[HLM_BAND_RUNGS][HLM_SLOTS];
};

struct hlm_reduction {
    /* These two alternate between columns, which saves a barrier. */
    hlm_strip_row products[2][HLM_TILE_WARPS], top_row[2];
    /* Per column: the row that it took from its diagonal on, and left of that V^T V. */
    hlm_real results[HLM_TILE][HLM_TILE + 1];
    hlm_real taus[HLM_TILE], heads[HLM_TILE]; /* a head is the first number of a v */
    hlm_real deads[HLM_TILE];
    int32_t ends[HLM_TILE]; /* of the rows that begin in the column or further left */
};

} // namespace HLM_REAL_NAMES

HLM_DEVICE int hlm_row_in_rung() {
    return (int)threadIdx.x / HLM_ROW_LANES;
}

HLM_DEVICE int hlm_slot_column(const hlm_band &band, int slot) {
    return (band.turn + slot * HLM_ROW_LANES + hlm_lane_number() % HLM_ROW_LANES) % HLM_TILE;
}

/* Calls visit(entry, its place in global memory, whether that is there) on the thread's entries. */
template <typename Visit> HLM_DEVICE void hlm_for_each(hlm_band &band, Visit visit) {
    const int32_t first = band.first + hlm_row_in_rung(), rows = band.height - first;
    HLM_UNROLL
    for (int slot = 0; slot < HLM_SLOTS; slot++) {
        hlm_real *column = &band.rows[first][hlm_slot_column(band, slot)];
        HLM_UNROLL
        for (int rung = 0; rung < HLM_BAND_RUNGS; rung++)
            visit(band.at[rung][slot], column + rung * HLM_RUNG * HLM_TILE, rung * HLM_RUNG < rows);
    }
}

HLM_DEVICE void hlm_load_band(hlm_band &band, int32_t first) {
    band.first = first;
    hlm_for_each(band, [](hlm_real &entry, const hlm_real *place, bool is_there) {
        entry = is_there ? *place : 0;
    });
}

HLM_DEVICE void hlm_store_band(hlm_band &band) {
    hlm_for_each(band, [](hlm_real entry, hlm_real *place, bool is_there) {
        if (is_there) *place = entry;
    });
}

HLM_DEVICE void hlm_turn_band(hlm_band &band) {
    band.turn += HLM_ROW_LANES;
    HLM_UNROLL
    for (int rung = 0; rung < HLM_BAND_RUNGS; rung++) {
        const hlm_real first = band.at[rung][0];
        HLM_UNROLL
        for (int slot = 0; slot < HLM_SLOTS; slot++)
            band.at[rung][slot] = slot + 1 < HLM_SLOTS ? band.at[rung][slot + 1] : first;
    }
}

/* The band's rows from `top` to `end` lose `steps` times their column k - 1, and `sums` gain their
 * products with column k as it then is. Row `top` goes to `top_row`. */
HLM_DEVICE void hlm_sweep(hlm_band &band, int32_t top, int32_t end, int k, const hlm_real *steps,
                          hlm_real *sums, hlm_real *top_row) {
    enum { TOP_RUNGS = HLM_TILE / HLM_RUNG };
    const int first_lane = hlm_lane_number() / HLM_ROW_LANES * HLM_ROW_LANES;
    const bool has_turned = k == band.turn && k > 0;
    top -= band.first + hlm_row_in_rung();
    HLM_UNROLL
    for (int rung = 0; rung < HLM_BAND_RUNGS; rung++) {
        if (rung % HLM_RUNGS_AT_ONCE == 0 && rung * HLM_RUNG >= end - band.first) break;
        hlm_real *own = band.at[rung];
        const auto spread = [&](hlm_real entry, int column) {
            return __shfl_sync(HLM_ALL_LANES, rung < TOP_RUNGS && rung * HLM_RUNG < top ? 0 : entry,
                               first_lane + column % HLM_ROW_LANES);
        };
        const hlm_real first = own[0], last = own[HLM_SLOTS - 1];
        const hlm_real before = spread(has_turned ? last : first, HLM_MAX(k - 1, 0));
        HLM_UNROLL
        for (int slot = 0; slot < HLM_SLOTS; slot++) own[slot] -= before * steps[slot];
        const hlm_real entry = spread(own[0], k);
        HLM_UNROLL
        for (int slot = 0; slot < HLM_SLOTS; slot++) {
            sums[slot] += own[slot] * entry;
            if (rung < TOP_RUNGS && rung * HLM_RUNG == top)
                top_row[hlm_slot_column(band, slot)] = own[slot];
        }
    }
}

/* Adds up the slots over a warp's rows. The lanes of its row r get the sum of slot r. */
HLM_DEVICE hlm_real hlm_sum_slots(const hlm_real *sums) {
    const auto exchange = [](hlm_real low, hlm_real high, int distance) {
        const bool is_high = hlm_lane_number() & distance;
        return (is_high ? high : low) +
               __shfl_xor_sync(HLM_ALL_LANES, is_high ? low : high, distance);
    };
    const hlm_real even = exchange(sums[0], sums[2], 2 * HLM_ROW_LANES);
    const hlm_real odd = exchange(sums[1], sums[3], 2 * HLM_ROW_LANES);
    return exchange(even, odd, HLM_ROW_LANES);
}

/* Each lane gives the step of its own column. Bands go down for one column and up for the next, so
 * that the last stays where it is. */
HLM_DEVICE void hlm_sweep_bands(hlm_band &band, int32_t top, int k, hlm_real step,
                                hlm_reduction &shared) {
    hlm_real steps[HLM_SLOTS], sums[HLM_SLOTS] = {};
    HLM_UNROLL
    for (int slot = 0; slot < HLM_SLOTS; slot++)
        steps[slot] = __shfl_sync(HLM_ALL_LANES, step, hlm_slot_column(band, slot));
    const int32_t end = shared.ends[k], count = HLM_CEIL_DIV(end, HLM_BAND_ROWS);
    for (int32_t i = 0; i < count; i++) {
        const int32_t first = (k % 2 ? count - 1 - i : i) * HLM_BAND_ROWS;
        if (first != band.first) {
            hlm_store_band(band);
            hlm_load_band(band, first);
        }
        hlm_sweep(band, top, end, k, steps, sums, shared.top_row[k % 2]);
    }
    shared.products[k % 2][hlm_warp_number()][(band.turn + hlm_lane_number()) % HLM_TILE] =
        hlm_sum_slots(sums);
}

/* Makes column k's reflection from its products. Sets the step of the lane's own column, and
 * returns whether k lives. */
HLM_DEVICE bool hlm_make_reflection(int k, hlm_reduction &shared, hlm_real &step) {
    const int lane = hlm_lane_number();
    const hlm_strip_row *parts = shared.products[k % 2];
    const hlm_real square = (parts[0][k] + parts[1][k]) + (parts[2][k] + parts[3][k]);
    const hlm_real sum = (parts[0][lane] + parts[1][lane]) + (parts[2][lane] + parts[3][lane]);
    const hlm_real corner = shared.top_row[k % 2][k], first = shared.top_row[k % 2][lane];
    const bool is_dead = square <= shared.deads[k];
    const hlm_real length = square * rsqrt(square), diagonal = corner > 0 ? -length : length;
    const hlm_real head = corner - diagonal, tau = hlm_reciprocal(square - corner * diagonal);
    const hlm_real product = sum - first * diagonal;
    step = lane > k && !is_dead ? product * tau : 0;
    const hlm_real result = lane < k ? product : lane == k ? diagonal : first - step * head;
    if (hlm_warp_number() == 0) shared.results[k][lane] = is_dead ? 0 : result;
    if (threadIdx.x == HLM_WARP) shared.taus[k] = is_dead ? 0 : tau;
    if (threadIdx.x == 2 * HLM_WARP) shared.heads[k] = is_dead ? 0 : head;
    return !is_dead;
}

/* Reflects `count` columns, with one barrier each. Returns a bit for each that lives. */
HLM_DEVICE uint32_t hlm_reduce_columns(hlm_band &band, int count, hlm_reduction &shared) {
    uint32_t lives = 0;
    hlm_real step = 0;
    for (; band.turn < count; hlm_turn_band(band))
        for (int k = band.turn; k < HLM_MIN(band.turn + HLM_ROW_LANES, count); k++) {
            hlm_sweep_bands(band, __popc(lives), k, step, shared);
            __syncthreads();
            lives |= (uint32_t)hlm_make_reflection(k, shared, step) << k;
        }
    __syncthreads();
    return lives;
}

#endif
